package phase

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/oserror"
)

// CheckStored fails unless a file that was just written and closed holds at least so many
// bytes and, if it was written densely, no hole among them. Some MPI libraries and file
// systems report success for writes that were refused. A device passes.
func CheckStored(path string, bytes int64, dense bool) error {
	file, err := os.Open(path) // a network file system asks its server at an open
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
