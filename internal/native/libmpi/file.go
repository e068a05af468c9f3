package libmpi

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	"github.com/mlior/mlior/internal/native/dl"
)

// These are the modes of MPI_File_open.
const (
	modeCreate     = 1
	modeReadOnly   = 2
	modeReadWrite  = 8
	modeUniqueOpen = 32
)

// Transfer is one of the four calls that move data.
type Transfer int

// These are the transfers. Adding Collective to Write or Read gives its collective form.
const (
	Write Transfer = iota
	Read
	Collective
)

var transferNames = [...]string{"MPI_File_write_at", "MPI_File_read_at", "MPI_File_write_at_all", "MPI_File_read_at_all"}

// File is an MPI_File. It stays on the locked thread that opened it.
type File struct {
	Handle Handle

	library   *Library
	errno     *int32
	transfers [len(transferNames)]dl.Func
	getCount  dl.Func

	// These are kept here so that a transfer allocates nothing.
	args   [6]uintptr
	status Status
	count  int32
}

// Spell returns a path as the library needs it, or why it would not open that file.
func (l *Library) Spell(path string) (string, error) {
	// ROMIO takes all before a colon to name a driver, and opens what follows.
	if before, _, found := strings.Cut(path, ":"); found && (l.Family == MPICH || !strings.Contains(before, "/")) {
		return "", fmt.Errorf("MPI-IO would read %q as the name of a file system driver; use a path without a colon", before+":")
	}
	// Open MPI's ompio adds to the path in a buffer of 256 bytes, and overruns it.
	const longestForOpenMPI = 235
	if l.Family == OpenMPI && len(path) > longestForOpenMPI {
		return "", fmt.Errorf("%w: Open MPI takes paths of up to %d bytes; use a shorter or a relative one", syscall.ENAMETOOLONG, longestForOpenMPI)
	}
	if len(path) == 1 { // Open MPI fails on a name this short.
		return "./" + path, nil
	}
	return path, nil
}

// OpenFile opens a file on every rank. Writing creates it if need be, and never truncates.
func (c *Comm) OpenFile(path string, write bool, info Handle) (*File, error) {
	f := &File{library: c.Library, errno: dl.ThreadErrno()}
	functions := map[string]*dl.Func{"MPI_Get_count": &f.getCount}
	for i, name := range transferNames {
		functions[name] = &f.transfers[i]
	}
	if err := dl.Process.Bind(functions); err != nil {
		return nil, fmt.Errorf("%s has no MPI-IO: %w", c.Library, err)
	}
	mode := uintptr(modeReadOnly | modeUniqueOpen)
	if write {
		mode = modeReadWrite | modeCreate | modeUniqueOpen
	}
	if err := f.call("MPI_File_open", c.Handle, uintptr(dl.CString(path)), mode, info, uintptr(unsafe.Pointer(&f.Handle))); err != nil {
		if info, _ := os.Stat(path); info != nil && info.IsDir() { // Open MPI would only say "bad file".
			err = fmt.Errorf("MPI_File_open: %w", syscall.EISDIR)
		}
		return nil, err
	}
	return f, nil
}

//go:uintptrescapes
func (f *File) call(name string, args ...uintptr) error {
	*f.errno = 0
	err := f.library.call(name, args...)
	return explain(err, *f.errno)
}

// explain puts an errno in place of the library's own account, where one is known.
func explain(err error, threadErrno int32) error {
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	errno := ErrnoIn(failure.Text)
	// Any search for a file leaves ENOENT behind, so that errno proves nothing.
	if left := FileErrno(threadErrno); errno == 0 && left != syscall.ENOENT {
		errno = left
	}
	if errno == 0 {
		return err
	}
	return fmt.Errorf("%s: %w", failure.Call, errno)
}

// hidden returns a failure of storage that a call met and did not report, as Open MPI's
// ompio does with most.
func (f *File) hidden(name string) error {
	if errno := LostData(*f.errno); errno != 0 {
		return fmt.Errorf("%s: %w", name, errno)
	}
	return nil
}

// Move makes one call of under 2 GiB, and returns the count from its status.
func (f *File) Move(transfer Transfer, buffer []byte, offset int64) (moved int, err error) {
	if transfer < Collective { // The count of an independent transfer shows what was lost.
		return f.move(transfer, buffer, offset)
	}
	err = f.library.Watch(transferNames[transfer], func() (err error) {
		moved, err = f.move(transfer, buffer, offset)
		return err
	})
	if err != nil {
		return 0, err
	}
	return moved, nil
}

