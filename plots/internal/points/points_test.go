package points

import (
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/base/lists"

	"github.com/google/go-cmp/cmp"

	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/plots/internal/sample"
	"github.com/mlior/mlior/result"
)

func system(runs ...result.Run) *System {
	return NewSystem("", []*result.File{sample.File("", runs...)})
}

func run(ranks int, changes ...func(*result.Run)) result.Run {
	run := sample.IOR(ranks, []float64{100}, []float64{200})
	for _, change := range changes {
		change(&run)
	}
	return run
}

func option(name, value string) func(*result.Run) {
	return func(r *result.Run) { r.Options = append(r.Options, result.Option{Name: name, Value: value}) }
}

func hosts(count int) func(*result.Run) { return func(r *result.Run) { r.Hosts = count } }

func block(mebibytes int64) func(*result.Run) {
	return func(r *result.Run) {
		r.Access.BlockBytes, r.Plan.Bytes = mebibytes*sample.MiB, int64(r.Ranks)*mebibytes*sample.MiB
	}
}

func mount(path string) func(*result.Run) {
	return func(r *result.Run) { r.FileSystem = &result.FileSystem{MountPoint: path} }
}

func small(r *result.Run)  { r.Access.TransferBytes = 4096 }
func shared(r *result.Run) { r.Access.SharedFile = true }

func point(ranks int, step string, sweep ...result.Coordinate) result.Run {
	return sample.InStep(run(ranks), step, sweep...)
}

