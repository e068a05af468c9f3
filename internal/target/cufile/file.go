package cufile

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/mlior/mlior/internal/native/dl"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/posix"
)

type file struct {
	*posix.File
	caller
	handle  uintptr
	scratch *twin // for buffers that have no twin of their own
}

func (f *file) WriteAt(buffer []byte, offset int64) (int, error) {
	return f.transfer(target.Write, buffer, offset)
}

func (f *file) ReadAt(buffer []byte, offset int64) (int, error) {
	return f.transfer(target.Read, buffer, offset)
}

func (f *file) transfer(direction target.Direction, buffer []byte, offset int64) (int, error) {
	if len(buffer) == 0 {
		return 0, nil
	}
	if t, at := f.find(buffer); t != nil {
		return f.move(direction, t, at, len(buffer), offset)
	}
	err := f.growScratch(len(buffer))
	if err == nil && direction == target.Write {
		err = f.upload(f.scratch.base, buffer)
	}
	if err != nil {
		return 0, err
	}
	n, err := f.move(direction, f.scratch, 0, len(buffer), offset)
	if n > 0 && direction == target.Read {
		err = f.download(buffer[:n], f.scratch.base)
	}
	return n, err
}

func (f *file) growScratch(size int) (err error) {
	if f.scratch != nil && f.scratch.size >= size {
		return nil
	}
	if err := f.dropScratch(); err != nil {
		return err
	}
	f.scratch, err = f.newTwin(size)
	return err
}

func (f *file) dropScratch() error {
	scratch := f.scratch
	if f.scratch = nil; scratch == nil {
		return nil
	}
	return scratch.release()
}

// move makes one transfer between the file and a part of GPU memory.
func (f *file) move(direction target.Direction, t *twin, at uintptr, length int, offset int64) (moved int, err error) {
	if f.driver == nil {
		return f.moveThroughHost(direction, t.bounce[at:][:length], t.base+at, offset)
	}
	function, name := f.driver.read, "cuFileRead"
	if direction == target.Write {
		function, name = f.driver.write, "cuFileWrite"
	}
	err = f.inContext(func() error {
		errno := dl.ThreadErrno()
		*errno = 0
		// Always the registered base and an offset, or cuFile stages the data itself.
		switch n := int(f.call(function, f.handle, t.base, uintptr(length), uintptr(offset), at)); {
		case n == -1 && *errno != 0:
			return fmt.Errorf("%s: %w", name, syscall.Errno(*errno))
		case n < 0:
			return statusError(name, uintptr(-n))
		default:
			moved = n
			return nil
		}
	})
	return moved, err
}

// moveThroughHost is what a program without GPUDirect does. Both steps are the transfer.
func (f *file) moveThroughHost(direction target.Direction, bounce []byte, address uintptr, offset int64) (int, error) {
	if direction == target.Write {
		if err := f.download(bounce, address); err != nil {
			return 0, err
		}
		return f.File.WriteAt(bounce, offset)
	}
	n, err := f.File.ReadAt(bounce, offset)
	if n > 0 {
		err = f.upload(address, bounce[:n])
	}
	return n, err
}

func (f *file) Close() (err error) {
	if f.handle != 0 {
		err = f.inContext(func() error {
			f.call(f.driver.deregisterHandle, f.handle)
			return nil
		})
		f.handle = 0
	}
	return errors.Join(err, f.dropScratch(), f.File.Close())
}
