package checkpoint_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/mlior/mlior/checkpoint"
	"github.com/mlior/mlior/mpi"
)

func Example() {
	config := checkpoint.NewConfig()
	if err := config.Flags().Parse([]string{"--shards", "8", "--size", "1M", "--dir", os.TempDir()}); err != nil {
		log.Fatal(err)
	}
	err := mpi.Run(mpi.Options{Ranks: 2}, func(comm *mpi.Comm) error {
		runs, err := config.Run(context.Background(), comm)
		if err == nil && comm.Rank() == 0 {
			for _, phase := range runs[0].Phases {
				fmt.Println(phase.Name, phase.Bytes)
			}
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// save 1048576
	// load 1048576
}

func ExampleConfig_Plan() {
	config := checkpoint.NewConfig()
	if err := config.Flags().Parse([]string{"--model", "gpt3-13b"}); err != nil {
		log.Fatal(err)
	}
	runs, err := config.Plan(8)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(runs[0].Plan.Files, "files,", runs[0].Plan.Bytes, "bytes")
	// Output: 8 files, 184104058880 bytes
}
