package record

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/result"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestRefusesWhatIsNotAResult(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	must(t, os.WriteFile(in("notes"), []byte(`{"mine": true}`), 0o600), os.Symlink(in("notes"), in("link")))
	const whole = `{"format": "mlior-result", "version": 1}`
	must(t, os.WriteFile(in("joined"), []byte(whole+whole), 0o600), os.WriteFile(in("newer"), []byte(strings.Replace(whole, "1", "2", 1)), 0o600))
	for _, path := range []string{in("notes"), in("link"), in("joined"), in("newer"), in("no/folder"), dir + "/no/../result", dir, os.DevNull} {
		if _, err := New(Target{Path: path}, result.Context{}); exit.Code(err) != exit.Usage {
			t.Errorf("%s: %v", path, err)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 4 {
		t.Errorf("left %v", entries)
	}
}

func TestBadInputKeepsTheEarlierResult(t *testing.T) {
	path := filepath.Join(t.TempDir(), "result.json")
	first, err := New(Target{Path: path}, result.Context{})
	must(t, err)
	run := &result.Run{Status: result.Running}
	must(t, first.Record(run))
	run.Phases = []result.Phase{{Bytes: 7}}
	must(t, first.Record(run), first.Finish(errors.New("disk full")))

	second, err := New(Target{Path: path}, result.Context{})
	must(t, err)
	refused, bad := &result.Run{}, exit.Usagef("bad")
	refused.Status, refused.Error = Outcome(bad)
	must(t, second.Record(refused), second.Finish(bad))

	file, err := result.ReadFile(path)
	must(t, err)
	if file.Error.Message != "disk full" || len(file.Runs) != 1 || file.Runs[0].Status != result.Failed || file.Runs[0].Phases[0].Bytes != 7 {
		t.Errorf("%+v", file)
	}
}

func TestManyPhasesSkipSavesButLoseNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // whose clock stands still but for sleeps
		path := filepath.Join(t.TempDir(), "result.json")
		recorder, err := New(Target{Path: path}, result.Context{})
		must(t, err)
		run := &result.Run{Status: result.Running, Command: strings.Repeat("x", 1<<20)}
		add := func(count int) {
			for range count {
				run.Phases = append(run.Phases, result.Phase{})
				must(t, recorder.Record(run))
			}
		}
		expect := func(when string, phases int) {
			t.Helper()
			file, err := result.ReadFile(path)
			if must(t, err); len(file.Runs[0].Phases) != phases {
				t.Errorf("%s, the file has %d phases, want %d", when, len(file.Runs[0].Phases), phases)
			}
		}
		add(3)
		expect("at first", 3)
		add(997)
		expect("once 32 MiB are written", 32)
		time.Sleep(time.Second)
		add(1)
		expect("a second later", 1001)
		add(99)
		recorder.Interrupt(errors.New("signal"))
		expect("after a signal", 1100)
		add(100)
		must(t, recorder.Finish(nil))
		expect("at the end", 1200)
	})
}

func TestAFailedSaveStopsOnlyARunWithNoErrorOfItsOwn(t *testing.T) {
	for _, cause := range []error{nil, errors.New("disk full")} {
		dir := t.TempDir()
		recorder, err := New(Target{Path: filepath.Join(dir, "result.json")}, result.Context{})
		must(t, err, os.RemoveAll(dir))
		run := &result.Run{Phases: []result.Phase{{}}}
		run.Status, run.Error = Outcome(cause)
		if err := recorder.Record(run); !errors.Is(err, ErrNotSaved) || recorder.StoppedWork() != (cause == nil) {
			t.Errorf("a run that ended with %v: got %v, and stopped is %v", cause, err, recorder.StoppedWork())
		}
		recorder.Close()
	}
}
