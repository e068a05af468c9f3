package metadata_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/mlior/mlior/metadata"
	"github.com/mlior/mlior/mpi"
)

func Example() {
	dir, err := os.MkdirTemp("", "mdtest")
	if err != nil {
		log.Fatal(err)
	}
	config, err := metadata.Parse([]string{"-F", "-u", "-n", "10", "-w", "3901", "-X", "--dir", dir})
	if err != nil {
		log.Fatal(err)
	}
	err = mpi.Run(mpi.Options{Ranks: 4}, func(comm *mpi.Comm) error {
		runs, err := config.Run(context.Background(), comm)
		for _, run := range runs { // on rank 0
			for _, phase := range run.Phases {
				fmt.Println(phase.Name, phase.Operations, "operations,", phase.Bytes, "bytes")
			}
		}
		return err
	})
	fmt.Println(err, os.Remove(dir))
	// Output:
	// tree-create 4 operations, 0 bytes
	// file-create 40 operations, 156040 bytes
	// file-stat 40 operations, 0 bytes
	// file-read 40 operations, 156040 bytes
	// file-remove 40 operations, 0 bytes
	// tree-remove 4 operations, 0 bytes
	// <nil> <nil>
}

func ExampleConfig_Describe() {
	config, err := metadata.Parse([]string{"-F", "-u", "-n", "10000", "-z", "1", "-b", "4", "-w", "4k", "-d", "/mnt/fs/md"})
	if err != nil {
		log.Fatal(err)
	}
	if err := config.Describe(os.Stdout, 64); err != nil {
		log.Fatal(err)
	}
	// Output:
	// Test         mlior mdtest -F -d /mnt/fs/md -n 10000 -z 1 -b 4 -u -w 4K
	// Ranks        64, with POSIX, 1 iteration
	// Phases       tree-create, file-create, file-stat, file-read, file-remove, tree-remove
	// Trees        64 of 5 folders, in /mnt/fs/md
	// Items        640,000 files (10,000 for each rank), removed
	// Inodes       640,321 at once
	// Space        2.44 GiB (2621440000 bytes) at once, in files of 4 KiB
	// Memory       4 KiB of buffers for each rank
}

func ExampleConfig_Plan() {
	config, err := metadata.Parse([]string{"-n", "30", "-z", "2", "-b", "3", "-f", "2", "-l", "8", "-s", "6"})
	if err != nil {
		log.Fatal(err)
	}
	runs, err := config.Plan(8)
	if err != nil {
		log.Fatal(err)
	}
	for _, run := range runs {
		fmt.Println(run.Ranks, "ranks,", run.Plan.Items, "items")
	}
	// Output:
	// 2 ranks, 52 items
	// 8 ranks, 208 items
}
