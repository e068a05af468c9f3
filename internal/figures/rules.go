package figures

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/mlior/mlior/internal/base/lists"

	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

// RuleSet is one buyer's conditions for a run to count.
type RuleSet struct {
	Name     string
	Workload result.Workload
	rules    []rule
}

// rule must hold in every run that it applies to.
type rule struct {
	name     string
	unit     result.Unit
	relation relation
	limit    float64
	// measure gives one run's figures: none if the rule does not apply, and notMeasured for one
	// that was not measured.
	measure func(subject) []float64
	waiver  string // why it may apply to no run
}

// subject is one finished run, with what rules need to know around it.
type subject struct {
	*result.Run
	point  *Point
	memory map[string]int64 // by host name
}

const (
	clearedWaiver      = "waived: caches were cleared"
	jupiterRepetitions = 3
)

var ruleSets = []RuleSet{
	{"nersc10", result.WorkloadIOR, []rule{
		{"data per host over its RAM", result.UnitRatio, ">", 1.5, dataOverRAM(result.Write), ""},
		{"client memory occupied", result.UnitPercent, ">=", 80, occupiedMemory, ""},
		flushedRule(result.Write), otherHostRule(result.Read), uncachedRule(result.Read),
	}},
	{"jupiter", result.WorkloadIOR, []rule{
		{"data per host", result.UnitBytes, ">=", float64(128 * units.GiB), dataPerHost, ""},
		{"data per host over its RAM", result.UnitRatio, ">", 1, dataOverRAMUnlessCleared(result.Write, result.Read), clearedWaiver},
		{"length of an execution", result.UnitSeconds, ">=", 60, executionSeconds, ""},
		{"repetitions", result.UnitCount, ">=", jupiterRepetitions, repetitions, ""},
		otherHostRule(result.Read), uncachedRule(result.Read),
		{"transfer size, as a share of the fixed one", result.UnitPercent, "=", 100, transferShare, ""},
	}},
	{"mlperf-checkpoint", result.WorkloadCheckpoint, []rule{
		{"share of an MLPerf model saved", result.UnitPercent, ">=", 100, modelShare, ""},
		{"saves", result.UnitCount, ">=", 10, phaseCount(result.Save), ""},
		{"loads", result.UnitCount, ">=", 10, phaseCount(result.Load), ""},
		{"data per host over its RAM", result.UnitRatio, ">=", 3, dataOverRAMUnlessCleared(result.Save, result.Load), clearedWaiver},
		flushedRule(result.Save), otherHostRule(result.Load), uncachedRule(result.Load),
		{"processes, as a share of the model's", result.UnitPercent, "=", 100, processShare, ""},
		{"processes on a host", result.UnitCount, ">=", 4, processesPerHost, ""},
	}},
}

// FindRuleSet looks a set up by name, in any letter case and with or without its dash.
func FindRuleSet(name string) (RuleSet, error) {
	fold := strings.NewReplacer("-", "", "_", "", " ", "").Replace
	for _, set := range ruleSets {
		if strings.EqualFold(fold(name), fold(set.Name)) {
			return set, nil
		}
	}
	names := lists.Map(ruleSets, func(set RuleSet) string { return set.Name })
	return RuleSet{}, fmt.Errorf("no such rule set (there are %s)%s", strings.Join(names, ", "), suggest.Hint(name, names))
}

// Judge gives a check for each rule, with the worst figure of any run.
func (s RuleSet) Judge(points []*Point, hosts []result.Host) []result.Check {
	memory := map[string]int64{}
	for _, host := range hosts {
		memory[host.Name] = host.MemoryBytes
	}
	points = lists.Where(points, func(p *Point) bool { return p.Run().Workload == s.Workload })
	checks := make([]result.Check, len(s.rules))
	for i, rule := range s.rules {
		checks[i] = rule.judge(points, memory)
		checks[i].Set = s.Name
	}
	return checks
}

