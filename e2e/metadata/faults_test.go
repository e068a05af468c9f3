package metadata_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mlior/mlior/internal/target/trace"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/result"
)

// Most of these tests hold what mdtest gets wrong, so they run with its defaults too.

const firstTree = "test-dir.0-0/mdtest_tree.0"

func TestAFailedOperationFailsTheRun(t *testing.T) {
	s := newSite(t)
	for _, phase := range []string{"-T", "-E", "-U", "-r"} {
		out := s.run(1, "--classic -n 5 "+phase)
		s.matches(out.Stderr, `rank 0 on \S+: \w+ \S+/mdtest_tree.0/\w+.mdtest.0.0: no such file`)
		if strings.Contains(out.Stdout, "SUMMARY") {
			t.Error(out.Stdout)
		}
	}
	for fault, done := range map[string]int{
		"op=mkdir path=mdtest_tree.2": 0, "op=mkdir path=dir.mdtest.1.4": 1, "op=stat path=dir.mdtest.1.4": 2, "op=rename path=dir.mdtest.1.4": 3,
		"op=write path=file.mdtest.1.4": 5, "op=close path=file.mdtest.1.4": 5, "op=read path=file.mdtest.1.4": 7, "op=remove path=file.mdtest.1.4": 8,
	} {
		out := s.with("MLIOR_FAULT=errno=ENOSPC count=1 "+fault).run(1, "--np 2 -n 9 -z 1 -b 2 -w 8 -d made")
		s.matches(out.Stderr, `rank \d on \S+: \w+ \S+/made/test-dir.0-0/\S+: no space left`)
		equal(s, fault, len(s.counts()), done)
		s.empty()
	}
}

func TestBadDataExits3(t *testing.T) {
	s := newSite(t)
	s.run(0, "-F -C -n 3 -w 64")
	file := func(number int) string { return filepath.Join(s.dir, firstTree, fmt.Sprint("file.mdtest.0.", number)) }
	s.must(os.Rename(file(1), file(9)))
	s.must(os.Rename(file(2), file(1)))
	s.must(os.Rename(file(9), file(2)))
	out := s.run(3, "-F -E -X -n 3")
	s.matches(out.Stderr+out.Stdout, "file.mdtest.0.1 did not verify at offset 0: found data of another file", `File read +NA `)
	s.matches(s.run(3, "-F -E -X -n 1 -e 65").Stderr, "too short")
	s.matches(s.run(1, "--classic -F -E -n 1 -e 65").Stderr, "too short")
	s.run(0, "-F -r -n 3")
	s.with("MLIOR_FAULT=op=read corrupt").run(3, "--classic -F -n 3 -w 64 --verify-write")
	s.with("MLIOR_FAULT=op=read skip=1 drop").run(3, "--classic -F -n 3 -w 64 -e 64 -X")
	s.empty()
}

func TestGoodDataPassesALaterCheck(t *testing.T) {
	s := newSite(t)
	for _, test := range []struct{ write, read string }{
		{"", ""}, {"", "--classic -e 13"}, {"--classic", ""}, {"--classic -G -7", "--classic -e 13"}, {"--data offset", "-e 67"}, {"--data random -G 5", "-G 5 -e 3"},
	} {
		s.run(0, "--np 2 -F -C -n 3 -i 2 -w 67 "+test.write)
		s.run(0, "--np 2 -F -E -X -r -n 3 -i 2 "+test.read)
		equal(s, "verified", s.phase(result.FileRead).Verified, true)
	}
	s.run(0, "-F -C -n 3 -w 67 --data random")
	s.matches(s.run(2, "-F -E -X -n 3").Stderr, "give the -G")
}

func TestItemsThatExistAreNotCreatedAgain(t *testing.T) {
	s := newSite(t)
	s.run(0, "--classic -F -C -n 3")
	s.matches(s.run(2, "--classic -F -n 3").Stderr, "mdtest_tree.0 exists")
	equal(s, "files", len(s.left("file.")), 3)
}

