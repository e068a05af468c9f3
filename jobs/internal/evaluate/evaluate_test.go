package evaluate

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/jobs/internal/runner"
	"github.com/mlior/mlior/jobs/internal/sweep"
	"github.com/mlior/mlior/result"
)

// model is storage whose speed is known, on a clock that only it moves. It ignores time
// limits, as a cache in front of a slow disk does.
type model struct {
	rankRate, totalRate float64 // bytes per second
	callSeconds         float64
	sharedSlowdown      float64
	readSpeedup         float64
	noDirect            bool

	now      time.Time
	maxBytes int64
	shortest float64 // phase, pilots apart
}

func (m *model) run(point *sweep.Point) (timing, error) {
	if m.noDirect && point.Options.Get("direct") == "true" {
		return timing{}, errors.New("no direct I/O")
	}
	if o := point.Options; o.Get("direct") == "false" && (o.Get("fsync-per-write") != "true" || o.Get("read-file") != "false") {
		return timing{}, errors.New("the page cache would give these IOPS")
	}
	ranks := float64(point.Placement.Ranks)
	block, _ := units.ParseSize(point.Options.Get("block-size"))
	transfer, _ := units.ParseSize(point.Options.Get("transfer-size"))
	if scale, err := strconv.ParseFloat(point.Options.Get("scale"), 64); err == nil {
		block, transfer = int64(scale*figures.ReferenceCheckpointBytes/ranks), units.MiB
	}
	if items, err := strconv.ParseInt(point.Options.Get("items"), 10, 64); err == nil {
		block, transfer = items*smallFileBytes, smallFileBytes
	}
	m.maxBytes = max(m.maxBytes, block*int64(ranks))
	seconds := (float64(block)/min(m.rankRate, m.totalRate/ranks) + float64(block/transfer+2)*m.callSeconds)
	if point.Step == figures.StepShared {
		seconds *= max(1, m.sharedSlowdown)
	}
	read := seconds / max(1, m.readSpeedup)
	allSeconds := seconds + read + 4*m.callSeconds
	m.now = m.now.Add(time.Duration(allSeconds * float64(time.Second)))
	return timing{bytes: float64(block) * ranks, shortest: read, phases: seconds + read, all: allSeconds}, nil
}

// evaluate returns how often each point ran, the time taken, and the notes.
func (m *model) evaluate(t *testing.T, budget time.Duration, hosts []result.Host, free int64) (map[string]int, time.Duration, string) {
	t.Helper()
	clock := newClock(budget, func() time.Time { return m.now })
	points, notes, err := newSizing(Request{Budget: budget}, sweep.FromHosts(hosts), free).points(clock, m.run)
	if err != nil {
		t.Fatal(err)
	}
	ran := map[string]int{}
	m.shortest = math.Inf(1)
	for repetition := range Repetitions {
		for _, point := range points {
			if clock.admit(runner.Turn{Point: point, Repetition: repetition}) {
				took, err := m.run(point)
				if err != nil {
					t.Fatal(err)
				}
				ran[point.Label()]++
				m.shortest = min(m.shortest, took.shortest)
			}
		}
	}
	return ran, m.now.Sub(clock.began), strings.Join(notes, " ")
}

func TestItKeepsToTheBudgetAndStillAnswers(t *testing.T) {
	laptop, cluster := []result.Host{{Ranks: 8}}, slices.Repeat([]result.Host{{Ranks: 48}}, 100)
	for _, test := range []struct {
		name  string
		model model
		hosts []result.Host
		whole bool // all repetitions fit
	}{
		{"flash", model{rankRate: 1e9, totalRate: 3e9, callSeconds: 1e-4}, laptop, true},
		{"parallel", model{rankRate: 5e8, totalRate: 1e12, callSeconds: 5e-4}, cluster, true},
		{"fast reads", model{rankRate: 1e9, totalRate: 3e9, callSeconds: 1e-4, readSpeedup: 3}, laptop, true},
		{"locks", model{rankRate: 1e9, totalRate: 3e9, callSeconds: 1e-4, sharedSlowdown: 10}, laptop, false},
		{"1 MB/s", model{rankRate: 1e6, totalRate: 1e6, callSeconds: 1e-3}, laptop, false},
		{"50 kB/s", model{rankRate: 5e4, totalRate: 5e4, callSeconds: 1e-2}, laptop, false},
		{"far away", model{rankRate: 1e8, totalRate: 1e8, callSeconds: 0.1}, laptop, false},
	} {
		for _, budget := range []time.Duration{30 * time.Second, 2 * time.Minute, 10 * time.Minute} {
			model := test.model
			ran, took, notes := model.evaluate(t, budget, test.hosts, units.PiB)
			if took > budget*3/2 || took < budget/3 {
				t.Errorf("%s: took %v of %v", test.name, took, budget)
			}
			if len(ran) == 0 || model.shortest < 3 {
				t.Errorf("%s in %v: %d points, and a phase of %.1f s", test.name, budget, len(ran), model.shortest)
			}
			if budget < 10*time.Minute {
				if !strings.Contains(notes, "The budget left out") {
					t.Errorf("%s in %v: the notes are %q", test.name, budget, notes)
				}
				continue
			}
			all := len(test.hosts) * test.hosts[0].Ranks
			for _, label := range []string{"per-process ranks=1", fmt.Sprint("per-process ranks=", test.hosts[0].Ranks),
				fmt.Sprint("shared ranks=", all), fmt.Sprint("random-4k ranks=", all), fmt.Sprint("small-files ranks=", all), "checkpoint"} {
				if ran[label] == 0 || (test.whole && ran[label] != Repetitions) {
					t.Errorf("%s in %v: %s ran %d times", test.name, budget, label, ran[label])
				}
			}
		}
	}
}

func TestItSaysWhatItGaveUp(t *testing.T) {
	small := model{rankRate: 1e9, totalRate: 1e9, noDirect: true}
	_, _, notes := small.evaluate(t, time.Minute, []result.Host{{Ranks: 8}}, 4*units.MiB)
	if small.maxBytes > 2*units.MiB*105/100 { // a scale has two digits
		t.Errorf("a point took %d bytes of 4 MiB free", small.maxBytes)
	}
	for _, want := range []string{"held some points to 2 MiB", "transfers were 256 KiB", "refused direct I/O"} {
		if !strings.Contains(notes, want) {
			t.Errorf("no %q in %q", want, notes)
		}
	}
}
