// Package atomicfile replaces a file so that a reader, or a crash, finds the old
// content or the new and never a part.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mlior/mlior/internal/base/oserror"
)

// Write replaces path, or the file that it links to. With durable it also flushes.
// It refuses to replace anything but a regular file.
func Write(path string, data []byte, durable bool) error {
	file, target, err := createBeside(path)
	if err != nil {
		return cause(err)
	}
	_, err = file.Write(data)
	if err == nil && durable {
		err = file.Sync()
	}
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err == nil {
		err = os.Rename(file.Name(), target)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return cause(err)
}

// Check reports what would stop Write, and leaves nothing behind.
func Check(path string) error {
	file, _, err := createBeside(path)
	if err != nil {
		return cause(err)
	}
	_, err = file.Write([]byte{'\n'})
	return cause(errors.Join(err, file.Close(), os.Remove(file.Name())))
}

// Target returns the file that Write would replace.
func Target(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func createBeside(path string) (file *os.File, target string, err error) {
	target = Target(path)
	old, err := os.Lstat(target)
	switch {
	case err == nil && !old.Mode().IsRegular():
		return nil, "", errors.New("it is not a regular file")
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, "", err
	}
	folder, _ := filepath.Split(target) // The path is not cleaned, because "link/.." is not the folder that holds the link.
	name := folder + ".mlior-" + rand.Text()[:12] + ".tmp"
	file, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil && old != nil {
		_ = file.Chmod(old.Mode().Perm()) // Some file systems have no modes.
	}
	return file, target, err
}

// cause drops the temporary name, which means nothing to the user.
func cause(err error) error {
	if linkError, ok := errors.AsType[*os.LinkError](err); ok {
		return linkError.Err
	}
	return oserror.Cause(err)
}
