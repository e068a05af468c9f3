package store

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/target"
)

const (
	temporary    = ".tmp"
	markerBuffer = 64 << 10
)

// MarkerPath is the file that commits a step.
func (f *Folder) MarkerPath(step int) string { return filepath.Join(f.Path, f.Plan.Commit(step).Name) }

// Commit declares a step complete, once its files are durable.
func (f *Folder) Commit(step int) error {
	return Commit(f.Target, f.Path, f.StepPath(step), f.Plan.Commit(step))
}

// Commit writes the marker of a step whose folder lies in root. The names of the step's files
// become durable before the marker can, and the marker before Commit returns.
func Commit(t target.Target, root, step string, marker plan.Commit) error {
	path := filepath.Join(root, marker.Name)
	if err := cmp.Or(t.FlushFolder(step), t.FlushFolder(root)); err != nil {
		return err
	}
	if !marker.Tracker {
		return target.Publish(t, path, path+temporary, marker.Content, nil)
	}
	if err := t.Put(path, marker.Content); err != nil {
		return err
	}
	return t.FlushFolder(root)
}

// errIncomplete marks a folder in which no save was finished.
var errIncomplete = errors.New("incomplete")

// newestStep returns the last step that was committed.
func (f *Folder) newestStep() (int, error) {
	if tracker := f.Plan.Commit(1); tracker.Tracker {
		return f.tracked(tracker.Name)
	}
	steps, err := f.steps()
	if err != nil {
		return 0, err
	}
	for _, step := range steps {
		if err := f.CheckMarker(step); !errors.Is(err, errIncomplete) {
			return step, err
		}
	}
	return 0, f.incomplete(f.Plan.Commit(slices.Max(append(steps, 1))).Name)
}

// Withdrawn reports that a step which was committed no longer is: the run that saved
// it has gone on to prune it, or the folder is being removed.
func (f *Folder) Withdrawn(step int) bool {
	newest, err := f.newestStep()
	if err != nil {
		return errors.Is(err, errIncomplete) || Vanished(err)
	}
	return newest < step || newest-step >= f.Manifest.Kept(newest)
}

// Vanished reports whether an error says that a file is not there, or no longer.
func Vanished(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESTALE)
}

func (f *Folder) incomplete(marker string) error {
	return exit.Corruptf("the checkpoint in %s is %w: it has no commit marker %s; save it again", f.Path, errIncomplete, marker)
}

// tracked returns the step that a tracker names.
func (f *Folder) tracked(name string) (int, error) {
	path := filepath.Join(f.Path, name)
	data, err := target.ReadFile(f.Target, path, markerBuffer)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	content := strings.TrimSpace(string(data))
	if content == "" {
		return 0, f.incomplete(name)
	}
	if step := lastNumber(content); step > 0 && content == string(f.Plan.Commit(step).Content) {
		return step, nil
	}
	return 0, exit.Corruptf("%s, offset 0: the commit marker is damaged: %.40q names no checkpoint", path, content)
}

// CheckMarker reads a step's marker, as each rank of a restore does first.
func (f *Folder) CheckMarker(step int) error {
	commit := f.Plan.Commit(step)
	path := filepath.Join(f.Path, commit.Name)
	if commit.Tracker {
		newest, err := f.tracked(commit.Name)
		if err == nil && newest < step {
			return exit.Corruptf("%s, offset 0: the commit marker is stale: it names step %d, not %d", path, newest, step)
		}
		return err
	}
	file, err := target.OpenPlain(f.Target, path)
	if errors.Is(err, fs.ErrNotExist) {
		return f.incomplete(commit.Name)
	} else if err != nil {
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

// lastNumber returns the number that ends a name, or 0.
func lastNumber(name string) int {
	number, _ := strconv.ParseInt(name[len(strings.TrimRight(name, "0123456789")):], 10, 32)
	return int(number)
}
