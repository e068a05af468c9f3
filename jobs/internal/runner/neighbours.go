package runner

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/lock"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/target"
)

// nameNeighbours points out the folders of other jobs in dir, and removes none.
func nameNeighbours(w io.Writer, storage target.Target, dir, own string) {
	const (
		maxEntries = 10_000 // A scratch folder may hold millions.
		maxNamed   = 3
	)
	var names []string
	for entry, err := range storage.List(dir) {
		if err != nil || len(names) == maxEntries { // A drop box can be written and not listed.
			break
		}
		names = append(names, entry.Name())
	}
	slices.Sort(names)
	var running, unseen, left []string
	for _, name := range names {
		if name == own || !folderName.MatchString(name) {
			continue
		}
		path := filepath.Join(dir, name)
		switch busy, _ := errors.AsType[*lock.BusyError](lock.Check(lock.Inside(path), false)); {
		case busy != nil && busy.Certain:
			running = append(running, path)
		case busy != nil:
			unseen = append(unseen, path)
		case !strings.HasSuffix(name, keptSuffix):
			left = append(left, path)
		}
	}
	say := func(paths []string, text string) {
		for _, path := range paths[:min(len(paths), maxNamed)] {
			fmt.Fprintf(w, "mlior: %s %s\n", plain.Line(path), text)
		}
		if len(paths) > maxNamed {
			fmt.Fprintf(w, "mlior: %s holds %d more like those\n", plain.Line(dir), len(paths)-maxNamed)
		}
	}
	say(running, "belongs to a job that is running now; each will lower the other's figures")
	say(unseen, "belongs to a job that may be running on another host; if so, each will lower the other's figures")
	say(left, "was left by a killed job or evaluation; remove it to free its space")
}
