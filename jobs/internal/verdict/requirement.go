package verdict

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mlior/mlior/internal/suggest"
	"github.com/mlior/mlior/internal/units"
	"github.com/mlior/mlior/result"
)

// Requirement is a limit on a figure, or one of NVIDIA's tiers.
type Requirement struct {
	Text string
	Step string // judged on this step alone, if not empty

	tiers    []tier
	figure   figure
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

// figure is something that a requirement can limit.
type figure struct {
	name     string
	unit     result.Unit
	workload result.Workload
	meter    Meter
	divisor  Meter // of a ratio
}

var figures = func() []figure {
	all := []figure{
		{"write/read", result.UnitRatio, result.WorkloadIOR, Rate(result.Write), Rate(result.Read)},
		{"save/load", result.UnitRatio, result.WorkloadCheckpoint, Rate(result.Save), Rate(result.Load)},
		{"utilisation", result.UnitPercent, result.WorkloadTrain, Utilisation, nil},
		{"samples/s", result.UnitSamplesPerSecond, result.WorkloadTrain, SampleRate, nil},
	}
	for _, name := range []result.PhaseName{result.Write, result.Read} {
		all = append(all,
			figure{string(name), result.UnitBytesPerSecond, result.WorkloadIOR, Rate(name), nil},
			figure{string(name) + " iops", result.UnitOperationsPerSecond, result.WorkloadIOR, IOPS(name), nil},
			figure{string(name) + " p99", result.UnitSeconds, result.WorkloadIOR, p99(name), nil})
	}
	for _, name := range []result.PhaseName{result.Save, result.Load} {
		all = append(all,
			figure{string(name), result.UnitSeconds, result.WorkloadCheckpoint, longest(name), nil},
			figure{string(name), result.UnitBytesPerSecond, result.WorkloadCheckpoint, Rate(name), nil})
	}
	return all
}()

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
	if strings.Contains(r.Text, "b/s") && strings.ToLower(r.Text) != r.Text && !strings.Contains(r.Text, "ib/s") {
		return r, errors.New("b/s could mean bits: give bytes, as in GB/s or GiB/s")
	}
	var names []string
	var err error
	for _, candidate := range figures {
		names = append(names, candidate.name)
		if candidate.name != match[1] {
			continue
		}
		r.figure, r.relation, r.decimal = candidate, relation(match[2]), decimalRate.MatchString(match[3])
		// A rate is something the system can reach; a time is something it must keep.
		r.every = candidate.unit == result.UnitSeconds || candidate.unit == result.UnitPercent
		if match[4] != "" {
			r.every = strings.Contains(match[4], "every")
		}
		var own error
		if r.limit, own = parseLimit(match[3], candidate.unit); own == nil {
			return r, nil
		} else if err == nil || strings.HasSuffix(match[3], "/s") {
			err = fmt.Errorf("%q: %w", match[3], own)
		}
	}
	if err != nil {
		return r, err
	}
	names = slices.Compact(names)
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
	return r.figure.workload
}

// Judge gives the requirement's checks: one, or several for a tier.
func (r Requirement) Judge(points []*Point) []result.Check {
	points = where(points, func(p *Point) bool {
		return p.First.Workload == r.Workload() && (r.Step == "" || p.Step == r.Step)
	})
	if r.tiers != nil {
		return judgeTiers(r.tiers, points)
	}
	return []result.Check{r.check(points)}
}

func (r Requirement) check(points []*Point) result.Check {
	check := result.Check{Name: r.Text, Outcome: result.NotShown, Limit: &r.limit, Unit: r.figure.unit,
		LimitText: string(r.relation) + " " + r.format(r.limit)}
	if r.Step != "" {
		check.Name = r.Step + ": " + r.Text
	}
	readings := r.readings(points)
	if len(readings) == 0 {
		check.Detail = "no point measured " + r.figure.name
		return check
	}
	decider := r.decider(readings)
	check.Measured, check.MeasuredText = &decider.Value, r.format(decider.Value)
	check.Detail = "at " + decider.Point.Label()
	if r.figure.divisor != nil && !r.every && len(points) > 1 {
		check.Detail = "the highest of each, over all points"
	}
	holds := r.relation.holds(decider.Value, r.limit)
	unmeasured := slices.IndexFunc(points, func(p *Point) bool { return len(p.Runs) == 0 })
	switch doubt := r.doubt(decider); {
	case doubt != "":
		check.Detail += ": " + doubt
	case unmeasured >= 0 && holds == r.every:
		check.Detail = points[unmeasured].Label() + " did not finish"
	case holds:
		check.Outcome = result.Pass
	default:
		check.Outcome = result.Fail
	}
	if !holds && check.MeasuredText == r.format(r.limit) {
		check.MeasuredText = fmt.Sprintf("%.6g %s", decider.Value, r.figure.unit)
	}
	return check
}

// readings gives the figure at each point. A ratio that need not hold at every point sets
// peak against peak, since a point where reads are slow would otherwise pass it.
func (r Requirement) readings(points []*Point) []Reading {
	if r.figure.divisor == nil {
		return r.figure.meter.read(points)
	}
	groups := slices.Collect(slices.Chunk(points, 1))
	if !r.every {
		groups = [][]*Point{points}
	}
	var readings []Reading
	for _, group := range groups {
		above, hasAbove := r.figure.meter.peak(group)
		below, hasBelow := r.figure.divisor.peak(group)
		if hasAbove && hasBelow {
			readings = append(readings, ratio(above, below))
		}
	}
	return readings
}

// decider picks the reading that settles the outcome: a sound one that does so alone,
// or else the one whose doubt leaves it open, or else the closest call.
func (r Requirement) decider(readings []Reading) Reading {
	slices.SortStableFunc(readings, r.relation.order)
	if r.every {
		slices.Reverse(readings)
	}
	for _, reading := range readings {
		if r.doubt(reading) == "" && r.relation.holds(reading.Value, r.limit) != r.every {
			return reading
		}
	}
	if doubtful := slices.IndexFunc(readings, func(x Reading) bool { return r.doubt(x) != "" }); r.every && doubtful >= 0 {
		return readings[doubtful]
	}
	return readings[0]
}

// doubt says why a reading proves nothing, or is empty.
func (r Requirement) doubt(reading Reading) string {
	if codes := reading.Disqualifiers(); len(codes) > 0 {
		return "the figure carries " + Codes(codes)
	}
	if scale := reading.Point.First.Plan.Scale; r.figure.unit == result.UnitSeconds && scale > 0 && scale < 1 {
		return fmt.Sprintf("only %.2g of the full size ran", scale)
	}
	return ""
}

// format prints a rate in the limit's own family of units, so that the two can be compared by eye.
func (r Requirement) format(value float64) string {
	if r.decimal {
		scaled, prefix := humanize.ComputeSI(max(value, 1))
		return fmt.Sprintf("%.2f %sB/s", scaled, prefix)
	}
	return Format(value, r.figure.unit)
}
