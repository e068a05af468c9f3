package dataset

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/mlior/mlior/internal/target"
)

// Files are removed by name and folders only when empty, since a user may keep anything among them.

// Unlink removes a file if it is there, and never a folder.
func (s *Set) Unlink(path string) error { return target.IgnoreMissing(s.Target().Remove(path)) }

// removeMatching removes the files of a folder that have such names, and then the folder if it is empty.
func (s *Set) removeMatching(folder string, names *regexp.Regexp) (err error) {
	entries, _ := target.ReadFolder(s.Target(), folder) // it need not exist
	for _, entry := range entries {
		if names.MatchString(entry.Name()) {
			err = cmp.Or(err, s.Unlink(filepath.Join(folder, entry.Name())))
		}
	}
	_ = s.Target().RemoveFolder(folder)
	return err
}

// RemoveJournals forgets the progress.
func (s *Set) RemoveJournals() error {
	_ = s.Unlink(s.draftPath()) // only a killed run leaves one
	return s.removeMatching(filepath.Join(s.Dir, ProgressFolder), journalName)
}

// CheckpointMarker names the file that commits a checkpoint during training.
const CheckpointMarker = "COMMITTED"

// CheckpointPath names a rank's checkpoint during training, in a folder that is the run's own.
func CheckpointPath(dir string, run uint32, rank int) string {
	return filepath.Join(dir, fmt.Sprintf("mlior-checkpoints-%08x", run), fmt.Sprintf("rank_%d.pt", rank))
}

var (
	checkpointFolder = regexp.MustCompile(`^mlior-checkpoints-[0-9a-f]{8}$`)
	checkpointFile   = regexp.MustCompile(`^(rank_\d+\.pt|` + CheckpointMarker + `(\.tmp)?)$`)
)

// RemoveRest follows the removal of the files: what killed training runs saved beside
// them, the folders that are empty, and last the manifest.
func (s *Set) RemoveRest() error {
	entries, _ := target.ReadFolder(s.Target(), s.Dir)
	for _, entry := range entries {
		if entry.IsDir() && checkpointFolder.MatchString(entry.Name()) {
			_ = s.removeMatching(filepath.Join(s.Dir, entry.Name()), checkpointFile) // it may be another user's
		}
	}
	for _, folder := range s.Folders() {
		_ = s.Target().RemoveFolder(folder) // what it still holds is not mlior's
	}
	return cmp.Or(s.RemoveJournals(), s.Unlink(filepath.Join(s.Dir, ManifestName)))
}
