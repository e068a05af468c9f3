package engine

import (
	"strings"
	"testing"
	"time"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/target/pagecache"
	"github.com/mlior/mlior/result"
)

func messages(phase *result.Phase) string {
	var all []string
	for _, warning := range phase.Warnings {
		all = append(all, warning.Message)
	}
	return strings.Join(all, "\n")
}

func TestStragglers(t *testing.T) {
	for name, c := range map[string]struct {
		work []effort // of ranks on hosts a, a, b, b, c, c
		want string
	}{
		"even":           {[]effort{{9, 10}, {9, 11}, {9, 12}, {9, 10}, {9, 10}, {9, 13}}, ""},
		"unequal shards": {[]effort{{9, 9}, {9, 9}, {9, 9}, {9, 9}, {9, 9}, {40, 40}}, ""},
		"idle ranks":     {[]effort{{9, 9}, {9, 9}, {0, 0}, {0, 0}, {0, 0}, {0, 0}}, ""},
		"too brief":      {[]effort{{9, .01}, {9, .01}, {9, .01}, {9, .01}, {9, .01}, {9, .2}}, ""},
		"one rank":       {[]effort{{9, 10}, {9, 10}, {9, 10}, {9, 25}, {9, 10}, {9, 10}}, "rank 3 on b took 2.5 times"},
		"time limit":     {[]effort{{9, 10}, {3, 10}, {9, 10}, {9, 10}, {9, 10}, {9, 10}}, "rank 1 on a took 3.0 times"},
		"one host":       {[]effort{{9, 10}, {9, 10}, {9, 10}, {9, 10}, {9, 40}, {9, 40}}, "host c took 4.0 times"},
	} {
		phase := &result.Phase{PerHost: []result.HostWork{{Name: "a"}, {Name: "b"}, {Name: "c"}}, PerRank: &result.RankWork{Host: []int{0, 0, 1, 1, 2, 2}}}
		var reports []rankReport
		for _, e := range c.work {
			reports = append(reports, rankReport{Done: e.done, Whole: span{0, time.Duration(e.seconds * 1e9)}})
		}
		judgeStragglers(phase, reports, "byte")
		if got := messages(phase); !strings.HasPrefix(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

func TestToolBound(t *testing.T) {
	for _, c := range []struct {
		data, noCore float64 // of 10 s
		want         string
	}{{1.9, 1.9, ""}, {3, 0, "making or checking data took 30%"}, {0, 5, "workers spent 50%"}} {
		phase := &result.Phase{TimeSplit: &result.TimeSplit{DataSeconds: c.data}}
		judgeTool(phase, []rankReport{{Active: 10 * time.Second, NoCore: time.Duration(c.noCore * 1e9)}})
		if got := messages(phase); !strings.HasPrefix(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%+v: %q", c, got)
		}
	}
}

func TestNoisy(t *testing.T) {
	for _, c := range []struct {
		name  result.PhaseName
		rates []float64
		noisy bool
	}{
		{result.Read, []float64{100}, false}, {result.Read, []float64{100, 104, 102}, false},
		{result.Read, []float64{100, 106, 102}, true}, {result.Epoch, []float64{10, 100, 101}, false},
	} {
		var phases []result.Phase
		for i, rate := range c.rates {
			phases = append(phases, result.Phase{Name: c.name, Repetition: i, BytesPerSecond: &rate})
		}
		figures.WarnIfNoisy(phases)
		figures.WarnIfNoisy(phases)
		if last := phases[len(phases)-1]; last.Has(result.Noisy) != c.noisy || len(last.Warnings) > 1 {
			t.Errorf("%+v: %v", c, last.Warnings)
		}
	}
}

// Only the first thousandth of a large file is cached, and a time limit ends the read inside it.
func TestSamplesCoverWhatATimeLimitLeaves(t *testing.T) {
	spec := Spec{Bytes: 1 << 40, TimeLimit: time.Second}
	var samples []sample
	for i, from := 1, int64(0); i <= 64; i++ {
		next := sample{from: from, to: stratumEnd(spec, float64(i)/64), state: pagecache.OnDisk}
		if next.to <= 1<<30 {
			next.state = pagecache.Cached
		}
		samples, from = append(samples, next), next.to
	}
	if got := bytesByState(samples, 1<<29); got[pagecache.Cached] != 1<<29 || got[pagecache.OnDisk] != 0 {
		t.Errorf("part: %v", got)
	}
	if got := bytesByState(samples, 1<<40); got[pagecache.Cached] > 1<<30 || got[pagecache.Cached]+got[pagecache.OnDisk] != 1<<40 {
		t.Errorf("whole: %v", got)
	}
}

func TestInOrder(t *testing.T) {
	at := InOrder([]Extent{{"a", 100, 10}, {"empty", 0, 0}, {"b", 0, 5}})
	for position, want := range map[int64]Extent{0: {Path: "a", Offset: 100}, 9: {Path: "a", Offset: 109}, 10: {Path: "b"}, 15: {}} {
		if path, offset := at(position); path != want.Path || offset != want.Offset {
			t.Errorf("%d is at %s, %d", position, path, offset)
		}
	}
}

func TestSlowHost(t *testing.T) {
	for name, c := range map[string]struct {
		hosts   []effort // the average rank of each
		working []int64
		want    int
	}{
		"at 60%":            {[]effort{{100, 10}, {100, 10}, {60, 10}, {99, 10}}, []int64{1, 1, 1, 1}, 2},
		"one of two":        {[]effort{{100, 14}, {100, 10}}, []int64{4, 4}, 0},
		"at 85%":            {[]effort{{100, 10}, {100, 10}, {85, 10}}, []int64{1, 1, 1}, -1},
		"within the noise":  {[]effort{{130, 10}, {115, 10}, {100, 10}, {88, 10}, {75, 10}}, []int64{1, 1, 1, 1, 1}, -1},
		"more ranks on one": {[]effort{{100, 10}, {100, 10}, {50, 10}}, []int64{2, 2, 4}, -1},
		"fewer on one":      {[]effort{{100, 10}, {100, 10}, {100, 10}}, []int64{4, 4, 1}, -1},
	} {
		if got, _ := slowHost(c.hosts, c.working); got != c.want {
			t.Errorf("%s: host %d, want %d", name, got, c.want)
		}
	}
}

func TestShortOutageInADay(t *testing.T) {
	worker, now := &Worker{}, time.Second
	for call := range 24 * 36_000 {
		took := 100 * time.Millisecond
		if call == 720_000 {
			took = 2 * time.Second
		}
		worker.count(now, now+took, 1)
		now += took
	}
	phase := &result.Phase{Name: result.Write}
	report := rankReport{Whole: span{time.Second, now}, Pauses: (&task{workers: []*Worker{worker}}).pauses()}
	judgeOutage(phase, cluster.NewHosts([]string{"a"}), []rankReport{report})
	if got, want := messages(phase), "nothing completed for 2.00 s, from "+units.Seconds(72_000); !strings.HasPrefix(got, want) {
		t.Errorf("%q, want %q", got, want)
	}
}

func TestUndeclaredBackEndProvesNothing(t *testing.T) {
	phase, err := onRanks(t.Context(), t, 1, func(s *Session) (*result.Phase, error) {
		return s.Measure(Spec{Name: result.Write, Backend: &fake{}, BufferBytes: 8}, writeAll(Transfers{Plan: &inOrder{size: 8, count: 4}}))
	})
	if err != nil || phase.Flushed != nil || !phase.Has(result.Synthetic) {
		t.Errorf("%+v, %v", phase, err)
	}
}
