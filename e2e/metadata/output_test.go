package metadata_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/target/trace"
	"github.com/mlior/mlior/internal/testkit/standin"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/result"
)

// The digests are of what mdtest 4.1.0+dev left on two tasks: each path, and then its bytes.
func TestALinkNamedMdtestWritesMdtestsNamesAndBytes(t *testing.T) {
	t.Parallel()
	testenv.EachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		s := newSite(t)
		link := filepath.Join(s.home, "mdtest")
		s.must(os.Symlink(testenv.Binary(t), link))
		for line, want := range map[string]string{
			"-C -n 14 -z 2 -b 2 -w 203 -G -7":                          "108d054d83a6b428",
			"-C -F -u -N 1 -n 3 -w 9001 -G 77 --dataPacketType=offset": "c407a9b599584010",
		} {
			s.dir = filepath.Join(t.TempDir(), "md")
			out := s.command(slices.Concat(launcher.Prefix(t, 2), []string{link, "-d", s.dir}, strings.Fields(line))).Run(t, 0)
			s.matches(out.Stdout, `^-- started at \d\d/\d\d/\d{4} \S+ --\n\nmdtest-4.1.0\+mlior-\S+ was launched with 2 total task\(s\) on 1 node\(s\)\nCommand line used: mdtest '-d'`,
				`\n   File stat {23}0\.000 {10}0\.000 {10}0\.000 {10}0\.000\n`, `\n-- finished at .* --\n\n$`)
			hash := sha256.New()
			for _, path := range slices.Sorted(slices.Values(s.left(""))) {
				data, _ := os.ReadFile(filepath.Join(s.dir, path)) // A folder has no bytes.
				fmt.Fprintf(hash, "%s\n%s", path, data)
			}
			equal(s, line, fmt.Sprintf("%.8x", hash.Sum(nil)), want)
		}
	})
}

func TestEveryOutputGivesTheSameFigures(t *testing.T) {
	s := newSite(t)
	out := s.run(0, "--classic --np 2 -n 6 -z 1 -b 2 -P -v --print-all-procs --saveRankPerformanceDetails ranks.csv --savePerOpDataCSV op")
	create, trees := s.phase(result.FileCreate), s.phase(result.TreeCreate)
	s.matches(out.Stdout, fmt.Sprintf(`File creation +: +\S+ sec, +%.3f ops/sec, latency p50`, *create.OperationsPerSecond),
		fmt.Sprintf(`(?s)SUMMARY rate \(in ops/sec\).*File creation +%.3f .*SUMMARY time \(in seconds\).*File creation +%.3f `, *create.OperationsPerSecond, create.Seconds),
		`Test Directory read 0.000000e\+00,0.000000e\+00\n`)
	text, err := os.ReadFile(filepath.Join(s.home, "ranks.csv"))
	s.must(err)
	all := strings.Split(strings.Split(string(text), "\n")[1], ",")
	equal(s, "items, folder reads and trees", []string{all[1], all[6], all[20]}, []string{"6", "", fmt.Sprintf("%.10e", 3/trees.Seconds)})
	text, err = os.ReadFile(filepath.Join(s.home, "op-File stat-00001.csv"))
	s.must(err)
	equal(s, "lines", strings.Count(string(text), "\n"), 7)
}

func TestAShuffleVisitsEachItemOnce(t *testing.T) {
	s := newSite(t)
	order := func(line string) []string {
		s.traced().run(0, "-F -n 40 -I 20 "+line)
		return lists.Map(s.calls(trace.Stat, "file."), func(call trace.Call) string { return call.Path })
	}
	plain, first, again, other := order(""), order("--random-seed 7"), order("-R7"), order("-R8")
	equal(s, "the same seed", again, first)
	if slices.Equal(first, plain) || slices.Equal(first, other) {
		t.Errorf("not shuffled: %v", first)
	}
	equal(s, "items", slices.Sorted(slices.Values(first)), slices.Sorted(slices.Values(plain)))
}

