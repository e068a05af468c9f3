package iorimport

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/redact"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/result"
)

func (l *launch) file(now *clock) (*result.File, error) {
	command := parseCommand(l.head["Command line"], l.head["Version"])
	file := newFile("IOR", l.head["Version"], parseTime(l.head["Began"]), parseTime(l.head["Finished"]))
	file.Context.Command = command.words
	if machine := strings.Fields(l.head["Machine"]); len(machine) > 1 {
		file.Context.Hosts = []result.Host{{Name: machine[1], Kernel: strings.Join(machine[2:min(len(machine), 3)], "")}}
	}
	l.prepareTests(command)
	ended := l.head["Finished"] != "" || len(l.summaries) > 0 || (len(l.tests) == 1 && l.tests[0].complete())
	if !ended {
		file.Status, file.Error = result.Interrupted, &result.Failure{ExitCode: exit.Failed, Message: "IOR's output ends before its summary"}
	}
	if message := l.head["Error"]; message != "" { // Only mlior's own JSON has this key.
		ended, file.Status, file.Error = false, result.Failed, &result.Failure{ExitCode: exit.Failed, Message: message}
	}
	if file.Began.IsZero() {
		*now = clock{}
	}
	now.read(l.head["Began"])
	for i, t := range l.tests {
		run, err := t.run(now)
		cutShort := !ended && i == len(l.tests)-1
		if err != nil && (t.hasFigures() || !cutShort) {
			return nil, fmt.Errorf("IOR's test %s: %w", t.settings["TestID"], err)
		}
		if failure := t.failure(); failure != "" && cutShort {
			file.Status, file.Error.Message = result.Failed, failure
		}
		if cutShort && run.Error == nil {
			run.Status, run.Error = file.Status, file.Error
		} else if run.Error != nil {
			file.Status, file.Error = run.Status, run.Error
		}
		if err == nil {
			file.Runs, file.Context.Ranks = append(file.Runs, run), max(file.Context.Ranks, run.Ranks)
		}
	}
	file.DryRun = len(l.tests) > 0 && !slices.ContainsFunc(l.tests, func(t *test) bool { return !t.on("dryRun") })
	return redact.Result(file), nil
}

func parseTime(text string) time.Time {
	parsed, _ := time.Parse(time.ANSIC, text) // The zero time stands for unknown.
	return parsed
}

// clock follows the time of day through the output, which gives it only now and then, in whole seconds.
// Between those it adds the phases' lengths, so it may be early but is never late.
type clock struct{ time.Time }

// read sets the clock, unless the printed time is only the same one rounded down.
func (c *clock) read(printed string) {
	if stated := parseTime(printed); !stated.IsZero() && (stated.After(c.Time) || c.Sub(stated) >= time.Second) {
		c.Time = stated
	}
}

// pass returns the start of a phase of this length, or the zero time if that is unknown.
func (c *clock) pass(seconds float64) time.Time {
	began := c.Time
	if c.Time = c.Add(time.Duration(min(seconds, 1e9) * float64(time.Second))); began.IsZero() || c.Year() > 9999 {
		*c = clock{}
	}
	return began
}

// prepareTests gives each test the command and its part of the summary, whose sizes are exact.
func (l *launch) prepareTests(command *commandLine) {
	byID := map[string][]fields{}
	for _, summary := range l.summaries {
		byID[summary["TestID"]] = append(byID[summary["TestID"]], summary)
	}
	for _, t := range l.tests {
		id := t.settings["TestID"]
		t.command, t.summaries = command, append(t.summaries, byID[id]...)
		delete(byID, id)
		for _, summary := range t.summaries {
			for _, key := range []string{"blockSize", "transferSize", "segmentCount"} {
				t.settings[key] = cmp.Or(t.settings[key], summary[key])
			}
		}
	}
}

func (t *test) rowsOf(name result.PhaseName) int64 {
	return int64(len(lists.Where(t.rows, func(r row) bool { return r.name() == name })))
}

// complete reports whether every phase that the command asked for has its row. IO500 prints no more than that.
func (t *test) complete() bool {
	writes, checks := t.switchState("writeFile") == on, t.switchState("checkWrite") == on
	reads := t.switchState("readFile") == on || t.switchState("checkRead") == on
	if !writes && !reads && !checks {
		writes, reads = true, true
	}
	hasAll := func(name result.PhaseName) bool { return t.rowsOf(name) >= max(t.count("repetitions"), 1) }
	// The check after a write has no row, so only a later read shows that it ended.
	return t.command.whole() && t.failure() == "" && (reads || !checks) && (!writes || hasAll(result.Write)) && (!reads || hasAll(result.Read))
}

func (t *test) on(key string) bool { return t.settings[key] != "" && t.settings[key] != "0" }

// count reads the first of the keys that the test has, as a positive number or size. It is 0 if none is.
func (t *test) count(keys ...string) int64 {
	for _, key := range keys {
		if value, err := units.ParseBinarySize(t.settings[key]); err == nil && value > 0 {
			return value
		}
	}
	return 0
}

// size reads a size from the most exact place. The list of options rounds it to two decimals, and a row to KiB at worst.
func (t *test) size(exactKey, listedKey, rowKey string) int64 {
	if len(t.rows) > 0 && strings.Contains(t.settings[listedKey], ".") {
		t.settings[rowKey] = t.rows[0].fields[rowKey] + "KiB"
	}
	return t.count(exactKey, rowKey, listedKey)
}

