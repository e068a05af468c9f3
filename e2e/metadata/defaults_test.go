package metadata_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/target/trace"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/result"
)

func onDisk(t *testing.T) *site {
	t.Parallel()
	return siteIn(t, testfs.Loop(t, testfs.Disk(t), "rw"))
}

func TestALocalDiskGetsNoRateWhereOnlyItsCacheAnswers(t *testing.T) {
	s := onDisk(t)
	out := s.run(0, "--np 2 -n 20 -w 3901 -X")
	s.matches(out.Stdout, `Directory stat +NA +NA +NA +NA\n`, `File stat +NA `, `File read +\d`, `File creation +\d`)
	s.matches(out.Stderr, "cached-metadata .2 phases.: the dir-stat has no rate")
	for _, phase := range s.result().Phases {
		lookup := strings.HasSuffix(string(phase.Name), "stat")
		if phase.Withheld() != lookup || phase.Has(result.CachedMetadata) != lookup || isTrue(phase.Flushed) == (lookup || phase.Name == result.FileRead) {
			t.Errorf("%s: rate %v, flushed %v, %v", phase.Name, phase.OperationsPerSecond, phase.Flushed, phase.Warnings)
		}
	}
	if read := s.phase(result.FileRead); !isTrue(read.Evicted) || *read.CachedShare != 0 || !read.Verified || read.Bytes != 40*3901 {
		t.Errorf("%+v", read)
	}
	s.matches(s.run(0, "-F -n 20").Stdout, `File read +NA `)
	s.matches(s.run(4, "-F -n 20 --strict").Stderr, "--strict: a file-stat is not a true one")
	s.run(0, "-F -C -E -r -n 20 -w 3901 --strict")
}

func TestFiguresThatWereAskedForKeepTheirRatesAndAreMarked(t *testing.T) {
	s := onDisk(t)
	for line, codes := range map[string][]result.WarningCode{
		"--classic -e 64":    {result.CachedMetadata, result.CachedRead, result.UnsyncedWrite, result.ReducibleData},
		"--evict=false -Y=0": {result.CachedMetadata, result.CachedRead, result.UnsyncedWrite},
	} {
		out := s.run(0, "-n 20 -w 64 "+line)
		for _, code := range codes {
			s.matches(out.Stderr, "warning: "+string(code))
		}
		if strings.Contains(out.Stdout, " NA") {
			t.Error(out.Stdout)
		}
	}
}

func TestTheFlushIsInsideTheClock(t *testing.T) {
	s := newSite(t)
	s.with("MLIOR_FAULT=op=flush delay=200ms").run(0, "-n 3")
	for _, phase := range s.result().Phases {
		if changes := phase.Flushed != nil; changes && (phase.Seconds < 0.2 || phase.TimeSplit.SyncSeconds < 0.2) {
			t.Errorf("%s took %g s", phase.Name, phase.Seconds)
		}
	}
	equal(s, "phases that flush", len(lists.Where(s.result().Phases, func(p result.Phase) bool { return isTrue(p.Flushed) })), 7)
	s.matches(s.with("MLIOR_FAULT=op=flush skip=3 errno=EIO").run(1, "-F -n 3").Stderr, "rank 0 on .*: sync .*input/output error")
	s.empty()
}

func TestNoRateExceedsWhatAMountCanServe(t *testing.T) {
	t.Parallel()
	const latency = 3 * time.Millisecond
	for _, line := range []string{"-n 20 --np 2", "-F -n 20 -w 100 -u --np 2", "-S -n 20 --np 2"} {
		var synced atomic.Int64
		s := siteIn(t, testfs.Remote(t, "remote", latency, func(call *testfs.Call) syscall.Errno {
			if call.Op == testfs.Sync && strings.HasPrefix(call.Name, "file.") {
				synced.Add(1)
			}
			return 0
		}))
		s.run(0, line)
		for _, phase := range s.result().Phases {
			if rate := phase.OperationsPerSecond; rate == nil || *rate > 1/latency.Seconds() || phase.Has(result.CachedMetadata) {
				t.Errorf("%s: %s: %d in %g s, %v", line, phase.Name, phase.Operations, phase.Seconds, phase.Warnings)
			}
		}
		if !isTrue(s.phase(result.FileStat).Revalidated) || strings.Contains(line, "-w") && synced.Load() < 40 {
			t.Errorf("%s: revalidated %v, with %d files flushed", line, s.phase(result.FileStat).Revalidated, synced.Load())
		}
		// The mount does cache: with mdtest's defaults, most stats never reach its server.
		s.run(0, "--classic -D -n 20")
		if stat := s.phase(result.DirStat); stat.Latency.P50Seconds >= latency.Seconds() || !stat.Has(result.CachedMetadata) {
			t.Errorf("%s: %+v, %v", line, stat.Latency, stat.Warnings)
		}
	}
}

