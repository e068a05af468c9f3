package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mlior/mlior/internal/checkpoint/plan"
)

// headBytes is how much of each file is compared. The manifest and the lock's scope prove
// whose folder it is, and reading terabytes would hold up the next run for hours.
const headBytes = 64 << 10

// checkUnchanged fails if a data file is not what the run, finished or not, wrote under that name.
func (f *Folder) checkUnchanged() error {
	steps, err := f.steps()
	if err != nil {
		return err
	}
	for shard := range f.Plan.Shards {
		for _, file := range f.Plan.ShardFiles(shard) {
			if f.Plan.Layout == plan.Shared {
				if shard > 0 {
					return nil
				}
				file.Bytes = f.Plan.Bytes
			}
			for _, step := range steps {
				if err := f.checkFile(step, &file); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (f *Folder) checkFile(step int, file *plan.File) error {
	path := filepath.Join(f.StepPath(step), file.Name)
	changed := fmt.Errorf("%s is not the file that the run wrote", path)
	switch info, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return changed
	case f.Manifest.Container != "": // its size and offsets are the library's
		return nil
	case info.Size() > file.Bytes:
		return changed
	}
	head, err := readSmall(path, headBytes)
	want := make([]byte, len(head))
	f.Manifest.Pattern(step, file).Fill(want, 0)
	for i, got := range head {
		if got != want[i] && got != 0 { // a zero stands where the run had yet to write
			return changed
		}
	}
	return err
}