func (r rule) judge(points []*Point, memory map[string]int64) result.Check {
	check := result.Check{Name: r.name, Outcome: result.NotShown, Limit: &r.limit, Unit: r.unit,
		LimitText: string(r.relation) + " " + format(r.limit, r.unit)}
	var readings []Reading
	gap := ""
	for _, point := range points {
		if point.unfinished() {
			gap = point.Label() + " did not finish"
		}
		for _, run := range point.finishedRuns() {
			for _, value := range r.measure(subject{run, point, memory}) {
				if math.IsNaN(value) {
					gap = "not measured at " + point.Label()
				} else {
					readings = append(readings, Reading{Point: point, Value: value})
				}
			}
		}
	}
	if len(points) == 0 {
		gap = "no point of this workload ran"
	}
	gap = cmp.Or(gap, unrated(points))
	check.Outcome, check.Detail = result.Pass, r.waiver
	if len(readings) > 0 {
		worst := slices.MaxFunc(readings, r.relation.order)
		if r.relation == "=" && worst.Value == r.limit { // It can be missed on either side.
			worst = slices.MinFunc(readings, r.relation.order)
		}
		check.Measured, check.MeasuredText, check.Detail = &worst.Value, format(worst.Value, r.unit), "worst at "+worst.Point.Label()
		if !r.relation.holds(worst.Value, r.limit) {
			check.Outcome = result.Fail
			if worst.Value != r.limit && check.MeasuredText == format(r.limit, r.unit) {
				check.MeasuredText = exact(worst.Value, r.unit)
			}
			return check
		}
	}
	if gap != "" {
		check.Outcome, check.Detail = result.NotShown, gap
	}
	return check
}

// unrated says where a phase has no rate. Such a run can break a rule, but does not count for any buyer.
func unrated(points []*Point) string {
	for _, figure := range table {
		if readings := figure.withheld(points); len(readings) > 0 {
			return "the " + string(figure.Phase) + " has " + noRate(readings)
		}
	}
	return ""
}

// eachPhase measures each phase of one kind. A run that lacks the phase shows nothing.
func eachPhase(name result.PhaseName, figure func(subject, *result.Phase) []float64) func(subject) []float64 {
	return func(s subject) []float64 {
		phases := phasesOf(s.Run, name)
		if len(phases) == 0 {
			return one(notMeasured)
		}
		return slices.Concat(lists.Map(phases, func(p *result.Phase) []float64 { return figure(s, p) })...)
	}
}

var notMeasured = math.NaN()

func one(value float64) []float64 { return []float64{value} }

func percent(share *float64) []float64 { return one(100 * *cmp.Or(share, &notMeasured)) }

func flushedRule(name result.PhaseName) rule {
	return rule{"data flushed while timed", result.UnitPercent, ">=", 100,
		eachPhase(name, func(_ subject, p *result.Phase) []float64 {
			if p.Flushed == nil {
				return one(notMeasured)
			} else if *p.Flushed {
				return one(100)
			}
			return one(0)
		}), ""}
}

// otherHostRule exempts points on one host, since the same buyers ask for those too.
func otherHostRule(name result.PhaseName) rule {
	return rule{"data read on its writer's host", result.UnitPercent, "<=", 0,
		eachPhase(name, func(s subject, p *result.Phase) []float64 {
			if s.Hosts < 2 {
				return nil
			}
			return percent(p.SameHostShare)
		}), "waived: every point ran on one host"}
}

func uncachedRule(name result.PhaseName) rule {
	return rule{"data in the reader's cache", result.UnitPercent, "<=", 100 * CachedLimit,
		eachPhase(name, func(s subject, p *result.Phase) []float64 {
			if p.CachedShare == nil && s.Access.Direct {
				return one(0)
			}
			return percent(p.CachedShare)
		}), ""}
}

func eachHost(name result.PhaseName, figure func(subject, result.HostWork) float64) func(subject) []float64 {
	return eachPhase(name, func(s subject, p *result.Phase) []float64 {
		if len(p.PerHost) == 0 {
			return one(notMeasured)
		}
		return lists.Map(p.PerHost, func(host result.HostWork) float64 { return figure(s, host) })
	})
}

func (s subject) overRAM(host string, bytes float64) float64 {
	if s.memory[host] <= 0 {
		return notMeasured
	}
	return bytes / float64(s.memory[host])
}

func dataOverRAM(name result.PhaseName) func(subject) []float64 {
	return eachHost(name, func(s subject, h result.HostWork) float64 { return s.overRAM(h.Name, float64(h.Bytes)) })
}

var dataPerHost = eachHost(result.Write, func(_ subject, h result.HostWork) float64 { return float64(h.Bytes) })

