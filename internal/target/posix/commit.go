package posix

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/native/dl"
)

// The calls that commit files. They are timed with the data's, so a preloaded library
// must see them too.

func visibleCalls() calls {
	if dl.Preloaded() {
		if functions, err := loadLibc(); err == nil { // or no back end could have started
			return &libc{functions: functions}
		}
	}
	return kernel{}
}

func withOpen(path string, flags int, use func(*File) error) error {
	file := File{calls: visibleCalls()}
	err := file.open(path, flags)
	if err == nil {
		err = cmp.Or(use(&file), file.Close())
	}
	if err != nil {
		return &fs.PathError{Op: "flush", Path: path, Err: err}
	}
	return nil
}

// SyncFolder makes the names in a folder durable, where that can be asked for.
func SyncFolder(path string) error {
	err := withOpen(path, unix.O_RDONLY|unix.O_DIRECTORY, (*File).Sync)
	// A folder may be writable and not readable, and some servers commit names at once.
	if errors.Is(err, unix.EACCES) || errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

// WriteDurably writes and flushes a small file. It neither truncates nor follows a link.
func WriteDurably(path string, data []byte) error {
	return withOpen(path, unix.O_WRONLY|unix.O_CREAT|unix.O_NOFOLLOW, func(file *File) error {
		if err := MoveAll(file.WriteAt, data, io.ErrShortWrite); err != nil {
			return err
		}
		return file.Sync()
	})
}

// MoveAll writes or reads the start of a small file. It goes on after a short transfer,
// since only the next call says why it was short.
func MoveAll(move func([]byte, int64) (int, error), buffer []byte, noProgress error) error {
	for done := 0; done < len(buffer); {
		n, err := move(buffer[done:], int64(done))
		if done += n; n == 0 && !errors.Is(err, unix.EINTR) {
			return cmp.Or(err, noProgress)
		}
	}
	return nil
}

// Rename is rename(2).
func Rename(from, to string) error {
	if err := retry(func() error { return visibleCalls().rename(from, to) }); err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}
