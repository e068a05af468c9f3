// Package source lists and reads a user's own samples, in a folder, a zip or a tar.
// It only ever reads them.
package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/oserror"
	"github.com/mlior/mlior/training/internal/audience"
	"github.com/mlior/mlior/training/internal/catalog"
	"github.com/mlior/mlior/training/internal/format"
)

// Kind says what holds the samples.
type Kind string

// The kinds.
const (
	Folder  Kind = "folder"
	Zip     Kind = "zip"
	Tar     Kind = "tar"
	GzipTar Kind = "tar.gz"
)

const longestName = 4000 // leaves room for a mount point under PATH_MAX

// Source is a list of samples, and where they are.
type Source struct {
	Path  string
	Kind  Kind
	Table catalog.Catalog
	// Changed is the latest modification time, in nanoseconds, to tell one state of the source from another.
	Changed int64
	// Audience may read every sample and every name.
	Audience audience.Audience
}

// List finds the samples to pack. Names that are unsafe to unpack, and links that
// lead out of the source, are refused.
func List(ctx context.Context, location string) (*Source, error) {
	info, err := os.Stat(location)
	if err != nil {
		return nil, oserror.Cause(err)
	}
	s := &Source{Path: location, Kind: Folder, Changed: info.ModTime().UnixNano(), Audience: audience.Above(location)}
	s.Audience.Narrow(location)
	switch {
	case info.IsDir():
		seen := map[string]bool{".": true} // of the folders
		err = Walk(ctx, location, Confined, func(name string, info fs.FileInfo) error {
			s.Audience.Narrow(location + "/" + name)
			for folder := path.Dir(name); !seen[folder]; folder = path.Dir(folder) {
				seen[folder] = true
				s.Audience.Narrow(location + "/" + folder)
			}
			s.Changed = max(s.Changed, info.ModTime().UnixNano())
			return s.add(name, info.Size())
		})
	case info.Mode().IsRegular():
		err = s.listArchive(ctx, info.Size())
	default:
		err = errors.New("it is neither a folder nor a regular file")
	}
	if err == nil && s.Table.Names() == 0 {
		err = errors.New("it holds no files, or only hidden ones, with a name or a folder that starts with a dot")
	}
	if err != nil {
		return nil, err
	}
	return s, s.checkUnique()
}

func (s *Source) listArchive(ctx context.Context, size int64) error {
	file, err := os.Open(s.Path)
	if err != nil {
		return oserror.Cause(err)
	}
	defer file.Close()
	return s.listFrom(ctx, file, size)
}

func (s *Source) listFrom(ctx context.Context, file io.ReaderAt, size int64) error {
	var magic [4]byte
	_, _ = file.ReadAt(magic[:], 0) // a file this short fails as a tar
	switch string(magic[:]) {
	case "PK\x03\x04", "PK\x05\x06":
		s.Kind = Zip
		return s.listZip(ctx, file, size)
	default:
		if s.Kind = Tar; format.Gzipped(magic[:]) {
			s.Kind = GzipTar
		}
		return s.listTar(ctx, file, size)
	}
}

func (s *Source) add(name string, size int64) error {
	clean, err := SafeName(name)
	switch {
	case err != nil:
		return err
	case size < 0 || size > catalog.MaxValue:
		return fmt.Errorf("entry %q claims an impossible size", name)
	case s.Table.Names() == catalog.MaxEntries:
		return catalog.ErrFull
	}
	s.Table.AddName(clean)
	s.Table.Sizes.Add(size)
	return nil
}

func escapes(name string) error {
	slashed := strings.ReplaceAll(name, `\`, "/")
	drive := len(slashed) > 2 && slashed[1:3] == ":/"
	if drive || strings.HasPrefix(slashed, "/") || slices.Contains(strings.Split(slashed, "/"), "..") {
		return fmt.Errorf("entry %q would escape the target; make the archive again with relative names", name)
	}
	return nil
}

// SafeName returns an entry's name as a clean path that stays below any folder.
func SafeName(name string) (string, error) {
	if err := escapes(name); err != nil {
		return "", err
	}
	clean := path.Clean(name)
	if clean == "." || len(clean) > longestName || strings.ContainsAny(clean, "\x00\r\n") {
		return "", fmt.Errorf("entry %.200q has a name that is empty, over %d bytes or not one line; rename it", name, longestName)
	}
	return clean, nil
}

func (s *Source) checkUnique() error {
	order := make([]int32, s.Table.Names())
	for i := range order {
		order[i] = int32(i)
	}
	compare := func(a, b int32) int { return bytes.Compare(s.Table.NameBytes(int64(a)), s.Table.NameBytes(int64(b))) }
	slices.SortFunc(order, func(a, b int32) int { return cmp.Or(compare(a, b), cmp.Compare(a, b)) })
	for i := 1; i < len(order); i++ {
		if compare(order[i-1], order[i]) == 0 {
			return fmt.Errorf("it has two entries named %q; remove one", s.Table.Name(int64(order[i])))
		}
	}
	return nil
}
