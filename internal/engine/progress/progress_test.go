package progress

import (
	"testing"
	"time"

	"github.com/mlior/mlior/internal/base/units"
)

func TestStatus(t *testing.T) {
	for _, c := range []struct {
		goal  Goal
		now   reading
		share float64
		text  string
	}{
		{Goal{Work: 8 << 30}, reading{2 << 30, 4 * time.Second, ""}, 0.25, "2 GiB, 512.00 MiB/s, ETA 12.0 s"},
		{Goal{Work: 8 << 40, TimeLimit: 8 * time.Second}, reading{2 << 30, 4 * time.Second, ""}, 0.5, "2 GiB, 512.00 MiB/s, ETA 4.00 s"},
		{Goal{Work: 1 << 30}, reading{1 << 30, time.Second, ""}, 1, "1 GiB, 1.00 GiB/s, finishing"},
		{Goal{Work: 800, InOperations: true}, reading{200, 4 * time.Second, ""}, 0.25, "200 operations, 50/s, ETA 12.0 s"},
		{Goal{}, reading{}, 0, "0 B"},
	} {
		if share, text := c.goal.status(reading{}, c.now); share != c.share || text != c.text {
			t.Errorf("%+v: %v, %q", c, share, text)
		}
	}
}

func TestStatusShowsTheLastSecond(t *testing.T) {
	const slow = "rank 1 on b"
	before := reading{2 << 30, 3 * time.Second, slow}
	for now, want := range map[reading]string{
		{3 << 30, 4 * time.Second, ""}:   "3 GiB, 1.00 GiB/s, ETA 4.00 s",
		{2 << 30, 4 * time.Second, ""}:   "2 GiB, " + units.Rate(0),
		{3 << 30, 4 * time.Second, slow}: "3 GiB, 1.00 GiB/s, ETA 4.00 s, waiting for rank 1 on b",
		before:                           "2 GiB, " + units.Rate(0) + ", waiting for rank 1 on b",
	} {
		if _, text := (Goal{Work: 6 << 30}).status(before, now); text != want {
			t.Errorf("%+v: %q, want %q", now, text, want)
		}
	}
}
