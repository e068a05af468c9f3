package libmpi

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/mlior/mlior/internal/native/dl"
)

// Watch runs work, which calls MPI-IO on a file that is open, and returns the first failure
// of storage in it, whether or not the library reported that.
//
// Open MPI's ompio returns success from collective transfers and closes that storage refused
// or cut short. The thread's errno cannot settle it: a short transfer sets none, and a sound
// transport leaves EPERM or ENOTCONN behind. So for as long as work runs, ompio's own calls to
// the C library pass through this file. Each then takes about 2 µs more, and allocates.
func (l *Library) Watch(call string, work func() error) error {
	if l.Family != OpenMPI {
		return work()
	}
	hooks := fileHooks()
	for i := range hooks {
		hooks[i].swap()
	}
	err := work()
	for i := range hooks {
		hooks[i].swap()
	}
	if errno := syscall.Errno(refusal.Swap(0)); errno != 0 {
		return fmt.Errorf("%s: %w", call, errno)
	}
	return err
}

// refusal is the first errno that a hook has met since Watch began.
var refusal atomic.Int32

// hook holds whichever of an import's two functions is not in its slot.
type hook struct {
	slot  *dl.Func
	other dl.Func
}

func (h *hook) swap() { *h.slot, h.other = h.other, *h.slot }

// fileHooks finds the calls to divert. Use it only after the first open, when Open MPI 4 loads its component for transfers.
var fileHooks = sync.OnceValue(func() (hooks []hook) {
	libc := func(name string) dl.Func { return dl.Func(dl.Process.Address(name)) }
	pread, pwrite := libc("pread"), libc("pwrite")
	wrappers := map[string]uintptr{
		"pread": wrapTransfer(pread), "preadv": wrapVectorTransfer(libc("preadv"), pread),
		"pwrite": wrapTransfer(pwrite), "pwritev": wrapVectorTransfer(libc("pwritev"), pwrite),
		"fsync": wrapFlush(libc("fsync")), "close": wrapFlush(libc("close")), "aio_error": wrapPoll(libc("aio_error")),
	}
	for _, symbol := range []string{Marker, "mca_fbtl_posix_component"} { // Both symbols are in one file from Open MPI 5 on.
		for _, imported := range dl.Imports(dl.Process.Address(symbol), func(name string) bool { return wrappers[name] != 0 }) {
			if !slices.ContainsFunc(hooks, func(h hook) bool { return h.slot == imported.Slot }) {
				hooks = append(hooks, hook{imported.Slot, dl.Func(wrappers[imported.Name])})
			}
		}
	}
	return hooks
})

func wrapFlush(flush dl.Func) uintptr {
	return purego.NewCallback(func(fd uintptr) uintptr {
		result := flush.Call(fd)
		if int32(result) != 0 {
			refusal.CompareAndSwap(0, int32(FileErrno(*dl.ThreadErrno())))
		}
		return result
	})
}

// wrapPoll serves large collective calls, which ompio makes through POSIX AIO.
func wrapPoll(poll dl.Func) uintptr {
	return purego.NewCallback(func(request uintptr) uintptr {
		result := poll.Call(request)
		if errno := int32(result); errno > 0 && syscall.Errno(errno) != syscall.EINPROGRESS {
			refusal.CompareAndSwap(0, errno)
		}
		return result
	})
}

// iovec is C's struct of that name.
type iovec struct{ address, length uintptr }

func wrapTransfer(move dl.Func) uintptr {
	return purego.NewCallback(func(fd, address, length, offset uintptr) int {
		return complete(move, fd, []iovec{{address, length}}, offset, 0)
	})
}

func wrapVectorTransfer(moveAll, move dl.Func) uintptr {
	return purego.NewCallback(func(fd, vector, count, offset uintptr) int {
		moved := int(moveAll.Call(fd, vector, count, offset))
		if moved < 0 && !interrupted() {
			return moved
		}
		return complete(move, fd, unsafe.Slice(dl.Pointer[iovec](vector), int32(count)), offset, uintptr(max(moved, 0)))
	})
}

// complete moves what follows the first done bytes of the pieces, so that a short transfer
// either goes on or shows its cause. It returns the total, less only at the end of the file, or -1.
func complete(move dl.Func, fd uintptr, pieces []iovec, offset, done uintptr) int {
	var end uintptr
	for _, piece := range pieces {
		for end += piece.length; done < end; {
			left := end - done
			switch moved := int(move.Call(fd, piece.address+piece.length-left, left, offset+done)); {
			case moved > 0:
				done += uintptr(moved)
			case moved == 0:
				return int(done)
			case !interrupted():
				return moved
			}
		}
	}
	return int(done)
}

// interrupted reports whether the transfer that just failed should be made again, and otherwise notes its errno.
func interrupted() bool {
	errno := *dl.ThreadErrno()
	if syscall.Errno(errno) == syscall.EINTR {
		return true
	}
	refusal.CompareAndSwap(0, errno)
	return false
}
