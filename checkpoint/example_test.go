package checkpoint_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/mlior/mlior/checkpoint"
	"github.com/mlior/mlior/mpi"
)

func Example() {
	config, err := checkpoint.Parse([]string{"--shards", "8", "--size", "1M", "--dir", os.TempDir()})
	if err != nil {
		log.Fatal(err)
	}
	err = mpi.Run(mpi.Options{Ranks: 2}, func(comm *mpi.Comm) error {
		runs, err := config.Run(context.Background(), comm)
		for _, run := range runs { // on rank 0
			for _, phase := range run.Phases {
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
	config, err := checkpoint.Parse([]string{"--model", "gpt3-13b"})
	if err != nil {
		log.Fatal(err)
	}
	runs, err := config.Plan(8)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(runs[0].Plan.Files, "files,", runs[0].Plan.Bytes, "bytes")
	// Output: 8 files, 184104058880 bytes
}

func ExampleParse() {
	_, err := checkpoint.Parse([]string{"--size", "1G", "--scale", "2"})
	fmt.Println(err)
	// Output: --scale 2: use a share above 0 and at most 1, such as 0.01
}

func ExampleConfig_Describe() {
	config, err := checkpoint.Parse([]string{"--shards", "2", "--size", "2M"})
	if err != nil {
		log.Fatal(err)
	}
	var text strings.Builder
	if err := config.Describe(&text, 2); err != nil {
		log.Fatal(err)
	}
	heading, _, _ := strings.Cut(text.String(), "\n")
	fmt.Println(heading)
	// Output: Checkpoint   2 MiB (2,097,152 bytes) in 2 files, layout files
}
