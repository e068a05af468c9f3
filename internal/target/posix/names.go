package posix

import (
	"io/fs"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The calls of this file take a path without allocating, which those of package unix do not.

// workingFolder is AT_FDCWD as an argument.
const workingFolder = ^uintptr(-unix.AT_FDCWD - 1)

// terminate copies a path into an empty buffer, and reports whether it fits.
func terminate(buffer []byte, path string) bool {
	return copy(buffer, path) < len(buffer) && strings.IndexByte(path, 0) < 0
}

// onPath is onName for a path. It makes the call again if it is interrupted.
func onPath(call uintptr, path string, a, b uintptr, out unsafe.Pointer) int {
	var name [256]byte // Only a longer one pays for clearing a whole page.
	if terminate(name[:], path) {
		if returned := onName(call, &name[0], a, b, out); returned != -int(unix.EINTR) {
			return returned
		}
	}
	return onAnyPath(call, path, a, b, out)
}

func onAnyPath(call uintptr, path string, a, b uintptr, out unsafe.Pointer) int {
	var name [unix.PathMax]byte
	if !terminate(name[:], path) {
		return -int(badPath(path))
	}
	for {
		if returned := onName(call, &name[0], a, b, out); returned != -int(unix.EINTR) {
			return returned
		}
	}
}

func badPath(path string) syscall.Errno {
	if len(path) >= unix.PathMax {
		return unix.ENAMETOOLONG
	}
	return unix.EINVAL
}

func pathOutcome(op, path string, returned int) error {
	_, err := outcome(returned)
	return pathError(op, path, err)
}

func (kernel) open(path string, flags int, mode uint32) (int, error) {
	return outcome(onPath(unix.SYS_OPENAT, path, uintptr(flags), uintptr(mode), nil))
}

func (kernel) rename(from, to string) error {
	var source, destination [unix.PathMax]byte
	if !terminate(source[:], from) || !terminate(destination[:], to) {
		return badPath(from + to)
	}
	_, _, errno := syscall.Syscall6(unix.SYS_RENAMEAT, workingFolder, uintptr(unsafe.Pointer(&source)), workingFolder, uintptr(unsafe.Pointer(&destination)), 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

func (*local) Lookup(path string, fresh bool) error {
	if fresh {
		return pathOutcome("stat", path, onPath(unix.SYS_STATX, path, unix.AT_STATX_FORCE_SYNC, unix.STATX_BASIC_STATS, unsafe.Pointer(new(unix.Statx_t))))
	}
	return pathOutcome("stat", path, onPath(unix.SYS_NEWFSTATAT, path, 0, 0, unsafe.Pointer(new(unix.Stat_t))))
}

func (*local) Remove(path string) error {
	return pathOutcome("remove", path, onPath(unix.SYS_UNLINKAT, path, 0, 0, nil))
}

func (*local) RemoveFolder(path string) error {
	return pathOutcome("remove", path, onPath(unix.SYS_UNLINKAT, path, unix.AT_REMOVEDIR, 0, nil))
}

func (*local) MakeFolder(path string, mode fs.FileMode) error {
	return pathOutcome("mkdir", path, onPath(unix.SYS_MKDIRAT, path, uintptr(mode.Perm()), 0, nil))
}

func (*local) MakeNode(path string, mode fs.FileMode) error {
	return pathOutcome("mknod", path, onPath(unix.SYS_MKNODAT, path, unix.S_IFREG|uintptr(mode.Perm()), 0, nil))
}
