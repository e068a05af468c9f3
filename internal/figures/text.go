package figures

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"

	"github.com/dustin/go-humanize"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

func byValue(a, b Reading) int { return cmp.Compare(a.Value, b.Value) }

// format prints a value with its unit.
func format(value float64, unit result.Unit) string {
	switch unit {
	case result.UnitBytesPerSecond, result.UnitBytesPerSecondPerCost:
		return units.Rate(value)
	case result.UnitOperationsPerSecond:
		return count(value) + " IOPS"
	case result.UnitSamplesPerSecond:
		return count(value) + " samples/s"
	case result.UnitBytes:
		return units.Bytes(int64(value))
	case result.UnitSeconds:
		return units.Seconds(value)
	case result.UnitPercent:
		if value > 0 && value < 1 {
			return fmt.Sprintf("%.2g%%", value)
		}
		return humanize.Ftoa(math.Round(value*10)/10) + "%"
	case result.UnitRatio:
		if value > 0 && value < 0.01 {
			return fmt.Sprintf("%.2g", value)
		}
		return fmt.Sprintf("%.2f", value)
	default:
		return count(value)
	}
}

// exact prints all the digits of a figure that missed its limit by less than format shows.
func exact(value float64, unit result.Unit) string {
	return humanize.Commaf(math.Round(value*1e6)/1e6) + " " + string(unit)
}

func count(value float64) string {
	if value < 100 {
		return humanize.Ftoa(math.Round(value*10) / 10)
	}
	return humanize.Commaf(math.Round(value))
}

// Codes joins the names of warnings, each once.
func Codes(codes []result.WarningCode, separator string) string {
	return strings.Join(lists.Map(lists.Unique(codes), func(code result.WarningCode) string { return string(code) }), separator)
}
