package runner

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/internal/workload"
	"github.com/mlior/mlior/ior/internal/option"
	"github.com/mlior/mlior/ior/internal/pattern"
	"github.com/mlior/mlior/ior/internal/report"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// test is one rank's part in one test. Its methods are collective unless they say otherwise.
type test struct {
	*option.Test
	suite    *suite
	id       int
	comm     *mpi.Comm
	rank     int
	leads    bool
	geometry pattern.Geometry
	names    pattern.Names
	origin   origin

	session   *engine.Session
	backend   target.Target
	shown     *report.Test // on rank 0
	began     time.Time
	corrupt   error
	phasesRun int // over all repetitions
	// The transfers of each task, with wear-out: the first phase's, and the count in the status file.
	wornTo, stored int64
}

func newTest(s *suite, id int, comm *mpi.Comm) *test {
	settings := s.Tests[id] // a copy, as the files and the hosts settle some defaults
	return &test{
		Test: &settings, suite: s, id: id, comm: comm, rank: comm.Rank(), leads: comm.Rank() == 0,
		geometry: settings.Geometry(comm.Size()), names: settings.Names(numaNode()),
	}
}

// manages reports whether this rank prepares and removes a file.
func (t *test) manages() bool { return t.leads || !t.geometry.Shared }

func (t *test) shifts() bool { return t.Reorder || t.ReorderRandom > 0 }

func (t *test) run() error {
	t.settleDirect()
	options := t.BackendOptions()
	options.HintsOutput = t.suite.output.messages
	backend, err := backends.Open(t.comm, backends.Request{Location: t.names.Paths[0], API: t.Backend(), Options: options, Stripe: t.Layout})
	if err != nil {
		return t.late(err)
	}
	defer backend.Close() // every file's own close has been checked
	t.backend = backend
	t.detectData()
	var plan result.Run
	if t.leads {
		plan = t.Planned(t.comm.Size())
	}

	t.session = engine.Begin(t.suite.ctx, t.suite.group.On(t.comm).Using(backend), plan, t.folder())
	err = t.late(t.proceed())
	_, ended := t.session.End(cmp.Or(err, t.corrupt))
	if err == nil && t.corrupt != nil {
		t.suite.corrupt = cmp.Or(t.suite.corrupt, ended)
		return nil
	}
	return ended
}

// late keeps the promise that bad input means nothing was touched.
func (t *test) late(err error) error {
	if t.suite.touched && exit.Code(err) == exit.Usage {
		return exit.With(exit.Failed, err)
	}
	return err
}

// folder is where this rank's data goes, links followed. It is not collective.
func (t *test) folder() string {
	path := t.names.Paths[t.rank%len(t.names.Paths)%t.geometry.Files()]
	if resolved, err := t.backend.Resolve(t.names.File(t.rank, 0)); err == nil {
		if info, err := t.backend.Stat(resolved); err == nil && !info.Mode.IsRegular() {
			return "" // a device is on no file system
		}
		path = resolved
	}
	return filepath.Dir(path)
}

func (t *test) proceed() error {
	release, err := t.holdMemory()
	if err != nil {
		return err
	}
	defer release()
	obstacle := t.chooseShift()
	if err := t.session.Agree(t.announce(obstacle)); err != nil {
		return err
	}
	t.began = time.Now()
	for number, more := 0, true; more; number++ {
		if more, err = newRepetition(t, number).run(); err != nil {
			return err
		}
	}
	if !t.leads {
		return nil
	}
	if planned := t.Phases(); t.phasesRun < planned {
		t.session.Note(fmt.Sprintf("-T skipped %d of %d phases.", planned-t.phasesRun, planned))
	}
	t.suite.output.EndTest(t.shown)
	t.judgeStrictly()
	if t.WearOut && t.StatusFile == "" {
		t.suite.output.say("Pairs deadlineForStonewallingaccessed: %d", t.wornTo)
	}
	return t.suite.output.failure()
}

