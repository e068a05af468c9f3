package checkpoint

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/shellwords"
	"github.com/mlior/mlior/internal/input/dlio"
	"github.com/mlior/mlior/internal/target/backends"
)

// checkDLIO refuses a DLIO file that asks for other I/O, or for other storage, than the run's.
// The file is nil for any other model.
func (c *Config) checkDLIO(s *setup, file *dlio.Config) (err error) {
	if file == nil {
		return nil
	}
	if s.Saves > 0 {
		err = file.Check(dlio.Saving)
	}
	if s.Loads > 0 {
		err = cmp.Or(err, file.Check(dlio.Loading))
	}
	if !c.flags.Changed("dir") && !c.inJob {
		err = cmp.Or(err, checkSavesHere(file))
	} else if store := file.CheckpointStore(); store != "" {
		s.Notes = append(s.Notes, "the folder that --dir names is measured in place of the DLIO file's object store ("+plain.Line(store)+")")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.model, err)
	}
	return nil
}

// checkSavesHere refuses a file whose checkpoints may lie on other storage than the current folder,
// which a run without --dir measures. Only a folder that DLIO would make there is surely on the same.
func checkSavesHere(file *dlio.Config) error {
	folder, err := file.CheckpointFolder()
	if err != nil {
		return fmt.Errorf("%w, or give --dir", err)
	}
	first, _, _ := strings.Cut(filepath.Clean(folder), "/")
	if _, err := backends.At(".").Lstat(first); first == "." || err != nil && !filepath.IsAbs(folder) {
		return nil
	}
	return fmt.Errorf("checkpoint.checkpoint_folder is not the current folder; add --dir %s, or another --dir", plain.Line(shellwords.Join(folder)))
}
