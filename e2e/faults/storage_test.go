package faults_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/result"
)

// failing fails one kind of request, once the first MiB of a file has been touched.
func failing(op testfs.Op, errno syscall.Errno) testfs.Hook {
	var underWay atomic.Bool
	return func(call *testfs.Call) syscall.Errno {
		if call.Offset >= 1<<20 && (call.Op == testfs.Write) == (op != testfs.Read) && call.Bytes >= 64<<10 {
			underWay.Store(true)
		}
		if call.Op == op && underWay.Load() {
			return errno
		}
		return 0
	}
}

func TestErrorsFromTheFileSystem(t *testing.T) {
	eachWorkload(t, func(t *testing.T, w workload) {
		for _, op := range []testfs.Op{testfs.Write, testfs.Sync, testfs.Close} {
			for _, errno := range []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EIO} {
				dir, _ := testfs.Mount(t, failing(op, errno))
				w.in(t, dir).fails(t, ending{code: 1, message: `rank \d+ on \S+: ` + string(op) + ` /\S+.*: ` + errno.Error()})
			}
		}
		dir, _ := testfs.Mount(t, failing(testfs.Read, syscall.EIO))
		w.in(t, dir).fails(t, ending{1, placed(`at offset \d+: input/output error`), []result.PhaseName{w.write}})
	})
}

func TestFullDisk(t *testing.T) {
	eachWorkload(t, func(t *testing.T, w workload) {
		testenv.EachLauncher(t, func(t *testing.T, launcher testenv.Launcher) {
			w.in(t, testfs.Small(t, 3<<20), "--force").under(launcher).fails(t, ending{code: 1, message: placed("no space left on device")})
		})
	})
}

func TestFullDiskInsideACollective(t *testing.T) {
	t.Parallel()
	testenv.EachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		shared.in(t, testfs.Small(t, 3<<20), "--force", "-a", "MPIIO", "-c").under(launcher).fails(t, ending{code: 1, message: placed("(?i)space")})
	})
}

// The rank fails without joining the call, so its peer stays inside it for good.
func TestPeerStuckInsideACollective(t *testing.T) {
	t.Parallel()
	testenv.EachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		t.Parallel()
		r := shared.in(t, t.TempDir(), "-a", "MPIIO", "-c").under(launcher).with("op=read rank=1 skip=2 errno=EIO")
		r.fails(t, ending{1, placed("input/output error"), []result.PhaseName{result.Write}})
	})
}

func TestOneRankFailsWhileTheOtherHasHoursToGo(t *testing.T) {
	t.Parallel()
	testenv.EachLauncher(t, func(t *testing.T, launcher testenv.Launcher) {
		apis := []string{"POSIX"}
		if launcher != testenv.InProcess {
			apis = append(apis, "MPIIO")
		}
		for _, api := range apis {
			r := shared.in(t, t.TempDir(), "-a", api, "-t", "4k", "-b", "1g", "-O", "interIODelay=20000").under(launcher)
			r.with("op=write rank=1 skip=2 errno=EIO").fails(t, ending{code: 1, message: `rank 1 on \S+: write .* at offset 1073750016: input/output error`})
		}
	})
}

func TestShortAndInterruptedTransfers(t *testing.T) {
	flaky := func() testfs.Hook {
		var calls atomic.Int64
		return func(call *testfs.Call) syscall.Errno {
			if (call.Op == testfs.Write || call.Op == testfs.Read) && calls.Add(1)%5 == 0 {
				return syscall.EINTR
			}
			call.Bytes = min(call.Bytes, 100_000)
			return 0
		}
	}
	eachWorkload(t, func(t *testing.T, w workload) {
		dir, _ := testfs.Mount(t, flaky())
		r := w.in(t, dir)
		r.command(t).Run(t, 0)
		read := testenv.Result(t, r.result).Runs[0].Phases[1]
		if read.Bytes != 4<<20 || !read.Verified {
			t.Errorf("read %d bytes, verified %v", read.Bytes, read.Verified)
		}
		if w.name != checkpoint.name {
			w.in(t, dir, "-x").fails(t, ending{code: 1, message: placed("(short transfer: 100000 of 262144 bytes|interrupted)")})
		}
	})
}

func TestReadOnlyFolder(t *testing.T) {
	eachWorkload(t, func(t *testing.T, w workload) {
		r := w.in(t, testfs.ReadOnly(t))
		r.fails(t, ending{code: 1, message: r.dir + ".*read-only file system"})
	})
}