func TestCountsAreOfWhatWasDone(t *testing.T) {
	s := newSite(t)
	for line, want := range map[string][]int64{
		"-F -n 8 -I 4 -z 1 -b 2 -i 2 -R":     {6, 72, 72, 72, 72, 6, 6, 72, 72, 72, 72, 6},
		"-D -n 4 -u -N 1 -z 1":               {6, 12, 12, 12, 12, 6},
		"-n 4 -u -c -w 8 -e 8 -X":            {3, 12, 12, 12, 12, 12, 12, 12, 12, 3},
		"-S -n 5 -w 8 -e 8 -X --data offset": {1, 5, 15, 15, 5, 1},
	} {
		out := s.run(0, "--classic --np 3 "+line)
		equal(s, line, s.counts(), want)
		s.matches(out.Stdout, fmt.Sprintf("3 tasks, %d (files|directories)", want[1]))
		s.empty()
	}
}

func TestAStonewallCountsWhatExists(t *testing.T) {
	s := newSite(t)
	for kind, line := range map[string]string{"dir.": "-D -n 50000000", "file.": "-F -n 900 -z 2 -b 9 -u"} {
		line = "--classic --np 2 -W 0.3 -x count " + line
		out := s.with("MLIOR_FAULT=path=.mdtest.1. delay=20ms; path=.mdtest. delay=5ms").run(0, "-C "+line)
		text, err := os.ReadFile(filepath.Join(s.home, "count"))
		s.must(err)
		count, err := strconv.ParseInt(string(text), 10, 64)
		s.must(err)
		s.matches(out.Stdout, fmt.Sprintf(`Continue stonewall hit min: \d+ max: %d `, count))
		equal(s, "items", []int64{s.counts()[1], int64(len(s.left(kind)))}, []int64{2 * count, 2 * count})
		s.run(0, "-T -r -R "+line)
		equal(s, "later counts", s.counts()[:2], []int64{2 * count, 2 * count})
		s.empty()
	}
}

func TestEmptyFilesAreFlushedAndReadOnly(t *testing.T) {
	s := newSite(t)
	s.matches(s.traced().run(0, "--classic -F -n 3 -y").Stdout, "WARNING: Read bytes is 0")
	equal(s, "flushes", len(s.calls(trace.Sync, "file.")), 3)
	s.traced().run(0, "--classic -F -n 1 -k") // A user may not open such a file for writing.
	equal(s, "flags", s.calls(trace.Open, "file.")[0].Flags, "O_RDONLY")
	s.matches(s.run(1, "--classic -F -n 3 --warningAsErrors -d new").Stderr, "Read bytes is 0")
	s.empty()
}

func TestADirectWriteOfAnOddSizeIsExplained(t *testing.T) {
	s := onDisk(t)
	s.matches(s.run(1, "--classic -F -n 3 -w 3901 --posix.odirect").Stderr, "create .*file.mdtest.0.0: invalid argument; direct I/O .* needs sizes")
	s.run(0, "-F -n 3 -w 4k -X --direct")
}

func TestBadInputExits2(t *testing.T) {
	s := newSite(t)
	s.must(os.WriteFile(filepath.Join(s.home, "notes"), []byte("mine\n"), 0o644))
	for line, message := range map[string]string{
		"": "nothing to test", "-n 5 -z 2 -b 3": "nothing to test", "-n 5 -F -U": "nothing to test", "-n 5 -i 0": "-i 0",
		"-n 5 -N -1": "-N -1", "-n 5 -s 0 -l 2": "-s 0", "-n 5 -l 2": "-l 2 is more", "-n 5 -a MPIIO": "POSIX", "-I 9 -z 200 -b 9": "limit",
		"-n 5 -T -x notes": "not a count", "-n 5 -W 1 -x notes": "not a count", "-n 5 --saveRankPerformanceDetails notes": "exists",
		"-n 5 -x result.json": "one file", "-n 5 -d no/such": "neither it nor", "-n 5 -d " + s.home + "/notes": "it is a file", "-n 5 --threads 2": "more ranks",
	} {
		s.matches(s.run(2, "--classic "+line).Stderr, message)
		s.empty()
	}
	equal(s, "files", testenv.Tree(t, s.home), []string{"notes"})
}

