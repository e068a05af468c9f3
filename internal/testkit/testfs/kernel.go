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
	t.Cleanup(func() {
		if err := syscall.Unmount(dir, syscall.MNT_DETACH); err != nil {
			t.Error(err)
		}
	})
	return dir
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
	t.Cleanup(func() {
		if err := syscall.Unmount(mounted, syscall.MNT_DETACH); err != nil {
			t.Error(err)
		}
	})
	return mounted
}