func TestFolderMissingOnOneRank(t *testing.T) {
	eachWorkload(t, func(t *testing.T, w workload) {
		has, lacks := t.TempDir(), t.TempDir()
		if err := os.Mkdir(filepath.Join(has, "scratch"), 0o700); err != nil {
			t.Fatal(err)
		}
		r := w.in(t, "scratch")
		program := append([]string{testenv.Binary(t)}, r.arguments()...)
		words := slices.Concat(testenv.MPICH.Prefix(t, 1), []string{"-wdir", has}, program, []string{":", "-np", "1", "-wdir", lacks}, program)
		outcome := testenv.Command{Words: words}.Run(t, 2)
		r.dir = filepath.Join(has, "scratch")
		r.ended(t, outcome, ending{code: 2, message: `rank 1 on \S+.*scratch|scratch.*rank 1 on \S+`})
	})
}

func TestDirectoryAsTheTarget(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	inside := filepath.Join(dir, "testFile", "mine")
	if err := os.MkdirAll(inside, 0o700); err != nil {
		t.Fatal(err)
	}
	onlyError(t, shared.in(t, dir, "--force").command(t).Run(t, 2), "testFile.*(folder|directory)")
	if _, err := os.Stat(inside); err != nil {
		t.Error(err)
	}
}

func TestDirectIO(t *testing.T) {
	eachWorkload(t, func(t *testing.T, w workload) {
		dir, _ := testfs.Mount(t, func(call *testfs.Call) syscall.Errno {
			if call.Flags&syscall.O_DIRECT != 0 {
				return syscall.EINVAL
			}
			return 0
		})
		w.in(t, dir, "--direct").fails(t, ending{code: 1, message: placed("support")})
		if w.name != checkpoint.name { // which aligns its own transfers
			w.in(t, testfs.Disk(t), "--direct", "-t", "1000", "-b", "4000").fails(t, ending{code: 1, message: placed("(align|multiple)")})
		}
	})
}

func TestTruncatedFile(t *testing.T) {
	t.Parallel()
	for _, api := range []string{"POSIX", "MMAP", "AIO"} {
		dir := t.TempDir()
		testenv.Mlior(t, dir, 0, "-w", "-k", "-b", "2m", "--np", "2")
		if err := os.Truncate(filepath.Join(dir, "testFile"), 3<<20); err != nil {
			t.Fatal(err)
		}
		reader := workload{args: []string{"-r", "-b", "2m", "-a", api}}.in(t, dir)
		reader.earlier = []string{"testFile"}
		reader.fails(t, ending{code: 1, message: placed("3145728")})
	}
}

func TestTooManyOpenFiles(t *testing.T) {
	t.Parallel()
	r := perProcess.in(t, t.TempDir(), "-g", "-b", "256k") // the barrier keeps all files open at once
	words := append([]string{"sh", "-c", `ulimit -n 40 && exec "$@"`, "sh"}, testenv.InProcess.Mlior(t, 64, r.arguments()...)...)
	r.ended(t, testenv.Command{Words: words}.Run(t, 1), ending{code: 1, message: placed("too many open files; raise ulimit -n")})
}

func TestBadData(t *testing.T) {
	eachWorkload(t, func(t *testing.T, w workload) {
		r := w.in(t, t.TempDir()).with("op=write offset=1m drop")
		want := ending{code: 3, message: placed("has a hole at offset 1048576")}
		if w.name == checkpoint.name { // the check before the commit finds it first
			want.code = 1
		}
		r.fails(t, want)

		want = ending{3, placed("at offset 1048576: found damaged bytes"), []result.PhaseName{w.write}}
		if w.name != checkpoint.name { // IOR's report has a row for such a read
			want.finished = append(want.finished, w.read)
		}
		w.in(t, t.TempDir()).with("op=write offset=1m corrupt").fails(t, want)
	})
}

func TestKeepSurvivesAFault(t *testing.T) {
	eachWorkload(t, func(t *testing.T, w workload) {
		r := w.in(t, t.TempDir(), "--keep").with("op=read offset=1m errno=EIO")
		r.command(t).Run(t, 1)
		if len(testenv.Tree(t, r.dir)) == 0 {
			t.Error("nothing was kept")
		}
	})
}

func TestUnwritableResultIsFoundFirst(t *testing.T) {
	eachWorkload(t, func(t *testing.T, w workload) {
		var opens atomic.Int64
		dir, _ := testfs.Mount(t, func(*testfs.Call) syscall.Errno { opens.Add(1); return 0 })
		r := w.in(t, dir)
		r.result = filepath.Join(testfs.ReadOnly(t), "result.json")
		outcome := r.command(t).Run(t, 2)
		onlyError(t, outcome, "result.json: read-only file system")
		if opens.Load() != 0 || strings.Contains(outcome.Stdout, "write") {
			t.Errorf("%d calls reached the storage\n%s", opens.Load(), outcome.Stdout)
		}
	})
}
