package store

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/internal/atomicfile"
	"github.com/mlior/mlior/internal/storage/posix"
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
func (f *Folder) StepPath(step int) string { return filepath.Join(f.Path, f.Plan.Layout.Folder(step)) }

// Create makes the folder and its manifest durable, and holds it until Release.
// On failure it leaves nothing.
func (f *Folder) Create() error {
	data, err := f.Manifest.Encode()
	if err != nil {
		return err
	}
	if err := os.Mkdir(f.Path, 0o777); err != nil {
		return err
	}
	path := filepath.Join(f.Path, manifestName)
	if err = posix.WriteDurably(path+temporary, data); err == nil {
		f.hold(path+temporary, unix.LOCK_SH) // before anyone can find it
		err = os.Rename(path+temporary, path)
	}
	if err == nil {
		err = cmp.Or(posix.SyncFolder(f.Path), posix.SyncFolder(filepath.Dir(f.Path)))
	}
	if err != nil {
		_ = f.Remove() // the first error says more
	}
	return err
}

// hold takes a lock that ends with the process. Not every file system has locks.
func (f *Folder) hold(path string, how int) bool {
	mode := os.O_RDONLY
	if how == unix.LOCK_EX {
		mode = os.O_RDWR // as NFS demands
	}
	file, err := os.OpenFile(path, mode, 0)
	if err != nil {
		return false
	}
	f.lock = file
	return unix.Flock(int(file.Fd()), how|unix.LOCK_NB) == nil
}

// Hold keeps other runs from taking the folder for a killed run's, until Release.
func (f *Folder) Hold() { f.hold(filepath.Join(f.Path, manifestName), unix.LOCK_SH) }

// Release ends the hold on the folder.
func (f *Folder) Release() {
	if f.lock != nil {
		_ = f.lock.Close() // nothing was written through it
		f.lock = nil
	}
}

// Record adds what the saves measured to the manifest, for a load in another job.
func (f *Folder) Record(saves Saves) error {
	f.Manifest.Saves = &saves
	data, err := f.Manifest.Encode()
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(f.Path, manifestName), data, true)
}

// RemoveIncomplete removes the steps after the last committed one.
func (f *Folder) RemoveIncomplete() error {
	newest, err := f.newestStep()
	if err != nil {
		return err
	}
	steps, err := f.steps()
	for _, step := range steps {
		if step > newest {
			err = cmp.Or(err, f.RemoveStep(step))
		}
	}
	return err
}

// steps lists the steps that have a folder, complete or not, newest first.
func (f *Folder) steps() ([]int, error) {
	entries, err := os.ReadDir(f.Path)
	var steps []int
	for _, entry := range entries {
		if step := lastNumber(entry.Name()); entry.IsDir() && step > 0 && entry.Name() == f.Plan.Layout.Folder(step) {
			steps = append(steps, step)
		}
	}
	slices.Sort(steps)
	slices.Reverse(steps)
	return steps, err
}

// RemoveStep removes one checkpoint, marker first. It removes by name, so that a file
// that someone else put there stays.
func (f *Folder) RemoveStep(step int) error {
	root, err := os.OpenRoot(f.Path) // a link cannot lead out of it
	if err != nil {
		return err
	}
	defer root.Close()
	var first error
	remove := func(name string) {
		if err := root.Remove(name); first == nil && !errors.Is(err, fs.ErrNotExist) {
			first = err
		}
	}
	if commit := f.Plan.Commit(step); !commit.Tracker {
		remove(commit.Name)
		remove(commit.Name + temporary)
	}
	folder := f.Plan.Layout.Folder(step)
	for shard := range f.Plan.Shards {
		files := f.Plan.ShardFiles(shard)
		for _, file := range files {
			remove(filepath.Join(folder, file.Name))
		}
		if own := filepath.Dir(files[0].Name); own != "." {
			remove(filepath.Join(folder, own))
		}
	}
	remove(folder)
	if first != nil {
		return fmt.Errorf("cannot remove all of %s: %w", f.StepPath(step), first)
	}
	return posix.SyncFolder(f.Path) // so that the next save does not pay for this
}

// Remove removes every checkpoint, the manifest and the folder.
func (f *Folder) Remove() error {
	f.Release() // NFS keeps an open file under another name
	steps, err := f.steps()
	for _, step := range steps {
		err = cmp.Or(err, f.RemoveStep(step))
	}
	names := []string{manifestName + temporary, manifestName, ""}
	if commit := f.Plan.Commit(1); commit.Tracker {
		names = slices.Insert(names, 0, commit.Name)
	}
	for _, name := range names {
		if removeErr := os.Remove(filepath.Join(f.Path, name)); err == nil && !errors.Is(removeErr, fs.ErrNotExist) {
			err = removeErr
		}
	}
	return err
}
