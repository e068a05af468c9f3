package libmpi

import (
	"os"
	"sync"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/native/dl"
)

// Link ties an mpi.Comm to the library. Embedded there, it lets back ends reach the
// communicator while package mpi exports nothing of it.
type Link struct {
	comm *Comm  // nil for goroutine ranks
	path string // --mpi-lib
}

// NewLink returns the link for a communicator, or with nil for goroutine ranks.
func NewLink(comm *Comm, path string) Link { return Link{comm, path} }

func (l Link) link() Link { return l } //nolint:unused // mpi.Comm gets it by embedding

// Ranks is an *mpi.Comm.
type Ranks interface {
	link() Link
	Size() int
}

// CommOf returns the communicator behind ranks. A lone goroutine rank starts MPI by
// itself, until dl.Exit. The feature, such as "MPI-IO", is named in errors.
func CommOf(ranks Ranks, feature string) (*Comm, error) {
	link := ranks.link()
	if link.comm != nil {
		return link.comm, nil
	}
	if n := ranks.Size(); n > 1 {
		return nil, exit.Usagef("%s needs MPI ranks, and --np %d makes ranks inside one process; start it with mpirun -np %d instead, or use --np 1", feature, n, n)
	}
	library, err := Load(Search{Path: link.path})
	if err != nil {
		return nil, exit.Usagef("%s needs MPI: %w", feature, err)
	}
	if library.Family == OpenMPI && !library.started {
		standAlone()
	}
	if _, err := library.Start(); err != nil {
		return nil, err
	}
	stopAtExit.Do(func() { dl.AtExit(library.Stop) })
	return library.Alone(), nil
}

var stopAtExit sync.Once

// standAlone has Open MPI start as one rank, with no daemon. Inside a Slurm step, such
// as an interactive shell, it would otherwise look for PMIx and abort without it.
func standAlone() {
	const isolated = "OMPI_MCA_ess_singleton_isolated"
	if os.Getenv(isolated) == "" {
		_ = os.Setenv(isolated, "1") // Only an invalid name fails.
	}
	if os.Getenv("PMIX_RANK") == "" {
		_ = os.Unsetenv("SLURM_STEP_ID")
	}
}