func TestLinesJoinOnlyLikeRuns(t *testing.T) {
	for name, c := range map[string]struct {
		runs []result.Run
		want []string
	}{
		"same size per rank":    {[]result.Run{run(4), run(1), run(2)}, []string{"ranks: 1 2 4"}},
		"same size in all":      {[]result.Run{run(1, block(8)), run(2, block(4))}, []string{"ranks: 1 2"}},
		"unrelated sizes":       {[]result.Run{run(1, block(8)), run(2, block(100))}, nil},
		"another transfer size": {[]result.Run{run(1), run(2, small)}, nil},
		"only one flushed":      {[]result.Run{run(1), run(2, option("fsync", "true"))}, nil},
		"two file systems":      {[]result.Run{run(1, mount("/a")), run(2, mount("/b"))}, nil},
		"a transfer sweep":      {[]result.Run{run(2), run(2, small)}, []string{"transfer-size: 4 KiB 1 MiB"}},
		"hosts by ranks each":   {[]result.Run{run(1), run(2), run(8, hosts(8)), run(16, hosts(8))}, []string{"ranks: 1 2", "ranks: 8 16", "ranks: 1 8", "ranks: 2 16"}},
		"two steps":             {[]result.Run{point(1, "a", sample.At("ranks", 1)), point(2, "b", sample.At("ranks", 2))}, nil},
		"a job's grid": {[]result.Run{
			point(1, "a", sample.At("ranks", 1), sample.At("threads", 1)), point(2, "a", sample.At("ranks", 2), sample.At("threads", 1)),
			point(2, "a", sample.At("ranks", 2), sample.At("threads", 8)), point(4, "a", sample.At("ranks", 4), sample.At("threads", 4)),
		}, []string{"ranks: 1 2", "threads: 1 8"}},
	} {
		var got []string
		for _, line := range system(c.runs...).Lines() {
			got = append(got, line.X+": "+strings.Join(lists.Map(line.Points, func(p *Point) string { return Text(line.At(p)) }), " "))
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestRepetitionsArePooled(t *testing.T) {
	failed := point(2, "a")
	failed.Status = result.Failed
	for name, c := range map[string]struct {
		runs []result.Run
		want []int
	}{
		"of a job, bar the failed": {[]result.Run{failed, point(2, "a"), point(2, "b"), point(2, "a")}, []int{2, 1}},
		"of separate launches":     {[]result.Run{run(2, option("dir", "x")), run(2, option("repetitions", "1")), run(2, option("evict", "true"))}, []int{2, 1}},
	} {
		got := lists.Map(system(c.runs...).Points, func(p *Point) int { return p.Measure("write").Stat(figures.Bandwidth).N })
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestColdAndWarmEpochsStayApart(t *testing.T) {
	train := sample.Train(1, "npz", 40, 99, 97)
	train.Phases[1].Epoch.Warm, train.Phases[2].Epoch.Warm = true, true
	p := system(train).Points[0]
	if cold, warm := p.Measure(figures.ColdEpoch).Stat(figures.Utilisation), p.Measure(figures.WarmEpoch).Stat(figures.Utilisation); cold.Value != 40 || warm.Value != 98 {
		t.Errorf("cold %+v, warm %+v", cold, warm)
	}
}

func TestMatch(t *testing.T) {
	stripes := func(count string) func(*result.Run) { return option("stripe-count", count) }
	for name, c := range map[string]struct {
		a, b []result.Run
		want []string // the first system's point, and the settings that differ
	}{
		"by pattern":         {[]result.Run{run(1), run(2)}, []result.Run{run(2), run(4)}, []string{"2 ranks:"}},
		"sizes may differ":   {[]result.Run{point(2, "a")}, []result.Run{run(2, block(8))}, []string{"a: total-size size-per-rank block-size"}},
		"options may differ": {[]result.Run{point(2, "a")}, []result.Run{run(2, option("fsync", "true"))}, []string{"a: fsync"}},
		"patterns may not":   {[]result.Run{run(2)}, []result.Run{run(2, small), run(2, shared), run(2, hosts(2))}, nil},
		"nameless and empty settings are none": {
			[]result.Run{point(2, "a", sample.At("", 1)), sample.InStep(run(2, option("x", ""), option("", "y")), "")}, []result.Run{point(2, "a")}, []string{"a:"},
		},
		"a swept option must agree": {
			[]result.Run{run(2, stripes("1")), run(2, stripes("4"))}, []result.Run{run(2, stripes("4")), run(2, stripes("8"))}, []string{"stripe count 4:"},
		},
	} {
		var got []string
		for _, pair := range Match([]*System{system(c.a...), system(c.b...)}) {
			got = append(got, strings.TrimSpace(pair[0].Name+": "+strings.Join(Differences(pair), " ")))
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestSamplesOfAnotherSizeAreNotAlike(t *testing.T) {
	for _, c := range []struct {
		workload string
		bytes    int64 // of a sample, against 100
		matches  int
	}{{"custom", 100, 1}, {"custom", 200, 0}, {"unet3d", 103, 1}, {"unet3d", 50, 0}} {
		sized := func(sampleBytes int64) *System {
			train := sample.Train(1, "files", 90)
			train.Training.Workload, train.Dataset.Samples, train.Dataset.Bytes = c.workload, 10, 10*sampleBytes
			return system(train)
		}
		if got := len(Match([]*System{sized(100), sized(c.bytes)})); got != c.matches {
			t.Errorf("%+v: %d matches", c, got)
		}
	}
}

func TestSharedFilePairs(t *testing.T) {
	s := system(run(2, shared), run(2), run(4), run(4, shared, small), run(8), run(8, shared, option("fsync", "true")))
	if pairs := s.SharedFilePairs(); len(pairs) != 1 || pairs[0] != [2]*Point{s.Points[1], s.Points[0]} {
		t.Errorf("got %d pairs, want the two runs on 2 ranks, per-process first", len(pairs))
	}
}

func TestStatAgreesWithTheResultsOwnSummary(t *testing.T) {
	run := sample.IOR(1, []float64{100, 200, 400}, nil)
	measure := system(run).Points[0].Measures[0]
	near := func(got, want float64) bool { return 0.9999*want <= got && got <= 1.0001*want }
	got, want := measure.Stat(figures.Bandwidth), figures.Summarize(run.Phases)[0]
	if got.N != 3 || !near(got.Value, 3000/17.5*sample.MiB) || !near(got.Value, want.BytesPerSecond) ||
		!near(got.Mean, want.MeanBytesPerSecond) || !near(got.StdDev, want.StdDevBytesPerSecond) || got.Min != want.MinBytesPerSecond || got.Max != want.MaxBytesPerSecond {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestBestPassesOverAnUnsoundPoint(t *testing.T) {
	unflushed := sample.Warn(sample.IOR(2, []float64{900}, nil), result.Write, result.UnsyncedWrite)
	if got := Best(system(run(1), unflushed).Points).Run().Ranks; got != 1 {
		t.Errorf("the best point has %d ranks", got)
	}
}
