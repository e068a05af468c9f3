package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/result"
)

const (
	shortSeconds  = 3
	steadySeconds = 30 // what the hint for a short phase aims at
	toolLimit     = 0.2
)

// evidence is what the warnings of one phase rest on.
type evidence struct {
	*task
	own     *counts
	ranks   []rankReport // rank 0 only
	samples []sample
}

// judge adds the warnings, on rank 0.
func (s *Session) judge(phase *result.Phase, e evidence) {
	if e.spec.Reads != nil && !e.traits.NoFiles {
		s.judgeRead(phase, e)
	}
	if e.spec.Lookups != nil {
		s.judgeLookups(phase, e)
	}
	if !e.traits.NoFiles && e.spec.Operation == idle {
		s.judgeScatter(phase, e)
	}
	if s.Comm.Rank() != 0 {
		return
	}
	if !e.traits.NoFiles {
		judgeWrite(phase, e)
		judgeChanges(phase, e)
		if e.inMemory() {
			warn(phase, result.MemoryFS, "the files are in RAM (tmpfs, ramfs or a RAM disk), so this measures memory; use a folder on the storage under test")
		}
	}
	s.judgeSource(phase, e.traits)
	if phase.Seconds < shortSeconds && !e.spec.Brief {
		hint := e.spec.Hints.Short
		if lengthen := e.spec.Hints.Lengthen; lengthen != nil && phase.BytesPerSecond != nil {
			hint = lengthen(steadySeconds / phase.Seconds)
		}
		finding := fmt.Sprintf("the %s took %s, under the %d s that a steady rate needs", phase.Name, units.Seconds(phase.Seconds), shortSeconds)
		warn(phase, result.ShortPhase, withHint(finding, cmp.Or(s.ShortHint, hint)))
	}
	unit := "byte"
	if e.spec.Operation != idle {
		unit = "operation"
	}
	judgeStragglers(phase, e.ranks, unit)
	judgeOutage(phase, s.Hosts, e.ranks)
	judgeTool(phase, e.ranks)
}

// judgeSource leaves a phase its evidence only if the back end and the target declare that they reach real storage.
func (s *Session) judgeSource(phase *result.Phase, traits target.Traits) {
	if !traits.Real || !s.Target.Has(target.RealStorage) {
		phase.Flushed, phase.Evicted, phase.CachedShare, phase.SameHostShare, phase.Revalidated = nil, nil, nil, nil, nil
		warn(phase, result.Synthetic, "the "+traits.Name+" back end is not known to reach real storage here, so this figure describes none; use POSIX on a mounted file system")
	} else if traits.Injected {
		warn(phase, result.Synthetic, "faults were injected, so this figure does not describe the storage; unset MLIOR_FAULT")
	}
}

func (e evidence) inMemory() bool {
	return slices.ContainsFunc(e.ranks, func(rank rankReport) bool { return rank.InMemory })
}

func warn(phase *result.Phase, code result.WarningCode, message string) {
	phase.Warnings = append(phase.Warnings, result.Warning{Code: code, Message: message})
}

func withHint(finding, hint string) string {
	if hint == "" {
		return finding
	}
	return finding + "; " + hint
}

func judgeWrite(phase *result.Phase, e evidence) {
	var written, unsynced int64
	for _, rank := range e.ranks {
		written += rank.Written
		unsynced += rank.NotFlushed
	}
	if written == 0 {
		return
	}
	phase.Flushed = new(unsynced == 0)
	if unsynced > 0 {
		hint := e.spec.Hints.Unsynced
		if slices.ContainsFunc(e.ranks, func(rank rankReport) bool { return rank.CannotSync }) {
			hint = "the file takes no flush, so use a regular file or a block device"
		}
		e.spec.Disqualify(phase, result.UnsyncedWrite, withHint("the clock stopped before "+units.Bytes(unsynced)+" of "+units.Bytes(written)+" was flushed", hint))
	}
	if e.spec.Reducible != "" {
		warn(phase, result.ReducibleData, withHint("the "+e.spec.Reducible+" pattern compresses or deduplicates, so the storage may keep far less than was written", e.spec.Hints.Reducible))
	}
}

// judgeTool weighs mlior's own work, and its wait for a core, against all the workers' time.
func judgeTool(phase *result.Phase, ranks []rankReport) {
	var active, noCore, hidden float64
	for _, rank := range ranks {
		active += rank.Active.Seconds()
		noCore += rank.NoCore.Seconds()
		hidden += rank.Hidden.Seconds()
	}
	if active == 0 {
		return
	}
	data, starved := (phase.TimeSplit.DataSeconds-hidden)/active, min(noCore/active, 1)
	if starved > toolLimit {
		warn(phase, result.ToolBound, "workers spent "+units.Percent(starved)+" of the "+string(phase.Name)+" waiting for a core; use fewer ranks or threads on a host, or launch with --bind-to none")
	} else if data > toolLimit {
		warn(phase, result.ToolBound, "making or checking data took "+units.Percent(data)+" of the "+string(phase.Name)+"; use more ranks or threads")
	}
}
