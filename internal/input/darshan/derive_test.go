package darshan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/mlior/mlior/internal/base/units"
)

func commands(log *Log) []string {
	kinds, _ := log.kinds()
	var lines []string
	for _, s := range derive(kinds) {
		lines = append(lines, s.command())
	}
	return lines
}

func TestSamplesYieldTheirPatterns(t *testing.T) {
	for name, want := range map[string][]string{
		"ior-shared-posix":      {"mpirun -np 4 mlior -a POSIX -t 1M -b 4M -s 4 -e -w -r"},
		"ior-fpp-posix":         {"mpirun -np 4 mlior -a POSIX -t 256K -b 8M -s 1 -F -w -r"},
		"ior-fpp-random":        {"mpirun -np 2 mlior -a POSIX -t 16K -b 4M -s 1 -F -z -w -r"},
		"ior-mpiio-collective":  {"mpirun -np 4 mlior -a MPIIO -t 64K -b 2M -s 1 -c -w -r"},
		"ior-shifted":           {"mpirun -np 2 mlior -a POSIX -t 64K -b 1M -s 1 -F -w -r"},
		"ior-repeated":          {"mpirun -np 2 mlior -a POSIX -t 64K -b 1M -s 1 -i 3 -F -e -w -r"},
		"ior-shared-repeated":   {"mpirun -np 3 mlior -a POSIX -t 64K -b 256K -s 5 -i 3 -w -r"},
		"ior-interleaved":       {"mpirun -np 4 mlior -a POSIX -t 47008 -b 47008 -s 20 -Y -w"},
		"ior-shared-random":     {"mpirun -np 4 mlior -a POSIX -t 4K -b 1M -s 1 -z -w -r"},
		"ior-mpiio-independent": {"mpirun -np 4 mlior -a MPIIO -t 64K -b 128K -s 8 -e -w -r"},
		"ior-some-ranks":        {"mpirun -np 2 mlior -a POSIX -t 64K -b 128K -s 4 -w -r"},
		"ior-many-files":        {"mpirun -np 2 mlior -a POSIX -t 64K -b 512K -s 1 -i 4 -F -w"},
		"ior-several": {
			"mpirun -np 2 mlior -a POSIX -t 256K -b 1M -s 1 -w",
			"mpirun -np 2 mlior -a POSIX -t 512K -b 1M -s 1 -e -w -r",
			"mpirun -np 2 mlior -a POSIX -t 32K -b 2M -s 1 -F -e -w",
		},
		"python-small-files": {"mlior train --dir train-1 --generate --format files --files 20 --sample-size 107374 --epochs 2 --batch 1 --readers 1 --compute-time 0"},
	} {
		// A false command line must change nothing.
		text := strings.Replace(sample(t, name), "# exe:", "# exe: ior -a HDF5 -t 8 -b 8\n#", 1)
		if diff := cmp.Diff(want, commands(mustRead(t, text))); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func header(ranks int) string {
	return fmt.Sprintf("# darshan log version: 3.41\n# nprocs: %d\n", ranks)
}

// record writes counters given as "READS=4 BYTES_READ=100".
func record(module string, rank, id int, name, counters string) string {
	var text strings.Builder
	for counter := range strings.FieldsSeq(counters + " F_VARIANCE_RANK_BYTES=0") {
		counter, value, _ := strings.Cut(counter, "=")
		fmt.Fprintf(&text, "%s\t%d\t%d\t%s_%s\t%s\t%s\t/\tlustre\n", module, rank, id, strings.ReplaceAll(module, "-", ""), counter, value, name)
	}
	return text.String()
}

func records(count int, one func(i int) string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(one(i))
	}
	return text.String()
}

func TestPatternsBeyondIOR(t *testing.T) {
	for name, test := range map[string]struct{ text, want string }{
		"each epoch gives a file to another rank": {
			header(4) + records(80, func(i int) string {
				return record("POSIX", (i+i/40)%4, i%40, fmt.Sprintf("/d/c%d/%x.npz", i%5, i%40), "READS=8 CONSEC_READS=7 SEQ_READS=7 BYTES_READ=8388608 MAX_BYTE_READ=8388607")
			}),
			"mpirun -np 4 mlior train --dir train-1 --generate --format files --files 40 --sample-size 8M --transfer-size 1M --epochs 2 --batch 1 --readers 1 --compute-time 0",
		},
		"many small files written": {
			header(2) + records(100, func(i int) string {
				return record("POSIX", i%2, i, fmt.Sprint("/d/", i), "WRITES=1 BYTES_WRITTEN=5000 MAX_BYTE_WRITTEN=4999")
			}),
			"mpirun -np 2 mlior dataset --dir dataset-1 --format files --files 100 --sample-size 5000",
		},
		"all open the file and one writes": {
			header(64) + record("POSIX", -1, 1, "/out", "OPENS=64 WRITES=16 CONSEC_WRITES=15 SEQ_WRITES=15 BYTES_WRITTEN=16777216 MAX_BYTE_WRITTEN=16777215"),
			"mlior -a POSIX -t 1M -b 16M -s 1 -F -w",
		},
		"every rank reads the whole input": {
			header(4) + record("POSIX", -1, 1, "/in", "READS=64 CONSEC_READS=60 SEQ_READS=60 BYTES_READ=67108864 MAX_BYTE_READ=16777215"),
			"mpirun -np 4 mlior -a POSIX -t 1M -b 4M -s 1 -i 4 -e -w -r",
		},
		"a size that IOR cannot take": {
			header(1) + record("POSIX", 0, 1, "/log", "WRITES=8000 CONSEC_WRITES=7999 SEQ_WRITES=7999 BYTES_WRITTEN=8008000 MAX_BYTE_WRITTEN=8007999"),
			"mlior -a POSIX -t 1000 -b 8008000 -s 1 -F -w",
		},
		"stdio merges short lines": {
			header(1) + record("STDIO", 0, 1, "/table", "WRITES=262144 BYTES_WRITTEN=4194304 MAX_BYTE_WRITTEN=4194303"),
			"mlior -a POSIX -t 4K -b 4M -s 1 -F -w",
		},
		"stdio merges short lines in many files": {
			header(1) + records(16, func(i int) string {
				return record("STDIO", 0, i, fmt.Sprint("/d/", i), "WRITES=4096 BYTES_WRITTEN=65536 MAX_BYTE_WRITTEN=65535")
			}),
			"mlior dataset --dir dataset-1 --format files --files 16 --sample-size 64K --transfer-size 4K",
		},
		"small independent calls do not hide collective ones": {
			header(4) + record("MPI-IO", -1, 1, "/out.h5", "INDEP_WRITES=50 COLL_WRITES=8 BYTES_WRITTEN=8392608 "+
				"ACCESS1_ACCESS=80 ACCESS1_COUNT=50 ACCESS2_ACCESS=1048576 ACCESS2_COUNT=8 SIZE_WRITE_AGG_0_100=50 SIZE_WRITE_AGG_100K_1M=8"),
			"mpirun -np 4 mlior -a MPIIO -t 1M -b 2M -s 1 -c -w",
		},
		"small collective calls do not hide independent ones": {
			header(4) + record("MPI-IO", -1, 1, "/out.h5", "COLL_WRITES=50 INDEP_WRITES=8 BYTES_WRITTEN=8392608 "+
				"ACCESS1_ACCESS=80 ACCESS1_COUNT=50 ACCESS2_ACCESS=1048576 ACCESS2_COUNT=8 SIZE_WRITE_AGG_0_100=50 SIZE_WRITE_AGG_100K_1M=8"),
			"mpirun -np 4 mlior -a MPIIO -t 1M -b 2M -s 1 -w",
		},
		"reads smaller than a data set takes": {
			header(1) + records(5, func(i int) string {
				return record("POSIX", 0, i, fmt.Sprint("/d/", i), "READS=64 CONSEC_READS=63 SEQ_READS=63 BYTES_READ=4096 MAX_BYTE_READ=4095")
			}),
			"mlior train --dir train-1 --generate --format files --files 5 --sample-size 4K --transfer-size 512 --epochs 1 --batch 1 --readers 1 --compute-time 0",
		},
		"files larger than a sample": {
			header(1) + records(5, func(i int) string {
				return record("POSIX", 0, i, fmt.Sprint("/d/", i), "READS=1024 CONSEC_READS=1023 SEQ_READS=1023 BYTES_READ=4294967296 MAX_BYTE_READ=4294967295")
			}),
			"mlior -a POSIX -t 4M -b 4G -s 1 -i 5 -F -e -w -r",
		},
		"a header does not hide the bulk size": {
			header(1) + record("POSIX", 0, 1, "/out", "WRITES=104 CONSEC_WRITES=103 SEQ_WRITES=103 BYTES_WRITTEN=16778816 MAX_BYTE_WRITTEN=16778815 "+
				"ACCESS1_ACCESS=16 ACCESS1_COUNT=100 ACCESS2_ACCESS=4194304 ACCESS2_COUNT=4 SIZE_WRITE_0_100=100 SIZE_WRITE_1M_4M=4"),
			"mlior -a POSIX -t 4M -b 16M -s 1 -F -w",
		},
	} {
		if got := strings.Join(commands(mustRead(t, test.text)), "\n"); got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, test.want)
		}
	}
}

