package engine

import (
	"slices"
	"sort"
	"time"

	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/result"
)

// Spec describes one rank's part in a phase. Whether Untimed, Inline and Reads are set
// must be the same on all ranks; a rank with nothing to do still takes part.
type Spec struct {
	Name       result.PhaseName
	Repetition int
	Backend    target.Backend
	Bytes      int64 // that this rank plans to move
	// Operation, if set, makes this a phase that counts successful calls of that verb in place of
	// bytes. It must be the same on all ranks. Operations is how many this rank plans.
	Operation  Verb
	Operations int64
	TimeLimit  time.Duration // that the body will keep to, if any; for the ETA and for sampling
	Workers    int           // that Parallel runs; 1 if 0
	// BufferBytes is the largest transfer. Each worker gets a buffer of this size for
	// each slot of the back end's queue, aligned to a page and touched beforehand.
	BufferBytes int64
	// Prime is the pattern that the first worker will write first, so that its buffers
	// are made ready before the clock starts.
	Prime payload.Pattern
	// Inline runs the body on the rank's own goroutine, which makes Meet fast but leaves
	// nobody to carry on if one of the first worker's calls hangs. A back end that uses
	// MPI implies it.
	Inline bool
	// Untimed marks a pass whose figures will not be kept, so that it needs no warnings.
	Untimed bool
	// Reducible names the data pattern of a write, if it compresses or deduplicates.
	Reducible string
	Reads     *Reads // nil for a phase that writes
	// Changes says that the operations alter the storage, so that NoteFlushed must follow the last.
	Changes bool
	// Lookups is nil unless the operations only look at items. Like Reads, it is set on all ranks or none.
	Lookups *Lookups
	// Brief marks a phase that no setting is meant to lengthen, so that it gets no warning for being short.
	Brief bool
	// Accepted lists the warnings that the user's own settings ask for. Any other that is
	// given to Disqualify costs the phase its rate.
	Accepted []result.WarningCode
	Hints    Hints
}

// Disqualify warns that a phase's rate may not be the storage's, and withholds the rate
// unless the user asked for such a figure. It is for rank 0.
func (s Spec) Disqualify(phase *result.Phase, code result.WarningCode, message string) {
	if !slices.Contains(s.Accepted, code) {
		phase.BytesPerSecond, phase.OperationsPerSecond, phase.FirstDone, phase.Series = nil, nil, nil, nil
		message = "the " + string(phase.Name) + " has no rate, since " + message
	}
	warn(phase, code, message)
}

// Reads says what a rank is about to read, so that the cache can be sampled first.
type Reads struct {
	// At returns where the byte at a position of the rank's reading, from 0 to
	// Spec.Bytes, is stored. It is called a thousand times at most, with rising positions.
	At func(position int64) (path string, offset int64)
	// SameHostBytes is how much of Spec.Bytes this host wrote. Leave WriterKnown false
	// if an earlier run wrote the data and left no record of where.
	SameHostBytes int64
	WriterKnown   bool
	// Aligned says that every read's offset, length and memory is a multiple of the page
	// size, so that Measure may read directly where only that gives a true figure.
	Aligned bool
	// Repeats says that a host reads some bytes more than once. Unless Worker.Direct, the
	// body must evict them in between, or the workload must disqualify the phase.
	Repeats bool
}

// Extent is a run of bytes in a file.
type Extent struct {
	Path           string
	Offset, Length int64
}

// InOrder returns a Reads.At for reading these extents one after another.
func InOrder(extents []Extent) func(int64) (string, int64) {
	ends := make([]int64, len(extents))
	var total int64
	for i, extent := range extents {
		total += extent.Length
		ends[i] = total
	}
	return func(position int64) (string, int64) {
		i := sort.Search(len(ends), func(i int) bool { return ends[i] > position })
		if i == len(ends) {
			return "", 0
		}
		return extents[i].Path, extents[i].Offset + extents[i].Length - (ends[i] - position)
	}
}

// Hints end the warnings, in the workload's own flags: "add --evict". Any may be empty.
type Hints struct {
	Cached    string
	SameHost  string
	Seen      string // for items that the host has met
	Unsynced  string
	Sparse    string
	Reducible string
	Short     string
	// Lengthen, if set, replaces Short. Its factor is how many times longer the phase should be.
	Lengthen func(factor float64) string
}
