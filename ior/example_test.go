package ior_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/mlior/mlior/ior"
	"github.com/mlior/mlior/mpi"
)

func Example() {
	dir, err := os.MkdirTemp("", "ior")
	if err != nil {
		log.Fatal(err)
	}
	config, err := ior.Parse([]string{"-w", "-R", "-F", "-C", "-t", "64k", "-b", "1m", "--dir", dir})
	if err != nil {
		log.Fatal(err)
	}
	err = mpi.Run(mpi.Options{Ranks: 4}, func(comm *mpi.Comm) error {
		runs, err := config.Run(context.Background(), comm)
		for _, run := range runs { // on rank 0
			for _, phase := range run.Phases {
				fmt.Println(phase.Name, phase.Bytes, "bytes, verified:", phase.Verified)
			}
		}
		return err
	})
	fmt.Println(err, os.Remove(dir))
	// Output:
	// write 4194304 bytes, verified: false
	// read 4194304 bytes, verified: true
	// <nil> <nil>
}

func ExampleConfig_Describe() {
	config, err := ior.Parse([]string{"--strict", "-F", "-t", "1m", "-b", "8g", "--dir", "/mnt/fs"})
	if err != nil {
		log.Fatal(err)
	}
	if err := config.Describe(os.Stdout, 64); err != nil {
		log.Fatal(err)
	}
	// Output:
	// Test 0       mlior -b 8G -t 1M --dir=/mnt/fs -F --strict
	// Phases       write, read, with POSIX on 64 ranks, 1 repetition
	// Files        /mnt/fs/testFile.00000000 to /mnt/fs/testFile.00000063: 64 files of 8 GiB, removed afterwards
	// Each phase   512 GiB (549755813888 bytes) in transfers of 1 MiB
	// Space        512 GiB
	// Memory       1 MiB for each rank
	// With IOR     ior -w -r -b 8G -t 1M -o /mnt/fs/testFile -F -e -C -l random
}

func ExampleConfig_Plan() {
	config, err := ior.Parse([]string{"-F", "-t", "1m", "-b", "16m", "-s", "4"})
	if err != nil {
		log.Fatal(err)
	}
	runs, err := config.Plan(8)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(runs[0].Plan.Files, "files,", runs[0].Plan.Bytes, "bytes")
	// Output: 8 files, 536870912 bytes
}
