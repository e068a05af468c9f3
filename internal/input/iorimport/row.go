package iorimport

import (
	"cmp"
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

// These keys hold what IOR said just before a row. It gives the sizes only if they were not those planned.
const (
	rowMoved = "bytes moved"
	rowStat  = "Stat()"
	rowBegan = "Commencing"
)

const mebibyte = float64(units.MiB)

// row is one phase.
type row struct{ fields }

func (r row) name() result.PhaseName { return result.PhaseName(r.fields["access"]) }

func (r row) count(key string) int64 {
	count, _ := strconv.ParseInt(r.fields[key], 10, 64) // It is 0 if IOR gave none.
	return count
}

// rounded is a number as printed, and the most that rounding can have moved it.
type rounded struct{ value, slack float64 }

func (r rounded) least() float64 { return max(r.value-r.slack, 0) }
func (r rounded) most() float64  { return r.value + r.slack }

func (r row) number(key string) (rounded, bool) { return parseRounded(r.fields[key]) }

// parseRounded reports false for a word that is no number, or one that no run can have given.
func parseRounded(word string) (rounded, bool) {
	value, err := strconv.ParseFloat(word, 64)
	_, decimals, _ := strings.Cut(word, ".")
	return rounded{value, 0.5 * math.Pow10(-len(decimals))}, err == nil && value >= 0 && value < 1e12
}

// isNumber includes what C prints after a division by zero.
func isNumber(text string) bool {
	_, err := strconv.ParseFloat(strings.TrimPrefix(text, "-"), 64)
	return err == nil
}

// isFigure reports whether a word was meant as a rate, though it may be damaged.
func isFigure(word string) bool {
	return word == noRate || isNumber(word) || strings.ContainsAny(word[:1], "0123456789")
}

// phase keeps IOR's rate exactly. Its times are too coarse to divide by (0.0001 s in JSON), so the
// seconds come from the bytes and the rate. It is nil if nothing moved, or if IOR's clock failed.
func (r row) phase(run *result.Run) (*result.Phase, error) {
	withheld := r.fields["bwMiB"] == noRate
	if (!isNumber(r.fields["bwMiB"]) && !withheld) || !isNumber(r.fields["totalTime"]) || (r.name() != result.Write && r.name() != result.Read) {
		line := cmp.Or(r.fields["line"], fmt.Sprintf("access %s, bwMiB %s, totalTime %s", r.name(), r.fields["bwMiB"], r.fields["totalTime"]))
		return nil, fmt.Errorf("the row %q is damaged: restore IOR's output as it was printed", plain.Shorten(line, 120))
	}
	rate, hasRate := r.number("bwMiB")
	total, hasTotal := r.number("totalTime")
	if withheld && hasTotal { // A stonewall may have cut the bytes short, but no figure is made from them.
		return &result.Phase{Name: r.name(), Bytes: max(run.Plan.Bytes, 1), Seconds: total.value}, nil
	}
	bytesPerSecond, bytes := rate.value*mebibyte, r.bytes(run.Plan.Bytes, rate, total)
	if !hasRate || !hasTotal || bytesPerSecond < 1e-3 || bytes <= 0 {
		return nil, nil
	}
	phase := &result.Phase{
		Name: r.name(), Bytes: bytes, Seconds: float64(bytes) / bytesPerSecond, BytesPerSecond: &bytesPerSecond,
		Transfers: int64(math.Round(float64(bytes) / float64(run.Access.TransferBytes))),
	}
	open, hasOpen := r.number("openTime")
	transfer, hasTransfer := r.number("wrRdTime")
	closing, hasClose := r.number("closeTime")
	if hasOpen && hasTransfer && hasClose {
		phase.Spans = &result.Spans{OpenSeconds: open.value, TransferSeconds: transfer.value, CloseSeconds: closing.value}
	}
	return phase, nil
}

// bytes is IOR's own count, or else the planned size, if that agrees with the row. A
// stonewall leaves only the rate times the time.
func (r row) bytes(planned int64, rate, total rounded) int64 {
	for _, candidate := range []int64{r.count(rowMoved), planned} {
		size := float64(candidate) / mebibyte
		if candidate > 0 && size >= rate.least()*total.least() && size <= rate.most()*total.most() {
			return candidate
		}
	}
	return int64(min(rate.value*total.value*mebibyte, 1<<62))
}

// exceeds reports whether the row's rate is too high for its time and so many bytes. It allows
// 1% for sizes that IOR rounded.
func (r row) exceeds(bytes int64) bool {
	rate, _ := r.number("bwMiB")
	total, _ := r.number("totalTime")
	return bytes > 0 && rate.least()*total.least()*mebibyte > 1.01*float64(bytes)
}

// meanRow stands for all the repetitions that a line of the summary covers. Its rate is all
// their bytes over all their time, or the lowest if a time limit leaves the bytes unknown.
func meanRow(summary fields, planned int64) row {
	r := row{fields{"access": summary["operation"], "bwMiB": summary["bwMinMIB"], "totalTime": summary["MeanTime"]}}
	lowest, _ := r.number("bwMiB")
	highest, _ := row{summary}.number("bwMaxMIB")
	mean, _ := r.number("totalTime")
	if rate := float64(planned) / mebibyte / mean.value; rate > lowest.value && rate < highest.value {
		r.fields["bwMiB"] = strconv.FormatFloat(rate, 'f', 4, 64)
	}
	return r
}
