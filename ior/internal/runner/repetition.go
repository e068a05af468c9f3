package runner

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/workload/grammar"
	"github.com/mlior/mlior/ior/internal/guard"
	"github.com/mlior/mlior/ior/internal/option"
	"github.com/mlior/mlior/ior/internal/report"
)

// repetition is one round of write, check, read and removal.
type repetition struct {
	*test
	number int
	seeds  seeds
	name   string       // of this rank's own file
	target guard.Target // rank 0's verdict, for a shared file
	// wrote holds each task's transfers, on rank 0, if the write may have stopped early.
	wrote    []int64
	cutShort bool // some task did stop early
}

// seeds are rank 0's choices for one repetition.
type seeds struct{ Signature, Offsets int32 }

func newRepetition(t *test, number int) *repetition {
	chosen := seeds{t.Signature, int32(t.OffsetSeed)}
	switch {
	case chosen.Signature != 0:
	case t.Data == payload.Unique: // the clock would repeat within a second
		chosen.Signature = 1 + rand.Int32N(math.MaxInt32)
	default:
		chosen.Signature = int32(time.Now().Unix())
	}
	if t.OffsetSeed == option.NoSeed {
		chosen.Offsets = rand.Int32()
	}
	return &repetition{
		test: t, number: number, seeds: cluster.Broadcast(t.comm, chosen), name: t.names.File(t.rank, number),
	}
}

// run goes through the phases, and reports whether another repetition should follow.
func (r *repetition) run() (more bool, err error) {
	if err := r.claim(); err != nil {
		return false, err
	}
	// Data that is kept cannot be verified later without its seed.
	if r.Verbose >= report.ShowSignature || r.Write && r.Keep && r.Data == payload.Unique && r.Signature == 0 {
		r.suite.output.say("Using Time Stamp %d (%#[1]x) for Data Signature", uint32(r.seeds.Signature))
	}
	if r.number == 0 && r.leads {
		r.suite.output.BeginTable()
	}
	phases := []struct {
		wanted bool
		run    func() error
	}{{r.Write, r.write}, {r.CheckWrite, r.checkWrite}, {r.Read, r.read}}
	more = true
	for _, phase := range phases {
		if phase.wanted && more {
			if err := phase.run(); err != nil {
				return false, err
			}
			r.phasesRun++
			more = !r.outOfTime()
		}
	}
	more = more && r.number+1 < r.Repetitions
	if more && !r.Write && !r.MultiFile { // the next repetition reads the same files
		return true, nil
	}
	return more, r.remove()
}

// pause waits before a phase, for -d.
func (r *repetition) pause() error {
	if r.TestDelay == 0 {
		return nil
	}
	if r.Verbose > 0 {
		r.suite.output.say("delaying %s seconds . . .", grammar.Count(r.TestDelay, time.Second))
	}
	return r.session.Sleep(r.TestDelay)
}
