package testfs

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/mlior/mlior/internal/host"
	"github.com/mlior/mlior/internal/testenv"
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