func TestStepsSayWhatTheyLose(t *testing.T) {
	got := summary(t, mustRead(t, header(2)+
		record("POSIX", 0, 1, "/out.0", "WRITES=20 CONSEC_WRITES=19 SEQ_WRITES=19 BYTES_WRITTEN=20971520 MAX_BYTE_WRITTEN=20971519 FDSYNCS=4")+
		record("POSIX", 1, 2, "/out.1", "WRITES=45 CONSEC_WRITES=44 SEQ_WRITES=44 BYTES_WRITTEN=46137352 MAX_BYTE_WRITTEN=46137351 FDSYNCS=6")))
	for _, want := range []string{"writes 64 MiB on 2 ranks.", "The log has 10 syncs;", "files hold 20 MiB to 44.00 MiB;"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from %s", want, got)
		}
	}
}

// Counters that contradict each other, or are near overflow, must still give steps that mlior takes.
func TestAnyCountersGiveValidSteps(t *testing.T) {
	names := strings.Fields("READS WRITES COLL_WRITES BYTES_READ BYTES_WRITTEN MAX_BYTE_READ MAX_BYTE_WRITTEN CONSEC_READS CONSEC_WRITES " +
		"SEQ_READS SEQ_WRITES STRIDE1_STRIDE STRIDE1_COUNT ACCESS1_ACCESS ACCESS1_COUNT SIZE_READ_0_100 FSYNCS")
	value := rapid.OneOf(rapid.Int64Range(-1, 20), rapid.Int64Range(0, 1<<24), rapid.Int64Min(0))
	rapid.Check(t, func(r *rapid.T) {
		ranks := rapid.SampledFrom([]int{1, 2, 7, maxRanks}).Draw(r, "ranks")
		var counters string
		for _, name := range names {
			counters += fmt.Sprintf("%s=%d ", name, value.Draw(r, name))
		}
		log, err := parse(strings.NewReader(header(ranks) + records(rapid.IntRange(1, 20).Draw(r, "records"), func(i int) string {
			return record(rapid.SampledFrom(layerNames[:]).Draw(r, "layer"), rapid.IntRange(-1, ranks-1).Draw(r, "rank"), rapid.IntRange(0, i).Draw(r, "id"), "/f", counters)
		})))
		if err != nil {
			r.Fatal(err)
		}
		summary(t, log)
		kinds, _ := log.kinds()
		for _, s := range derive(kinds) {
			sizes := map[string]int64{"transfer-size": 8, "block-size": 0}
			for _, option := range s.settings {
				if strings.HasPrefix(option.value, "-") || (option.value == "0" && option.key != "compute-time") {
					r.Fatal(s.command())
				}
				sizes[option.key], _ = units.ParseSize(option.value)
			}
			if transfer := sizes["transfer-size"]; s.workload == "ior" && (transfer%8 != 0 || sizes["block-size"]%transfer != 0) {
				r.Fatal(s.command())
			}
		}
	})
}
