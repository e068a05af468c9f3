package figures

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"

	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

// Requirement is a limit on a figure, or one of NVIDIA's tiers.
type Requirement struct {
	Text string
	Step string // judged on this step alone, if not empty

	tiers    []tier
	figure   Figure
	relation relation
	limit    float64
	decimal  bool // the limit was given in GB/s and the like
	every    bool // must hold at every point, not just the best
}

type relation string

func (r relation) holds(value, limit float64) bool {
	switch r {
	case ">":
		return value > limit
	case "<":
		return value < limit
	case "=":
		return value == limit
	case "<=":
		return value <= limit
	default:
		return value >= limit
	}
}

// order sorts readings from the furthest inside the limit to the furthest outside.
func (r relation) order(a, b Reading) int {
	if r[0] == '>' {
		return byValue(b, a)
	}
	return byValue(a, b)
}

var (
	requirementPattern = regexp.MustCompile(`^([^<>=]+?) ?(>=|<=|>|<) ?([^<>=]+?)( at (?:every|the best) point)?$`)
	typedSigns         = strings.NewReplacer("≥", ">=", "≤", "<=", " / ", "/", "utilization", "utilisation", "_", " ")
	decimalRate        = regexp.MustCompile(`[kmgtpe]b/s$`)
)

// ParseRequirement reads "write >= 20 GB/s", "save <= 60s" or "nvidia-good".
func ParseRequirement(text string) (Requirement, error) {
	r := Requirement{Text: strings.Join(strings.Fields(text), " ")}
	clean := typedSigns.Replace(strings.ToLower(r.Text))
	if r.tiers = tiersNamed(strings.ReplaceAll(clean, " ", "-")); r.tiers != nil {
		return r, nil
	}
	match := requirementPattern.FindStringSubmatch(clean)
	if match == nil {
		return r, fmt.Errorf("write a figure, >= or <=, and a limit, such as \"write >= 20 GB/s\", or one of %s%s",
			strings.Join(tierNames, ", "), suggest.Hint(clean, tierNames))
	}
	if strings.Contains(r.Text, "b/s") && strings.ToLower(r.Text) != r.Text {
		return r, errors.New("b/s could mean bits: give bytes, as in GB/s or GiB/s")
	}
	var names []string
	var err error
	for _, candidate := range lists.Where(table, func(f Figure) bool { return f.Words != "" }) {
		names = append(names, candidate.Words)
		if candidate.Words != match[1] {
			continue
		}
		r.figure, r.relation, r.decimal = candidate, relation(match[2]), decimalRate.MatchString(match[3])
		// A rate need only be reached at the best point, but a time or a utilisation must hold at every one.
		r.every = !candidate.Metric.IsRate()
		if match[4] != "" {
			r.every = strings.Contains(match[4], "every")
		}
		var own error
		if r.limit, own = parseLimit(match[3], candidate.unit()); own == nil {
			return r, nil
		} else if err == nil || !strings.HasSuffix(match[3], "/s") {
			err = fmt.Errorf("%q: %w", match[3], own)
		}
	}
	if err != nil {
		return r, err
	}
	names = lists.Unique(names)
	return r, fmt.Errorf("no figure is called %q (there are %s)%s", match[1], strings.Join(names, ", "), suggest.Hint(match[1], names))
}

var numberPattern = regexp.MustCompile(`^(\d+\.?\d*|\.\d+) ?([km%]?) ?(?:iops|samples/s)?$`)

func parseLimit(text string, unit result.Unit) (float64, error) {
	switch unit {
	case result.UnitBytesPerSecond:
		size, isRate := strings.CutSuffix(text, "/s")
		if !isRate {
			return 0, errors.New("a rate needs its unit, such as 20 GB/s or 500 MiB/s")
		}
		bytes, err := units.ParseSize(size)
		return float64(bytes), err
	case result.UnitSeconds:
		duration, err := units.ParseDuration(text)
		return duration.Seconds(), err
	}
	match := numberPattern.FindStringSubmatch(text)
	if match == nil {
		return 0, errors.New("write a number without commas, such as 0.5, 90% or 100k")
	}
	number, err := strconv.ParseFloat(match[1], 64)
	counts := unit != result.UnitRatio && unit != result.UnitPercent
	switch suffix := match[2]; {
	case suffix == "" && unit == result.UnitPercent && number > 0 && number <= 1:
		return 0, errors.New("utilisation is a percentage: write it as 90%")
	case suffix == "", suffix == "%" && unit == result.UnitPercent:
	case suffix == "%" && unit == result.UnitRatio:
		number /= 100
	case suffix == "k" && counts:
		number *= 1e3
	case suffix == "m" && counts:
		number *= 1e6
	default:
		return 0, fmt.Errorf("this figure takes no %q", suffix)
	}
	if err != nil || math.IsInf(number, 0) {
		return 0, errors.New("too large")
	}
	return number, nil
}

// Workload is the kind of step that measures the requirement's figure.
func (r Requirement) Workload() result.Workload {
	if r.tiers != nil {
		return result.WorkloadIOR
	}
	return r.figure.Workload
}
