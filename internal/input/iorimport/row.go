package iorimport

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

// noRate is what mlior prints in IOR's tables for a rate that it withholds.
const noRate = "NA"

// rounded is a number as printed, and the most that rounding can have moved it.
type rounded struct{ value, slack float64 }

func parseRounded(text string) (rounded, bool) {
	value, err := strconv.ParseFloat(text, 64)
	_, decimals, _ := strings.Cut(text, ".")
	return rounded{value, 0.5 * math.Pow10(-len(decimals))}, err == nil && value >= 0 && value < 1e12
}

// phase keeps IOR's rate exactly. Its times are too coarse to divide by (0.0001 s in
// JSON), so the seconds come from the bytes and the rate. It is nil if nothing moved.
func (r row) phase(run *result.Run) (*result.Phase, error) {
	name := result.PhaseName(r.fields["access"])
	rate, hasRate := parseRounded(r.fields["bwMiB"])
	total, hasTotal := parseRounded(r.fields["totalTime"])
	withheld := r.fields["bwMiB"] == noRate
	if (!hasRate && !withheld) || !hasTotal || (name != result.Write && name != result.Read) {
		line := r.fields["line"]
		if line == "" {
			line = fmt.Sprintf("access %s, bwMiB %s, totalTime %s", name, r.fields["bwMiB"], r.fields["totalTime"])
		}
		return nil, fmt.Errorf("the row %q is damaged: restore IOR's output as it was printed", plain.Shorten(line, 120))
	}
	if withheld { // A stonewall may have cut the bytes short, but no figure is made from them.
		return &result.Phase{Name: name, Bytes: run.Plan.Bytes, Seconds: total.value}, nil
	}
	bytesPerSecond, bytes := rate.value*float64(units.MiB), r.bytes(run.Plan.Bytes, rate, total)
	if bytesPerSecond < 1e-3 || bytes <= 0 {
		return nil, nil
	}
	phase := &result.Phase{
		Name: name, Bytes: bytes, Seconds: float64(bytes) / bytesPerSecond, BytesPerSecond: &bytesPerSecond,
		Transfers: int64(math.Round(float64(bytes) / float64(run.Access.TransferBytes))),
	}
	open, hasOpen := parseRounded(r.fields["openTime"])
	transfer, hasTransfer := parseRounded(r.fields["wrRdTime"])
	closing, hasClose := parseRounded(r.fields["closeTime"])
	if hasOpen && hasTransfer && hasClose {
		phase.Spans = &result.Spans{OpenSeconds: open.value, TransferSeconds: transfer.value, CloseSeconds: closing.value}
	}
	return phase, nil
}

// bytes is IOR's own count, or else the planned size, if that agrees with the row. A
// stonewall leaves only the rate times the time.
func (r row) bytes(planned int64, rate, total rounded) int64 {
	const mebibyte = float64(units.MiB)
	moved, _ := strconv.ParseInt(r.moved, 10, 64) // It is 0 if IOR gave no count.
	for _, candidate := range []int64{moved, planned} {
		size := float64(candidate) / mebibyte
		if candidate > 0 && size >= (rate.value-rate.slack)*(total.value-total.slack) && size <= (rate.value+rate.slack)*(total.value+total.slack) {
			return candidate
		}
	}
	return int64(min(rate.value*total.value*mebibyte, 1<<62))
}
