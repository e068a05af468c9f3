package standin

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

var intercepted = []uint32{
	unix.SYS_OPENAT, unix.SYS_STATFS, unix.SYS_IOCTL, unix.SYS_GETXATTR, unix.SYS_FSETXATTR, unix.SYS_FREMOVEXATTR,
}

// The kernel's seccomp_notif, seccomp_notif_resp and seccomp_notif_addfd.
type (
	notification struct {
		id        uint64
		thread, _ uint32
		number    int32
		_         [12]byte
		args      [6]uint64
	}
	response struct {
		id uint64
		reply
	}
	newDescriptor struct {
		id                     uint64
		_, source, _, newFlags uint32
	}
)

// reply is the outcome of a call.
type reply struct {
	value int64
	errno int32 // negative
	flags uint32
}

var (
	success  = reply{}
	toKernel = reply{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
)

func failure(err error) reply {
	errno, known := errors.AsType[syscall.Errno](err)
	if !known {
		errno = unix.EIO
	}
	return reply{errno: -int32(errno)}
}

// call is a system call whose thread waits for a reply.
type call struct {
	notification
	path     string // that the call concerns, by name or descriptor; absolute
	memory   *os.File
	listener int
}

// intercept hands the calling goroutine's calls to handle, and those of its children.
func intercept(handle func(*call) reply) error {
	runtime.LockOSThread() // for good: a filter cannot be lifted, so the thread ends with the goroutine
	program := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}
	for i, number := range intercepted {
		program = append(program, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: number, Jt: uint8(len(intercepted) - i)})
	}
	program = append(program,
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF})
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	// Without the second flag, the Go runtime's signals would make calls happen twice.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags,
		uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]})))
	if errno != 0 {
		return errno
	}
	go serve(int(listener), handle)
	return nil
}

// serve answers until every filtered thread has ended.
func serve(listener int, handle func(*call) reply) {
	defer unix.Close(listener)
	for {
		poll := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(poll, -1); err != nil {
			continue
		}
		if poll[0].Revents&unix.POLLIN == 0 {
			return
		}
		c := &call{listener: listener}
		if _, err := control(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &c.notification); err != nil {
			continue // the caller was interrupted, and will call again
		}
		answer := response{c.id, c.answer(handle)}
		for {
			if _, err := control(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &answer); !errors.Is(err, unix.EINTR) {
				break
			}
		}
	}
}

func control[T any](listener int, request uintptr, argument *T) (int64, error) {
	value, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), request, uintptr(unsafe.Pointer(argument)))
	if errno != 0 {
		return 0, errno
	}
	return int64(value), nil
}

func (c *call) answer(handle func(*call) reply) reply {
	var err error
	if c.memory, err = os.OpenFile(c.proc("mem"), os.O_RDWR, 0); err != nil {
		return toKernel
	}
	defer c.memory.Close()
	switch c.number {
	case unix.SYS_OPENAT:
		c.path = c.resolve(int32(c.args[0]), c.text(c.args[1]))
	case unix.SYS_STATFS, unix.SYS_GETXATTR:
		c.path = c.resolve(unix.AT_FDCWD, c.text(c.args[0]))
	default:
		c.path = c.resolve(int32(c.args[0]), "")
	}
	return handle(c)
}

func (c *call) proc(name string) string { return fmt.Sprintf("/proc/%d/%s", c.thread, name) }

func (c *call) resolve(descriptor int32, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	link := fmt.Sprintf("fd/%d", descriptor)
	if descriptor == unix.AT_FDCWD {
		link = "cwd"
	}
	dir, _ := os.Readlink(c.proc(link))
	return filepath.Join(dir, name)
}

// read returns the caller's memory, cut short where its mapping ends.
func (c *call) read(address uint64, length int) []byte {
	data := make([]byte, length)
	got, _ := c.memory.ReadAt(data, int64(address))
	return data[:got]
}

func (c *call) text(address uint64) string {
	text, _, _ := bytes.Cut(c.read(address, unix.PathMax), []byte{0})
	return string(text)
}

func (c *call) write(address uint64, data []byte) reply {
	if _, err := c.memory.WriteAt(data, int64(address)); err != nil {
		return failure(unix.EFAULT)
	}
	return success
}

// open gives the caller a descriptor for another path than the one it named.
func (c *call) open(path string) reply {
	source, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return failure(err)
	}
	defer unix.Close(source)
	for {
		descriptor, err := control(c.listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &newDescriptor{id: c.id, source: uint32(source), newFlags: unix.O_CLOEXEC})
		if err == nil {
			return reply{value: descriptor}
		}
		if !errors.Is(err, unix.EINTR) {
			return failure(err)
		}
	}
}

func pack[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}
