package mpi

import (
	"fmt"
	"os"
	"time"

	"github.com/mlior/mlior/internal/native/dl"
)

const (
	// maxAllToAllRanks bounds an exchange whose cost grows with the square of the ranks.
	maxAllToAllRanks = 256
	settleTime       = 100 * time.Millisecond
	finaliseLimit    = 30 * time.Second
	finalisePerRank  = 10 * time.Millisecond
)

// settle keeps MPICH over UCX and TCP from hanging in MPI_Finalize. There each rank waits
// for a receipt from those it has sent to, and then stops giving receipts. None is left
// without one if all have sent to all, and none answers before it has asked for its own.
func (c *communicator) settle() {
	if c.Size <= maxAllToAllRanks {
		c.finish(c.StartAllToAll())
	}
	c.barrier()
	began := time.Now()
	c.tightBarrier()
	time.Sleep(settleTime + min(2*time.Since(began), time.Second)) // Wait longer where ranks are slow to be scheduled.
}

// finalise ends the process with the code sooner than hang a job whose work is done.
func (c *communicator) finalise(code int) {
	if !dl.Preloaded() { // A preloaded profiler writes its log now, for as long as that takes.
		limit := finaliseLimit + time.Duration(c.Size)*finalisePerRank
		defer time.AfterFunc(limit, func() {
			if c.Rank == 0 {
				fmt.Fprintf(os.Stderr, "mlior: the run is over, but MPI_Finalize has hung for %v; leaving without it\n", limit.Round(time.Second))
			}
			os.Exit(code)
		}).Stop()
	}
	if c.crowding > 1 {
		setTimerSlack(lazySlack)
	}
	c.Library.Stop()
}
