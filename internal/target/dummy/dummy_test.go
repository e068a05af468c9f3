package dummy

import (
	"testing"
	"time"
)

var delays = []time.Duration{10 * time.Microsecond, 200 * time.Microsecond, time.Millisecond, 5 * time.Millisecond}

func TestPauseIsNeverShort(t *testing.T) {
	for _, delay := range delays {
		start := time.Now()
		if Pause(delay); time.Since(start) < delay {
			t.Errorf("a pause of %v ended early", delay)
		}
	}
}

func BenchmarkPause(b *testing.B) {
	for _, delay := range delays {
		b.Run(delay.String(), func(b *testing.B) {
			for b.Loop() {
				Pause(delay)
			}
		})
	}
}
