package iorimport

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/redact"
	"github.com/mlior/mlior/internal/base/shellwords"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/result"
)

// minPrintedSeconds is the shortest time that mdtest's three decimals give to within half a percent.
const minPrintedSeconds = 0.1

func (l *mdtestLaunch) byMlior() bool {
	return l.tool == "mlior" || strings.Contains(l.version, "+mlior")
}

func (l *mdtestLaunch) file() (*result.File, error) {
	command := parseMdtestCommand(l.head["Command line used"])
	file := newFile("mdtest", l.version, l.began, l.finished)
	if file.Context.Command, file.Context.Ranks = command.words, l.tasks; l.tool == "mlior" {
		file.Context.Version = "format, from mlior " + l.version
	}
	for i, t := range l.tests {
		if len(command.words) == 0 || l.nodes == 0 || l.nodes > l.tasks || t.tasks == 0 || t.tasks > l.tasks {
			return nil, errors.New("mdtest's output lacks its command line, or its numbers of tasks and nodes are damaged: give the whole of it")
		}
		run, err := (&mdtestRun{mdtestLaunch: l, mdtestCommand: command, test: t}).convert()
		if err != nil {
			return nil, err
		}
		if i == len(l.tests)-1 && l.finished.IsZero() && t.rates[result.TreeRemove] == nil && t.times[result.TreeRemove] == nil {
			run.Status, run.Error = l.earlyEnd()
		}
		if file.Runs = append(file.Runs, run); run.Error != nil {
			file.Status, file.Error = run.Status, run.Error
		}
	}
	if len(l.tests) == 0 {
		file.Status, file.Error = l.earlyEnd()
	}
	return redact.Result(file), nil
}

func (l *mdtestLaunch) earlyEnd() (result.Status, *result.Failure) {
	if l.failure != "" {
		return result.Failed, &result.Failure{ExitCode: exit.Failed, Message: l.failure}
	}
	return result.Interrupted, &result.Failure{ExitCode: exit.Failed, Message: "mdtest's output ends before the end of its summary"}
}

// mdtestRun turns one test into a run.
type mdtestRun struct {
	*mdtestLaunch
	mdtestCommand
	test *mdtestTest
	run  result.Run
}

// omission is a row of the summary that gives no phase.
type omission struct{ name, why string }

func (r *mdtestRun) convert() (result.Run, error) {
	r.describe()
	var omitted []omission
	for _, row := range mdtestRows {
		phases, why, err := r.phases(row)
		if err != nil {
			return r.run, err
		}
		if r.run.Phases = append(r.run.Phases, phases...); why != "" {
			omitted = append(omitted, omission{string(row.name), why})
		}
	}
	for _, alike := range lists.GroupBy(omitted, func(o omission) string { return o.why }) {
		r.note("Left out of mdtest's output: %s, since %s.", strings.Join(lists.Map(alike, func(o omission) string { return o.name }), ", "), alike[0].why)
	}
	if r.test.iterations > 4 {
		r.note("mdtest prints the highest, lowest and mean figure of its %d iterations, and their deviation, so those in between are estimates.", r.test.iterations)
	}
	if r.readBytes() == 0 && slices.ContainsFunc(r.run.Phases, func(p result.Phase) bool { return p.Name == result.FileRead }) {
		r.note("No bytes were read, so file-read only opens and closes each file.")
	}
	r.run.Notes = append(r.run.Notes, warningNotes("mdtest", r.warnings)...)
	if r.badFiles > 0 {
		r.run.Status, r.run.Error = result.Failed, &result.Failure{ExitCode: exit.Corrupt, Message: "mdtest found incorrect data on read"}
	}
	r.run.Summaries = figures.Summarize(r.run.Phases)
	return r.run, nil
}

func (r *mdtestRun) note(format string, args ...any) {
	r.run.Notes = append(r.run.Notes, fmt.Sprintf(format, args...))
}

// method reports whether mlior's line on what it did has these words. mdtest prints no such line.
func (r *mdtestRun) method(words string) bool {
	return r.byMlior() && r.head["Method"] != "" && strings.Contains(r.head["Method"], words)
}

// readBytes is -e. Unless it is classic, mlior reads whole files without.
func (r *mdtestRun) readBytes() int64 {
	if r.method("") && !r.flags.Changed("read-size") {
		return r.count("file-size")
	}
	return r.count("read-size")
}

func (r *mdtestRun) describe() {
	access := result.Access{
		API: strings.ToUpper(r.value("api")), SharedFile: r.on("shared-file"), Collective: r.on("collective"), Random: r.on("random") || r.on("random-seed"),
		Threads: 1, QueueDepth: 1, Data: r.data(),
	}
	access.Direct = access.API == "POSIX" && (r.modules.on("posix.odirect") || r.on("direct"))
	if r.method("unique data") {
		access.Data = "unique"
	}
	plan := result.Plan{Items: r.test.items, Scale: 1}
	if r.on("files-only") || !r.on("dirs-only") {
		access.TransferBytes, plan.Files = max(r.count("file-size"), r.readBytes()), plan.Items
		plan.Bytes = capped(float64(plan.Files) * float64(access.TransferBytes))
	}
	r.run = result.Run{
		Workload: result.WorkloadMdtest, Status: result.OK, Ranks: r.test.tasks, Hosts: r.hosts(), IORCommand: shellwords.Join(r.words...),
		Plan: plan, Access: access, Options: r.options(), Phases: []result.Phase{},
		FileSystem: fileSystem(redact.Value(cmp.Or(r.head["Path"], r.value("paths"))), r.head),
	}
}

