package option

import (
	"slices"

	"github.com/mlior/mlior/internal/workload/grammar"
	"github.com/mlior/mlior/metadata/internal/tree"
	"github.com/mlior/mlior/result"
)

// Action is what a phase does to each item.
type Action int

// The actions.
const (
	Create Action = iota
	Stat
	Read
	Rename
	Remove
)

// Changes reports whether the action alters the file system.
func (a Action) Changes() bool { return a != Stat && a != Read }

// Phase is one row of mdtest's summary.
type Phase struct {
	Name   result.PhaseName
	Label  string    // mdtest's name for it
	Kind   tree.Kind // empty for the folders of the trees themselves
	Action Action
}

// Phases lists the phases on items, in the order that they run.
var Phases = []Phase{
	{result.DirCreate, "Directory creation", tree.Folder, Create},
	{result.DirStat, "Directory stat", tree.Folder, Stat},
	{result.DirRename, "Directory rename", tree.Folder, Rename},
	{result.DirRemove, "Directory removal", tree.Folder, Remove},
	{result.FileCreate, "File creation", tree.File, Create},
	{result.FileStat, "File stat", tree.File, Stat},
	{result.FileRead, "File read", tree.File, Read},
	{result.FileRemove, "File removal", tree.File, Remove},
}

// The phases that come before and after those.
var (
	TreeCreate = Phase{result.TreeCreate, "Tree creation", "", Create}
	TreeRemove = Phase{result.TreeRemove, "Tree removal", "", Remove}
)

// Tests reports whether the test has items of a kind.
func (t *Test) Tests(kind tree.Kind) bool {
	return (kind != tree.File || t.Files) && (kind != tree.Folder || t.Folders)
}

// Runs reports whether the test has a phase.
func (t *Test) Runs(phase Phase) bool {
	asked := [...]bool{Create: t.Create, Stat: t.Stat, Read: t.Read, Rename: t.Rename && t.Shape.Items() > 1, Remove: t.Remove}
	return asked[phase.Action] && t.Tests(phase.Kind)
}

// InOrder lists the phases of one iteration.
func (t *Test) InOrder() []Phase {
	return slices.DeleteFunc(slices.Concat([]Phase{TreeCreate}, Phases, []Phase{TreeRemove}), func(phase Phase) bool { return !t.Runs(phase) })
}

// AllItems counts the files, or the folders, that so many tasks test in one iteration.
func (t *Test) AllItems(tasks int) int64 {
	if t.SharedFile {
		return t.Shape.Items()
	}
	return t.Shape.Items() * int64(tasks)
}

// Trees counts the trees of one loop.
func (t *Test) Trees(tasks int) int64 {
	if t.Unique {
		return int64(tasks)
	}
	return 1
}

// RankNeeds returns the most inodes and bytes that one task has on disk at once. The first task in
// a root also answers for what the tasks there have in common.
func (t *Test) RankNeeds(first bool) (inodes, bytes int64) {
	if !t.Create || t.Traits.NoFiles {
		return 0, 0
	}
	kinds, iterations := int64(1), int64(1)
	if !t.Remove {
		kinds, iterations = int64(grammar.Digit(t.Files)+grammar.Digit(t.Folders)), int64(t.Iterations)
	}
	if first || !t.SharedFile {
		inodes, bytes = kinds*t.Shape.Items(), t.files(1)*t.WriteBytes
	}
	if first || t.Unique {
		inodes += t.Shape.AllFolders()
	}
	if first {
		inodes += t.Shape.Loops
	}
	return iterations * inodes, iterations * bytes
}

func (t *Test) files(tasks int) int64 { return int64(grammar.Digit(t.Files)) * t.AllItems(tasks) }

// FileBytes is the most that the test moves to or from one file.
func (t *Test) FileBytes() int64 {
	return int64(grammar.Digit(t.Files)) * max(t.WriteBytes, t.ReadBytes)
}

// Planned describes the test on a number of tasks that TaskCounts gave.
func (t *Test) Planned(tasks int) result.Run {
	plan := result.Plan{Files: t.files(tasks), Bytes: t.files(tasks) * t.FileBytes(), Items: t.AllItems(tasks), MemoryBytes: t.FileBytes(), Scale: 1}
	for first, count := range map[bool]int{true: len(t.Roots), false: tasks - len(t.Roots)} {
		inodes, bytes := t.RankNeeds(first)
		plan.Inodes, plan.SpaceBytes = plan.Inodes+int64(count)*inodes, plan.SpaceBytes+int64(count)*bytes
	}
	return result.Run{
		Workload: result.WorkloadMdtest, Ranks: tasks, Plan: plan, Options: t.options, Command: t.command, Notes: slices.Clip(t.notes),
		Access: result.Access{
			API: t.Traits.Name, CallPath: t.Traits.CallPath, SharedFile: t.SharedFile, Collective: t.Collective, Direct: t.Traits.Direct,
			Random: t.Random, TransferBytes: t.FileBytes(), Threads: 1, QueueDepth: 1, Data: t.Data.String(),
		},
		Phases: []result.Phase{}, Summaries: []result.Summary{},
	}
}
