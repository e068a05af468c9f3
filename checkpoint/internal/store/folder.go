package store

import (
	"crypto/rand"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/internal/target"
)

const folderPrefix = "mlior-checkpoint-"

// Folder holds the checkpoints of one run.
type Folder struct {
	Target   target.Target
	Path     string
	Manifest Manifest
	Plan     *plan.Plan

	// claim is on the manifest. A run that saves or removes holds it alone, and those that only load share it.
	claim target.Claim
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
	if err := f.Target.MakeFolder(f.Path, 0o777); err != nil {
		return err
	}
	f.Manifest.LockScope = target.LockScope(f.Target, f.Path)
	err := f.publish(func(draft string) error {
		err := f.Target.Create(draft, 0o664)
		_ = f.claim.Take(f.Target, draft, true) // before anyone can find it; not all storage has locks
		return err
	})
	if err == nil {
		err = f.Target.FlushFolder(filepath.Dir(f.Path))
	}
	if err != nil {
		_ = f.removeAll() // the first error says more
	}
	return err
}

// Record adds what the saves measured to the manifest, for a load in another run.
func (f *Folder) Record(saves Saves) error {
	f.Manifest.Saves = &saves
	return f.publish(nil)
}

func (f *Folder) publish(prepare func(draft string) error) error {
	data, err := f.Manifest.encode()
	if err != nil {
		return err
	}
	return target.Publish(f.Target, f.manifestPath(), f.manifestPath()+temporary, data, prepare)
}

// steps lists the steps that have a folder, complete or not, newest first.
func (f *Folder) steps() ([]int, error) {
	entries, err := target.ReadFolder(f.Target, f.Path)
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

func (f *Folder) manifestPath() string { return filepath.Join(f.Path, manifestName) }

// seesLock reports that the claim of the run that made the folder would show here.
func (f *Folder) seesLock() bool {
	return f.Manifest.LockScope != "" && f.Manifest.LockScope == target.LockScope(f.Target, f.Path)
}

// Hold keeps other runs from taking the folder for a killed run's, until Release.
// Where it cannot, Withdrawn tells what became of the checkpoint.
func (f *Folder) Hold() { _ = f.claim.Take(f.Target, f.manifestPath(), false) }

// Release ends the hold on the folder.
func (f *Folder) Release() { f.claim.Release() }

// isLive reports that a run is known to be saving in the folder, or removing it.
func (f *Folder) isLive() bool {
	defer f.Release()
	return errors.Is(f.claim.Take(f.Target, f.manifestPath(), false), target.ErrBusy)
}