// capped rounds a count, and keeps one that no real run can reach from overflowing.
func capped(count float64) int64 { return int64(math.Round(min(count, 1<<53))) }

// phases gives a phase for each iteration of a row, or says why a phase that ran is left out.
func (r *mdtestRun) phases(row mdtestRow) (phases []result.Phase, why string, err error) {
	rates, times := r.test.rates[row.name], r.test.times[row.name]
	words := rates
	if rates == nil {
		words = times
	}
	if words == nil {
		return nil, "", nil
	}
	withheld := slices.Contains(words, noRate)
	if len(words) != 4 || (!withheld && slices.ContainsFunc(words, func(word string) bool { return !isNumber(word) })) {
		return nil, "", fmt.Errorf("the row %q is damaged: restore mdtest's output as it was printed", plain.Shorten(row.label+" "+strings.Join(words, " "), 120))
	}
	operations, values := r.operations(row.name), r.iterations(words)
	switch why := r.miscount(row.name); {
	case withheld:
		phase := result.Phase{Name: row.name, Operations: max(operations, 1)}
		warn(&phase, result.CachedMetadata, "mlior printed no rate for the "+string(row.name)+", since it would not have been the storage's; ask for the run's warnings or its --result")
		return []result.Phase{phase}, "", nil
	case figure(words[0]) == 0 && !r.ran(row.name):
		return nil, "", nil
	case why != "":
		return nil, why, nil
	case rates == nil && (len(values) == 0 || slices.Min(values) < minPrintedSeconds):
		return nil, "-Z prints times to the millisecond, which gives no rate under 0.1 s; ask for -P", nil
	case len(values) == 0 || operations == 0:
		return nil, "its rate is 0 or no number", nil
	}
	for i, rate := range values {
		if rates == nil {
			rate = float64(operations) / rate
		}
		phase := result.Phase{Name: row.name, Repetition: i, Operations: operations, OperationsPerSecond: &rate, Seconds: float64(operations) / rate}
		r.judge(&phase)
		phases = append(phases, phase)
	}
	return phases, "", nil
}

// ran reports whether the command asked for a phase, since one that it did not has zeros too.
func (r *mdtestRun) ran(name result.PhaseName) bool {
	_, action, _ := strings.Cut(string(name), "-")
	return r.asks(action) && (name != result.DirRename || r.test.items > int64(r.test.tasks))
}

// operations counts those of one iteration. mdtest's line on its items gives only the plan.
func (r *mdtestRun) operations(name result.PhaseName) int64 {
	rates, times := r.test.rates[name], r.test.times[name]
	switch {
	case figures.IsTree(name) && r.byMlior() && r.on("unique-dir"):
		return capped(r.folders() * float64(r.test.tasks))
	case figures.IsTree(name):
		return capped(r.folders())
	case len(r.test.walls) > 0:
		return capped(stat.Mean(r.test.walls, nil) * float64(r.test.tasks))
	case r.countIsInFile() && len(rates) == 4 && len(times) == 4 && figure(times[0]) > 0:
		return capped(figure(rates[1]) * figure(times[0]))
	case r.on("shared-file"):
		return capped(float64(max(r.count("items"), r.count("items-per-dir"))) * float64(r.test.tasks))
	default:
		return capped(float64(r.test.items))
	}
}

func (r *mdtestRun) countIsInFile() bool { return r.value("status-file") != "" && !r.asks("create") }

// figure reads a printed number. It is 0 for one that is none, or that no run can have given.
func figure(word string) float64 {
	if number, ok := parseRounded(word); ok {
		return number.value
	}
	return 0
}

// iterations works each one's figure out from the highest, the lowest, the mean and the deviation.
// That is exact for up to four. Of more, those in between are spaced evenly to match the mean and the deviation.
func (r *mdtestRun) iterations(words []string) []float64 {
	highest, lowest, mean, deviation := figure(words[0]), figure(words[1]), figure(words[2]), figure(words[3])
	n := float64(r.test.iterations)
	switch {
	case lowest < 1e-3 || lowest > mean || mean > highest || n == 0:
		return nil
	case n == 1:
		return []float64{mean}
	case n == 2:
		return []float64{lowest, highest}
	}
	inner, freedom := n-2, n-1
	if strings.HasPrefix(r.version, "3.3") && !r.byMlior() {
		freedom = n
	}
	centre, step := min(max((n*mean-highest-lowest)/inner, lowest), highest), 0.0
	if square := func(x float64) float64 { return (x - mean) * (x - mean) }; inner > 1 {
		rest := max(deviation*deviation*freedom-square(highest)-square(lowest)-inner*square(centre), 0)
		step = min(math.Sqrt(12*rest/(inner*(inner*inner-1))), 2*min(centre-lowest, highest-centre)/(inner-1))
	}
	values := []float64{lowest}
	for i := range int(inner) {
		values = append(values, centre+step*(float64(i)-(inner-1)/2))
	}
	return append(values, highest)
}
