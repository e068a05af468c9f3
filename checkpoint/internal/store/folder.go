package store

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/internal/base/atomicfile"
	"github.com/mlior/mlior/internal/target/posix"
)

const folderPrefix = "mlior-checkpoint-"

// Folder holds the checkpoints of one run.
type Folder struct {
	Path     string
	Manifest Manifest
	Plan     *plan.Plan

	lock *os.File // the manifest, while this process uses the folder
}

// NewName returns a name for a folder that no other run has.
func NewName() string {
	return folderPrefix + time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
}

// StepPath is the folder of one checkpoint.
func (f *Folder) StepPath(step int) string { return filepath.Join(f.Path, f.Plan.Format.Folder(step)) }

// Create makes the folder and its manifest durable, and holds it until Release.
// On failure it leaves nothing.
func (f *Folder) Create() error {
	if err := os.Mkdir(f.Path, 0o777); err != nil {
		return err
	}
	f.Manifest.LockScope = f.lockScope()
	path := f.manifestPath()
	data, err := f.Manifest.encode()
	if err == nil {
		err = posix.WriteDurably(path+temporary, data)
	}
	if err == nil {
		_ = f.hold(path+temporary, unix.LOCK_EX) // before anyone can find it
		err = os.Rename(path+temporary, path)
	}
	if err == nil {
		err = cmp.Or(posix.SyncFolder(f.Path), posix.SyncFolder(filepath.Dir(f.Path)))
	}
	if err != nil {
		_ = f.removeAll() // the first error says more
	}
	return err
}

// Record adds what the saves measured to the manifest, for a load in another job.
func (f *Folder) Record(saves Saves) error {
	f.Manifest.Saves = &saves
	data, err := f.Manifest.encode()
	if err != nil {
		return err
	}
	return atomicfile.Write(f.manifestPath(), data, true)
}

// steps lists the steps that have a folder, complete or not, newest first.
func (f *Folder) steps() ([]int, error) {
	entries, err := os.ReadDir(f.Path)
	var steps []int
	for _, entry := range entries {
		if step := lastNumber(entry.Name()); entry.IsDir() && step > 0 && entry.Name() == f.Plan.Format.Folder(step) {
			steps = append(steps, step)
		}
	}
	slices.Sort(steps)
	slices.Reverse(steps)
	return steps, err
}
