// Package warnings_test checks that false numbers are flagged, and that sound ones are right and unflagged.
package warnings_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/result"
)

type measured struct {
	testenv.Outcome
	phases []result.Phase
}

func run(t *testing.T, dir string, code int, fault, args string) measured {
	t.Helper()
	path := filepath.Join(t.TempDir(), "result.json")
	words := slices.Concat([]string{testenv.Binary(t)}, strings.Fields(args), []string{"--dir", dir, "--result", path, "--progress", "off"})
	outcome := testenv.Command{Words: words, Env: []string{"MLIOR_FAULT=" + fault}}.Run(t, code)
	return measured{outcome, testenv.Result(t, path).Runs[0].Phases}
}

// raises checks the result and the terminal, where the warning has one line.
func (m measured) raises(t *testing.T, code result.WarningCode, words ...string) {
	t.Helper()
	var lines []string
	for line := range strings.Lines(m.Stderr) {
		if strings.HasPrefix(line, "mlior: warning: "+string(code)) {
			lines = append(lines, line)
		}
	}
	if len(lines) != 1 || !slices.ContainsFunc(m.phases, func(p result.Phase) bool { return p.Has(code) }) {
		t.Fatalf("want %s in the result and on one line of:\n%s", code, m.Stderr)
	}
	for _, word := range words {
		if !strings.Contains(lines[0], word) {
			t.Errorf("no %q in %q", word, lines[0])
		}
	}
}

func (m measured) spares(t *testing.T, codes ...result.WarningCode) {
	t.Helper()
	for _, code := range codes {
		if strings.Contains(m.Stderr, string(code)) || slices.ContainsFunc(m.phases, func(p result.Phase) bool { return p.Has(code) }) {
			t.Errorf("raised %s:\n%s", code, m.Stderr)
		}
	}
}

func TestIORDefaultsAreFlaggedAndEachCureWorks(t *testing.T) {
	t.Parallel()
	dir := testfs.Disk(t)
	plain := run(t, dir, 0, "", "--classic --np 2 -b 4m --warningAsErrors")
	plain.raises(t, result.CachedRead, "100%", "--evict")
	plain.raises(t, result.SameHostRead, "100%")
	plain.raises(t, result.UnsyncedWrite, "8 MiB", "-e")
	plain.raises(t, result.ReducibleData, "timestamp", "-l unique")
	plain.raises(t, result.ShortPhase, "3 s", "-b")
	plain.spares(t, result.MemoryFS, result.SparseRead)

	evicted := run(t, dir, 0, "", "--classic --np 2 -b 4m --evict")
	evicted.spares(t, result.CachedRead, result.SameHostRead)
	if read := evicted.phases[1]; !*read.Evicted || *read.CachedShare > 0.05 || *read.SameHostShare != 1 {
		t.Errorf("evicted %v, cached %v, same host %v", *read.Evicted, *read.CachedShare, *read.SameHostShare)
	}
	run(t, dir, 0, "", "--classic --np 2 -b 4m --posix.odirect").spares(t, result.CachedRead, result.SameHostRead)
	run(t, dir, 0, "", "--classic --np 2 -b 4m -w -e -l unique").spares(t, result.UnsyncedWrite, result.ReducibleData)
	run(t, dir, 0, "", "--classic --np 2 -b 4m -w -Y -l random").spares(t, result.UnsyncedWrite, result.ReducibleData)
}

func TestSoundRunPrintsNoWarning(t *testing.T) {
	t.Parallel()
	for name, args := range map[string]string{
		"ior":        "--np 2 --strict -t 256k -b 8m",
		"checkpoint": "checkpoint --shards 2 --size 16M --transfer-size 256k",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, _ := testfs.Mount(t, func(call *testfs.Call) syscall.Errno {
				time.Sleep(time.Duration(call.Bytes) * 100 * time.Millisecond / (256 << 10))
				return 0
			})
			sound := run(t, dir, 0, "", args)
			for _, phase := range sound.phases {
				if len(phase.Warnings) > 0 || strings.Contains(sound.Stderr, "warning") || len(sound.phases) != 2 {
					t.Errorf("%v\n%s", phase.Warnings, sound.Stderr)
				}
			}
		})
	}
}

