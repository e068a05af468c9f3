package store

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/exit"
)

const (
	temporary    = ".tmp"
	markerBuffer = 64 << 10
)

// Commit declares a step complete, once its files are durable. The names of the files
// become durable before the marker can, and the marker before Commit returns.
func (f *Folder) Commit(step int) error {
	commit := f.Plan.Commit(step)
	path := filepath.Join(f.Path, commit.Name)
	if err := cmp.Or(SyncFolder(f.StepPath(step)), SyncFolder(f.Path)); err != nil {
		return err
	}
	var err error
	if commit.Tracker {
		err = writeDurably(path, commit.Content)
	} else if err = writeDurably(path+temporary, commit.Content); err == nil {
		err = os.Rename(path+temporary, path)
	}
	if err != nil {
		return err
	}
	return SyncFolder(filepath.Dir(path))
}

// writeDurably does not truncate, so that a tracker is never empty.
func writeDurably(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|unix.O_NOFOLLOW, 0o664)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = file.Sync()
	}
	return cmp.Or(err, file.Close())
}

// SyncFolder makes the names in a folder durable.
func SyncFolder(path string) error {
	folder, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) { // one that may be written to, but not listed
		return nil
	}
	if err != nil {
		return err
	}
	defer folder.Close()
	// Some network file systems have no such call: their servers commit names at once.
	if err := folder.Sync(); !errors.Is(err, unix.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// errIncomplete marks a folder in which no save was finished.
var errIncomplete = errors.New("incomplete")

// Newest returns the last step that was committed.
func (f *Folder) Newest() (int, error) {
	steps, err := f.steps()
	if err != nil {
		return 0, err
	}
	missing := f.Plan.Commit(1)
	if len(steps) > 0 {
		missing = f.Plan.Commit(steps[0])
	}
	if missing.Tracker {
		content, err := readSmall(filepath.Join(f.Path, missing.Name), 1<<10)
		if len(content) > 0 {
			return f.tracked(strings.TrimSpace(string(content)), missing.Name)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return 0, err
		}
		steps = nil
	}
	for _, step := range steps {
		if err := f.CheckMarker(step); !errors.Is(err, fs.ErrNotExist) {
			return step, err
		}
	}
	return 0, exit.Corruptf("the checkpoint in %s is %w: it has no commit marker %s; save it again", f.Path, errIncomplete, missing.Name)
}

func (f *Folder) tracked(content, name string) (int, error) {
	if step := lastNumber(content); step > 0 && content == string(f.Plan.Commit(step).Content) {
		return step, nil
	}
	return 0, exit.Corruptf("%s, offset 0: the commit marker is damaged: %.40q names no checkpoint", filepath.Join(f.Path, name), content)
}

// CheckMarker reads a step's marker, as each rank of a restore does first.
func (f *Folder) CheckMarker(step int) error {
	commit := f.Plan.Commit(step)
	if commit.Tracker {
		newest, err := f.Newest()
		if err == nil && newest < step {
			return exit.Corruptf("%s, offset 0: the commit marker is stale: it names step %d, not %d", filepath.Join(f.Path, commit.Name), newest, step)
		}
		return err
	}
	path := filepath.Join(f.Path, commit.Name)
	file, err := openPlain(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// A safetensors index can take megabytes, and every rank reads it.
	for offset, content := 0, bufio.NewReaderSize(file, min(len(commit.Content), markerBuffer)); ; offset++ {
		got, err := content.ReadByte()
		switch ended := offset == len(commit.Content); {
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case err != nil && ended:
			return nil
		case err != nil || ended || got != commit.Content[offset]:
			return exit.Corruptf("%s, offset %d: the commit marker is damaged, or belongs to another checkpoint", path, offset)
		}
	}
}

func openPlain(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0) // a pipe must not hang the open
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && !info.Mode().IsRegular() {
		return nil, cmp.Or(file.Close(), fmt.Errorf("%s is not a plain file", path))
	}
	return file, nil
}

// readSmall returns up to limit bytes of a plain file.
func readSmall(path string, limit int64) ([]byte, error) {
	file, err := openPlain(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// lastNumber returns the number that ends a name, or 0.
func lastNumber(name string) int {
	number, _ := strconv.ParseInt(name[len(strings.TrimRight(name, "0123456789")):], 10, 32)
	return int(number)
}
