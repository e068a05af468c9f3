package result

import "slices"

// WarningCode names one way in which a figure can mislead.
type WarningCode string

// The warnings.
const (
	CachedRead     WarningCode = "cached-read"
	SameHostRead   WarningCode = "same-host-read"
	UnsyncedWrite  WarningCode = "unsynced-write"
	SparseRead     WarningCode = "sparse-read"
	ReducibleData  WarningCode = "reducible-data"
	MemoryFS       WarningCode = "memory-fs"
	ShortPhase     WarningCode = "short-phase"
	Straggler      WarningCode = "straggler"
	Noisy          WarningCode = "noisy"
	ToolBound      WarningCode = "tool-bound"
	LayoutDiffers  WarningCode = "layout-differs"
	StripeStraddle WarningCode = "stripe-straddle"
	IdleTargets    WarningCode = "idle-targets"
	SmallDataset   WarningCode = "small-dataset"
	CompatMode     WarningCode = "compat-mode"     // cuFile copied through the host
	UncheckedCache WarningCode = "unchecked-cache" // nobody could look at the cache
	Synthetic      WarningCode = "synthetic"       // DUMMY, or injected faults
	MergedWrites   WarningCode = "merged-writes"   // the page cache may have merged the calls
	NoVerdict      WarningCode = "no-verdict"      // an epoch is too unlike real training to show a pass
	CachedMetadata WarningCode = "cached-metadata" // the client that made or last saw an item may have answered for it
	Outage         WarningCode = "outage"
	SlowHost       WarningCode = "slow-host"
)

// Warning qualifies the figures of a phase. Message is one line: the evidence, then what to do.
type Warning struct {
	Code    WarningCode `json:"code"`
	Message string      `json:"message"`
}

// Disqualifies reports whether the warning means that a rate may be higher than the
// storage can give, so that it proves no requirement.
func (c WarningCode) Disqualifies() bool {
	switch c {
	case CachedRead, SameHostRead, UnsyncedWrite, SparseRead, ReducibleData, MemoryFS, UncheckedCache, Synthetic, MergedWrites, NoVerdict, CachedMetadata:
		return true
	default:
		return false
	}
}

// Has reports whether the phase carries the warning.
func (p *Phase) Has(code WarningCode) bool {
	return slices.ContainsFunc(p.Warnings, func(w Warning) bool { return w.Code == code })
}

// WhyWithheld returns the warnings that cost a Withheld phase its rate. For any other it is nil.
func (p *Phase) WhyWithheld() []Warning {
	if !p.Withheld() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.Warnings), func(w Warning) bool {
		return !w.Code.Disqualifies() || slices.Contains([]WarningCode{MemoryFS, ReducibleData, Synthetic, MergedWrites, NoVerdict}, w.Code)
	})
}
