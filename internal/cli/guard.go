package cli

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mlior/mlior/internal/base/clock"
	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lock"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/engine/record"
	"github.com/mlior/mlior/mpi"
)

const (
	// cleanUpAfter fits inside the one second that Open MPI leaves between TERM and KILL.
	cleanUpAfter = 400 * time.Millisecond
	// abandonAfter is how long ranks get to end in order after a signal.
	abandonAfter = 10 * time.Second
	// secondSignalAfter tells a user's second Ctrl-C from a launcher passing on the first.
	secondSignalAfter = time.Second
)

// guard turns signals into a cancelled context, and ends the process with the result
// saved and the test files gone when the ranks cannot do so themselves.
type guard struct {
	app        *app
	ctx        context.Context
	cancel     context.CancelCauseFunc
	cleanup    engine.CleanupList
	resultPath string
	signals    chan os.Signal
	released   chan struct{}
	armed      atomic.Pointer[armed]
	ending     sync.Mutex // held for good by whoever abandons the job
}

// armed is what the guard needs once the ranks have started.
type armed struct {
	comm     *mpi.Comm
	recorder *record.Recorder // nil but on rank 0
	began    time.Time
}

func newGuard(a *app, resultPath string) *guard {
	g := &guard{app: a, resultPath: resultPath, signals: make(chan os.Signal, 2), released: make(chan struct{})}
	g.ctx, g.cancel = context.WithCancelCause(context.Background())
	// A shell starts background jobs with SIGINT ignored, but whoever sends it means it.
	signal.Notify(g.signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // It is ignored under nohup.
		signal.Notify(g.signals, syscall.SIGHUP)
	}
	signal.Ignore(syscall.SIGPIPE, syscall.SIGXFSZ) // The call then fails, and says why.
	go g.watch()
	return g
}

func (g *guard) release() {
	signal.Stop(g.signals)
	close(g.released)
	g.cancel(nil)
}

func (g *guard) watch() {
	var cause error
	for broken := g.app.stdout.broken; cause == nil; {
		select {
		case <-g.released:
			return
		case <-broken:
			g.cancel(g.app.stdout.failure())
			broken = nil
		case received := <-g.signals:
			number, _ := received.(syscall.Signal)
			cause = exit.Signal(number)
		}
	}
	g.cancel(cause)
	g.windDown(cause)
}

// windDown gives the ranks time to stop, but does not count on it: a launcher also
// sends a signal when one of them has died.
func (g *guard) windDown(cause error) {
	signalled := time.Now()
	cleanUp, deadline := time.After(cleanUpAfter), time.After(abandonAfter)
	for {
		select {
		case <-g.released:
			return
		case <-cleanUp:
			if state := g.armed.Load(); state != nil && state.recorder != nil {
				state.recorder.Interrupt(cause)
			}
			if g.app.launched {
				go g.cleanup.Sweep()
				go lock.ReleaseAll()
			}
		case <-deadline:
			if g.cleanup.Removing() { // Removing a large file takes a while.
				deadline = time.After(time.Second)
				continue
			}
			g.abandon(cause)
		case <-g.signals:
			if time.Since(signalled) > secondSignalAfter {
				g.abandon(cause)
			}
		}
	}
}

// abandon saves the result, removes the test files and aborts all ranks. It does not return.
func (g *guard) abandon(cause error) {
	g.ending.Lock()
	g.cancel(cause)
	if g.app.first() || !exit.Interrupted(cause) {
		g.app.say(cause.Error())
	}
	state := g.armed.Load()
	if state == nil {
		os.Exit(exit.Code(cause))
	}
	var sweeping sync.WaitGroup
	sweeping.Go(g.cleanup.Sweep)
	clock.Within(3*time.Second, func() { // The result may lie on the storage that hung.
		defer lock.ReleaseAll()
		if state.recorder != nil {
			_ = state.recorder.Finish(cause)
		} else if g.resultPath != "" {
			record.FinishFromOtherRank(g.resultPath, state.began, cause)
		}
	})
	sweeping.Wait()
	state.comm.Abort(exit.Code(cause))
}
