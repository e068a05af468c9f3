package testfs

import (
	"fmt"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/testkit/testenv"
)

// Small returns an empty tmpfs that holds so many bytes.
func Small(t testing.TB, bytes int64) string {
	t.Helper()
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("size=", bytes)); err != nil {
		testenv.Skip(t, "root, to mount a tmpfs")
	}
	return unmountAfter(t, dir)
}

// ReadOnly returns an empty folder that even root cannot write to.
func ReadOnly(t testing.TB) string {
	t.Helper()
	dir := Small(t, 1<<30)
	if err := syscall.Mount("", dir, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""); err != nil {
		t.Fatal(err)
	}
	return dir
}

// Disk returns an empty folder that is not in RAM, so that its files can be evicted.
func Disk(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	if fileSystem, err := host.FileSystem(dir); err != nil || host.InMemory(fileSystem) {
		testenv.Skip(t, "a TMPDIR on a disk")
	}
	return dir
}

// Loop returns an empty ext4 file system of 64 MiB, whose image lies in dir, mounted with the options.
func Loop(t testing.TB, dir, options string) string {
	t.Helper()
	image, mounted := filepath.Join(dir, "image"), t.TempDir()
	testenv.Command{Words: []string{testenv.Program(t, "mkfs.ext4"), "-q", "-b", "4096", image, "64M"}}.Run(t, 0)
	if (testenv.Command{Words: []string{"mount", "-o", "loop," + options, image, mounted}}).Start(t).Finish(t).Code != 0 {
		testenv.Skip(t, "root, to mount a loop device")
	}
	return unmountAfter(t, mounted)
}

// Overlay returns an empty overlay whose layers lie in dir. The mount names them relative to it.
func Overlay(t testing.TB, dir string) string {
	t.Helper()
	mounted := t.TempDir()
	testenv.Command{Words: []string{"mkdir", "lower", "upper", "work"}, Dir: dir}.Run(t, 0)
	words := []string{"mount", "-t", "overlay", "overlay", "-o", "lowerdir=lower,upperdir=upper,workdir=work", mounted}
	if (testenv.Command{Words: words, Dir: dir}).Start(t).Finish(t).Code != 0 {
		testenv.Skip(t, "root, to mount an overlay")
	}
	return unmountAfter(t, mounted)
}

func unmountAfter(t testing.TB, dir string) string {
	t.Cleanup(func() {
		if err := syscall.Unmount(dir, syscall.MNT_DETACH); err != nil {
			t.Error(err)
		}
	})
	return dir
}
