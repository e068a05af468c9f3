package evaluate

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"time"

	"github.com/mlior/mlior/checkpoint"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/workload"
	"github.com/mlior/mlior/ior"
	"github.com/mlior/mlior/jobs/internal/spec"
	"github.com/mlior/mlior/jobs/internal/sweep"
	"github.com/mlior/mlior/result"
)

const (
	// Repetitions is how many passes an evaluation makes if time allows: the fewest that
	// can tell a difference from noise.
	Repetitions = 3
	// plannedShare of the budget goes to points. The rest is for pilots, clean-up and error.
	plannedShare = 0.75
	// limitFactor stops a phase that has taken this many times its whole point's time.
	limitFactor = 1.25

	sequentialTransfer = units.MiB
	randomTransfer     = 4 * units.KiB

	// maxSmallFiles is far more than any budget has time for.
	maxSmallFiles = math.MaxInt32

	checkpointModel  = "gpt3-13b"
	checkpointShards = 8
)

var steps = []string{figures.StepPerProcess, figures.StepShared, figures.StepCheckpoint, figures.StepRandom, figures.StepSmallFiles}

func stepOrder(step string) int { return slices.Index(steps, step) }

// slot is a point before it has a size.
type slot struct {
	step  string
	ranks int
	// essential slots answer the questions by themselves; the others fill in curves.
	essential bool
}