// announce prints the test's settings. It is not collective.
func (t *test) announce(obstacle string) error {
	if !t.leads {
		return nil
	}
	out, hosts, run := t.suite.output, t.session.Hosts, t.session.Run
	if err := out.start(t.summaryFile()); err != nil {
		return err
	}
	if t.id == 0 && len(t.suite.Warnings) > 0 {
		if err := t.warn(t.suite.Warnings...); err != nil {
			return err
		}
	}
	if t.Tasks > t.comm.Size() {
		if err := t.warn(fmt.Sprintf("More tasks requested (%d) than available (%d),", t.Tasks, t.comm.Size()),
			fmt.Sprintf("         running with %d tasks.", t.comm.Size())); err != nil {
			return err
		}
	}
	t.shown = &report.Test{
		Test: t.Test, ID: t.id, Began: time.Now(), Tasks: t.comm.Size(), Path: t.names.File(0, 0),
		Nodes:        cmp.Or(stated(t.Nodes, "IOR_FAKE_NODES"), t.suite.launched.Count()),
		TasksPerNode: cmp.Or(t.statedTasksPerNode(), len(t.suite.launched.Ranks(0))),
		APIVersion:   t.backend.Traits().Version, NodeMemory: t.MemoryPerNode.Of(host.MemoryBytes()),
		Platform: cmp.Or(t.Platform, strings.TrimRight(t.comm.Host(), "0123456789")+"(Linux)"),
	}
	if run.FileSystem != nil {
		t.shown.FileSystem = *run.FileSystem
	}
	if (t.CheckRead || t.CheckWrite) && t.Data == payload.Timestamp && t.TouchesFiles() {
		t.session.Note("The timestamp pattern cannot tell one of a task's transfers from another, so misplaced data passes; use -l unique or -l offset.")
	}
	run.IORCommand, run.Options = t.IORCommand(cmp.Or(t.statedTasksPerNode(), len(hosts.Ranks(0)))), t.Options()
	if !t.Classic && t.TouchesFiles() {
		t.shown.Method = t.method(obstacle)
	}
	out.BeginTest(t.shown)
	return out.failure()
}

// method says in one line how the test differs from IOR's. It is for rank 0.
func (t *test) method(obstacle string) string {
	done := func(is bool, what string) string {
		if is {
			return what
		}
		return "not " + what
	}
	var parts []string
	if host.InMemory(t.session.Run.FileSystem) {
		parts = append(parts, "rates are of memory ("+t.session.Run.FileSystem.Type+")")
	}
	if t.Write {
		parts = append(parts, "writes "+done(t.Fsync || t.FsyncPerWrite, "flushed"), t.Data.String()+" data")
	}
	if t.DirectByDefault && t.Modules.Direct {
		parts = append(parts, "direct I/O")
	} else if t.DirectByDefault {
		parts = append(parts, "buffered (direct I/O does not work here)")
	}
	if t.Read || t.CheckWrite {
		parts = append(parts, "cache "+done(t.Evict, "evicted"), "reads "+t.shiftWords(obstacle))
	}
	return strings.Join(parts, ", ") + "; --classic gives IOR's defaults"
}

// judgeStrictly has the run exit 4 if --strict was given and a figure proves nothing. It is for rank 0.
func (t *test) judgeStrictly() {
	if t.Strict && t.suite.unmet == nil {
		t.suite.unmet = workload.JudgeStrictly(t.session.Run, fmt.Sprint(" of test ", t.id))
	}
}

// statedTasksPerNode is 0 unless the user overrides the real number. It is not collective.
func (t *test) statedTasksPerNode() int { return stated(t.TasksOnNode0, "IOR_FAKE_TASK_PER_NODES") }

func stated(directive int, variable string) int {
	if directive > 0 {
		return directive
	}
	value, _ := strconv.ParseInt(os.Getenv(variable), 10, 32) // anything else states nothing
	return int(max(value, 0))
}

// warn prints one of IOR's warnings, on rank 0. It is not collective.
func (t *test) warn(lines ...string) error {
	for _, line := range lines {
		t.suite.output.say("WARNING: %s", line)
	}
	if t.WarningAsErrors {
		return errors.New("--warningAsErrors: " + strings.Join(strings.Fields(strings.Join(lines, "; ")), " "))
	}
	return nil
}

// outOfTime reports whether -T has passed.
func (t *test) outOfTime() bool {
	return t.MaxDuration > 0 && cluster.Broadcast(t.comm, time.Since(t.began) >= t.MaxDuration)
}
