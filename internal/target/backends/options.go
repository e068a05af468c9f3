package backends

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/units"
)

// Limits on options.
const (
	maxQueueDepth = 4096
	maxDelay      = int64(24 * time.Hour / time.Microsecond)
	maxElements   = 1 << 40
)

// Options hold the settings of every back end. A copy is independent of the original.
type Options struct {
	// Direct demands direct I/O, as --direct does: a back end that cannot is refused.
	Direct bool
	// AllowIdle lets the back end ignore the options of others, which the caller has dealt with.
	AllowIdle bool
	// HintsOutput is where showHints prints; nil means stderr.
	HintsOutput io.Writer

	POSIX struct{ Direct, RangeLocks, Libc bool }
	MMAP  struct{ AdvisePattern, AdviseDontNeed bool }
	AIO   struct{ MaxPending, Granularity int64 }
	// QueueDepth is --iodepth; 0 leaves the back end's default.
	QueueDepth int64
	MPIIO      struct {
		UseFileView, UseStridedDatatype, Preallocate, ShowHints bool
		HintsFile                                               string
	}
	HDF5 struct {
		CollectiveMetadata, NoFill, IndividualDataSets, ShowHints bool
		Alignment, ChunkElements                                  int64
		HintsFile                                                 string
	}
	DUMMY struct {
		Create, Close, Sync, Transfer int64 // microseconds
		OnlyRank0                     bool
	}
	CUFILE struct {
		GPU         int64 // -1: one for each rank of a host
		ThroughHost bool
	}
}

// Defaults returns IOR's defaults.
func Defaults() Options {
	var o Options
	o.AIO.MaxPending, o.AIO.Granularity = 128, 16
	o.HDF5.Alignment = 1
	o.CUFILE.GPU = -1
	return o
}

// AddFlags defines the back ends' flags. Their defaults are the present values.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flag := func(value *bool, name, usage string) { flags.BoolVar(value, name, *value, usage) }
	number := func(value *int64, name string, lowest, highest int64, usage string) {
		flags.Var(bounded{value, lowest, highest}, name, usage)
	}
	file := func(value *string, name string) {
		flags.StringVar(value, name, *value, "read MPI hints from `FILE`, in lines of IOR_HINT__MPI__key=value")
	}
	const showHints = "print the MPI hints passed and the hints in effect"

	flag(&o.POSIX.Direct, "posix.odirect", "open with O_DIRECT, bypassing the page cache (POSIX, AIO, URING)")
	flag(&o.POSIX.RangeLocks, "posix.rangelocks", "hold an fcntl lock over each POSIX transfer")
	flag(&o.POSIX.Libc, "posix.libc", "call through the C library, where preloaded tools see it (automatic with LD_PRELOAD)")

	flag(&o.MMAP.AdvisePattern, "mmap.madv_pattern", "tell the kernel whether access is sequential or random")
	flag(&o.MMAP.AdviseDontNeed, "mmap.madv_dont_need", "advise the kernel that the mapped pages need not be kept")

	number(&o.AIO.MaxPending, "aio.max-pending", 8, maxQueueDepth, "AIO requests in flight for each worker")
	number(&o.AIO.Granularity, "aio.granularity", 1, maxQueueDepth, "AIO requests in one submission, at most")
	number(&o.QueueDepth, "iodepth", 1, maxQueueDepth, "requests in flight for each worker, with URING (default 32) or AIO")

	flag(&o.MPIIO.UseFileView, "mpiio.useFileView", "set a file view in place of explicit offsets")
	flag(&o.MPIIO.UseStridedDatatype, "mpiio.useStridedDatatype", "with a view, describe all segments by one datatype")
	flag(&o.MPIIO.Preallocate, "mpiio.preallocate", "allocate the file's space before writing")
	flag(&o.MPIIO.ShowHints, "mpiio.showHints", showHints)
	file(&o.MPIIO.HintsFile, "mpiio.hintsFileName")

	flag(&o.HDF5.CollectiveMetadata, "hdf5.collectiveMetadata", "read and write HDF5 metadata collectively")
	flag(&o.HDF5.NoFill, "hdf5.noFill", "do not write fill values into new datasets")
	flag(&o.HDF5.IndividualDataSets, "hdf5.individualDataSets", "a dataset for each task; refused, as in IOR")
	number(&o.HDF5.Alignment, "hdf5.setAlignment", 0, maxElements, "align HDF5 objects to this many bytes")
	number(&o.HDF5.ChunkElements, "hdf5.chunkSize", 0, maxElements, "store datasets in chunks of this many 8-byte elements")
	flag(&o.HDF5.ShowHints, "hdf5.showHints", showHints)
	file(&o.HDF5.HintsFile, "hdf5.hintsFileName")

	number(&o.DUMMY.Create, "dummy.delay-create", 0, maxDelay, "microseconds that creating a file takes with DUMMY")
	number(&o.DUMMY.Close, "dummy.delay-close", 0, maxDelay, "microseconds that a close takes with DUMMY")
	number(&o.DUMMY.Sync, "dummy.delay-sync", 0, maxDelay, "microseconds that a sync takes with DUMMY")
	number(&o.DUMMY.Transfer, "dummy.delay-xfer", 0, maxDelay, "microseconds that a transfer takes with DUMMY")
	flag(&o.DUMMY.OnlyRank0, "dummy.delay-only-rank0", "apply DUMMY's delays to rank 0 alone")

	number(&o.CUFILE.GPU, "cufile.gpu", -1, 1<<10, "the GPU for CUFILE, which has not yet run on a real GPU; -1 gives each rank of a host its own")
	flag(&o.CUFILE.ThroughHost, "cufile.through-host", "copy through host memory in place of cuFile calls, for comparison")
}

// bounded is an integer flag with a range and, as in IOR, an optional binary suffix.
type bounded struct {
	value           *int64
	lowest, highest int64
}

func (b bounded) Set(text string) error {
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		if value, err = units.ParseBinarySize(text); err != nil {
			return errors.New("not a whole number")
		}
	}
	// What String printed must read back, even a default that stands for "not set".
	if (value < b.lowest || value > b.highest) && value != *b.value {
		return fmt.Errorf("out of range: use %d to %d", b.lowest, b.highest)
	}
	*b.value = value
	return nil
}

func (b bounded) String() string { return strconv.FormatInt(*b.value, 10) }
func (bounded) Type() string     { return "int" }
