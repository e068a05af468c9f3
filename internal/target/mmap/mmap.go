// Package mmap does I/O by copying to and from a shared mapping of the file.
package mmap

import (
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/posix"
)

// Options are IOR's.
type Options struct {
	AdvisePattern  bool // sequential at first, and random once an access goes backwards
	AdviseDontNeed bool
	Libc           bool // for open and close
}

// Traits returns what the back end declares.
func Traits() target.Traits { return target.Traits{Name: "MMAP", CallPath: "mmap", Real: true} }

// New makes the back end.
func New(options Options) (target.Backend, error) {
	files, err := posix.New(posix.Options{Libc: options.Libc})
	if err != nil {
		return nil, err
	}
	return &backend{files, options, holdCollector()}, nil
}

type backend struct {
	files   *posix.Backend
	options Options
	release func() // the collector, held from now so that no open pauses the process
}

func (*backend) Traits() target.Traits { return Traits() }

func (b *backend) Close() error {
	b.release()
	return nil
}

func (b *backend) Open(request target.OpenRequest) (target.File, error) {
	opened, err := b.files.OpenFile(request)
	if err != nil {
		return nil, err
	}
	f := &file{File: opened, options: b.options, protection: unix.PROT_READ, resident: newResident(), release: holdCollector()}
	wanted := int64(0)
	if request.Direction == target.Write {
		f.protection, wanted = unix.PROT_READ|unix.PROT_WRITE, request.Size
	}
	if err := f.start(wanted); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

type file struct {
	*posix.File
	options    Options
	protection int
	memory     []byte // can reach past the end of the file
	size       int64  // of the file, when last seen
	next       int64  // the end of the last transfer
	resident   resident
	random     bool
	release    func() // the collector: a hung worker's file outlives the back end
}

// start maps the file, lengthened to the wanted size. Ranks that share it all want the same.
func (f *file) start(wanted int64) error {
	var stat unix.Stat_t
	if err := unix.Fstat(f.Descriptor(), &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		return unix.EISDIR
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFREG && stat.Size < wanted {
		if err := unix.Ftruncate(f.Descriptor(), wanted); err != nil {
			return fmt.Errorf("sizing the file to %d bytes for mmap: %w", wanted, err)
		}
	}
	return f.follow()
}

// follow looks at the file's size again, and maps all of it.
func (f *file) follow() (err error) {
	if f.size, err = unix.Seek(f.Descriptor(), 0, io.SeekEnd); err != nil || f.size <= int64(len(f.memory)) {
		return err
	}
	length := max(f.size, 2*int64(len(f.memory)))
	if err := f.unmap(); err != nil {
		return err
	}
	if f.memory, err = unix.Mmap(f.Descriptor(), 0, int(length), f.protection, unix.MAP_SHARED); err != nil {
		f.size = 0
		return fmt.Errorf("mapping %d bytes: %w", length, err)
	}
	if f.options.AdvisePattern {
		f.random = false
		f.advise(unix.MADV_SEQUENTIAL)
	}
	if f.options.AdviseDontNeed {
		f.advise(unix.MADV_DONTNEED)
	}
	return nil
}

func (f *file) advise(advice int) { _ = unix.Madvise(f.memory, advice) } // refused advice harms nothing

// AdviseRandom serves target.AdviseRandom. Page faults heed only the advice on their mapping.
func (f *file) AdviseRandom() bool {
	f.random = true
	return unix.Madvise(f.memory, unix.MADV_RANDOM) == nil
}

func (f *file) unmap() error {
	memory := f.memory
	if f.memory = nil; memory == nil {
		return nil
	}
	return unix.Munmap(memory)
}

func (f *file) ReadAt(buffer []byte, offset int64) (int, error) {
	if offset+int64(len(buffer)) > f.size {
		if err := f.follow(); err != nil || offset >= f.size {
			return 0, err
		}
		buffer = buffer[:min(int64(len(buffer)), f.size-offset)]
	}
	if !f.copy(target.Read, buffer, offset) {
		return f.File.ReadAt(buffer, offset)
	}
	return len(buffer), nil
}

func (f *file) WriteAt(buffer []byte, offset int64) (int, error) {
	if last := len(buffer) - 1; last >= 0 && offset+int64(last) >= f.size {
		// Unlike ftruncate, this cannot shorten a file that another rank has lengthened.
		if _, err := f.File.WriteAt(buffer[last:], offset+int64(last)); err != nil {
			return 0, err
		}
		if err := f.follow(); err != nil {
			return 0, err
		}
	}
	if !f.copy(target.Write, buffer, offset) {
		return f.File.WriteAt(buffer, offset)
	}
	return len(buffer), nil
}

// copy reports false where the kernel raised SIGBUS: on a full disk, a truncated file
// or a failed read. The signal does not say which, so callers repeat the transfer as
// a system call, which does.
func (f *file) copy(direction target.Direction, buffer []byte, offset int64) (copied bool) {
	end := offset + int64(len(buffer))
	if offset < 0 || end < offset || end > f.size {
		return false
	}
	defer func(before bool) {
		debug.SetPanicOnFault(before)
		if failure := recover(); failure != nil {
			if _, fault := failure.(interface{ Addr() uintptr }); !fault {
				panic(failure)
			}
		}
	}(debug.SetPanicOnFault(true))
	f.account(offset, end)
	if direction == target.Write {
		copy(f.memory[offset:end], buffer)
	} else {
		copy(buffer, f.memory[offset:end])
	}
	return true
}

func (f *file) account(offset, end int64) {
	if f.options.AdvisePattern && !f.random && offset < f.next {
		f.random = true
		f.advise(unix.MADV_RANDOM)
	}
	if f.resident.full() {
		f.resident.release(f.memory)
	}
	f.resident.add(span{offset, end}, f.next)
	f.next = end
}

func (f *file) Sync() error {
	if f.memory == nil {
		return f.File.Sync()
	}
	return unix.Msync(f.memory, unix.MS_SYNC)
}

func (f *file) Close() error {
	defer f.release()
	return errors.Join(f.unmap(), f.File.Close())
}
