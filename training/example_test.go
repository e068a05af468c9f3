package training_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/training"
)

// Two accelerators train on a small data set that is made for the purpose.
func Example() {
	dir, err := os.MkdirTemp("", "training")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	train, err := training.ParseTrain([]string{"--generate", "--dir", dir, "--samples", "64", "--sample-size", "4K", "--batch", "8", "--compute-time", "1ms"})
	if err == nil {
		err = mpi.Run(mpi.Options{Ranks: 2}, func(comm *mpi.Comm) error {
			runs, err := train.Run(context.Background(), comm)
			if err == nil && comm.Rank() == 0 {
				for _, epoch := range runs[1].Phases {
					fmt.Println(epoch.Epoch.Steps, "steps,", epoch.Epoch.Samples, "samples,", epoch.Bytes, "bytes")
				}
			}
			return err
		})
	}
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// 4 steps, 64 samples, 262144 bytes
	// 4 steps, 64 samples, 262144 bytes
}