func TestWordsMeanWhatTheySay(t *testing.T) {
	s := newSite(t)
	out := s.run(0, "--classic -B -F -n5 -R5 -w4k -t")
	s.matches(out.Stdout+out.Stderr, "random seed: 5\n", "1 tasks, 5 files\n", "-B has no effect")
	equal(s, "bytes", s.phase(result.FileCreate).Bytes, 5*4096)
	s.run(0, "--classic -B 1 -n 2")
}

func TestFreeInodesAreCheckedFirst(t *testing.T) {
	s := newSite(t)
	s.must(syscall.Mount("", s.dir, "", syscall.MS_REMOUNT, "nr_inodes=100,size=1m"))
	s.matches(s.traced().run(1, "--np 2 -n 60 -d new").Stderr, "needs 122 inodes and 98 are free; use at most 43 items")
	equal(s, "items tried", len(s.calls(trace.MakeFolder, "test-dir")), 0)
	s.matches(s.run(1, "-F -n 2 -w 1m").Stderr, "needs 2 MiB")
	s.matches(s.run(1, "--np 2 -n 60 --force").Stderr, "no space left")
	s.matches(s.run(0, "--np 2 -n 1m -W 100").Stderr, "stopped at 44 items")
	s.empty()
}

// await returns once a name exists.
func (s *site) await(name string) {
	s.Helper()
	for began := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(s.dir, name)); err == nil {
			return
		} else if time.Since(began) > time.Minute {
			s.Fatal(err)
		}
	}
}

func TestASignalRemovesOnlyWhatTheRunMade(t *testing.T) {
	t.Parallel()
	testenv.EachLauncher(t, func(t *testing.T, launcher testenv.Launcher) {
		s := newSite(t).with("MLIOR_FAULT=op=open delay=10ms")
		process := s.command(launcher.Mlior(t, 2, s.args("-F -n 30000 -z 1 -b 2 -d new")...)).Start(t)
		s.await("new/" + firstTree + "/file.mdtest.1.3")
		mine := "new/" + firstTree + "/mdtest_tree.2/file.mdtest.1.29999" // The run has yet to reach this name.
		s.must(os.WriteFile(filepath.Join(s.dir, mine), nil, 0o644))
		s.must(process.Process.Signal(syscall.SIGTERM))
		if code := process.Finish(t).Code; launcher == testenv.InProcess {
			equal(s, "exit code", code, 143)
		}
		equal(s, "left", s.left(""), []string{"new", "new/test-dir.0-0", "new/" + firstTree, filepath.Dir(mine), mine})
	})
}

func TestAUsersFileInATreeStays(t *testing.T) {
	s := newSite(t)
	s.run(0, "-C -n 3")
	mine := firstTree + "/notes.txt"
	s.must(os.WriteFile(filepath.Join(s.dir, mine), nil, 0o644))
	s.with("MLIOR_FAULT=op=rename skip=1 count=1 errno=EIO").run(1, "-U -n 3") // The names must be put back for the removal.
	s.matches(s.run(1, "-r -n 3").Stderr, "rmdir .*mdtest_tree.0: directory not empty")
	equal(s, "left", s.left(""), []string{"test-dir.0-0", firstTree, mine})
}

func TestATestFolderThatTheUserMadeStays(t *testing.T) {
	s := newSite(t)
	s.must(os.Mkdir(filepath.Join(s.dir, "test-dir.0-0"), 0o755))
	s.run(0, "-n 3 -i 2")
	equal(s, "left", s.left(""), []string{"test-dir.0-0"})
}