func (f *File) move(transfer Transfer, buffer []byte, offset int64) (int, error) {
	data := unsafe.SliceData(buffer)
	f.args = [6]uintptr{f.Handle, uintptr(offset), dl.Lend(data), uintptr(len(buffer)), f.library.Byte, dl.Lend(&f.status)}
	f.status, *f.errno = Status{}, 0
	returned := f.transfers[transfer].Apply(f.args[:])
	runtime.KeepAlive(data)
	name := transferNames[transfer]
	if errno := *f.errno; int32(returned) != 0 {
		return 0, explain(f.library.Check(name, returned), errno)
	}
	if err := f.hidden(name); err != nil || len(buffer) == 0 {
		return 0, err
	}
	if f.status.bytes(f.library.Family) == uint64(len(buffer)) {
		return len(buffer), nil
	}
	if errno := LostAlone(*f.errno); errno != 0 && transfer < Collective {
		return 0, fmt.Errorf("%s: %w", name, errno)
	}
	f.args = [6]uintptr{dl.Lend(&f.status), f.library.Byte, dl.Lend(&f.count)}
	f.getCount.Apply(f.args[:3])
	if f.count < 0 || int(f.count) > len(buffer) {
		return 0, fmt.Errorf("%s: the library reports %d of %d bytes moved", name, f.count, len(buffer))
	}
	return int(f.count), nil
}

// Size returns the file's length.
func (f *File) Size() (int64, error) {
	var size int64
	err := f.call("MPI_File_get_size", f.Handle, uintptr(unsafe.Pointer(&size)))
	return size, err
}

// Preallocate reserves the file's space. It is collective.
func (f *File) Preallocate(size int64) error {
	return f.checked("MPI_File_preallocate", f.Handle, uintptr(size))
}

// Sync makes what was written durable. It is collective.
func (f *File) Sync() error { return f.checked("MPI_File_sync", f.Handle) }

// Close closes the file. It is collective.
func (f *File) Close() error { return f.checked("MPI_File_close", dl.Lend(&f.Handle)) }

func (f *File) checked(name string, args ...uintptr) error {
	return f.library.Watch(name, func() error {
		if err := f.call(name, args...); err != nil {
			return err
		}
		return f.hidden(name)
	})
}

// View shows a rank one block in every stride, from Start on, as if they were adjacent.
type View struct {
	Start, Stride int64
	BlockBytes    int64
	PieceBytes    int64 // divides the block, which may be too long for MPI's 32-bit counts
}

// SetView makes offsets count only the bytes that the view shows. It is collective.
func (f *File) SetView(view View, info Handle) (err error) {
	l := f.library
	kind := l.Byte
	// derive replaces kind with a type made from it, whose handle the call puts in made.
	made := new(Handle)
	derive := func(name string, args ...uintptr) {
		if *made = 0; err == nil {
			err = l.call(name, append(args, dl.Lend(made))...)
		}
		f.freeType(kind)
		kind = *made
	}
	if view.Stride != view.BlockBytes {
		piece := view.PieceBytes
		if piece > math.MaxInt32 {
			piece &= -piece // Keep the largest power of two that divides it.
			piece = min(piece, 1<<30)
		}
		if view.BlockBytes/piece > math.MaxInt32 {
			return fmt.Errorf("a view holds blocks of up to %d transfers; use larger transfers or more segments", math.MaxInt32)
		}
		derive("MPI_Type_contiguous", uintptr(piece), kind)
		derive("MPI_Type_contiguous", uintptr(view.BlockBytes/piece), kind)
		derive("MPI_Type_create_resized", kind, 0, uintptr(view.Stride))
		if err != nil {
			return err
		}
		defer f.freeType(kind)
		if err := l.call("MPI_Type_commit", uintptr(unsafe.Pointer(&kind))); err != nil {
			return err
		}
	}
	return f.call("MPI_File_set_view", f.Handle, uintptr(view.Start), l.Byte, kind, uintptr(dl.CString("native")), info)
}

func (f *File) freeType(kind Handle) {
	if kind != 0 && kind != f.library.Byte {
		_ = f.library.call("MPI_Type_free", uintptr(unsafe.Pointer(&kind))) // Only an invalid handle fails.
	}
}
