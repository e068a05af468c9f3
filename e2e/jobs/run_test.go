package jobs_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mlior/mlior/internal/target/trace"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/result"
)

// bench is a folder to run in, and a folder on a disk that holds one file of the user's.
type bench struct {
	*testing.T
	home, storage string
}

func newBench(t *testing.T) bench {
	t.Helper()
	t.Parallel()
	b := bench{t, t.TempDir(), testfs.Disk(t)}
	b.write(filepath.Join(b.storage, "testFile"), "the user's")
	return b
}

func (b bench) write(path, text string) {
	b.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		b.Fatal(err)
	}
}

// job writes a job file, and returns the arguments that run it.
func (b bench) job(text string, more ...string) []string {
	b.write(filepath.Join(b.home, "job.yaml"), text)
	return b.args("job.yaml", more...)
}

func (b bench) args(job string, more ...string) []string {
	return append([]string{"run", job, "--dir", b.storage, "--result", "result.json"}, more...)
}

func (b bench) command(env string, args ...string) testenv.Command {
	return testenv.Command{Words: append([]string{testenv.Binary(b)}, args...), Dir: b.home, Env: []string{env}}
}

func (b bench) run(code int, args ...string) testenv.Outcome {
	b.Helper()
	return testenv.Mlior(b, b.home, code, args...)
}

func (b bench) result() *result.File { return testenv.Result(b, filepath.Join(b.home, "result.json")) }

func (b bench) checkTidy() {
	b.Helper()
	text, _ := os.ReadFile(filepath.Join(b.storage, "testFile"))
	if left := testenv.Tree(b, b.storage); len(left) != 1 || string(text) != "the user's" {
		b.Errorf("the storage holds %v, and the user's file %q", left, text)
	}
}

func (b bench) contains(text string, wants ...string) {
	b.Helper()
	text = strings.Join(strings.Fields(text), " ")
	for _, want := range wants {
		if !strings.Contains(text, want) {
			b.Errorf("no %q in: %s", want, text)
		}
	}
}

func (b bench) equal(got, want []string) {
	b.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		b.Error(diff)
	}
}

// each describes every run of the result.
func (b bench) each(describe func(result.Run) string) (lines []string) {
	for _, run := range b.result().Runs {
		lines = append(lines, describe(run))
	}
	return lines
}

func status(run result.Run) string { return string(run.Status) }

func sample() string {
	return filepath.Join(testenv.Root(), "e2e", "jobs", "testdata", "version-1.yaml")
}

func TestOneLaunchRunsTheSweepHonestly(t *testing.T) {
	t.Parallel()
	testenv.EachLauncher(t, func(t *testing.T, launcher testenv.Launcher) {
		b, traces := newBench(t), t.TempDir()
		out := testenv.Command{Words: launcher.Mlior(t, 4, b.args(sample())...), Dir: b.home, Env: []string{"MLIOR_TRACE=" + traces}}.Run(t, 0)
		pass := []string{"files 1 false 262144", "files 3 false 786432", "files 1 true 262144", "files 3 true 786432", "model 2 false 1048576"}
		b.equal(b.each(func(run result.Run) string {
			write, read := run.Phases[0], run.Phases[1]
			if !*write.Flushed || !*read.Evicted || !read.Verified || write.Has(result.ReducibleData) || read.Has(result.CachedRead) {
				t.Errorf("%v is not honest: %+v", run.Point, run.Phases)
			}
			if run.Workload == result.WorkloadIOR {
				b.contains(run.IORCommand, "ior ", "-t 64", "-b 256", "-e")
			}
			return fmt.Sprint(run.Point.Step, " ", run.Ranks, run.Access.SharedFile, read.Bytes)
		}), slices.Repeat(pass, 2))
		calls, err := trace.Load(traces)
		if err != nil || len(calls) == 0 || slices.ContainsFunc(calls, func(c trace.Call) bool { return c.Rank == 3 }) {
			t.Errorf("%d calls, of which the idle rank should have made none: %v", len(calls), err)
		}
		b.contains(out.Stdout, "Which point of files is fastest?", "pass save <= 1h")
		if strings.Count(out.Stdout, "files (ior)") != 1 || strings.Contains(out.Stdout, "Max Write") {
			t.Errorf("want the job's table once, and nothing from the workloads:\n%s", out.Stdout)
		}
		b.checkTidy()
	})
}

