package engine

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/clock"
)

// onOwnThread runs work on a thread that nothing else uses, once await returns.
func (w *Worker) onOwnThread(await, work func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	// Go preempts with SIGURG, which would interrupt calls on network file systems.
	var urgent, before unix.Sigset_t
	urgent.Val[0] = 1 << (unix.SIGURG - 1)
	if unix.PthreadSigmask(unix.SIG_BLOCK, &urgent, &before) == nil {
		defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) }()
	}

	await()
	delayed := coreWait()
	began := clock.Now()
	w.curve.mark(began, w.counts.done)
	work()
	ended := clock.Now()
	w.curve.mark(ended, w.counts.done)
	w.counts.active += ended - began
	w.counts.coreWait += max(coreWait()-delayed, 0)
}

// coreWait returns how long this thread has been ready to run but without a core, or 0
// on a kernel that does not count it.
func coreWait() time.Duration {
	text, _ := os.ReadFile("/proc/thread-self/schedstat")
	fields := strings.Fields(string(text))
	if len(fields) < 2 {
		return 0
	}
	nanoseconds, _ := strconv.ParseInt(fields[1], 10, 64)
	return time.Duration(nanoseconds)
}
