package target

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Publish writes a small file so that a reader, or a crash, finds all of it or none, and makes
// it durable. The data goes first to draft, which must not hold an earlier run's. Prepare, unless
// nil, may create the file beforehand, to lock it or to set who may read it.
func Publish(t Target, name, draft string, data []byte, prepare func(name string) error) (err error) {
	if !t.Has(Renames) {
		return t.Put(name, data)
	}
	if prepare != nil {
		err = prepare(draft)
	}
	if err == nil {
		err = t.Put(draft, data)
	}
	if err == nil {
		err = t.Rename(draft, name)
	}
	if err != nil {
		_ = t.Remove(draft) // The first error says more.
		return err
	}
	return t.FlushFolder(filepath.Dir(name))
}

// OpenPlain is Peek for a name that must be a regular file.
func OpenPlain(t Target, name string) (Reader, error) {
	file, err := t.Peek(name)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && !info.Mode().IsRegular() {
		return nil, cmp.Or(file.Close(), fmt.Errorf("%s is not a plain file", name))
	}
	return file, nil
}

// ReadFile returns up to limit bytes of a regular file.
func ReadFile(t Target, name string, limit int64) ([]byte, error) {
	file, err := OpenPlain(t, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// NoReadAhead asks that reads of a file bring no more than their own pages into the cache.
func NoReadAhead(file Reader) {
	if local, ok := file.(interface{ Fd() uintptr }); ok {
		_ = unix.Fadvise(int(local.Fd()), 0, 0, unix.FADV_RANDOM) // It is only advice.
	}
}

// ReadFolder returns a folder's entries, sorted by name.
func ReadFolder(t Target, folder string) (entries []fs.DirEntry, err error) {
	for entry, err := range t.List(folder) {
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(a.Name(), b.Name()) })
	return entries, nil
}

// MakeFolders makes a folder and any that are missing above it. One that exists is no error.
func MakeFolders(t Target, name string, mode fs.FileMode) error {
	err := t.MakeFolder(name, mode)
	if parent := filepath.Dir(name); errors.Is(err, fs.ErrNotExist) && parent != name {
		if err = MakeFolders(t, parent, mode); err == nil {
			err = t.MakeFolder(name, mode)
		}
	}
	if err != nil {
		if info, statErr := t.Stat(name); statErr == nil && info.Mode.IsDir() {
			return nil
		}
	}
	return err
}

// RemoveFileOrFolder removes a file or an empty folder.
func RemoveFileOrFolder(t Target, name string) error {
	err := t.Remove(name)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if folderErr := t.RemoveFolder(name); !errors.Is(folderErr, syscall.ENOTDIR) {
		return folderErr
	}
	return err
}

// IgnoreMissing returns nil for the error of a name that does not exist.
func IgnoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