func TestPlacementFollowsTheRealHosts(t *testing.T) {
	b := newBench(t)
	if exec.Command("unshare", "--uts", "true").Run() != nil {
		testenv.Skip(t, "the right to make UTS namespaces")
	}
	// The launcher deals five ranks round three hosts: h0 h1 h2 h0 h1.
	words := append(testenv.OpenMPI.Prefix(t, 5), "unshare", "--uts", "sh", "-c",
		`echo h$((OMPI_COMM_WORLD_RANK % 3)) > /proc/sys/kernel/hostname && exec "$@"`, "sh", testenv.Binary(t))
	args := b.job(`steps: [{name: a, size-per-rank: 256K, ranks: 2, placement: [packed, spread]}, {name: b, size-per-host: 1M, hosts: 50%}]`)
	testenv.Command{Words: append(words, args...), Dir: b.home}.Run(t, 0)
	b.equal(b.each(func(run result.Run) string {
		text := fmt.Sprint(*run.Phases[1].SameHostShare)
		for _, host := range run.Phases[0].PerHost {
			text += fmt.Sprint(" ", host.Name, ":", host.Ranks, ":", host.Bytes>>10)
		}
		return text
	}), []string{"1 h0:2:512", "0 h0:1:256 h1:1:256", "0 h0:2:1024 h1:2:1024"})
	b.checkTidy()
}

const threePoints = "steps: [{size-per-rank: 256K, ranks: 2, sweep: {transfer-size: [64K, 128K, 256K]}}]"

func TestAFailedPointDoesNotLoseTheRest(t *testing.T) {
	t.Parallel()
	testenv.EachLauncher(t, func(t *testing.T, launcher testenv.Launcher) {
		b := newBench(t)
		out := testenv.Command{Words: launcher.Mlior(t, 3, b.job(threePoints)...), Dir: b.home,
			Env: []string{"MLIOR_FAULT=op=write rank=1 path=point-2- errno=EIO"}}.Run(t, 1)
		b.contains(out.Stderr, "mlior: 1 of 3 runs failed; the first was ior transfer-size=128K", "input/output error")
		b.contains(out.Stdout, "128K 2 - - 0 FAILED")
		b.equal(b.each(status), []string{"ok", "failed", "ok"})
		b.checkTidy()
	})
}

func TestBadDataOutlivesAResume(t *testing.T) {
	b := newBench(t)
	b.command("MLIOR_FAULT=op=read path=point-2- corrupt", b.job(threePoints)...).Run(t, 3)
	b.run(3, b.job(threePoints, "--resume")...)
	b.equal(b.each(status), []string{"ok", "failed", "ok"})
}

func TestResumeAfterAKill(t *testing.T) {
	b := newBench(t)
	args := b.job(`steps: [{workload: dataset, options: {samples: 8, sample-size: 4K}}, {name: one, workload: train, ranks: 1},
        {size-per-rank: 256K}, {name: two, workload: train, ranks: 1}]`, "--np", "2", "--resume")
	b.command("MLIOR_FAULT=op=write path=point-1- kill", args...).Run(t, -1) // before anything is measured
	b.command("MLIOR_FAULT=op=read path=point-3- kill", args...).Run(t, -1)
	b.equal(b.each(status), []string{"ok", "ok", "running"})
	before := b.result()
	if command := before.Runs[2].Command; !strings.Contains(command+" ", "--dir="+b.storage+" ") {
		t.Errorf("the killed point cannot be repeated by %s", command)
	}

	withoutResume := args[:len(args)-1]
	b.contains(b.run(2, withoutResume...).Stderr, "was killed, or is still running: add --resume to continue it")
	for _, change := range []string{"--set=size-per-rank=512K", "--np=3", "--dir=" + b.home} {
		b.contains(b.run(2, append(slices.Clone(args), change)...).Stderr, "from a different job")
	}
	b.equal(b.each(status), []string{"ok", "ok", "running"})

	b.contains(b.run(0, args...).Stdout, "Resumed, with 2 of 4 runs")
	b.equal(b.each(status), []string{"ok", "ok", "ok", "ok"})
	if after := b.result(); !after.Runs[1].Phases[0].Began.Equal(before.Runs[1].Phases[0].Began) || !after.Began.Equal(before.Began) {
		t.Error("a finished point ran again")
	}
	b.checkTidy()
}

func TestASignalDuringAResumeLosesNothing(t *testing.T) {
	b := newBench(t)
	b.command("MLIOR_FAULT=op=write path=point-2- errno=EIO", b.job(threePoints)...).Run(t, 1)
	process := b.command("MLIOR_FAULT=op=write delay=1s", b.job(threePoints, "--resume")...).Start(t)
	for began := time.Now(); b.result().Status != result.Running && time.Since(began) < time.Minute; {
		time.Sleep(10 * time.Millisecond)
	}
	if err := process.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if out := process.Finish(t); out.Code != 128+int(syscall.SIGTERM) {
		t.Errorf("%+v", out)
	}
	b.equal(b.each(status), []string{"ok", "ok", "interrupted"})
	b.checkTidy()
}

