package metadata_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/metadata"
	"github.com/mlior/mlior/mpi"
)

func TestAnOperationAllocatesNothing(t *testing.T) {
	dir := testfs.Small(t, 1<<30)
	allocations := func(line string, items int) int64 {
		config, err := metadata.Parse(append(strings.Fields(line), "-n", fmt.Sprint(items), "--dir", dir))
		if err != nil {
			t.Fatal(err)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if err := mpi.Run(mpi.Options{Ranks: 1}, func(comm *mpi.Comm) error { _, err := config.Run(t.Context(), comm); return err }); err != nil {
			t.Fatal(err)
		}
		runtime.ReadMemStats(&after)
		return int64(after.Mallocs - before.Mallocs)
	}
	// Eviction is not timed, and the samples of the cache have reached their most at the lower count.
	const few, many = 2100, 21_000
	for _, line := range []string{"--classic -k -W 100", "--evict=false -w 3901 -X --verify-write -R -z 20"} {
		if extra := allocations(line, many) - allocations(line, few); extra > (many-few)/4 {
			t.Errorf("%s: %d more items in each phase took %d more allocations", line, many-few, extra)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, line := range []string{"-n 10", "-CFu -n=1k -z1 -b=3 -d a@b", "-n 1t -z 250 -b 1", "-I 4 -n 8 -L -z 2 -b 2 -w 1g -i 100000", "-R7 -B -n 2 -f 1 -l 3"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		config, err := metadata.Parse(strings.Fields(line))
		if err != nil {
			return
		}
		runs, err := config.Plan(3)
		if err != nil && exit.Code(err) != exit.Usage {
			t.Fatal(err)
		}
		for _, run := range runs {
			if plan := run.Plan; plan.Items < 1 || plan.Inodes < 0 || plan.Bytes < 0 || plan.SpaceBytes < 0 {
				t.Errorf("%+v", plan)
			}
		}
	})
}
