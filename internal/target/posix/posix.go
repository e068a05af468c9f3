// Package posix does I/O by pread and pwrite. Other back ends that work on a file
// descriptor build on its File.
package posix

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/target"
)

const createMode = 0o664

// Options say how files are opened and used.
type Options struct {
	Direct     bool // O_DIRECT
	RangeLocks bool // hold an fcntl lock over each transfer
	Libc       bool // call through the C library, where preloaded libraries see it
}

// Backend is the POSIX back end.
type Backend struct {
	options Options
	libc    *libcFunctions // nil for plain system calls
}

// New makes the back end.
func New(options Options) (*Backend, error) {
	if !options.Libc {
		return &Backend{options: options}, nil
	}
	functions, err := loadLibc()
	if err != nil {
		return nil, err
	}
	return &Backend{options, functions}, nil
}

// Traits returns what a back end with these options declares.
func (o Options) Traits() target.Traits {
	traits := target.Traits{Name: "POSIX", CallPath: "syscall", Direct: o.Direct, MayDirect: true, Real: true}
	if o.Libc {
		traits.CallPath = "libc"
	}
	if o.Direct {
		traits.Alignment = int64(os.Getpagesize())
	}
	return traits
}

// Traits implements target.Backend.
func (b *Backend) Traits() target.Traits { return b.options.Traits() }

// Close implements target.Backend.
func (*Backend) Close() error { return nil }

// Open implements target.Backend.
func (b *Backend) Open(request target.OpenRequest) (target.File, error) {
	file, err := b.OpenFile(request)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// OpenFile is Open for the back ends that build on this one.
func (b *Backend) OpenFile(request target.OpenRequest) (*File, error) {
	flags := unix.O_RDONLY
	if request.Direction == target.Write {
		flags = unix.O_RDWR | unix.O_CREAT
	}
	if b.options.Direct || request.Direct {
		flags |= unix.O_DIRECT
	}
	file, _ := request.Reuse.(*File)
	if file == nil {
		file = new(File)
	}
	*file = File{calls: kernel{}, rangeLocks: b.options.RangeLocks, plain: b.libc == nil && !b.options.RangeLocks}
	if b.libc != nil {
		file.calls = &libc{functions: b.libc}
	}
	var err error
	if file.plain { // This leaves out four frames: see transfer.
		file.fd, err = outcome(onPath(unix.SYS_OPENAT, request.Path, uintptr(flags|unix.O_CLOEXEC), createMode, nil))
	} else {
		err = file.open(request.Path, flags)
	}
	if err != nil {
		return nil, err
	}
	return file, nil
}

// File is an open descriptor.
type File struct {
	fd         int
	calls      calls
	rangeLocks bool
	plain      bool         // calls need neither libc nor locks, and go straight to the kernel
	lock       unix.Flock_t // kept here so that a transfer allocates nothing
}

func outcome(returned int) (int, error) {
	if returned < 0 {
		return 0, syscall.Errno(-returned)
	}
	return returned, nil
}

func (f *File) open(path string, flags int) error {
	return retry(func() (err error) {
		f.fd, err = f.calls.open(path, flags|unix.O_CLOEXEC, createMode)
		return err
	})
}

// Descriptor serves target.Descriptor.
func (f *File) Descriptor() int { return f.fd }

// ReadAt implements target.File.
func (f *File) ReadAt(buffer []byte, offset int64) (int, error) {
	if f.plain {
		return outcome(transfer(unix.SYS_PREAD64, f.fd, buffer, offset))
	}
	return f.move(unix.F_RDLCK, calls.pread, buffer, offset)
}

// WriteAt implements target.File.
func (f *File) WriteAt(buffer []byte, offset int64) (int, error) {
	if f.plain {
		return outcome(transfer(unix.SYS_PWRITE64, f.fd, buffer, offset))
	}
	return f.move(unix.F_WRLCK, calls.pwrite, buffer, offset)
}

// move makes a transfer through f.calls, under a range lock if those were asked for. The lock belongs
// to the open file and not to the process, so that it holds between ranks that share a process.
func (f *File) move(kind int16, call func(calls, int, []byte, int64) (int, error), buffer []byte, offset int64) (int, error) {
	if !f.rangeLocks {
		n, err := call(f.calls, f.fd, buffer, offset)
		return max(n, 0), err
	}
	if len(buffer) == 0 {
		return 0, nil // a lock of length 0 would cover the whole file
	}
	f.lock = unix.Flock_t{Type: kind, Whence: io.SeekStart, Start: offset, Len: int64(len(buffer))}
	if err := retry(func() error { return f.calls.lock(f.fd, &f.lock) }); err != nil {
		return 0, fmt.Errorf("taking a range lock: %w", err)
	}
	n, err := call(f.calls, f.fd, buffer, offset)
	f.lock.Type = unix.F_UNLCK
	unlockErr := retry(func() error { return f.calls.lock(f.fd, &f.lock) })
	switch {
	case err != nil:
		return 0, err
	case unlockErr != nil:
		return n, fmt.Errorf("releasing a range lock: %w", unlockErr)
	}
	return n, nil
}

// Sync implements target.File.
func (f *File) Sync() error { return retry(func() error { return f.calls.fsync(f.fd) }) }

// Close implements target.File.
func (f *File) Close() error {
	fd := f.fd
	f.fd = -1 // the number may be another worker's from now on
	if f.plain {
		_, err := outcome(transfer(unix.SYS_CLOSE, fd, nil, 0))
		return err
	}
	return f.calls.close(fd)
}

func retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