func TestAStallEndsTheJob(t *testing.T) {
	b := newBench(t)
	out := b.command("MLIOR_FAULT=op=write rank=1 path=point-2- hang", b.job(threePoints, "--stall-limit=2s")...).Run(t, 1)
	if b.contains(out.Stderr, "2/3 ior transfer-size=128K: write"); strings.Contains(out.Stdout, "Files are kept") {
		t.Errorf("nothing was kept, yet: %s", out.Stdout)
	}
	b.equal(b.each(status), []string{"ok", "failed"})
	b.checkTidy()
}

func TestKeepAndTheUsersOwnDataSet(t *testing.T) {
	b := newBench(t)
	b.run(0, b.job("steps: [{workload: train, ranks: 1, dir: "+b.storage+", options: {epochs: 1}}]")...)
	if bytes := b.result().Runs[0].Phases[0].Bytes; bytes != int64(len("the user's")) {
		t.Errorf("read %d bytes", bytes)
	}
	b.checkTidy()
	b.contains(b.run(0, b.job(threePoints, "--keep", "--force")...).Stdout, "Files are kept in "+b.storage)
	if kept, _ := filepath.Glob(filepath.Join(b.result().Job.Folders[0], "point-*", "testFile")); len(kept) != 3 {
		t.Errorf("kept %v", kept)
	}
}

func TestAResumeNeverRemovesKeptFiles(t *testing.T) {
	b := newBench(t)
	b.command("MLIOR_FAULT=op=read path=point-2- kill", b.job(threePoints)...).Run(t, -1)
	b.run(0, b.job(threePoints, "--resume", "--keep")...)
	kept := testenv.Tree(t, b.storage)
	if folders, _ := filepath.Glob(filepath.Join(b.storage, "mlior-job-*")); len(folders) != 1 || !strings.HasSuffix(folders[0], "-kept") {
		t.Errorf("want the kept folder and not the killed one, got %v", folders)
	}
	b.contains(b.run(0, b.job(threePoints, "--resume", "--require", "write >= 1 KB/s")...).Stdout, "Files are kept in")
	if out := b.run(0, b.job(threePoints, "--force")...); strings.Contains(out.Stderr, "killed") {
		t.Errorf("kept files were taken for a killed job's: %s", out.Stderr)
	}
	b.equal(testenv.Tree(t, b.storage), kept)
}

func TestARunningJobIsNamedAndNotResumed(t *testing.T) {
	b := newBench(t)
	args := b.job(threePoints, "--resume")
	process := b.command("MLIOR_FAULT=op=write path=point-1- hang", args...).Start(t)
	defer func() { _ = process.Process.Kill(); process.Finish(t) }()
	var points []string
	for began := time.Now(); len(points) == 0 && time.Since(began) < time.Minute; time.Sleep(10 * time.Millisecond) {
		points, _ = filepath.Glob(filepath.Join(b.storage, "mlior-job-*", "point-1-1", "testFile"))
	}
	b.contains(b.run(2, append(args, "--force")...).Stderr, "result.json is in use by another run")
	running, _ := os.ReadFile(filepath.Join(b.home, "result.json"))
	b.write(filepath.Join(b.home, "copy.json"), string(running))
	b.contains(b.run(2, append(args, "--force", "--result=copy.json")...).Stderr, "--resume: the job's folder "+b.storage, "is in use by")
	b.contains(b.run(0, "run", "job.yaml", "--dir", b.storage).Stderr, "belongs to a job that is running now")
}

func TestRecordedCommandsRepeatTheirPoints(t *testing.T) {
	b := newBench(t)
	b.storage = filepath.Join(b.storage, "with a blank")
	if err := os.Mkdir(b.storage, 0o755); err != nil {
		t.Fatal(err)
	}
	b.run(0, b.job(`steps: [{size-per-rank: 512K}, {workload: checkpoint, size-total: 1M},
        {workload: dataset, options: {samples: 8, sample-size: 4K}}, {workload: train}]`, "--np", "1")...)
	for _, run := range b.result().Runs {
		if strings.Contains(run.FileSystem.Path, "mlior-job-") {
			t.Errorf("%s names the folder %s, which is gone", run.Point.Step, run.FileSystem.Path)
		}
		script := `mlior() { "$0" "$@" --result again.json; }; ` + run.Command
		testenv.Command{Words: []string{"sh", "-c", script, testenv.Binary(t)}, Dir: b.home}.Run(t, 0)
		if again := testenv.Result(t, filepath.Join(b.home, "again.json")).Runs[0]; again.Access != run.Access || again.Plan.Bytes != run.Plan.Bytes {
			t.Errorf("%s ran %+v, not %+v", run.Command, again.Access, run.Access)
		}
	}
}

