package mpi_test

import (
	"fmt"
	"log"

	"github.com/mlior/mlior/mpi"
)

// With Ranks left at 0, the same program runs on the ranks that mpirun or srun starts.
func Example() {
	err := mpi.Run(mpi.Options{Ranks: 4}, func(comm *mpi.Comm) error {
		bytes := []int64{1000 * int64(comm.Rank()+1)}
		comm.Allreduce(mpi.Sum, bytes)
		if comm.Rank() == 0 {
			fmt.Println(comm.Size(), "ranks moved", bytes[0], "bytes")
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: 4 ranks moved 10000 bytes
}