// dataOverRAMUnlessCleared exempts a run whose writes were flushed and whose reads were evicted or direct.
func dataOverRAMUnlessCleared(write, read result.PhaseName) func(subject) []float64 {
	unflushed := func(p *result.Phase) bool { return p.Flushed == nil || !*p.Flushed }
	return func(s subject) []float64 {
		kept := func(p *result.Phase) bool {
			return p.Has(result.UncheckedCache) || (!s.Access.Direct && (p.Evicted == nil || !*p.Evicted))
		}
		reads := phasesOf(s.Run, read)
		cleared := !slices.ContainsFunc(phasesOf(s.Run, write), unflushed) && !slices.ContainsFunc(reads, kept)
		if len(reads) > 0 && cleared {
			return nil
		}
		return dataOverRAM(write)(s)
	}
}

// occupiedMemory is the share of each host's RAM that IOR's -M took before the run.
var occupiedMemory = eachHost(result.Write, func(s subject, h result.HostWork) float64 {
	perHost := option(s.Run, "memory-per-node")
	if number, isShare := strings.CutSuffix(perHost, "%"); isShare {
		share, _ := strconv.ParseFloat(strings.TrimSpace(number), 64)
		return share
	}
	bytes, _ := units.ParseBinarySize(perHost) // It is 0 if the option was not given.
	perRank, _ := units.ParseBinarySize(option(s.Run, "memory-per-task"))
	return s.overRAM(h.Name, 100*max(float64(bytes), float64(perRank)*float64(h.Ranks)))
})

// executionSeconds is the length of three repetitions, or of all if there are fewer. JUPITER runs them as one execution.
func executionSeconds(s subject) []float64 {
	total := lists.Sum(s.point.Measures, func(m *Measure) float64 { return floats.Sum(m.Seconds) })
	return one(total * min(1, jupiterRepetitions/repetitions(s)[0]))
}

// transferShare holds a file per process to 16 MiB transfers, and a shared file to 4 KiB transfers and blocks.
func transferShare(s subject) []float64 {
	if s.Access.SharedFile {
		return []float64{100 * float64(s.Access.TransferBytes) / float64(4*units.KiB), 100 * float64(s.Access.BlockBytes) / float64(4*units.KiB)}
	}
	return one(100 * float64(s.Access.TransferBytes) / float64(16*units.MiB))
}

func repetitions(s subject) []float64 {
	return one(float64(s.point.Measure(Kind(result.Write)).Stat(Duration).N))
}

func phaseCount(name result.PhaseName) func(subject) []float64 {
	return func(s subject) []float64 {
		return one(float64(len(slices.DeleteFunc(phasesOf(s.Run, name), (*result.Phase).Withheld))))
	}
}

// phasesOf returns a run's phases of one name, with those whose rate is withheld.
func phasesOf(run *result.Run, name result.PhaseName) []*result.Phase {
	return lists.Where(pointersTo(run.Phases), func(p *result.Phase) bool { return p.Name == name && (p.Rate() != nil || p.Withheld()) })
}

// mlperfBytes is the size of each MLPerf Storage checkpoint, as DLIO writes it.
var mlperfBytes = map[string]float64{
	"mlperf-8b": 112_425_623_552, "mlperf-70b": 978_406_572_032, "mlperf-405b": 5_682_508_791_808, "mlperf-1t": 16_564_174_094_592,
}

// modelShare counts bytes, since a subset, a narrower type or weights alone shrink a model as a scale does.
func modelShare(s subject) []float64 {
	full, known := mlperfBytes[strings.ToLower(option(s.Run, "model"))]
	if !known {
		return one(0)
	}
	return one(100 * float64(s.Plan.Bytes) / full)
}

// mlperfProcesses is how many processes MLPerf Storage fixes for each model.
var mlperfProcesses = map[string]float64{"mlperf-8b": 8, "mlperf-70b": 64, "mlperf-405b": 512, "mlperf-1t": 1024}

// processShare counts ranks, since a rank that writes several shards is still one process.
func processShare(s subject) []float64 {
	return one(100 * float64(s.Ranks) / cmp.Or(mlperfProcesses[strings.ToLower(option(s.Run, "model"))], notMeasured))
}

var processesPerHost = eachHost(result.Save, func(_ subject, h result.HostWork) float64 { return float64(h.Ranks) })
