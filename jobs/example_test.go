package jobs_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/mlior/mlior/jobs"
	"github.com/mlior/mlior/mpi"
)

func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.Remove(dir)

	job, err := jobs.Load("shared-vs-per-process", jobs.Options{
		Dir: dir,
		Set: []string{"size-per-rank=1M", "transfer-size=1M", "repetitions=1"},
	})
	if err == nil {
		err = mpi.Run(mpi.Options{Ranks: 2}, func(comm *mpi.Comm) error {
			file, err := job.Run(context.Background(), comm, jobs.Store{})
			if err == nil && comm.Rank() == 0 {
				for _, run := range file.Runs {
					fmt.Println("shared:", run.Access.SharedFile, "wrote", run.Phases[0].Bytes)
				}
			}
			return err
		})
	}
	fmt.Println(err)
	// Output:
	// shared: false wrote 2097152
	// shared: true wrote 2097152
	// <nil>
}
