package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/oserror"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/textfile"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/input/iorimport"
	"github.com/mlior/mlior/result"
)

const (
	// iorOutputLimit leaves room for a job's other output around thousands of tests.
	iorOutputLimit = 64 * units.MiB
	// resultLimit is the size at which result.Decode gives up.
	resultLimit = units.GiB
)

// resultReader reads the arguments of report and compare.
type resultReader struct {
	stderr    io.Writer
	fullNames bool                    // label systems by their paths, since their names are alike
	read      []fs.FileInfo           // every file that gave a result, so that no output replaces one
	paths     map[*result.File]string // where each result came from
}

// system reads the results of one system and gives them a label. A file named twice counts once.
func (r *resultReader) system(paths []string, label string) ([]*result.File, error) {
	var files []*result.File
	own := &resultReader{stderr: r.stderr, paths: map[*result.File]string{}}
	for _, path := range paths {
		more, err := own.fileOrFolder(path)
		if err != nil {
			return nil, exit.Usagef("%s", plain.Line(fmt.Sprintf("cannot read %s: %v", path, oserror.Cause(err))))
		}
		files = append(files, more...)
	}
	files, r.read = iorimport.JoinIO500(files, own.paths), append(r.read, own.read...)
	if label == "" && slices.ContainsFunc(files, func(file *result.File) bool { return file.Label != "" }) {
		return files, nil
	}
	name := nameOf(paths[0])
	if r.fullNames {
		name = filepath.Clean(paths[0])
	} else if len(paths) > 1 {
		name = nameOf(filepath.Dir(paths[0]))
	}
	for _, file := range files {
		file.Label = cmp.Or(label, name)
	}
	return files, nil
}

// nameOf names a system after its file, or after its folder if the file's name says nothing.
func nameOf(path string) string {
	if path == "-" {
		return "standard input"
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if filepath.Base(path) == "result.json" {
		path = filepath.Dir(path)
	}
	name := filepath.Base(path)
	if slices.Contains([]string{".json", ".txt", ".out", ".log"}, strings.ToLower(filepath.Ext(name))) {
		return cmp.Or(strings.TrimSuffix(name, filepath.Ext(name)), name)
	}
	return name
}

func (r *resultReader) fileOrFolder(path string) ([]*result.File, error) {
	if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
		return r.file(path)
	}
	evaluation := filepath.Join(path, "result.json")
	if _, err := os.Stat(evaluation); err == nil {
		files, err := r.file(evaluation)
		return files, inFile("result.json", err)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var files []*result.File
	var skipped []string
	for _, entry := range entries {
		member := filepath.Join(path, entry.Name())
		if info, err := os.Stat(member); err != nil || !info.Mode().IsRegular() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		more, err := r.file(member)
		if errors.Is(err, iorimport.ErrForeign) {
			skipped = append(skipped, entry.Name())
		} else if err != nil {
			return nil, inFile(entry.Name(), err)
		}
		files = append(files, more...)
	}
	if len(files) == 0 && len(r.read) == 0 {
		return nil, errors.New("the folder holds no result.json, no other mlior result and no output of IOR's, mdtest's or IO500's")
	}
	if len(skipped) > 0 {
		fmt.Fprintln(r.stderr, plain.Line(fmt.Sprintf("mlior: note: not results, so left out of %s: %s", path, plain.Shorten(strings.Join(skipped, ", "), 200))))
	}
	return files, nil
}

func inFile(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, oserror.Cause(err))
}

func (r *resultReader) file(path string) ([]*result.File, error) {
	source := os.Stdin
	if path != "-" {
		var err error
		if source, err = os.Open(path); err != nil {
			return nil, err
		}
		defer source.Close()
	}
	info, err := source.Stat()
	if err != nil || slices.ContainsFunc(r.read, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
		return nil, err
	}
	files, err := decodeResults(source, info.Size())
	if err == nil {
		r.read = append(r.read, info)
	}
	for _, file := range files {
		r.paths[file] = path
	}
	return files, err
}

// decodeResults reads the source once, so that it may be a pipe, whose size is given as 0.
func decodeResults(source io.Reader, size int64) ([]*result.File, error) {
	tooLong := fmt.Errorf("%w of at most %s", iorimport.ErrForeign, units.Bytes(iorOutputLimit))
	if size > resultLimit { // Its first bytes tell a result from a data file that lies beside one.
		if start, _ := io.ReadAll(io.LimitReader(source, 4096)); !bytes.Contains(start, []byte(result.Format)) {
			return nil, tooLong
		}
		return nil, fmt.Errorf("the file is larger than the limit of %s for a result", units.Bytes(resultLimit))
	}
	var seen bytes.Buffer
	seen.Grow(int(min(size, iorOutputLimit)) + 2*bytes.MinRead)
	head := io.LimitReader(source, iorOutputLimit+1) // Only this much is kept for a second reading.
	file, err := result.Decode(io.MultiReader(io.TeeReader(head, &seen), source))
	if !errors.Is(err, result.ErrForeign) {
		return []*result.File{file}, err
	}
	if _, err := seen.ReadFrom(head); err != nil {
		return nil, err
	}
	if int64(seen.Len()) > iorOutputLimit {
		return nil, tooLong
	}
	text, err := textfile.Clean(seen.Bytes())
	if err != nil {
		return nil, fmt.Errorf("%w, since %w", iorimport.ErrForeign, err)
	}
	if bytes.Contains(text, []byte(result.Format)) { // An editor may have saved a result as UTF-16.
		if file, err := result.Decode(bytes.NewReader(text)); !errors.Is(err, result.ErrForeign) {
			return []*result.File{file}, err
		}
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, fmt.Errorf("the file is empty, so %w", iorimport.ErrForeign)
	}
	return iorimport.Parse(string(text))
}
