package posix_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/posix"
)

func eachPath(t *testing.T, options posix.Options, path string, test func(target.File)) {
	for _, options.Libc = range []bool{false, true} {
		backend, err := posix.New(options)
		if err != nil {
			t.Fatal(err)
		}
		file, err := backend.Open(target.OpenRequest{Path: path})
		if err != nil {
			t.Fatal(err)
		}
		test(file)
		if err := file.Close(); err != nil {
			t.Error(err)
		}
	}
}

func TestErrorsKeepTheirNumber(t *testing.T) {
	eachPath(t, posix.Options{}, filepath.Join(t.TempDir(), "file"), func(file target.File) {
		if n, err := file.WriteAt([]byte("x"), -1); n != 0 || !errors.Is(err, unix.EINVAL) {
			t.Errorf("got %d, %v", n, err)
		}
		if n, err := file.WriteAt([]byte("x"), 0); n != 1 || err != nil {
			t.Errorf("after a failure: got %d, %v", n, err)
		}
	})
}

func TestARangeLockWaitsForItsHolder(t *testing.T) {
	holder, err := os.Create(filepath.Join(t.TempDir(), "file"))
	if err != nil {
		t.Fatal(err)
	}
	defer holder.Close()
	lock := func(kind int16) {
		if err := unix.FcntlFlock(holder.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: kind, Start: 10, Len: 1}); err != nil {
			t.Fatal(err)
		}
	}
	eachPath(t, posix.Options{RangeLocks: true}, holder.Name(), func(file target.File) {
		lock(unix.F_WRLCK)
		_, besideErr := file.WriteAt(make([]byte, 10), 0)
		written := make(chan error, 1)
		go func() {
			_, err := file.WriteAt(make([]byte, 11), 0)
			written <- err
		}()
		select {
		case <-written:
			t.Fatal("wrote to a locked range")
		case <-time.After(30 * time.Millisecond):
		}
		lock(unix.F_UNLCK)
		if err := errors.Join(besideErr, <-written); err != nil {
			t.Error(err)
		}
		lock(unix.F_WRLCK) // fails if the transfer kept its lock
	})
}

func TestCommitCalls(t *testing.T) {
	for _, preload := range []string{"", "libdarshan.so"} {
		t.Setenv("LD_PRELOAD", preload)
		dir := t.TempDir()
		draft, marker := filepath.Join(dir, "draft"), filepath.Join(dir, "marker")
		err := errors.Join(posix.Local().Put(draft, []byte("7")), posix.Local().Rename(draft, marker), posix.Local().FlushFolder(dir))
		if got, _ := os.ReadFile(marker); string(got) != "7" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
		if err := posix.Local().Rename(draft, marker); !errors.Is(err, unix.ENOENT) {
			t.Errorf("renaming a missing file gave %v", err)
		}
		if err := errors.Join(os.Symlink(marker, draft), posix.Local().Put(draft, []byte("8"))); !errors.Is(err, unix.ELOOP) {
			t.Errorf("writing through a link gave %v", err)
		}
	}
}

// The system call's own copy of each name is all that a metadata call may allocate.
func TestMetadataCallsAllocateOnlyTheirNames(t *testing.T) {
	local, dir := posix.Local(), t.TempDir()
	from, to := filepath.Join(dir, "a"), filepath.Join(dir, "b")
	const names = 7
	got := testing.AllocsPerRun(20, func() {
		created := local.Create(from, 0o600)
		_, found := local.Stat(from)
		if err := errors.Join(created, found, local.Rename(from, to), local.Remove(to), local.MakeFolder(to, 0o700), local.RemoveFolder(to)); err != nil {
			t.Error(err)
		}
	})
	if got > names {
		t.Errorf("%v allocations for %d names", got, names)
	}
}
