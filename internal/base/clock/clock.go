// Package clock reads the host's monotonic clock, which all its processes share.
package clock

import (
	"time"

	"golang.org/x/sys/unix"
)

// Go hides its monotonic reading, and asking the kernel costs a system call, so the
// two are tied together once.
var anchor, anchorReading = tie()

func tie() (time.Time, time.Duration) {
	var (
		best      time.Time
		reading   time.Duration
		narrowest time.Duration
	)
	for try := range 5 { // Try several times, since the thread may be descheduled halfway.
		var spec unix.Timespec
		before := time.Now()
		_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &spec) // It cannot fail for this clock.
		if gap := time.Since(before); try == 0 || gap < narrowest {
			best, reading, narrowest = before, time.Duration(spec.Nano())-gap/2, gap
		}
	}
	return best, reading
}

// Now returns the time since an origin that is fixed for this host. Readings from
// different hosts cannot be compared.
func Now() time.Duration { return anchorReading + time.Since(anchor) }

// Nap sleeps in the kernel, which is finer than Go's timers. A signal may end it early.
func Nap(length time.Duration) {
	spec := unix.NsecToTimespec(int64(length))
	_ = unix.Nanosleep(&spec, nil)
}

// Within runs work that may hang, and reports whether it ended within the limit. If not, it goes on unattended.
func Within(limit time.Duration, work func()) bool {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}
