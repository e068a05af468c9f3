package backends_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/target/aio"
	"github.com/mlior/mlior/internal/target/queued"
	"github.com/mlior/mlior/internal/target/trace"
	"github.com/mlior/mlior/internal/target/uring"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/result"
)

// run is a finished command and its first run.
type run struct {
	testenv.Outcome
	result.Run
	dir string
}

// launch runs two ranks in a new folder.
func launch(t *testing.T, launcher testenv.Launcher, code int, args string, env ...string) run {
	t.Helper()
	done, path := run{dir: t.TempDir()}, filepath.Join(t.TempDir(), "result.json")
	words := launcher.Mlior(t, 2, append(strings.Fields(args), "--result", path)...)
	done.Outcome = testenv.Command{Words: words, Dir: done.dir, Env: env}.Run(t, code)
	if file, err := result.ReadFile(path); err == nil && len(file.Runs) > 0 {
		done.Run = file.Runs[0]
	} else if code == 0 {
		t.Fatalf("no run in the result: %v", err)
	}
	return done
}

func (r run) leftNothing(t *testing.T) {
	t.Helper()
	if left, err := os.ReadDir(r.dir); len(left) > 0 || err != nil {
		t.Errorf("left %v, %v", left, err)
	}
}

var engines = map[string]func(int) (queued.Engine, error){"AIO": aio.NewEngine, "URING": uring.NewEngine}

func skipWithout(t *testing.T, api string) {
	t.Helper()
	engine, err := engines[api](1)
	if err != nil {
		testenv.Skip(t, "a kernel that allows "+api)
	}
	if err := engine.Close(); err != nil {
		t.Fatal(err)
	}
}

func eachQueue(t *testing.T, test func(t *testing.T, api string)) {
	for api := range engines {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			skipWithout(t, api)
			test(t, api)
		})
	}
}

func TestQueuesFillAndSurviveShortCompletions(t *testing.T) {
	t.Parallel()
	eachQueue(t, func(t *testing.T, api string) {
		dir := t.TempDir()
		done := launch(t, testenv.InProcess, 0, "-w -R -l unique -t 16k -b 512k --posix.odirect --iodepth 12 -a "+api,
			"MLIOR_TRACE="+dir, "MLIOR_FAULT=short=4k skip=20 count=20; op=read errno=EINTR count=2")
		calls, err := trace.Load(dir)
		if err != nil {
			t.Fatal(err)
		}
		deepest := slices.MaxFunc(calls, func(a, b trace.Call) int { return a.InFlight - b.InFlight }).InFlight
		if read := done.Phases[1]; deepest != 12 || !read.Verified || read.Bytes != 1<<20 || read.Transfers != 64 || !strings.HasSuffix(calls[0].Flags, "O_DIRECT") {
			t.Errorf("depth %d, flags %s, read %+v", deepest, calls[0].Flags, read)
		}
	})
}

func TestQueuesReportRealFailures(t *testing.T) {
	t.Parallel()
	eachQueue(t, func(t *testing.T, api string) {
		dir := t.TempDir()
		words := append([]string{"sh", "-c", `ulimit -f 512 && exec "$@"`, "sh"}, testenv.InProcess.Mlior(t, 1, "-w", "-t", "16k", "-a", api)...)
		done := run{Outcome: testenv.Command{Words: words, Dir: dir}.Run(t, 1), dir: dir}
		if !strings.Contains(done.Stderr, "file too large") {
			t.Error(done.Stderr)
		}
		done.leftNothing(t)
	})
}

func TestCheckpointsUseQueues(t *testing.T) {
	t.Parallel()
	eachQueue(t, func(t *testing.T, api string) {
		done := launch(t, testenv.InProcess, 0, "checkpoint --shards 2 --size 3000001 --transfer-size 64k --iodepth 4 --direct --api "+api)
		if load := done.Phases[1]; !load.Verified || load.Bytes < 3000001 || done.Access.QueueDepth != 4 {
			t.Errorf("%+v\n%+v", done.Access, load)
		}
	})
}

// strace stands in for a container's seccomp profile.
func TestForbiddenIOUringIsExplained(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	words := []string{testenv.Program(t, "strace"), "-f", "-o", os.DevNull, "-e", "inject=io_uring_setup:error=EPERM", testenv.Binary(t), "-a", "URING"}
	done := run{Outcome: testenv.Command{Words: words, Dir: dir}.Run(t, 2), dir: dir}
	if !strings.Contains(done.Stderr, "seccomp") || !strings.Contains(done.Stderr, "AIO") {
		t.Error(done.Stderr)
	}
	done.leftNothing(t)
}

// A request stays in the ring when the call that submits it fails, so its slot is not free.
func TestIOUringOutlivesAFailedSubmission(t *testing.T) {
	t.Parallel()
	skipWithout(t, "URING")
	for when, code := range map[string]int{"3": 0, "3+": 1} {
		dir := t.TempDir()
		words := []string{testenv.Program(t, "strace"), "-f", "-o", os.DevNull, "-e", "inject=io_uring_enter:error=ENOMEM:when=" + when,
			testenv.Binary(t), "-a", "URING", "-w", "-R", "-l", "unique", "-t", "64k"}
		done := run{Outcome: testenv.Command{Words: words, Dir: dir}.Run(t, code), dir: dir}
		if strings.Contains(done.Stderr, "io_uring_enter: cannot allocate memory") != (code != 0) {
			t.Error(done.Stderr)
		}
		done.leftNothing(t)
	}
}

func TestMMAPOnAFullDisk(t *testing.T) {
	t.Parallel()
	inNamespace := []string{testenv.Program(t, "unshare"), "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=1m none "$0" && cd "$0" && exec "$@"`, t.TempDir()}
	if (testenv.Command{Words: append(slices.Clone(inNamespace), "true")}).Start(t).Finish(t).Code != 0 {
		testenv.Skip(t, "mount namespaces")
	}
	done := testenv.Command{Words: append(inNamespace, testenv.Binary(t), "-a", "MMAP", "-w", "-b", "4m", "--force")}.Run(t, 1)
	if !strings.Contains(done.Stderr, "no space left") {
		t.Error(done.Stderr)
	}
}

// Whatever a back end leaves, killed or not, the next run may replace.
func TestTheNextRunReplacesWhatWasLeft(t *testing.T) {
	t.Parallel()
	for _, args := range []string{"-l timestamp -z", "-l offset -G 9 -t 47008 -b 47008 -s 40", "-l incompressible -a MMAP", "-l random -z --randomPrefill 512k", "-l unique -z"} {
		first := launch(t, testenv.InProcess, -1, "-w -t 32k "+args, "MLIOR_FAULT=op=write skip=9 kill")
		if info, err := os.Stat(filepath.Join(first.dir, "testFile")); err != nil || info.Size() == 0 {
			t.Fatalf("%s left nothing: %v", args, err)
		}
		testenv.Mlior(t, first.dir, 0, "-w")
		first.leftNothing(t)
	}
}
