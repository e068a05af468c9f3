package target

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/oserror"
)

// CheckStored fails unless a file that was just written and closed holds at least so many
// bytes and, if it was written densely, no hole among them. Some MPI libraries and file
// systems report success for writes that were refused. A device passes.
func CheckStored(t Target, path string, bytes int64, dense bool) error {
	if t.Traits().NoFiles {
		return nil
	}
	file, err := t.Peek(path)
	if err != nil {
		return fmt.Errorf("%s cannot be checked after the write: %w", path, oserror.Cause(err))
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return fmt.Errorf("%s cannot be checked after the write: %w", path, oserror.Cause(err))
	case !info.Mode().IsRegular():
		return nil
	case info.Size() < bytes:
		return fmt.Errorf("%s has %d of the %d bytes that were written: the storage lost writes that were reported as done", path, info.Size(), bytes)
	case dense:
		if hole, err := file.Seek(0, unix.SEEK_HOLE); err == nil && hole < bytes {
			return fmt.Errorf("%s has a hole at offset %d, where data was written: the storage lost writes that were reported as done", path, hole)
		}
	}
	return nil
}

// CheckFilled is CheckStored for a format such as HDF5, which sets a file's size itself and
// leaves gaps of its own. It fails unless so many bytes of the file lie outside holes.
func CheckFilled(t Target, path string, bytes int64) error {
	if err := CheckStored(t, path, bytes, false); err != nil || t.Traits().NoFiles {
		return err
	}
	file, err := t.Peek(path)
	if err != nil {
		return fmt.Errorf("%s cannot be checked after the write: %w", path, oserror.Cause(err))
	}
	defer file.Close()
	for filled, hole := int64(0), int64(0); filled < bytes; {
		data, err := file.Seek(hole, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			return fmt.Errorf("%s holds %d of the %d bytes that were written, and holes: the storage lost writes that were reported as done", path, filled, bytes)
		}
		if err == nil {
			hole, err = file.Seek(data, unix.SEEK_HOLE)
		}
		if err != nil || hole <= data { // the file system does not show its holes
			break
		}
		filled += hole - data
	}
	return nil
}
