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
	"github.com/mlior/mlior/internal/base/redact"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/result"
)

// shortSeconds is the limit for the warning short-phase, as in mlior's own runs.
const shortSeconds = 3

func (l *launch) file() (*result.File, error) {
	file := &result.File{
		Format: result.Format, Version: result.Version, Status: result.OK, Began: parseTime(l.head["Began"]), Runs: []result.Run{},
		Context: result.Context{Tool: "IOR", Version: l.head["Version"], Command: strings.Fields(l.head["Command line"])},
	}
	if machine := strings.Fields(l.head["Machine"]); len(machine) > 1 {
		file.Context.Hosts = []result.Host{{Name: machine[1], Kernel: strings.Join(machine[2:min(len(machine), 3)], "")}}
	}
	if finished := parseTime(l.head["Finished"]); !finished.IsZero() {
		file.Finished = &finished
	}
	ended := l.head["Finished"] != "" || len(l.summaries) > 0
	if !ended {
		file.Status, file.Error = result.Interrupted, &result.Failure{ExitCode: exit.Failed, Message: "IOR's output ends before its summary"}
	}
	if message := l.head["Error"]; message != "" { // Only mlior's own JSON has this key.
		ended, file.Status, file.Error = false, result.Failed, &result.Failure{ExitCode: exit.Failed, Message: message}
	}
	for i, t := range l.tests {
		l.applySummary(t)
		run, err := t.run(l.head["Command line"], l.head["Version"])
		cutShort := !ended && i == len(l.tests)-1
		if err != nil && (len(t.rows) > 0 || !cutShort) {
			return nil, fmt.Errorf("IOR's test %s: %w", t.settings["TestID"], err)
		}
		if at := slices.IndexFunc(t.messages, func(m string) bool { return strings.Contains(m, "ERROR") }); at >= 0 && cutShort {
			file.Status, file.Error.Message = result.Failed, t.messages[at]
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

// applySummary takes the exact sizes from the summary, since the list of options rounds them.
func (l *launch) applySummary(t *test) {
	for _, summary := range l.summaries {
		if summary["TestID"] == t.settings["TestID"] {
			for _, key := range []string{"blockSize", "transferSize", "segmentCount"} {
				t.settings[key] = cmp.Or(t.settings[key], summary[key])
			}
		}
	}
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
	access.TransferBytes, access.BlockBytes = t.count("transferSize", "xfersize"), t.count("blockSize", "blocksize")
	switch {
	case ranks == 0 || ranks > math.MaxInt32 || hosts == 0 || hosts > ranks:
		return errors.New(`it does not say how many tasks and nodes ran: give the whole output, with its "Options"`)
	case access.TransferBytes == 0 || access.BlockBytes == 0 || t.settings["api"] == "" || t.settings["access"] == "":
		return errors.New(`it lacks its api, access, xfersize or blocksize: give the whole output, with its "Options"`)
	}
	perSegment := float64(ranks) * float64(access.BlockBytes)
	access.Segments = cmp.Or(t.count("segmentCount", "segments"), max(int64(math.Round(float64(t.count("aggregate filesize"))/perSegment)), 1))
	if perSegment*float64(access.Segments) >= math.MaxInt64 {
		return errors.New("its size is beyond 8 EiB")
	}
	run.Ranks, run.Hosts = int(ranks), int(hosts)
	run.Plan = result.Plan{Bytes: ranks * access.BlockBytes * access.Segments, Files: ranks, Scale: 1}
	if access.SharedFile = !strings.HasPrefix(t.settings["access"], "file-per-process"); access.SharedFile {
		run.Plan.Files = 1
	}
	run.Plan.SpaceBytes = run.Plan.Bytes
	return nil
}

func (t *test) run(commandText, version string) (result.Run, error) {
	run := result.Run{Workload: result.WorkloadIOR, Status: result.OK, IORCommand: commandText, Phases: []result.Phase{}}
	if err := t.geometry(&run); err != nil {
		return run, err
	}
	command := parseCommand(commandText, version)
	t.applyMethod()
	t.describe(&run.Access, command)
	run.Options = t.options(command)
	if name := t.settings["test filename"]; name != "" {
		run.FileSystem = t.target(path.Dir(redact.Value(name)))
	}
	repetitions := map[result.PhaseName]int{}
	for _, row := range t.rows {
		phase, err := row.phase(&run)
		if err != nil {
			return run, err
		}
		if phase != nil && !t.on("dryRun") {
			phase.Repetition = repetitions[phase.Name]
			repetitions[phase.Name]++
			t.warn(phase, t.flushed(command))
			run.Phases = append(run.Phases, *phase)
		}
	}
	t.markBadData(&run)
	run.Summaries = figures.Summarize(run.Phases)
	return run, nil
}

// target reads the capacity, which the text gives on one line and the JSON under two keys.
func (t *test) target(folder string) *result.FileSystem {
	capacity, used := t.settings["Capacity"], t.settings["Used Capacity"]
	if words := strings.Fields(t.settings["FS"]); len(words) > 4 {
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

// markBadData spoils every phase of the kind that failed its check, since IOR does not say which repetition did.
func (t *test) markBadData(run *result.Run) {
	for _, message := range t.messages {
		match := patterns().incorrect.FindStringSubmatch(message)
		if match == nil {
			continue
		}
		run.Status, run.Error = result.Failed, &result.Failure{ExitCode: exit.Corrupt, Message: "IOR found incorrect data on " + match[1]}
		count, _ := strconv.ParseInt(match[2], 10, 64) // Too many digits give the largest number.
		for i := range run.Phases {
			if phase := &run.Phases[i]; string(phase.Name) == match[1] {
				phase.BadTransfers = max(count, 1)
			}
		}
	}
}

func (t *test) warn(phase *result.Phase, flushed *bool) {
	add := func(code result.WarningCode, message string) {
		phase.Warnings = append(phase.Warnings, result.Warning{Code: code, Message: message})
	}
	if phase.Withheld() {
		add(t.cause(phase.Name), "mlior printed no rate for the "+string(phase.Name)+", since it would not have been the storage's; ask for the run's warnings or its --result")
		return
	}
	add(result.UncheckedCache, "IOR does not check whether a client's cache served the data; repeat the command with mlior to find out")
	if phase.Name == result.Write {
		if phase.Flushed = flushed; flushed != nil && !*flushed {
			add(result.UnsyncedWrite, "IOR's clock stopped before the data was flushed; ask for a run that gives -e once")
		}
	}
	if phase.Seconds < shortSeconds {
		add(result.ShortPhase, fmt.Sprintf("the phase took %s, under %d s; ask for a larger run", units.Seconds(phase.Seconds), shortSeconds))
	}
}

// cause is the warning that cost a phase its rate. Only the text names it, and only if no repetition has one.
func (t *test) cause(name result.PhaseName) result.WarningCode {
	for _, message := range t.messages {
		if match := patterns().withheld.FindStringSubmatch(message); match != nil && strings.EqualFold(match[1], string(name)) {
			return result.WarningCode(match[2])
		}
	}
	if name == result.Write {
		return result.UnsyncedWrite
	}
	return result.UncheckedCache
}