func TestCachedShareIsMeasured(t *testing.T) {
	t.Parallel()
	dir := testfs.Disk(t)
	run(t, dir, 0, "", "-w -k -b 16m --posix.odirect")
	run(t, dir, 0, "", "-w -k -E -b 4m") // brings a quarter into the cache
	partly := run(t, dir, 0, "", "-r -b 16m --evict=false")
	partly.raises(t, result.CachedRead)
	if share := *partly.phases[0].CachedShare; share < 0.24 || share > 0.26 {
		t.Errorf("cached share %v, want 0.25", share)
	}
}

func TestReadingTheSameDataAgainIsCached(t *testing.T) {
	t.Parallel()
	dir := testfs.Disk(t)
	run(t, dir, 0, "", "-w -k -b 1m")
	run(t, dir, 0, "", "--classic -r -b 1m --evict -O minTimeDuration=1").raises(t, result.CachedRead)
}

func TestMemoryFileSystem(t *testing.T) {
	t.Parallel()
	dir := testfs.Small(t, 16<<20)
	strict := run(t, dir, 4, "", "--strict")
	strict.raises(t, result.MemoryFS, "tmpfs")
	strict.raises(t, result.CachedRead, "after eviction")
	run(t, dir, 0, "", "checkpoint --shards 2 --size 2M").raises(t, result.MemoryFS)
}

func TestHoles(t *testing.T) {
	t.Parallel()
	dir := testfs.Disk(t)
	run(t, dir, 0, "", "-w -k -b 4m -l unique -G 1")
	if err := os.Truncate(filepath.Join(dir, "testFile"), 16<<20); err != nil {
		t.Fatal(err)
	}
	run(t, dir, 4, "", "-r -b 16m --strict -G 1").raises(t, result.SparseRead, "75%")
}

func TestStraggler(t *testing.T) {
	t.Parallel()
	run(t, t.TempDir(), 0, "op=write rank=2 delay=500ms", "--np 4 -w -F").raises(t, result.Straggler, "rank 2 on ")
}

func TestNoisy(t *testing.T) {
	t.Parallel()
	run(t, t.TempDir(), 0, "op=write count=1 delay=1s", "-w -i 3").raises(t, result.Noisy, "3 repetitions")
}

func TestToolBound(t *testing.T) {
	t.Parallel()
	run(t, t.TempDir(), 0, "", "-a DUMMY -w -l unique -t 1m -b 1g").raises(t, result.ToolBound)

	words := []string{testenv.Program(t, "taskset"), "-c", "0", testenv.Binary(t), "--np", "4", "-a", "DUMMY", "-w", "-t", "4k", "-b", "8g"}
	if outcome := (testenv.Command{Words: words}).Run(t, 0); !strings.Contains(outcome.Stderr, "waiting for a core") {
		t.Errorf("four ranks on one core:\n%s", outcome.Stderr)
	}
}

func TestManyRanksInOneProcess(t *testing.T) {
	path := filepath.Join(t.TempDir(), "result.json")
	outcome, peak := testenv.Command{Words: testenv.InProcess.Mlior(t, 4096, "-a", "DUMMY", "-F", "--result", path)}.Peak(t)
	if outcome.Code != 0 {
		t.Fatal(outcome.Stderr)
	}
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	read := testenv.Result(t, path).Runs[0].Phases[1]
	if peak > 1<<30 || info.Size() > 5e6 || read.Bytes != 4096<<20 || len(read.PerRank.Bytes) != 4096 {
		t.Errorf("%d bytes of memory, a result of %d, and %d bytes read", peak, info.Size(), read.Bytes)
	}
}
