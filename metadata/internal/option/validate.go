package option

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/metadata/internal/tree"
)

// The limits on options.
const (
	maxItems      int64 = payload.MaxSmallFiles
	maxDepth            = 250 // A deeper tree's paths would pass Linux's limit of 4,096 bytes.
	maxIterations       = 100_000
	// MaxFileBytes is the most that one call is sure to move.
	MaxFileBytes = units.GiB
	// maxTotal bounds the items and the bytes of all tasks, so that sums of them cannot overflow.
	maxTotal = 1 << 60
)

// refusal is a combination of options that cannot run.
type refusal struct {
	applies bool
	message string
}

func (t *Test) validate() error {
	several, later := len(t.Roots) > 1, !t.Create
	for _, r := range []refusal{
		{t.Items == 0 && t.PerFolder == 0, "there is nothing to test: give -n, the number of items for each task"},
		{t.SharedFile && !t.Files, "-S shares files, and -D tests only folders: leave one of them out"},
		{t.SharedFile && (t.Unique || t.Collective || t.Mknod), "-S has all tasks open the same files, so it goes with none of -u, -c and -k"},
		{slices.Contains(t.Roots, ""), "-d holds an empty path: remove the stray @"},
		{several && !t.Unique, "-d names several paths, which needs -u; for one folder with @ in its name, use --dir"},
		{several && (t.Collective || t.Stride > 0), "-d names several paths, which goes with neither -c nor -N"},
		{t.Depth > 0 && t.Branch < 1, "-z makes levels of folders, so -b must be at least 1"},
		{t.Items > 0 && t.PerFolder > 0 && t.Unique, "-n with -I does not go with -u: give one of the two"},
		{t.PerFolder > 0 && t.Items%max(t.PerFolder, 1) != 0, "-n must be a multiple of -I"},
		{t.Mknod && t.WriteBytes > 0, "-k makes empty files, so it does not go with -w"},
		{t.Mknod && t.Layout.Asked(), "-k makes files without opening them, so they cannot be striped"},
		{max(t.WriteBytes, t.ReadBytes) > MaxFileBytes, "-w and -e may be 1 GiB at most: use IOR's options for large files"},
		{t.VerifyRead && !t.Reads(), "-X compares what is read, so it needs the files' read phase: add -E, and leave out -D"},
		{t.VerifyRead && t.ReadBytes == 0 && !t.DetectsSize, "-X has nothing to compare: give -w and -e"},
		{t.VerifyWrite && (later || !t.Files || t.WriteBytes == 0), "--verify-write has nothing to compare: create files, and give -w"},
		{t.Create && t.Reads() && t.ReadBytes > t.WriteBytes, "-e is more than -w, so the files would be too short: raise -w"},
		{t.TimeLimit > 0 && t.Collective, "-W lets each task find its own count, and with -c only rank 0 creates: leave one of them out"},
		{t.TimeLimit > 0 && t.StatusFile != "" && t.Create && !t.Remove && t.Files && t.Folders,
			"-x holds one count, and under -W files and folders would reach different ones: add -F or -D"},
		{t.Last > 0 && t.First > t.Last, "-f is more than -l: give the lower number of tasks first"},
		{t.Last > 0 && t.Last-t.First >= t.Step && t.Create != t.Remove, "the tests of -f, -l and -s use the same names, so they need both -C and -r"},
	} {
		if r.applies {
			return errors.New(r.message)
		}
	}
	if err := cmp.Or(t.shape(), t.Layout.Validate(), t.Layout.CheckBackend(t.Traits)); err != nil {
		return err
	}
	if !slices.ContainsFunc(Phases, t.Runs) {
		return errors.New("there is nothing to test: files are not renamed, folders are not read, and a rename needs two folders; change -C -T -E -U -r, -F or -D")
	}
	return nil
}

// shape works out the trees.
func (t *Test) shape() error {
	tooMany := fmt.Errorf("-n, -I, -z and -b give a task more than the limit of %d items or folders", maxItems)
	s, level := tree.Shape{Branch: max(t.Branch, 1), Folders: 1, PerFolder: t.PerFolder, Loops: 1}, int64(1)
	for range t.Depth {
		if level > (maxItems-s.Folders)/s.Branch {
			return tooMany
		}
		level *= s.Branch
		s.Folders += level
	}
	if s.Used = s.Folders; t.LeafOnly {
		s.Used = level
	}
	if t.PerFolder == 0 {
		s.PerFolder = t.Items / s.Used
	} else if t.Items > 0 {
		s.Loops = t.Items / t.PerFolder
	}
	if s.PerFolder == 0 {
		return fmt.Errorf("there is nothing to test: -n %d is less than one item in each of %d folders; raise -n, or lower -z or -b", t.Items, s.Used)
	}
	if s.Folders > maxItems/(s.Loops*s.PerFolder) {
		return tooMany
	}
	t.Shape = s
	return nil
}

// TaskCounts returns the number of tasks in each test, for a run on so many ranks.
func (t *Test) TaskCounts(ranks int) ([]int, error) {
	counts := []int{ranks}
	switch {
	case ranks < 1:
		return nil, exit.Usagef("cannot plan for %d ranks: give at least 1", ranks)
	case t.Last > ranks:
		return nil, exit.Usagef("-l %d is more than the %s of this run: lower it, or start more", t.Last, units.Plural(ranks, "rank"))
	case t.Last > 0:
		counts = nil
		for tasks := t.First; tasks <= t.Last; tasks += t.Step {
			counts = append(counts, tasks)
		}
	}
	perTask := float64(t.Shape.Items()+t.Shape.AllFolders()) * float64(t.Iterations)
	switch {
	case len(t.Roots) > counts[0]:
		return nil, exit.Usagef("-d names %d paths, and there would be %s to use them: name fewer, or start more", len(t.Roots), units.Plural(counts[0], "task"))
	case perTask*float64(ranks)*math.Max(4, float64(max(t.WriteBytes, t.ReadBytes))) > maxTotal:
		return nil, exit.Usagef("all tasks together would pass the limit of 2^60 items or bytes: lower -n, -w or -i")
	}
	return counts, nil
}
