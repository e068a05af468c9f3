package mpi

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/clock"
	"github.com/mlior/mlior/internal/native/libmpi"
)

// pace says how a rank waits. Each nap is a share of the time waited so far, so a short
// wait ends quickly and a long one costs little.
type pace struct {
	share   time.Duration // the divisor
	longest time.Duration
}

var (
	idle  = pace{8, 4 * time.Millisecond}
	eager = pace{32, 2 * time.Millisecond}
)

const (
	spinTime    = 50 * time.Microsecond
	shortestNap = 20 * time.Microsecond
	// testsPerWake lets a collective pass through several of its rounds between naps.
	testsPerWake = 4
	// fineSlack keeps the kernel from adding its usual 50 µs to each nap.
	fineSlack = time.Microsecond
)

// wait reports whether a request that began at started ends within the timeout.
func (c *communicator) wait(request *libmpi.Request, started time.Time, timeout time.Duration, p pace) bool {
	called := time.Since(started)
	for {
		for range testsPerWake {
			done, err := request.Test()
			c.must(err)
			if done {
				return true
			}
		}
		waited := time.Since(started)
		left := timeout - (waited - called)
		if left <= 0 {
			return false
		}
		if c.crowding > 1 || waited > spinTime {
			// Where many ranks share a core, waking sooner only takes it from one with work to do.
			nap(min(max(waited/p.share, shortestNap*time.Duration(c.crowding)), p.longest, left))
		}
	}
}

// nap sleeps in the kernel, because Go's timers round short sleeps up to a millisecond.
func nap(length time.Duration) {
	span := unix.NsecToTimespec(length.Nanoseconds())
	if length < time.Millisecond { // Bypass Go's scheduler for a short nap, since it would wake other threads.
		_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&span)), 0, 0)
	} else {
		clock.Nap(length)
	}
}

// setTimerSlack says how much the kernel may add to each of this thread's sleeps.
func setTimerSlack(slack time.Duration) {
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0) // A failure only costs time.
}
