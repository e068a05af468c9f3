package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/oserror"
	"github.com/mlior/mlior/internal/target"
)

const whichDir = "give the --dir of a run with --save-only or --keep"

// open reads the manifest of a folder.
func open(t target.Target, path string) (*Folder, error) {
	name := filepath.Join(path, manifestName)
	data, err := target.ReadFile(t, name, manifestLimit)
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	manifest, p, err := decode(data)
	if err != nil {
		return nil, exit.Usagef("cannot use %s: %w", name, err)
	}
	return &Folder{Target: t, Path: path, Manifest: manifest, Plan: p}, nil
}

// list returns the runs' folders among dir's entries, newest first, and why one could not be opened.
func list(t target.Target, dir string, entries []fs.DirEntry) (folders []*Folder, problem error) {
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), folderPrefix) {
			continue
		}
		if folder, err := open(t, filepath.Join(dir, entry.Name())); err == nil {
			folders = append(folders, folder)
		} else if !errors.Is(err, fs.ErrNotExist) {
			problem = err
		}
	}
	slices.SortFunc(folders, func(a, b *Folder) int { return b.Manifest.Created.Compare(a.Manifest.Created) })
	return folders, problem
}

// Found is the checkpoint that a restart would load.
type Found struct {
	*Folder
	Step  int
	Notes []string // on what was passed over
}

// Find returns the newest committed checkpoint in dir, which is a run's own folder or
// the one above it. It passes over those of live runs, which may remove them at any
// moment. It changes nothing.
func Find(t target.Target, dir string) (Found, error) {
	entries, err := target.ReadFolder(t, dir)
	if err != nil {
		return Found{}, exit.Usagef("--dir %s: %w; %s", dir, oserror.Cause(err), whichDir)
	}
	folders, problem := list(t, dir, entries)
	if own, err := open(t, dir); err == nil {
		folders, problem = []*Folder{own}, nil
	} else if !errors.Is(err, fs.ErrNotExist) {
		return Found{}, err
	}
	var found Found
	if problem != nil {
		found.Notes = append(found.Notes, problem.Error())
	}
	for _, folder := range folders {
		if folder.isLive() {
			problem = cmp.Or(problem, exit.Usagef("--load-only: another run is still at work in %s; wait for it to end, or give another --dir", folder.Path))
			found.Notes = append(found.Notes, fmt.Sprintf("passed over %s, in which another run is still at work", folder.Path))
			continue
		}
		step, err := folder.newestStep()
		if errors.Is(err, errIncomplete) {
			problem = cmp.Or(problem, err)
			found.Notes = append(found.Notes, fmt.Sprintf("passed over %s, which is incomplete", folder.Path))
			continue
		}
		if steps, _ := folder.steps(); err == nil && len(steps) > 0 && steps[0] > step {
			found.Notes = append(found.Notes, fmt.Sprintf("passed over %s, which is incomplete", folder.StepPath(steps[0])))
		}
		if folder.Manifest.Saves == nil && !folder.seesLock() {
			found.Notes = append(found.Notes, fmt.Sprintf("the run on %s that saved in %s has not finished, and may still be at work", folder.Manifest.Hosts[0], folder.Path))
		}
		found.Folder, found.Step = folder, step
		return found, err
	}
	if above, err := open(t, filepath.Join(dir, "..")); err == nil && problem == nil {
		problem = exit.Usagef("--dir %s is inside a run's folder: give --dir %s, whose newest checkpoint is loaded", dir, above.Path)
	}
	return Found{}, cmp.Or(problem, exit.Usagef("--load-only: there is no checkpoint in %s; %s", dir, whichDir))
}