// geometry fills in who wrote how much.
func (t *test) geometry(run *result.Run) error {
	if match := patterns().clients.FindStringSubmatch(t.settings["clients"]); match != nil {
		t.settings["tasks"], t.settings["clients per node"] = match[1], match[2]
	}
	ranks, hosts := t.count("tasks"), t.count("nodes")
	if perHost := t.count("clients per node"); hosts == 0 && perHost > 0 {
		hosts = (ranks-1)/perHost + 1
	}
	access := &run.Access
	access.TransferBytes, access.BlockBytes = t.size("transferSize", "xfersize", "xferKiB"), t.size("blockSize", "blocksize", "blockKiB")
	switch {
	case ranks == 0 || ranks > math.MaxInt32 || hosts == 0 || hosts > ranks:
		return errors.New(`it does not say how many tasks and nodes ran: give the whole output, with its "Options"`)
	case access.TransferBytes == 0 || access.BlockBytes == 0 || t.settings["api"] == "" || t.settings["access"] == "":
		return errors.New(`it lacks its api, access, xfersize or blocksize: give the whole output, with its "Options"`)
	}
	perSegment := float64(ranks) * float64(access.BlockBytes)
	access.Segments = cmp.Or(t.count("segmentCount", "segments"), max(int64(math.Round(float64(t.count("aggregate filesize"))/perSegment)), 1))
	run.Ranks, run.Hosts, run.Plan = int(ranks), int(hosts), result.Plan{Files: ranks, Scale: 1}
	if perSegment*float64(access.Segments) < math.MaxInt64 {
		run.Plan.Bytes = ranks * access.BlockBytes * access.Segments
	} else if !t.on("stonewallingTime") && t.value("stoneWallingStatusFile") == "" { // With either, the size is only a ceiling.
		return errors.New("its size is beyond 8 EiB")
	}
	if access.SharedFile = !strings.HasPrefix(t.settings["access"], "file-per-process"); access.SharedFile {
		run.Plan.Files = 1
	}
	run.Plan.SpaceBytes = run.Plan.Bytes
	return nil
}

func (t *test) run(now *clock) (result.Run, error) {
	run := result.Run{Workload: result.WorkloadIOR, Status: result.OK, IORCommand: t.command.quoted, Phases: []result.Phase{}}
	if err := t.geometry(&run); err != nil {
		return run, err
	}
	t.applyMethod()
	t.describe(&run.Access)
	run.Options, run.Layout = t.options(), t.layout()
	if name := t.settings["test filename"]; name != "" {
		run.FileSystem = fileSystem(path.Dir(redact.Value(name)), t.settings)
	}
	run.Notes = warningNotes("IOR", t.messages)
	t.accountForRows(&run)
	if err := t.addPhases(&run, now); err != nil {
		return run, err
	}
	t.markBadData(&run)
	run.Summaries = figures.Summarize(run.Phases)
	return run, nil
}

// accountForRows names the rows that are missing. IOR 2 prints none without -vv, and then the summary stands in.
func (t *test) accountForRows(run *result.Run) {
	repetitions := t.count("repetitions")
	if len(t.rows) == 0 && len(t.summaries) > 0 {
		t.rows = lists.Map(t.summaries, func(summary fields) row { return meanRow(summary, run.Plan.Bytes) })
		if repetitions > 1 {
			run.Notes = append(run.Notes, fmt.Sprintf("IOR printed only the summary of its %d repetitions, so they count as one.", repetitions))
		}
		return
	}
	for _, name := range []result.PhaseName{result.Write, result.Read} {
		summed := slices.ContainsFunc(t.summaries, func(summary fields) bool { return summary["operation"] == string(name) })
		if rows := t.rowsOf(name); (rows > 0 || summed) && rows < repetitions {
			run.Notes = append(run.Notes, fmt.Sprintf("IOR's output has a row for only %d of its %d %ss.", rows, repetitions, name))
		}
	}
}

func (t *test) addPhases(run *result.Run, now *clock) error {
	now.read(t.settings["StartTime"])
	witness := witness{test: t, run: run, syncNote: t.failedSync(), causes: t.withheldCauses()}
	repetitions := map[result.PhaseName]int{}
	for _, row := range t.rows {
		phase, err := row.phase(run)
		repetitions[row.name()]++
		switch {
		case err != nil:
			return err
		case t.on("dryRun"):
		case phase == nil:
			run.Notes = append(run.Notes, fmt.Sprintf("IOR's %s %d is left out, since its row gives %.20s MiB/s in %.20s s.",
				row.name(), repetitions[row.name()], row.fields["bwMiB"], row.fields["totalTime"]))
		default:
			now.read(row.fields[rowBegan])
			phase.Repetition, phase.Began = repetitions[phase.Name]-1, now.pass(phase.Seconds)
			witness.judge(phase, row)
			run.Phases = append(run.Phases, *phase)
		}
	}
	return nil
}

// fileSystem reads the capacity, which the text gives on one line and the JSON under two keys.
func fileSystem(folder string, printed fields) *result.FileSystem {
	capacity, used := printed["Capacity"], printed["Used Capacity"]
	if words := strings.Fields(printed["FS"]); len(words) > 4 {
		capacity, used = words[0]+words[1], words[4]
	}
	target := &result.FileSystem{Path: folder}
	total, sizeErr := units.ParseBinarySize(capacity)
	percent, shareErr := strconv.ParseFloat(strings.TrimSuffix(used, "%"), 64)
	if sizeErr == nil && shareErr == nil && percent >= 0 && percent <= 100 {
		target.TotalBytes, target.UsedBytes = total, int64(float64(total)*percent/100)
	}
	return target
}
