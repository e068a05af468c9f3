package jobs_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/standin"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/jobs"
)

// small says how each built-in job runs in a moment, and what it must then print.
var small = map[string]struct {
	set  string
	code int
	runs int
	want string
}{
	"scaling":               {"size-per-rank=64K sequential.transfer-size=64K", 0, 4, "Which point of random-4k is fastest?"},
	"shared-vs-per-process": {"size-per-rank=1M transfer-size=[64K,1M]", 0, 4, "Best write: file-per-proc="},
	"metadata":              {"items=20", 0, 4, "Best file-create: file-size="},
	"checkpoints":           {"size-total=1M shards=[2,8]", 0, 4, "Best save: shards="},
	"mlperf-checkpoint":     {"scale=0.00001 interval=0", 4, 1, "pass mlperf-checkpoint: saves 10 >= 10"},
	"nersc10":               {"size-per-host=2M memory-per-node=1M", 4, 3, "fail nersc10: client memory occupied 0.0"},
	"jupiter":               {"size-per-host=2M easy.transfer-size=1M", 4, 2, "fail jupiter: data per host 2 MiB >= 128 GiB"},
	"readers":               {"files=4 readers=[1,2]", 0, 3, "utilisation"},
	"formats":               {"samples=64 sample-size=4K format=[files,npz,tfrecord,tar,indexed]", 0, 10, "Best training: format="},
	"stripe-sweep":          {"size-per-rank=1M", 2, 0, "only Lustre and BeeGFS"},
}

func sets(overrides string) (args []string) {
	for override := range strings.FieldsSeq(overrides) {
		args = append(args, "--set", override)
	}
	return args
}

func TestEveryBuiltinJobRuns(t *testing.T) {
	t.Parallel()
	list := testenv.Mlior(t, "", 0, "run", "--list").Stdout
	for _, builtin := range jobs.Builtins() {
		t.Run(builtin.Name, func(t *testing.T) {
			b := newBench(t)
			test, known := small[builtin.Name]
			if !known {
				t.Fatal("say how to run it small")
			}
			b.contains(list, builtin.Name+" "+builtin.Description)
			printed := b.run(0, "run", "--print", builtin.Name).Stdout
			b.run(0, b.job(printed, "--dry-run", "--np", "64", "--hosts", "8")...)
			out := b.run(test.code, b.args(builtin.Name, append(sets(test.set+" repetitions=1"), "--np", "2")...)...)
			b.contains(out.Stdout+out.Stderr, test.want)
			if test.runs > 0 {
				b.equal(b.each(status), slices.Repeat([]string{"ok"}, test.runs))
			}
			b.checkTidy()
		})
	}
}

func TestFormatsGiveTableAndChartFromOneCommand(t *testing.T) {
	b := newBench(t)
	out := b.run(0, b.args("formats", append(sets("samples=64 sample-size=4K format=[files,tar]"), "--html", "formats.html")...)...)
	_, table, _ := strings.Cut(out.Stdout, "read (train)")
	for _, row := range strings.Split(table, "\n")[2:4] {
		b.contains(row, "samples/s ±", "% 3")
	}
	report, _ := os.ReadFile(filepath.Join(b.home, "formats.html"))
	b.contains(string(report), "<svg", ">tar<", "samples/s")
}

func TestStripeSweepNamesTheBestLayout(t *testing.T) {
	t.Parallel()
	testenv.Binary(t)
	b := bench{t, t.TempDir(), standin.Replay(t).Dir}
	// One stripe is made slow. Eight would win, but there are only four targets to grant.
	out := b.command("MLIOR_FAULT=op=write path=point-1- delay=1500ms", b.args("stripe-sweep",
		append(sets("size-per-rank=1M transfer-size=1M stripe-count=[1,4,8] stripe-size=1M repetitions=1"), "--np", "2")...)...).Run(t, 0)
	b.contains(out.Stdout, "Best write: stripe-count=4 stripe-size=1M", "next is stripe-count=1", "1 point passed over")
	b.contains(b.result().Runs[1].Layout.Got, "-c 4")
}