func TestAPointOfSeveralRunsResumesAsOne(t *testing.T) {
	b := newBench(t)
	args := b.job(`steps: [{workload: train, ranks: 2, options: {generate: true, samples: 16, sample-size: 4K,
        compute-time: 20ms, threshold: 1.1, epochs: 1, readers: 1, find-max: true}}]`, "--resume")
	for range 2 {
		b.contains(b.run(0, args...).Stdout, "the storage kept at least 2 accelerators busy")
		b.equal(b.each(func(run result.Run) string { return fmt.Sprint(run.Point.Step, len(run.Point.Sweep), run.Ranks) }),
			[]string{"train (data set)0 2", "train1 1", "train1 2"})
	}
	b.checkTidy()
}

func TestRequirementsSetTheExitCode(t *testing.T) {
	b := newBench(t)
	out := b.run(4, b.job(threePoints+"\nrequire: [write >= 1 KB/s, read >= 9 PB/s]", "--rules", "jupiter")...)
	b.contains(out.Stdout, "pass write >= 1 KB/s", "fail read >= 9 PB/s", "fail jupiter: data per host 512 KiB >= 128 GiB")
	if file := b.result(); file.Status != result.OK || file.Job.Requirements[1].Outcome != result.Fail {
		t.Errorf("%s, %+v", file.Status, file.Job.Requirements)
	}
	out = b.run(4, b.job(threePoints, "--require", "read >= 1 KB/s", "--set", "evict=false", "--force")...)
	b.contains(out.Stdout, "not shown read >= 1 KB/s", "carries cached-read")
}

func TestDryRunTouchesNothing(t *testing.T) {
	b := newBench(t)
	out := b.run(0, b.job("repetitions: 2\nsteps: [{size-per-host: 8G, options: {transfer-size: 1M}, hosts: [15%, all]}]",
		"--dry-run", "--np", "400", "--hosts", "100", "--assume-rate", "2GiB/s")...)
	b.contains(out.Stdout, "ior hosts=15 60 15 120 GiB 1 8.00 s", "Space: up to 800 GiB", "Estimated time: 32.0 s")
	if file := b.result(); !file.DryRun || len(file.Runs) != 4 || file.Runs[1].Plan.Bytes != 800<<30 {
		t.Errorf("%+v", file)
	}
	b.checkTidy()
}

func TestBadInputIsSaidOnceAndTouchesNothing(t *testing.T) {
	t.Parallel()
	testenv.EachLauncher(t, func(t *testing.T, launcher testenv.Launcher) {
		b := newBench(t)
		// Only the last point is impossible, and only IOR can tell.
		args := b.job("steps: [{options: {block-size: 1M}, sweep: {transfer-size: [64K, 2M]}}]")
		out := testenv.Command{Words: launcher.Mlior(t, 2, args...), Dir: b.home}.Run(t, 2)
		if strings.Count(out.Stderr, "job.yaml: step ior transfer-size=2M: ") != 1 || !slices.Equal(testenv.Tree(t, b.home), []string{"job.yaml"}) {
			t.Error(out.Stderr)
		}
		b.checkTidy()
	})
}

func TestAFileAsWindowsSavesIt(t *testing.T) {
	b := newBench(t)
	b.run(0, b.job(threePoints, "--dry-run")...)
	want := b.result().Job.Fingerprint
	b.run(0, b.job("\ufeffSteps:\r\n  - Size_Per_Rank: 256 KiB\r\n    Ranks: \"2\"\r\n    Sweep:\r\n      transferSize: [65536, 128k, 0.25M]\r\n", "--dry-run")...)
	if got := b.result().Job.Fingerprint; got != want {
		t.Errorf("fingerprint %s, want %s", got, want)
	}
}

// A finished job is judged anew when it is resumed, which lets this test choose what was withheld.
func TestARequirementOnAWithheldRateIsNotShown(t *testing.T) {
	b := newBench(t)
	args := b.job("steps: [{name: s, ranks: [1, 2], size-per-rank: 1M}]", "--resume", "--html", "report.html")
	testenv.Mlior(t, b.home, 0, args...)
	path := filepath.Join(b.home, "result.json")
	file := testenv.Result(t, path)
	for _, run := range file.Runs {
		read := &run.Phases[1]
		read.BytesPerSecond, read.Warnings = nil, []result.Warning{{Code: result.CachedRead, Message: "the evidence; the cure"}}
	}
	if err := file.Save(path); err != nil {
		t.Fatal(err)
	}
	shown := strings.Join(strings.Fields(testenv.Mlior(t, b.home, 4, append(args, "--require", "read >= 1 MB/s")...).Stdout), " ")
	for _, want := range []string{"/s no rate 1 cached-read", "not shown read >= 1 MB/s - >= 1.00 MB/s no rate at s ranks=1", "the evidence; the cure"} {
		if !strings.Contains(shown, want) || strings.Contains(shown, "Best read") {
			t.Errorf("want %q, and no best read, in:\n%s", want, shown)
		}
	}
}
