// Package hdf5 does I/O through parallel HDF5, arranged as IOR does: one dataset of 64-bit
// integers for each segment. Outside IOR's patterns a file is one dataset of bytes.
package hdf5

import (
	"errors"
	"fmt"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/native/libhdf5"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/hints"
	"github.com/mlior/mlior/internal/target/mpiio"
	"github.com/mlior/mlior/mpi"
)

// Limits. A dataset costs time when the file is made, and memory while it is open.
const (
	maxDatasets      = 1_000_000
	maxOpenDatasets  = 10_000
	maxChunkElements = 1<<29 - 1 // HDF5 counts a chunk's bytes in 32 bits
)

// Options say how files are arranged.
type Options struct {
	CollectiveMetadata bool
	NoFill             bool
	IndividualDataSets bool
	Alignment          int64 // bytes
	ChunkElements      int64 // 0 for contiguous datasets
	Hints              hints.Options
}

// Traits returns what is known before the library is loaded, or why the options cannot work.
func (o Options) Traits() (target.Traits, error) {
	traits := target.Traits{Name: "HDF5", CallPath: "hdf5", Real: true, UsesMPI: true, OwnFormat: true}
	if o.IndividualDataSets {
		return traits, errors.New("--hdf5.individualDataSets does not work in IOR either; leave it out, or use -F for a file per task")
	}
	if o.ChunkElements > maxChunkElements {
		return traits, fmt.Errorf("--hdf5.chunkSize=%d: a chunk must be under 4 GiB; use at most %d elements", o.ChunkElements, maxChunkElements)
	}
	return traits, nil
}

type backend struct {
	options Options
	library *libhdf5.Library
	hints   *hints.Set
	traits  target.Traits
}

// New makes the back end. Every rank of comm must call it.
func New(options Options, comm *mpi.Comm) (target.Backend, error) {
	traits, err := options.Traits()
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	set, err := hints.Share(comm, "HDF5", options.Hints)
	if err != nil {
		return nil, err
	}
	library, err := libhdf5.Parallel(set.Comm.Library)
	if err != nil {
		set.Close()
		return nil, exit.Usagef("HDF5: %w", err)
	}
	traits.Version, traits.Notices = library.Version+" (Parallel)", set.Notices
	return &backend{options, library, set, traits}, nil
}

func (b *backend) Traits() target.Traits { return b.traits }

func (b *backend) Close() error {
	b.hints.Close()
	return nil
}

// Open starts a file that is to be written afresh, in the same inode.
func (b *backend) Open(request target.OpenRequest) (target.File, error) {
	comm, path, err := mpiio.Target(b.hints.Comm.Library, request)
	if err != nil {
		return nil, err
	}
	f := &file{shape: shapeOf(request), path: path, mpi: comm.Library, collectiveCalls: mpiio.CollectiveCalls(request), writable: request.Direction == target.Write}
	// Opening a dataset is then collective, and independent transfers do not keep step.
	f.keepOpen = b.options.CollectiveMetadata && !request.Collective && comm.Size > 1
	if err := f.check(); err != nil {
		return nil, err
	}
	open := b.library.Open
	if f.writable {
		open = b.library.Create
	}
	f.native, err = open(path, libhdf5.Access{
		Comm: comm, Info: b.hints.Info, Collective: request.Collective,
		CollectiveMetadata: b.options.CollectiveMetadata, Alignment: b.options.Alignment,
	})
	if err != nil {
		return nil, err
	}
	if b.hints.Shown() {
		if handle, err := f.native.MPIFile(); err == nil {
			b.hints.Show("access property list", handle)
		}
	}
	if err := f.prepare(b.options); err != nil {
		// Closing is collective, so it is safe only where no other rank can have succeeded.
		if comm.Size == 1 {
			_ = f.Close() // the first failure is the cause
		}
		return nil, err
	}
	return f, nil
}