func TestADaemonWithItsOwnCacheIsNotTrusted(t *testing.T) {
	t.Parallel()
	s := siteIn(t, testfs.Remote(t, "sshfs", 0, func(*testfs.Call) syscall.Errno { return 0 }))
	s.matches(s.run(0, "-F -n 5").Stdout, `File stat +NA `)
}

func TestEveryFileHasItsOwnContent(t *testing.T) {
	s := newSite(t)
	s.run(0, "--np 2 -F -C -n 4 -I 2 -i 2 -w 64")
	contents := lists.Map(s.left("file."), func(path string) string {
		data, err := os.ReadFile(filepath.Join(s.dir, path))
		s.must(err)
		return string(data)
	})
	equal(s, "different files", len(lists.Unique(contents)), 16)
}

// onHosts runs a rank on each of the named hosts. With own set, a host has a kernel of its own
// as far as mlior can tell, and it always has its own folder ./local.
func (s *site) onHosts(code int, hosts string, own bool, line string) testenv.Outcome {
	s.Helper()
	unshare := testenv.Program(s, "unshare")
	if s.command([]string{unshare, "--uts", "--mount", "true"}).Start(s).Finish(s).Code != 0 {
		testenv.Skip(s, "root, for namespaces")
	}
	script := fmt.Sprintf(`name=$(echo %s | cut -d, -f$((OMPI_COMM_WORLD_RANK+1))); hostname $name; mkdir -p $name local; mount --bind $name local
		echo $name >boot.$$; %t && mount --bind boot.$$ /proc/sys/kernel/random/boot_id; exec "$@"`, hosts, own)
	start := []string{unshare, "--uts", "--mount", "sh", "-c", script, "sh", testenv.Binary(s)}
	return s.command(slices.Concat(testenv.OpenMPI.Prefix(s, strings.Count(hosts, ",")+1), start, s.args(line))).Run(s, code)
}

// visits returns, for each file, the hosts that made, looked up, read and removed it.
func (s *site) visits() map[string][]string {
	visits := map[string][]string{}
	for _, op := range []trace.Op{trace.Write, trace.Stat, trace.Read, trace.Remove} {
		for _, call := range s.calls(op, "file.mdtest") {
			visits[call.Path] = append(visits[call.Path], call.Host)
		}
	}
	return visits
}

func TestEachPhaseGoesToAnotherHost(t *testing.T) {
	s := onDisk(t)
	for _, test := range []struct {
		hosts, line string
		third       bool // the read has a host of its own
	}{
		{"a,b,c,a,b,c", "", true},
		{"a,a,b,b,c,c", "-u", true},
		{"a,b,a,c,b,a", "", false},
		{"a,a,b,b", "--classic -e 8 -N 1", false},    // Mdtest's read returns to the host that made the file.
		{"a,a,b,b", "--classic -e 8 -N 2 -u", false}, // Mdtest's stride wraps to no shift.
	} {
		s.traced().onHosts(0, test.hosts, true, "-F -n 2 -w 8 "+test.line)
		visits := s.visits()
		equal(s, "files", len(visits), len(test.hosts)+1)
		for path, hosts := range visits {
			if len(hosts) != 4 || slices.Contains(hosts[1:], hosts[0]) || test.third && len(slices.Compact(hosts)) != 4 {
				t.Errorf("%v: %s went to %v", test, path, hosts)
			}
		}
		for _, name := range []result.PhaseName{result.FileStat, result.FileRead} {
			if phase := s.phase(name); phase.Withheld() || phase.Has(result.CachedMetadata) || *phase.SameHostShare != 0 {
				t.Errorf("%v: %s: %v", test, name, phase.Warnings)
			}
		}
	}
}

func TestHostsThatMayHaveMetTheItems(t *testing.T) {
	s := onDisk(t)
	s.matches(s.onHosts(0, "a,b", true, "-F -n 2").Stdout, `File stat +\d`, `File read +NA `)
	s.matches(s.onHosts(0, "a,b", true, "-F -n 2 -w 8").Stderr, "its cache may have answered the opens")
	s.matches(s.onHosts(0, "a,b,c", false, "-F -n 2").Stdout, `File stat +NA `) // Containers on one kernel have one cache.
	s.matches(s.onHosts(0, "a,b", true, "-F -n 2 -N 0").Stdout, `File stat +NA `, "phases not shifted")
	s.run(0, "--np 2 -F -C -n 2")
	later := s.onHosts(0, "a,b", true, "-F -T -r -n 2")
	s.matches(later.Stdout+later.Stderr, `File stat +\d`, "cached-metadata: an earlier run made the items")
}

func TestHostsThatShareNoFolder(t *testing.T) {
	s := newSite(t)
	s.dir = filepath.Join(s.home, "local", "md")
	s.matches(s.onHosts(2, "a,b", true, "-n 2").Stderr, "is not shared")
	s.matches(s.onHosts(0, "a,b,a,b", true, "-n 2 -u").Stdout, "the hosts do not share the folder")
	equal(s, "left", append(testenv.Tree(t, filepath.Join(s.home, "a")), testenv.Tree(t, filepath.Join(s.home, "b"))...), nil)
}
