// Package mpiio does I/O through the MPI library, independently or collectively.
package mpiio

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mlior/mlior/internal/native/libmpi"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/hints"
	"github.com/mlior/mlior/mpi"
)

// Options say how files are opened and used. Views need IOR's geometry.
type Options struct {
	FileView    bool // each rank sees only its own blocks
	Strided     bool // with a view, one call spans segments
	Preallocate bool
	Hints       hints.Options
}

// Traits returns what is known before the library is loaded.
func (o Options) Traits() target.Traits {
	traits := target.Traits{Name: "MPIIO", CallPath: "mpi-io", UsesMPI: true, Real: true}
	if o.Strided && !o.FileView {
		traits.Notices = []string{"--mpiio.useStridedDatatype has no effect without --mpiio.useFileView."}
	} else if o.Strided {
		traits.Notices = []string{"With --mpiio.useStridedDatatype one MPI call carries many transfers, so the latencies are not those of MPI calls."}
	}
	return traits
}

type backend struct {
	options Options
	hints   *hints.Set
	traits  target.Traits
}

// New makes the back end. Every rank of comm must call it.
func New(options Options, comm *mpi.Comm) (target.Backend, error) {
	set, err := hints.Share(comm, "MPI-IO", options.Hints)
	if err != nil {
		return nil, err
	}
	traits := options.Traits()
	major, minor := set.Comm.Library.Standard()
	traits.Version, traits.Notices = fmt.Sprintf("(%d.%d)", major, minor), slices.Concat(traits.Notices, set.Notices)
	return &backend{options, set, traits}, nil
}

func (b *backend) Traits() target.Traits { return b.traits }

func (b *backend) Close() error {
	b.hints.Close()
	return nil
}

// Target returns the ranks that open a file together, and its path as the library needs it.
func Target(library *libmpi.Library, request target.OpenRequest) (comm *libmpi.Comm, path string, err error) {
	if path, err = library.Spell(request.Path); err != nil || request.Shared == nil {
		return library.Alone(), path, err
	}
	comm, err = libmpi.CommOf(request.Shared, "A shared file")
	return comm, path, err
}

func (b *backend) Open(request target.OpenRequest) (target.File, error) {
	comm, path, err := Target(b.hints.Comm.Library, request)
	if err != nil {
		return nil, err
	}
	native, err := comm.OpenFile(path, request.Direction == target.Write, b.hints.Info)
	if err != nil {
		return nil, err
	}
	b.hints.Show("MPI_File_open()", native.Handle)
	f := &file{native: native, writable: request.Direction == target.Write, collectiveCalls: CollectiveCalls(request)}
	var opened target.File = f
	if err = b.prepare(f, request); err == nil && b.options.Strided && f.view != nil {
		opened, err = newStrided(f, *request.Geometry)
	}
	if err != nil {
		// Closing is collective, so it is safe only where no other rank can have succeeded.
		if comm.Size == 1 {
			err = errors.Join(err, native.Close())
		}
		return nil, err
	}
	return opened, nil
}

// prepare makes each collective call even after a failure, which may be this rank's alone.
func (b *backend) prepare(f *file, request target.OpenRequest) (err error) {
	if request.Direction == target.Read {
		f.size, err = f.native.Size()
	} else if b.options.Preallocate && request.Size > 0 {
		err = f.native.Preallocate(request.Size)
	}
	if g := request.Geometry; b.options.FileView && g != nil && g.BlockBytes > 0 {
		f.view = &view{Start: int64(g.Task) * g.BlockBytes, Stride: int64(g.Tasks) * g.BlockBytes, BlockBytes: g.BlockBytes, PieceBytes: g.TransferBytes}
		err = errors.Join(err, f.native.SetView(libmpi.View(*f.view), b.hints.Info))
	}
	return err
}