func TestAPhaseHasLatencyASeriesStragglersAndProgress(t *testing.T) {
	s := newSite(t)
	out := s.with("MLIOR_FAULT=op=stat path=file.mdtest.2. delay=150ms").run(0, "--np 3 -F -n 10 --progress lines")
	s.matches(out.Stderr, `file-stat +\d+% \d+ operations`, "straggler.*: rank 2 on .* for each operation")
	for _, phase := range s.result().Phases {
		sum := func(counts []int64) int64 { return lists.Sum(counts, func(count int64) int64 { return count }) }
		equal(s, string(phase.Name), []int64{sum(phase.Series.Operations), sum(phase.Latency.Histogram.Counts), sum(phase.PerRank.Operations), phase.PerHost[0].Operations},
			slices.Repeat([]int64{phase.Operations}, 4))
	}
	if latency := s.phase(result.FileStat).Latency; latency.P99Seconds < 0.148 || latency.P50Seconds >= 0.148 {
		t.Errorf("%+v", latency)
	}
}

func TestADryRunGivesItemsInodesAndBytes(t *testing.T) {
	s := newSite(t)
	const line = "--np 3 -C -u -n 30 -z 2 -b 3 -w 100 -i 2"
	s.matches(s.run(0, line+" --dry-run").Stdout, `Items +78 folders and 78 files \(26 for each rank\), kept`, `Inodes +392 `, `\(15600 bytes\)`)
	equal(s, "plan", s.result().Plan, result.Plan{Bytes: 7800, Files: 78, Items: 78, Inodes: 392, SpaceBytes: 15600, MemoryBytes: 100, Scale: 1})
	s.empty()
	s.run(0, line)
	equal(s, "inodes", len(s.left("")), 392)
}

func TestABillionItemsNeedLittleMemory(t *testing.T) {
	s := newSite(t)
	for _, line := range []string{"-C -I 1k", "-T -R -z 3 -b 10"} {
		started := filepath.Join(s.dir, "started"+line[:2])
		words := slices.Concat([]string{testenv.Binary(t)}, s.args("-a DUMMY -F -n 1g --progress lines "+line), []string{"--run-cmd-before-phase", "touch " + started})
		process := s.command(words).Start(t)
		s.await(filepath.Base(started))
		time.Sleep(1500 * time.Millisecond)
		// The peak that wait reports also covers the test's own memory at the fork, which the race detector inflates.
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Process.Pid))
		s.must(err)
		_, peakText, _ := strings.Cut(string(status), "VmHWM:")
		var peakKiB int64
		_, err = fmt.Sscan(peakText, &peakKiB)
		s.must(err)
		s.must(process.Process.Signal(syscall.SIGINT))
		s.matches(process.Finish(t).Stderr, `file-\w+ +\d+% \d+ operations`)
		if peak := peakKiB * units.KiB; peak >= 64*units.MiB {
			t.Errorf("%s took %s", line, units.Bytes(peak))
		}
	}
}

func TestAJobJudgesRequirementsOnEvidence(t *testing.T) {
	t.Parallel()
	s := siteIn(t, testfs.Remote(t, "remote", time.Millisecond, func(*testfs.Call) syscall.Errno { return 0 }))
	job := func(code int, require, options string) string {
		s.must(os.WriteFile(filepath.Join(s.home, "job.yaml"), fmt.Appendf(nil, `{version: 1, name: md, repetitions: 3, require: [%s], steps: [
			{name: files, workload: mdtest, time-limit: 100ms, options: {files-only: true, items: 1m, file-size: 100 %s}, sweep: {unique-dir: [true, false]}}]}`, require, options), 0o644))
		out := testenv.Mlior(t, s.home, code, "run", "job.yaml", "--np", "2", "--dir", s.dir, "--result", "result.json", "--force", "--html", "job.html")
		s.empty()
		return out.Stdout + out.Stderr
	}
	s.matches(job(4, "file-create >= 50k, file-stat >= 0.01, file-read p99 <= 100s", ""), "(?i)fail.* file-create >= 50k", "(?i)pass.* file-stat >= 0.01", "(?i)pass.* file-read p99", "ops/s")
	equal(s, "verified", s.phase(result.FileRead).Verified, true)
	s.matches(job(4, "file-stat >= 0.01", ", classic: true"), "cached-metadata")
	s.matches(job(2, "", ", run-cmd-after-phase: true"), "no shell commands")
}

func TestFilesGetTheLayoutThatWasAskedFor(t *testing.T) {
	t.Parallel()
	testenv.Binary(t) // It is built before the stand-in takes over this thread's calls.
	s := siteIn(t, standin.Replay(t).Dir)
	s.run(0, "--classic --np 2 -F -n 2 -w 8 --stripe-count 4 --stripe-size 1M")
	s.matches(s.result().Layout.Got, "-c 4")
}
