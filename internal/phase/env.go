// Package phase is the timed loop that every workload shares.
//
// A workload begins a Session, calls Measure for each phase with a body that moves data
// through a Worker, adds the phases that it wants kept, and ends the Session:
//
//	session := phase.Begin(ctx, comm, plan, dir)
//	session.Own(path)
//	written, err := session.Measure(spec, func(w *phase.Worker) error {
//		file, err := w.Open(request)
//		if err != nil {
//			return err
//		}
//		_, err = w.Transfer(file, phase.Transfers{Plan: plan, Pattern: pattern})
//		return w.Finish(file, true, err)
//	})
//	if err == nil {
//		err = session.Add(written)
//	}
//	return session.End(err)
//
// Session methods are collective unless they say otherwise, and return the same error
// on every rank. Figures are complete on rank 0 only.
package phase

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/mlior/mlior/internal/exit"
	"github.com/mlior/mlior/internal/progress"
	"github.com/mlior/mlior/result"
)

// DefaultStallNotice is how long a call may hang before it is reported.
const DefaultStallNotice = 30 * time.Second

// Env is what the command lends to the workloads that it runs. It travels in the
// context, so that their exported API need not carry it. The zero value is silent.
type Env struct {
	Out        io.Writer // reports; write on rank 0 only
	Log        io.Writer // notes, progress and stalls; any rank
	Progress   progress.Mode
	Label      string        // starts each progress line
	StallLimit time.Duration // 0 for none
	// StallNotice, unless 0, replaces DefaultStallNotice.
	StallNotice time.Duration
	// ShortCure, if set, replaces a workload's cure for a short phase: a job has other options.
	ShortCure string
	// ResultPath is the --result file, which must never be used as a test file.
	ResultPath string
	// Force says that the command was given --force.
	Force bool
	// Record is called on rank 0 whenever a run changes, always with the same pointer.
	Record func(*result.Run) error
	// Litter holds the test files of every session, for a process that must end at once.
	Litter *Litter
	// Abandon ends the job from any goroutine, when ranks are stuck and cannot agree.
	Abandon func(cause error)
}

type envKey struct{}

// WithEnv returns a context that carries env.
func WithEnv(ctx context.Context, env Env) context.Context {
	return context.WithValue(ctx, envKey{}, env)
}

// EnvOf returns the context's Env, with nothing left nil.
func EnvOf(ctx context.Context) Env {
	env, _ := ctx.Value(envKey{}).(Env)
	if env.Out == nil {
		env.Out = io.Discard
	}
	if env.Log == nil {
		env.Log = io.Discard
	}
	if env.StallNotice == 0 {
		env.StallNotice = DefaultStallNotice
	}
	if env.Record == nil {
		env.Record = func(*result.Run) error { return nil }
	}
	if env.Litter == nil {
		env.Litter = &Litter{}
	}
	if env.Abandon == nil {
		env.Abandon = func(cause error) {
			fmt.Fprintln(os.Stderr, "mlior:", cause)
			env.Litter.Sweep()
			os.Exit(exit.Code(cause)) // a launcher ends the other ranks
		}
	}
	return env
}
