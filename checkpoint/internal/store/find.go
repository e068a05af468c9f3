package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/exit"
)

// Open reads the manifest of a folder.
func Open(path string) (*Folder, error) {
	name := filepath.Join(path, manifestName)
	data, err := readSmall(name, manifestLimit)
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	manifest, p, err := Decode(data)
	if err != nil {
		return nil, exit.Usagef("cannot use %s: %w", name, err)
	}
	return &Folder{Path: path, Manifest: manifest, Plan: p}, nil
}

// list returns the runs' folders under dir, newest first, and why one could not be opened.
func list(dir string) (folders []*Folder, problem error) {
	entries, _ := os.ReadDir(dir) // one that cannot be listed holds nothing to use
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), folderPrefix) {
			continue
		}
		if folder, err := Open(filepath.Join(dir, entry.Name())); err == nil {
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
// the one above it. It changes nothing.
func Find(dir string) (Found, error) {
	folders, problem := list(dir)
	if own, err := Open(dir); err == nil {
		folders, problem = []*Folder{own}, nil
	} else if !errors.Is(err, fs.ErrNotExist) {
		return Found{}, err
	}
	var found Found
	if problem != nil {
		found.Notes = append(found.Notes, problem.Error())
	}
	for _, folder := range folders {
		step, err := folder.newestStep()
		if errors.Is(err, errIncomplete) {
			problem = cmp.Or(problem, err)
			found.Notes = append(found.Notes, fmt.Sprintf("passed over %s, which is incomplete", folder.Path))
			continue
		}
		if steps, _ := folder.steps(); err == nil && len(steps) > 0 && steps[0] > step {
			found.Notes = append(found.Notes, fmt.Sprintf("passed over %s, which is incomplete", folder.StepPath(steps[0])))
		}
		found.Folder, found.Step = folder, step
		return found, err
	}
	return Found{}, cmp.Or(problem, exit.With(exit.Usage, noCheckpoint(dir)))
}

type noCheckpoint string

func (n noCheckpoint) Error() string {
	return fmt.Sprintf("--load-only: there is no checkpoint in %s; give the --dir of a run with --save-only or --keep", string(n))
}

func (noCheckpoint) Unwrap() error { return fs.ErrNotExist }

// Reclaim removes what killed runs left under dir and would have removed themselves,
// and says what it did. Locks need not reach other hosts, so it judges only runs that
// began on this one.
func Reclaim(dir, host string) (notes []string) {
	folders, _ := list(dir)
	for _, folder := range folders {
		m := &folder.Manifest
		if _, err := folder.newestStep(); m.Keep || (m.SaveOnly && !errors.Is(err, errIncomplete)) {
			continue
		}
		if m.Hosts[0] != host {
			notes = append(notes, fmt.Sprintf("%s belongs to a run on %s; remove it if that run has ended", folder.Path, m.Hosts[0]))
		} else if folder.hold(filepath.Join(folder.Path, manifestName), unix.LOCK_EX) {
			note := fmt.Sprintf("removed %s, which a killed run left", folder.Path)
			if err := folder.Remove(); err != nil {
				note = err.Error()
			}
			notes = append(notes, note)
		}
		folder.Release()
	}
	return notes
}
