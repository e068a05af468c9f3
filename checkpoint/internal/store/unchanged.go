package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/target"
)

// checkUnchanged reads every data file whole, and fails if one is not what the run, finished or
// not, wrote under that name.
func (f *Folder) checkUnchanged() error {
	steps, err := f.steps()
	if err != nil {
		return err
	}
	for shard := range f.Plan.Shards {
		for _, file := range f.Plan.ShardFiles(shard) {
			if f.Plan.Format == plan.Shared {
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
	switch info, err := f.Target.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode.IsRegular():
		return changed
	case f.Manifest.Container != "":
		return fmt.Errorf("%s is in the format of %s, so its content cannot be checked", path, f.Manifest.Container)
	case info.Size > file.Bytes:
		return changed
	}
	stored, err := target.OpenPlain(f.Target, path)
	if err != nil {
		return err
	}
	defer stored.Close()
	pattern := f.Manifest.Pattern(step, file)
	got, want := make([]byte, units.MiB), make([]byte, units.MiB)
	for offset := int64(0); ; offset += units.MiB {
		n, err := stored.ReadAt(got, offset)
		if pattern.Fill(want[:n], offset); !writtenSoFar(got[:n], want[:n]) {
			return changed
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// writtenSoFar reports whether data is as wanted, but for zeros where the run had yet to write.
func writtenSoFar(got, want []byte) bool {
	if bytes.Equal(got, want) {
		return true
	}
	for i := range got {
		if got[i] != want[i] && got[i] != 0 {
			return false
		}
	}
	return true
}
