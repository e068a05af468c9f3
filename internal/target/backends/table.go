package backends

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"time"

	"github.com/mlior/mlior/internal/native/dl"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/aio"
	"github.com/mlior/mlior/internal/target/cufile"
	"github.com/mlior/mlior/internal/target/dummy"
	"github.com/mlior/mlior/internal/target/hdf5"
	"github.com/mlior/mlior/internal/target/hints"
	"github.com/mlior/mlior/internal/target/mmap"
	"github.com/mlior/mlior/internal/target/mpiio"
	"github.com/mlior/mlior/internal/target/posix"
	"github.com/mlior/mlior/internal/target/queued"
	"github.com/mlior/mlior/internal/target/uring"
	"github.com/mlior/mlior/mpi"
)

const (
	defaultRingDepth = 32
	ringBatch        = 8 // a whole queue at once would leave the device idle while it is prepared
)

// targetEntry is one kind of storage, and how its locations begin.
type targetEntry struct {
	prefix string
	open   func() target.Target
}

// targets are tried in order. The last takes any location.
var targets = []targetEntry{
	{"", posix.Local},
}

// table lists the back ends. The first is the default.
var table = []entry{
	{name: "POSIX", choose: choosePOSIX},
	{name: "MPIIO", choose: chooseMPIIO},
	{name: "HDF5", choose: chooseHDF5},
	{name: "MMAP", choose: chooseMMAP},
	{name: "AIO", choose: chooseAIO, probe: "AIO"},
	{name: "URING", choose: chooseURING, probe: "io_uring"},
	{name: "CUFILE", choose: chooseCUFILE, caveat: " (not yet run on a GPU)"},
	{name: "DUMMY", choose: chooseDummy},
}

func (o Options) posix() posix.Options {
	return posix.Options{Direct: o.Direct || o.POSIX.Direct, RangeLocks: o.POSIX.RangeLocks, Libc: o.POSIX.Libc || dl.Preloaded()}
}

func choosePOSIX(o Options) (choice, error) {
	return choice{traits: o.posix().Traits(), build: func(*mpi.Comm) (target.Backend, error) { return posix.New(o.posix()) }}, nil
}

func (o Options) hints(file string, show bool) hints.Options {
	if show {
		return hints.Options{File: file, Show: cmp.Or[io.Writer](o.HintsOutput, os.Stderr)}
	}
	return hints.Options{File: file}
}

func chooseMPIIO(o Options) (choice, error) {
	options := mpiio.Options{FileView: o.MPIIO.UseFileView, Strided: o.MPIIO.UseStridedDatatype, Preallocate: o.MPIIO.Preallocate,
		Hints: o.hints(o.MPIIO.HintsFile, o.MPIIO.ShowHints)}
	return choice{traits: options.Traits(),
		build: func(comm *mpi.Comm) (target.Backend, error) { return mpiio.New(options, comm) }}, nil
}

func chooseHDF5(o Options) (choice, error) {
	options := hdf5.Options{CollectiveMetadata: o.HDF5.CollectiveMetadata, NoFill: o.HDF5.NoFill, IndividualDataSets: o.HDF5.IndividualDataSets,
		Alignment: o.HDF5.Alignment, ChunkElements: o.HDF5.ChunkElements, Hints: o.hints(o.HDF5.HintsFile, o.HDF5.ShowHints)}
	traits, err := options.Traits()
	return choice{traits: traits,
		build: func(comm *mpi.Comm) (target.Backend, error) { return hdf5.New(options, comm) }}, err
}

// besideLibc finishes the choice of a back end that opens files as POSIX does, and
// moves data its own way.
func (o Options) besideLibc(c choice) (choice, error) {
	name := c.traits.Name
	if o.POSIX.RangeLocks {
		return c, fmt.Errorf("--posix.rangelocks: %s cannot lock its transfers; drop the option, or use POSIX", name)
	}
	if o.posix().Libc {
		c.notices = append(c.notices, fmt.Sprintf("A preloaded library sees %s open and close files, but not its reads and writes; use POSIX or MPIIO to be seen.", name))
	}
	return c, nil
}

func chooseMMAP(o Options) (choice, error) {
	if o.POSIX.Direct {
		return choice{}, errors.New("--posix.odirect: MMAP always goes through the page cache; drop the option, or use POSIX, AIO or URING")
	}
	options := mmap.Options{AdvisePattern: o.MMAP.AdvisePattern, AdviseDontNeed: o.MMAP.AdviseDontNeed, Libc: o.posix().Libc}
	return o.besideLibc(choice{traits: mmap.Traits(), build: func(*mpi.Comm) (target.Backend, error) { return mmap.New(options) }})
}

func (o Options) queued(config queued.Config) (choice, error) {
	config.Files = o.posix()
	return o.besideLibc(choice{traits: config.Traits(), build: func(*mpi.Comm) (target.Backend, error) { return queued.New(config) }})
}

func chooseAIO(o Options) (choice, error) {
	depth := cmp.Or(o.QueueDepth, o.AIO.MaxPending)
	switch {
	case depth != o.AIO.MaxPending && o.AIO.MaxPending != Defaults().AIO.MaxPending:
		return choice{}, fmt.Errorf("--iodepth %d and --aio.max-pending %d set the same thing: give one of them", depth, o.AIO.MaxPending)
	case o.AIO.Granularity > max(depth, o.AIO.MaxPending):
		return choice{}, fmt.Errorf("--aio.max-pending %d is below --aio.granularity %d: raise the one, or lower the other", o.AIO.MaxPending, o.AIO.Granularity)
	}
	return o.queued(queued.Config{Name: "AIO", CallPath: "aio", Depth: int(depth), Batch: int(o.AIO.Granularity), NewEngine: aio.NewEngine})
}

func chooseURING(o Options) (choice, error) {
	depth := int(cmp.Or(o.QueueDepth, defaultRingDepth))
	return o.queued(queued.Config{Name: "URING", CallPath: "io_uring", Depth: depth, Batch: ringBatch, NewEngine: uring.NewEngine})
}

func chooseCUFILE(o Options) (choice, error) {
	options := cufile.Options{GPU: int(o.CUFILE.GPU), ThroughHost: o.CUFILE.ThroughHost, Libc: o.posix().Libc}
	c, err := o.besideLibc(choice{traits: options.Traits(), build: func(comm *mpi.Comm) (target.Backend, error) {
		host := comm.Split(int(crc32.ChecksumIEEE([]byte(comm.Host()))>>1), comm.Rank())
		options.LocalRank = host.Rank()
		host.Free()
		return cufile.New(options)
	}})
	if options.ThroughHost {
		c.notices = nil // plain pread and pwrite
	}
	return c, err
}

func chooseDummy(o Options) (choice, error) {
	return choice{traits: dummy.Traits(), build: func(comm *mpi.Comm) (target.Backend, error) {
		if o.DUMMY.OnlyRank0 && comm.Rank() != 0 {
			return dummy.New(dummy.Delays{}), nil
		}
		return dummy.New(dummy.Delays{
			Create:   time.Duration(o.DUMMY.Create) * time.Microsecond,
			Transfer: time.Duration(o.DUMMY.Transfer) * time.Microsecond,
			Sync:     time.Duration(o.DUMMY.Sync) * time.Microsecond,
			Close:    time.Duration(o.DUMMY.Close) * time.Microsecond,
		}), nil
	}}, nil
}
