package sweep

import (
	"cmp"
	"errors"
	"math"
	"strconv"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/jobs/internal/spec"
	"github.com/mlior/mlior/result"
)

const (
	defaultTransfer = "256K" // IOR's
	largestTotal    = float64(1 << 60)
)

// applySize turns the point's size into its workload's options. Sizes round up, so that a
// rule which sets a minimum is met.
func (p *Point) applySize(placed Allocation) error {
	perRank := bytesPerRank(p.size.Name, p.size.value.Amount, placed)
	total := perRank * float64(p.Placement.Ranks)
	if total >= largestTotal {
		return errors.New("all ranks together would pass the limit of 1 EiB")
	}
	if p.Workload == result.WorkloadCheckpoint {
		if p.Options.Get("size") != "" || p.Options.Get("model") != "" {
			return errors.New("the options size and model also set the size: keep one")
		}
		p.Options = p.Options.With("size", units.Size(math.Round(total)).String())
		return nil
	}
	block, segments := p.Options.Get("block-size"), p.Options.Get("segment-count")
	switch {
	case block != "" && segments != "":
		return errors.New("block-size and segment-count also set the size: leave one of them out")
	case block != "":
		p.Options = p.Options.With("segment-count", strconv.FormatInt(wholes(perRank, number(block)), 10))
	default:
		transfer := number(cmp.Or(p.Options.Get("transfer-size"), defaultTransfer))
		transfers := wholes(perRank/float64(number(cmp.Or(segments, "1"))), transfer)
		p.Options = p.Options.With("block-size", units.Size(transfers*transfer).String())
	}
	return nil
}

// bytesPerRank is the same for all ranks, so with uneven hosts it is the most that any needs.
func bytesPerRank(key string, amount spec.Amount, placed Allocation) float64 {
	var most, allRAM float64
	for _, host := range placed {
		need := amount.Of(float64(host.MemoryBytes))
		if key == spec.SizePerHost {
			need /= float64(len(host.Ranks))
		}
		most = max(most, need)
		allRAM += float64(host.MemoryBytes)
	}
	if key == spec.SizeTotal {
		return amount.Of(allRAM) / float64(placed.Ranks())
	}
	return most
}

// number reads a value that its flag has accepted. The workload refuses a zero later.
func number(text string) int64 {
	value, _ := units.ParseSize(text)
	return max(1, value)
}

func wholes(bytes float64, unit int64) int64 { return max(1, int64(math.Ceil(bytes/float64(unit)))) }
