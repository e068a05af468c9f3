package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/textfile"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/workload"
	"github.com/mlior/mlior/jobs/internal/sweep"
	"github.com/mlior/mlior/result"
)

// A job's fingerprint is these digests, joined by dots. A result of release 1.0.0 has only the first.
const (
	ofPoints = iota
	ofMounts
	ofInputs
)

// digest returns a short hash of what write prints.
func digest(write func(io.Writer)) string {
	hash := sha256.New()
	write(hash)
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

// RecordCircumstances adds the file systems and the input files to the job's fingerprint, so
// that a later launch can tell whether it would measure the same thing.
func (r *Runner) RecordCircumstances() error {
	if r.Ranks.session.ResultPath == "" { // Nothing could resume it, and a data set takes time to list.
		return nil
	}
	mounts := digest(func(w io.Writer) {
		for _, dir := range r.Plan.dirs() {
			fmt.Fprintln(w, mountName(r.Ranks.mounts[dir]))
		}
	})
	inputs := digest(func(w io.Writer) {
		for _, path := range r.Plan.optionValues(workload.FileOptions) {
			r.Ranks.describeText(w, path)
		}
		borrowed := lists.Where(r.Plan.Points, func(p *sweep.Point) bool { return p.Borrowed })
		for _, path := range lists.Unique(append(lists.Map(borrowed, dirOf), r.Plan.optionValues(workload.DataOptions)...)) {
			r.Ranks.describeData(w, path, "")
		}
	})
	r.File.Job.Fingerprint += "." + mounts + "." + inputs
	return context.Cause(r.Ranks.ctx) // A signal leaves the list of a data set short.
}

func dirOf(point *sweep.Point) string { return point.Dir }

func (p *Plan) dirs() []string { return lists.Unique(lists.Map(p.Points, dirOf)) }

// optionValues lists the values that these options have anywhere in the job.
func (p *Plan) optionValues(names []string) []string {
	values := lists.FlatMap(p.Points, func(point *sweep.Point) []string { return lists.Map(names, point.Options.Get) })
	return slices.DeleteFunc(lists.Unique(values), func(value string) bool { return value == "" })
}

// mountName identifies a file system by what stays the same as it fills.
func mountName(mount *result.FileSystem) string {
	if mount == nil {
		return "an unknown file system"
	}
	return fmt.Sprintf("%s (%s, mounted at %s)", mount.Source, mount.Type, mount.MountPoint)
}

// describeText prints the content of a file, or of the config.json of a model's folder. A built-in
// name adds nothing, and neither does a pipe, which can be read only once.
func (g *RankGroup) describeText(w io.Writer, path string) {
	g.session.Look("read", path, func() {
		for _, name := range []string{path, filepath.Join(path, "config.json")} {
			if info, err := g.session.Target.Stat(name); err == nil && info.Mode.IsRegular() {
				text, _ := textfile.Read(name) // The workload reports a file that cannot be read.
				fmt.Fprintf(w, "%q %q\n", path, text)
			}
		}
	})
}

// describeData prints the name, size and time of change of each file below root, since a data set is
// too large to read. It passes over hidden names and the folders that mlior works in, which come and go.
func (g *RankGroup) describeData(w io.Writer, root, name string) {
	path, storage := filepath.Join(root, name), g.session.Target
	var entries []fs.DirEntry
	g.session.Look("inspect", path, func() {
		// The workload reports what cannot be read.
		if info, err := storage.Stat(path); err == nil && info.Mode.IsDir() {
			entries, _ = target.ReadFolder(storage, path)
		} else if err == nil {
			fmt.Fprintf(w, "%q %d %d\n", name, info.Size, info.Modified.Unix())
		}
	})
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(a.Name(), b.Name()) })
	for _, entry := range entries {
		child := filepath.Join(name, entry.Name())
		passing := strings.HasPrefix(entry.Name(), ".") || entry.IsDir() && strings.HasPrefix(entry.Name(), "mlior-")
		if !passing && context.Cause(g.ctx) == nil && !g.linksToFolder(entry, filepath.Join(root, child)) {
			g.describeData(w, root, child)
		}
	}
}

// linksToFolder finds the links that could lead a walk round in circles.
func (g *RankGroup) linksToFolder(entry fs.DirEntry, path string) (is bool) {
	if entry.Type() == fs.ModeSymlink {
		g.session.Look("inspect", path, func() {
			info, err := g.session.Target.Stat(path)
			is = err == nil && info.Mode.IsDir()
		})
	}
	return is
}

// checkSame refuses an earlier result whose figures would not belong with this launch's.
func (r *Runner) checkSame(earlier *result.File) error {
	then, now := strings.Split(earlier.Job.Fingerprint, "."), strings.Split(r.File.Job.Fingerprint, ".")
	differs := func(part int) bool { return part < min(len(then), len(now)) && then[part] != now[part] }
	if differs(ofPoints) {
		return differentJob(earlier)
	}
	// The runs name the difference, and are all that a result of release 1.0.0 has to go by.
	turns := map[string]Turn{}
	for _, turn := range r.Plan.Turns() {
		turns[key(turn.place())] = turn
	}
	changed := differs(ofInputs)
	for _, run := range lists.Where(earlier.Runs, func(run result.Run) bool { return run.Point != nil }) {
		turn, known := turns[key(run.Point)]
		if !known {
			return differentJob(earlier)
		}
		if mount := mountName(r.Ranks.mounts[turn.Dir]); run.FileSystem != nil && mountName(run.FileSystem) != mount {
			return exit.Usagef("--resume: %s was on %s, and is now on %s: mount it as it was, or name another --result",
				turn.Dir, mountName(run.FileSystem), mount)
		}
		changed = changed || run.Workload == turn.Workload && otherInput(&run, &r.Plan.Runs[turn.Index], turn.Borrowed)
	}
	switch {
	case differs(ofMounts):
		return exit.Usagef("--resume: a folder of the job is on another file system than it was (%s): mount it as it was, or name another --result",
			strings.Join(lists.Map(r.Plan.dirs(), func(dir string) string { return dir + " is on " + mountName(r.Ranks.mounts[dir]) }), "; "))
	case changed:
		return exit.Usagef("--resume: a model, workload file, hints file or data set of the job has changed since the result was begun: " +
			"restore it, or name another --result")
	}
	return nil
}

func differentJob(earlier *result.File) error {
	return exit.Usagef("--resume: the result is from a different job (%q, on %s): its steps, --set values, --dir, ranks "+
		"and number of hosts must all be as they were; or name another --result", earlier.Job.Name, units.Plural(earlier.Context.Ranks, "rank"))
}

// otherInput reports whether a run shows another model, or another data set of the user's, than is now planned.
func otherInput(ran, planned *result.Run, borrowed bool) bool {
	if a, b := ran.Plan.Parameters, planned.Plan.Parameters; a != nil && b != nil && *a != *b {
		return true
	}
	return borrowed && ran.Dataset != nil && planned.Dataset != nil && ran.Dataset.Samples != planned.Dataset.Samples
}
