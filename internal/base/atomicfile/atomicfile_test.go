package atomicfile_test

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/mlior/mlior/internal/base/atomicfile"
	"github.com/mlior/mlior/internal/testkit/testfs"
)

func wantOnly(t *testing.T, path, content string) {
	t.Helper()
	data, _ := os.ReadFile(path)
	entries, _ := os.ReadDir(filepath.Dir(path))
	if string(data) != content || len(entries) != 1 {
		t.Errorf("%s holds %q among %v; want %q alone", path, data, entries, content)
	}
}

func TestADurableWriteFlushesBeforeItReplaces(t *testing.T) {
	mounted, backing := testfs.Mount(t, func(call *testfs.Call) syscall.Errno {
		if call.Op == testfs.Sync {
			return syscall.EIO
		}
		return 0
	})
	if err := atomicfile.Write(mounted+"/file", []byte("old"), false); err != nil {
		t.Fatal(err)
	}
	if err := atomicfile.Write(mounted+"/file", []byte("new"), true); !errors.Is(err, syscall.EIO) {
		t.Errorf("got %v, want the error of the flush", err)
	}
	wantOnly(t, backing+"/file", "old")
}

func TestLinksAndModesSurvive(t *testing.T) {
	file, link := t.TempDir()+"/file", t.TempDir()+"/link"
	if err := errors.Join(os.WriteFile(file, nil, 0o600), os.Symlink(file, link), atomicfile.Write(link, []byte("new"), true)); err != nil {
		t.Fatal(err)
	}
	wantOnly(t, file, "new")
	if info, err := os.Stat(file); err != nil || info.Mode() != 0o600 {
		t.Errorf("the mode changed: %v, %v", info, err)
	}
}

func TestAPipeIsNotReplaced(t *testing.T) {
	pipe := t.TempDir() + "/pipe"
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := atomicfile.Write(pipe, nil, false); err == nil {
		t.Error("a pipe was replaced")
	}
}
