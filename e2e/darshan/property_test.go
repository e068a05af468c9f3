package darshan_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

// drawLog makes up a log of like files. Its sizes run from one byte to terabytes, and one in
// four has counters that contradict each other.
func drawLog(random *rand.Rand) (text string, ranks int) {
	upTo := func(bits float64) int64 { return int64(math.Exp2(random.Float64() * bits)) }
	ranks = 1 + random.IntN(4)
	module := []string{"POSIX", "POSIX", "STDIO", "MPI-IO"}[random.IntN(4)]
	size, calls, passes, shared := upTo(33), upTo(12), 1+upTo(13)*random.Int64N(2), random.IntN(3) == 0
	var counters []string
	for _, verbs := range [][][2]string{{{"READ", "READ"}}, {{"WRITE", "WRITTEN"}}, {{"READ", "READ"}, {"WRITE", "WRITTEN"}}}[random.IntN(3)] {
		kind := ""
		if module == "MPI-IO" {
			kind = []string{"INDEP_", "COLL_"}[random.IntN(2)]
		}
		inOrder := (calls - 1) * passes * min(random.Int64N(4), 1)
		for _, counter := range []struct {
			name  string
			value int64
		}{
			{kind + verbs[0] + "S", calls * passes}, {"BYTES_" + verbs[1], size * calls * passes}, {"MAX_BYTE_" + verbs[1], size*calls - 1},
			{"CONSEC_" + verbs[0] + "S", inOrder}, {"SEQ_" + verbs[0] + "S", max(inOrder, random.Int64N(calls*passes))}, {"FSYNCS", calls * random.Int64N(2)},
		} {
			if random.IntN(24) == 0 {
				counter.value = upTo(62)
			}
			counters = append(counters, fmt.Sprintf("%s_%s\t%d", strings.ReplaceAll(module, "-", ""), counter.name, counter.value))
		}
	}
	text = fmt.Sprintf("# darshan log version: 3.41\n# nprocs: %d\n", ranks)
	for file := range int(upTo(7)) {
		rank := file % ranks
		if shared {
			rank = -1
		}
		for _, counter := range counters {
			text += fmt.Sprintf("%s\t%d\t%d\t%s\t/d/%[3]d\t/\tlustre\n", module, rank, file, counter)
		}
	}
	return text, ranks
}

func TestWhateverIsDerivedIsAccepted(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for seed := range uint64(120) {
		text, ranks := drawLog(rand.New(rand.NewPCG(seed, 1)))
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			write(t, filepath.Join(dir, "log.txt"), text)
			commands := commandLine.FindAllStringSubmatch(testenv.Mlior(t, dir, 0, "darshan", "log.txt", "--job", "job.yaml", "--force").Stdout, -1)
			if len(commands) == 0 {
				t.Fatal("no command was derived")
			}
			for _, match := range commands {
				testenv.Mlior(t, dir, 0, append(strings.Fields(match[2]), "--np", cmp.Or(match[1], "1"), "--dry-run")...)
			}
			testenv.Mlior(t, dir, 0, "run", "job.yaml", "--dir", ".", "--np", strconv.Itoa(ranks), "--dry-run")
		})
	}
}
