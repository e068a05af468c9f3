package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mlior/mlior/internal/base/units"
)

func (b *bench) darshanCases() []benchCase {
	size := b.scaled(1e9)
	return []benchCase{{name: "darshan-1g", about: "reading 1 GB of darshan-parser text", space: size, run: func() ([]row, error) {
		if err := writeLog(filepath.Join(b.dir, "log.txt"), size); err != nil {
			return nil, err
		}
		done, err := b.execute(b.mlior, "darshan", "log.txt")
		if err != nil {
			return nil, err
		}
		return []row{target{"wall time", seconds, 0, 30}.alone(done.seconds), target{"peak RSS", mebibytes, 0, 0}.alone(float64(done.peakBytes))}, nil
	}}}
}

// writeLog makes the log of a job whose 1,024 ranks write files of their own. Like a
// real record, each has some 90 counters, most of them zero.
func writeLog(path string, size int64) error {
	const ranks, writes, idleCounters = 1024, 64, 80
	counters := []string{
		"OPENS\t1", fmt.Sprint("WRITES\t", writes), fmt.Sprint("BYTES_WRITTEN\t", writes*units.MiB), fmt.Sprint("MAX_BYTE_WRITTEN\t", writes*units.MiB-1),
		fmt.Sprint("CONSEC_WRITES\t", writes-1), fmt.Sprint("SEQ_WRITES\t", writes-1), fmt.Sprint("SIZE_WRITE_100K_1M\t", writes),
		fmt.Sprint("ACCESS1_ACCESS\t", units.MiB), fmt.Sprint("ACCESS1_COUNT\t", writes), "F_WRITE_TIME\t0.250000",
	}
	for i := range idleCounters {
		counters = append(counters, []string{"READS\t0", "BYTES_READ\t0", "SEEKS\t0", "F_READ_TIME\t0.000000"}[i%4])
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	fmt.Fprintf(out, "# darshan log version: 3.41\n# nprocs: %d\n# run time: 100.0\n", ranks)
	for record, written := 0, int64(0); written < size && err == nil; record++ {
		for _, counter := range counters {
			var n int
			n, err = fmt.Fprintf(out, "POSIX\t%d\t%d\tPOSIX_%s\t/scratch/run/output.%08d\t/scratch\tlustre\n", record%ranks, int(1e18)+record, counter, record)
			written += int64(n)
		}
	}
	return errors.Join(out.Flush(), file.Close())
}
