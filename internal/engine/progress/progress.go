// Package progress shows how far a phase has got.
package progress

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/mlior/mlior/internal/base/units"
)

// Mode is the --progress flag. Its zero value shows nothing.
type Mode string

// The modes. The command turns Auto into one of the others.
const (
	Auto  Mode = "auto"
	Bar   Mode = "bar"
	Lines Mode = "lines"
	Off   Mode = "off"
)

// Set implements pflag.Value.
func (m *Mode) Set(text string) error {
	switch mode := Mode(strings.ToLower(text)); mode {
	case Auto, Bar, Lines, Off:
		*m = mode
		return nil
	default:
		return errors.New("choose auto, bar, lines or off")
	}
}

func (m Mode) String() string { return string(m) }

// Type implements pflag.Value.
func (Mode) Type() string { return "mode" }

const (
	barEvery      = 250 * time.Millisecond
	firstLineAt   = time.Second
	linesAtMost   = 30 * time.Second // apart; the gap doubles until then, to keep logs short
	barResolution = 1000
	windowTicks   = 4 // of barEvery: the rate is that of the last second
)

// Goal is when a phase ends: after so much work, or at the time limit if there is one.
type Goal struct {
	Label        string
	Work         int64
	InOperations bool // Work counts operations, not bytes
	TimeLimit    time.Duration
}

// Meter draws from a goroutine of its own, so that a slow terminal holds up no I/O.
// A nil Meter does nothing.
type Meter struct {
	goal          Goal
	began         time.Time
	latest        atomic.Pointer[reading]
	stop, stopped chan struct{}
}

type reading struct {
	done    int64
	elapsed time.Duration
	alone   string // names the only rank that is still at work, if the others wait for it
}

// Start begins to show a phase. A short one shows nothing.
func Start(mode Mode, out io.Writer, goal Goal) *Meter {
	if mode != Bar && mode != Lines {
		return nil
	}
	meter := &Meter{goal: goal, began: time.Now(), stop: make(chan struct{}), stopped: make(chan struct{})}
	meter.Set(0, "")
	go func() {
		defer close(meter.stopped)
		if mode == Bar {
			meter.drawBar(out)
		} else {
			meter.printLines(out)
		}
	}()
	return meter
}

// Set tells the meter how much work all ranks have done, and names the rank that alone is at work, if one is.
func (m *Meter) Set(done int64, alone string) {
	if m != nil {
		m.latest.Store(&reading{done, time.Since(m.began), alone})
	}
}

// Stop clears the bar and returns once nothing more will be written.
func (m *Meter) Stop() {
	if m != nil {
		close(m.stop)
		<-m.stopped
	}
}

// ticks yields the reading of about a second ago and the latest, until the meter is stopped.
func (m *Meter) ticks(yield func(before, now reading) bool) {
	ticker := time.NewTicker(barEvery)
	defer ticker.Stop()
	var window [windowTicks]reading
	for tick := 0; ; tick = (tick + 1) % windowTicks {
		select {
		case <-m.stop:
			return
		case <-ticker.C:
		}
		before := window[tick]
		if window[tick] = *m.latest.Load(); !yield(before, window[tick]) {
			return
		}
	}
}

// printLines also prints one line out of turn if work stops or a straggler is left, which a long gap would hide.
func (m *Meter) printLines(out io.Writer) {
	gap, due := firstLineAt, firstLineAt
	troubleShown := true
	for before, now := range m.ticks {
		trouble := (now.done == before.done && now.done < m.goal.Work) || straggler(before, now) != ""
		if elapsed := time.Since(m.began); elapsed >= due {
			gap = min(2*gap, linesAtMost)
			due = elapsed + gap - barEvery/2
		} else if !trouble || troubleShown {
			continue
		}
		troubleShown = trouble
		share, text := m.goal.status(before, now)
		fmt.Fprintf(out, "%s %3.0f%% %s\n", m.goal.Label, 100*share, text)
	}
}

func (m *Meter) drawBar(out io.Writer) {
	var bar *progressbar.ProgressBar
	for before, now := range m.ticks {
		if bar == nil {
			bar = progressbar.NewOptions(barResolution+1, // it stops redrawing once full, and a flush may follow
				progressbar.OptionSetWriter(out), progressbar.OptionSetWidth(15), progressbar.OptionShowDescriptionAtLineEnd(),
				progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false))
		}
		share, text := m.goal.status(before, now)
		_ = bar.Set(int(share * barResolution))
		bar.Describe(m.goal.Label + " " + text)
	}
	if bar != nil {
		_ = bar.Clear()
	}
}

// straggler returns the words for a rank that has been alone at work from one reading to the next.
func straggler(before, now reading) string {
	if now.alone == "" || now.alone != before.alone {
		return ""
	}
	return ", waiting for " + now.alone
}

// status returns the share done, and in words the bytes, the rate since the earlier reading, and the time left.
func (g Goal) status(before, now reading) (float64, string) {
	var share float64
	if g.Work > 0 {
		share = float64(now.done) / float64(g.Work)
	}
	if g.TimeLimit > 0 {
		share = max(share, float64(now.elapsed)/float64(g.TimeLimit))
	}
	text, rate := units.Bytes(now.done), units.Rate
	if g.InOperations {
		text = fmt.Sprintf("%d operations", now.done)
		rate = func(perSecond float64) string { return fmt.Sprintf("%.0f/s", perSecond) }
	}
	if now.done > 0 {
		text += ", " + rate(float64(now.done-before.done)/max(now.elapsed-before.elapsed, 1).Seconds())
	}
	switch {
	case now.done > 0 && share >= 1:
		text += ", finishing"
	case now.done > before.done && share > 0:
		text += ", ETA " + units.Seconds(max(1, now.elapsed.Seconds()*(1-share)/share))
	}
	return min(share, 1), text + straggler(before, now)
}