// slots lists an evaluation's points, with the essential ones first in case time runs out.
func slots(allocation sweep.Allocation) []slot {
	all, client := allocation.Ranks(), len(allocation[0].Ranks)
	counts := append(spec.Doubling(1, all), client)
	slices.Sort(counts)
	list := []slot{{figures.StepCheckpoint, min(all, checkpointShards), true}}
	for _, ranks := range slices.Compact(counts) {
		end := ranks == 1 || ranks == all
		list = append(list, slot{figures.StepPerProcess, ranks, end || ranks == client}, slot{figures.StepRandom, ranks, end}, slot{figures.StepSmallFiles, ranks, ranks == all})
		if ranks > 1 {
			list = append(list, slot{figures.StepShared, ranks, end})
		}
	}
	// The widest points come first, since peaks lie there.
	rank := func(s slot) int {
		if s.essential {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(list, func(a, b slot) int {
		return cmp.Or(rank(a)-rank(b), b.width(all)-a.width(all), slices.Index(urgency, a.step)-slices.Index(urgency, b.step))
	})
	return list
}

// urgency orders the steps at one count of ranks.
var urgency = []string{figures.StepPerProcess, figures.StepRandom, figures.StepShared, figures.StepCheckpoint, figures.StepSmallFiles}

// width is the slot's count of ranks. The one checkpoint stands with the widest.
func (s slot) width(all int) int {
	if s.step == figures.StepCheckpoint {
		return all
	}
	return s.ranks
}

// pace is a point's bytes per second: over a whole turn of writing and reading, and in the faster of its phases.
type pace struct{ turn, faster float64 }

// speed is what pilots found for one pattern, on one rank and on all.
type speed struct {
	one, all pace
	ranks    int // that all counts
}

// at guesses the pace in between, as a straight line on logarithmic axes.
func (s speed) at(ranks int) pace {
	if s.ranks == 1 {
		return s.one
	}
	between := func(one, all float64) float64 {
		return one * math.Pow(all/one, math.Log(float64(ranks))/math.Log(float64(s.ranks)))
	}
	return pace{between(s.one.turn, s.all.turn), between(s.one.faster, s.all.faster)}
}

// sizing turns slots into points.
type sizing struct {
	Request
	allocation sweep.Allocation
	share      time.Duration // for one point to write and read, if all are run
	spaceBytes int64         // that one point may take
	transfer   int64         // of sequential points
	direct     bool          // the storage takes O_DIRECT

	spaceInodes int64 // that one point may take
	// unrated holds the phases of small files whose rate a pilot withheld: on several hosts, and on one.
	unrated map[bool][]result.PhaseName

	sequential, random, small speed
}

func newSizing(request Request, allocation sweep.Allocation, freeBytes int64) *sizing {
	turns := len(slots(allocation)) * Repetitions
	return &sizing{
		Request: request, allocation: allocation, spaceBytes: freeBytes / 2, transfer: sequentialTransfer, direct: true,
		spaceInodes: maxSmallFiles, unrated: map[bool][]result.PhaseName{},
		share: time.Duration(plannedShare * float64(request.Budget) / float64(turns)),
	}
}

func (s *sizing) speedOf(slot slot) speed {
	switch slot.step {
	case figures.StepRandom:
		return s.random
	case figures.StepSmallFiles:
		return s.small
	default:
		return s.sequential
	}
}

// point makes a slot's point, no larger than the space allows.
func (s *sizing) point(size sized) *sweep.Point {
	space := float64(s.space(size.slot))
	bytes, transfer := min(size.bytes, space), s.transfer
	switch size.step {
	case figures.StepCheckpoint:
		return s.checkpoint(size.slot, bytes)
	case figures.StepRandom:
		transfer = randomTransfer
	case figures.StepSmallFiles:
		transfer = smallFileBytes
	}
	// Rounding down would cut a phase of few transfers short.
	perRank := float64(size.ranks) * float64(transfer)
	transfers := int64(min(math.Ceil(bytes/perRank), space/perRank))
	point := s.ofBlocks(size.slot, max(1, transfers)*transfer, transfer)
	limit := time.Duration(limitFactor * max(size.seconds, s.share.Seconds()) * float64(time.Second)).Round(time.Millisecond)
	point.Options = point.Options.With(spec.TimeLimit, max(limit, time.Millisecond).String())
	return point
}

// ofBlocks makes the point in which each rank moves a block: in transfers, or as small files.
func (s *sizing) ofBlocks(slot slot, block, transfer int64) *sweep.Point {
	if slot.step == figures.StepSmallFiles {
		return s.smallFiles(slot, block)
	}
	point := s.newPoint(slot, ior.Kind)
	point.Options = point.Options.With("block-size", units.Size(block).String()).With("transfer-size", units.Size(transfer).String()).
		With("file-per-proc", strconv.FormatBool(slot.step != figures.StepShared))
	if slot.step == figures.StepRandom {
		point.Options = point.Options.With("random-offset", "1").With("direct", strconv.FormatBool(s.direct))
		if !s.direct { // the page cache would merge the writes, and read ahead of the reads
			point.Options = point.Options.With("fsync-per-write", "true").With("read-file", "false")
		}
	}
	return point
}

func (s *sizing) checkpoint(slot slot, bytes float64) *sweep.Point {
	const minBytes = checkpointShards * 4096
	point := s.newPoint(slot, checkpoint.Kind)
	scale := min(1, max(bytes, minBytes)/figures.ReferenceCheckpointBytes)
	point.Options = point.Options.With("model", checkpointModel).With("scale", strconv.FormatFloat(scale, 'g', 2, 64))
	return point
}

// newPoint packs ranks, so that the low counts of a curve measure one client.
func (s *sizing) newPoint(slot slot, kind *workload.Kind) *sweep.Point {
	placement := sweep.Placement{Hosts: len(s.allocation), Ranks: slot.ranks}
	point := &sweep.Point{
		Work: sweep.Work{Workload: kind.Name, Placement: placement},
		Step: slot.step, Kind: kind, Sweep: []result.Coordinate{}, Hosts: len(s.allocation.Place(placement)), Dir: s.Dir,
	}
	if slot.step != figures.StepCheckpoint {
		point.Sweep = []result.Coordinate{{Name: spec.Ranks, Value: strconv.Itoa(slot.ranks), Number: new(float64(slot.ranks))}}
	}
	if s.Stripe != "" {
		point.Options = point.Options.With("stripe", s.Stripe)
	}
	return point
}

func powerOfTwoUpTo(n int64) int64 { return 1 << (bits.Len64(uint64(max(n, 1))) - 1) }
