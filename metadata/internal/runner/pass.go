package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/oserror"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/internal/workload/sidefile"
	"github.com/mlior/mlior/metadata/internal/option"
	"github.com/mlior/mlior/metadata/internal/tree"
	"github.com/mlior/mlior/result"
)

// itemSet is the files, or the folders, of one iteration.
type itemSet struct {
	kind      tree.Kind
	iteration int
	count     int64   // for each task
	visits    []shift // of the phases after the creation, so far
}

// walk names an owner's items. Mdtest creates and removes them depth first, but a count that was
// cut short must mean the same items in every phase.
func (s *itemSet) walk(t *test, owner int, depthFirst bool) *tree.Walk {
	name := owner
	if t.SharedFile {
		name = tree.Shared
	}
	return t.home(s.iteration, owner).WalkItems(s.kind, name, depthFirst && t.TimeLimit == 0 && s.count == t.Shape.Items())
}

// pass is one rank's part in one phase.
type pass struct {
	*test
	phase option.Phase
	set   *itemSet
	shift shift
	owner int // whose items the rank works on, if it works on one rank's
	// owners are those whose items, or trees, the rank's counted operations are on.
	owners []int
	spec   engine.Spec

	content *payload.SmallFiles
	bytes   int64 // to move for each file
	log     *sidefile.CallLog
	atWall  []int64 // on rank 0: each task's count at the time limit
	direct  bool    // the reads went past every cache
}

var verbs = map[tree.Kind][option.Remove + 1]engine.Verb{
	"":          {option.Create: engine.MakeFolder, option.Remove: engine.RemoveFolder},
	tree.Folder: {option.Create: engine.MakeFolder, option.Stat: engine.Stat, option.Rename: engine.Rename, option.Remove: engine.RemoveFolder},
	tree.File:   {option.Create: engine.Create, option.Stat: engine.Stat, option.Read: engine.Read, option.Remove: engine.Remove},
}

func (t *test) newPass(phase option.Phase, set *itemSet) *pass {
	p := &pass{test: t, phase: phase, set: set}
	p.shift = t.placement.shift(p.step())
	p.owner = p.shift(t.rank)
	var limit time.Duration
	switch {
	case phase.Kind == "":
		set.count = t.Shape.AllFolders()
	case phase.Action != option.Create:
	case !t.Remove && t.StatusFile != "" && set.iteration > 0:
		set.count = t.firstCount // The file has one count for all the iterations that stay.
	default:
		limit = t.TimeLimit
	}
	p.owners = p.chooseOwners()
	switch phase.Name {
	case result.FileCreate:
		p.bytes = t.WriteBytes
	case result.FileRead:
		p.bytes = t.ReadBytes
	}
	p.spec = engine.Spec{
		Name: phase.Name, Repetition: set.iteration, Backend: t.storage, Operation: verbs[phase.Kind][phase.Action],
		Operations: int64(len(p.owners)) * set.count, Bytes: set.count * p.bytes, BufferBytes: p.bytes, TimeLimit: limit,
		Changes: phase.Action.Changes(), Brief: phase.Kind == "", Accepted: t.Accepted(),
		Hints: engine.Hints{
			Cached: "leave out --classic and --evict=false", SameHost: "run on several hosts", Unsynced: "add -Y", Reducible: "use --dataPacketType unique",
			Short: "raise -n", Seen: "on shared storage use three hosts or more, or else give --evict=false for the cache's rate",
		},
	}
	if t.Classic || !t.Evict {
		p.spec.Hints.Seen = p.spec.Hints.Cached
	}
	if t.SharedFile {
		p.owner = 0
	}
	if p.bytes > 0 {
		p.content = payload.NewSmallFiles(t.Data, t.Signature, set.iteration, p.owner, p.bytes)
	}
	if p.bytes > 0 && phase.Action == option.Create && t.Data != payload.Unique {
		p.spec.Reducible = t.Data.String()
	}
	return p
}

// step counts the shifts since the creation. Mdtest's are fixed for each phase, which also suits
// phases that are split over several runs.
func (p *pass) step() int {
	switch action := p.phase.Action; {
	case p.phase.Kind == "" || action == option.Create:
		return 0
	case p.ShiftsByDefault && p.Create:
		return len(p.set.visits) + 1
	case action == option.Rename && !p.ShiftsByDefault:
		return 1
	default:
		return [...]int{option.Stat: 1, option.Read: 2, option.Rename: 2, option.Remove: 3}[action]
	}
}

// chooseOwners leaves to rank 0 the making and removing of what all have in common, and under -c of everything.
func (p *pass) chooseOwners() (owners []int) {
	makes := p.phase.Action == option.Create || p.phase.Action == option.Remove
	forAll := p.Collective && makes && (p.phase.Kind != "" || p.Unique)
	inCommon := makes && (p.SharedFile || p.phase.Kind == "" && !p.Unique)
	switch {
	case !forAll && !inCommon:
		return []int{p.owner}
	case p.rank != 0:
		return nil
	case !forAll:
		return []int{0}
	}
	for owner := range p.comm.Size() {
		owners = append(owners, owner)
	}
	return owners
}

// run measures the phase, and adds it to the result.
func (p *pass) run() error {
	if p.phase.Action == option.Rename && p.set.count < 2 { // A time limit may leave nothing to rename.
		return nil
	}
	if err := p.session.Agree(p.prepare()); err != nil {
		_ = p.closeLog() // It has no rows.
		return err
	}
	var measured *result.Phase
	err := p.lookAtCaches()
	if err == nil {
		measured, err = p.session.Measure(p.spec, p.body)
	}
	if measured != nil && exit.Code(err) == exit.Corrupt {
		p.badData, err = cmp.Or(p.badData, err), nil
	}
	if err = cmp.Or(err, p.session.Agree(p.closeLog())); err != nil {
		return err
	}
	if err := p.session.Agree(p.conclude(measured)); err != nil {
		return err
	}
	return p.session.Add(measured)
}

// prepare does what must precede the clock. It is not collective.
func (p *pass) prepare() error {
	if file := p.callFile(p.phase); file.Path != "" {
		created, err := file.Create()
		if err != nil {
			return err
		}
		p.log = sidefile.NewCallLog(created, 1, p.spec.Operations)
	}
	if p.phase.Action == option.Rename {
		spare := p.spareName()
		var err error
		if p.session.Look("inspect", spare, func() { _, err = p.storage.Lstat(spare) }); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("rename to %s: %w", spare, cmp.Or(oserror.Cause(err), fs.ErrExist))
		}
	}
	if p.phase.Kind != "" {
		p.runCommand(p.Before)
	}
	// What others have left unwritten must not be charged to the phase.
	if root := p.root(p.rank); p.Flush && p.spec.Changes && (p.keeper || p.session.Hosts.Leads(p.rank)) {
		return p.session.Watch("sync", root, func() error {
			return target.IgnoreMissing(p.storage.FlushAll(p.place(p.set.iteration, p.rank).TestFolder(0))) // The first operation says what is missing.
		})
	}
	return nil
}

// runCommand runs a user's shell command. As in mdtest, one that fails does not end the run. It is not collective.
func (p *pass) runCommand(line string) {
	if line == "" {
		return
	}
	shell := exec.CommandContext(p.ctx, "/bin/sh", "-c", line)
	shell.Stdout, shell.Stderr, shell.WaitDelay = p.session.Log, p.session.Log, time.Second
	if err := shell.Run(); err != nil && p.ctx.Err() == nil {
		fmt.Fprintln(p.session.Log, "mlior: note:", cluster.Place(p.comm, fmt.Errorf("the command %q of the %s failed: %w", line, p.phase.Name, err)))
	}
}

func (p *pass) closeLog() error {
	if p.log == nil {
		return nil
	}
	file := p.callFile(p.phase)
	err := p.log.Close()
	sidefile.Mark(file.Path)
	return file.Blame(err)
}

// lookAtCaches tells the engine what this rank's host may hold of the items that it is about to look
// up, and evicts their data if it may hold that.
func (p *pass) lookAtCaches() error {
	if p.spec.Changes || p.Traits.NoFiles {
		return nil
	}
	where := &p.placement
	made := p.SharedFile || where.shareCache(p.rank, p.owner) || p.Collective && where.shareCache(p.rank, 0)
	seen := made || where.saw(p.rank, p.owner, p.set.visits)
	lookups := &engine.Lookups{Seen: seen, Unknown: !p.Create, Revalidates: p.Evict && p.mount.revalidates && (seen || !p.Create)}
	if p.spec.Lookups = lookups; p.bytes == 0 {
		return nil
	}
	// To evict or sample another host's files would only bring their names into this one's cache.
	if !cluster.Any(p.comm, made || !p.Create) {
		if lookups.Seen = false; seen && !lookups.Revalidates {
			p.session.Note(engine.CachedOpens)
		}
		return nil
	}
	walk := p.set.walk(p.test, p.owner, false)
	name := func(position int64) string { return strings.Clone(walk.At(position).Name) }
	p.spec.Reads = &engine.Reads{
		At:          func(position int64) (string, int64) { return name(position / p.bytes), position % p.bytes },
		WriterKnown: p.Create, Aligned: p.bytes%int64(os.Getpagesize()) == 0, Repeats: p.SharedFile && p.comm.Size() > where.hosts.Count(),
	}
	if made {
		p.spec.Reads.SameHostBytes = p.spec.Bytes
	}
	if !p.Evict {
		return nil
	}
	here := !p.SharedFile || where.hosts.Leads(p.rank)
	return p.session.Evict(func(yield func(string) bool) {
		for position := range p.set.count {
			if !here || !yield(name(position)) {
				return
			}
		}
	})
}

// conclude follows a phase that every rank finished.
func (p *pass) conclude(measured *result.Phase) error {
	if p.phase.Name == result.TreeCreate {
		p.adoptTrees()
	} else if p.phase.Action != option.Create {
		p.set.visits = append(p.set.visits, p.shift)
	}
	if p.phase.Name == result.FileCreate && p.set.iteration == 0 {
		first := []string{p.set.walk(p.test, p.rank, false).At(0).Name}
		measured.Warnings = append(measured.Warnings, p.session.InspectLayout(&p.Layout, first, stripes.Use{SharedFile: p.SharedFile, TransferBytes: p.bytes})...)
	}
	created := p.phase.Action == option.Create && p.phase.Kind != ""
	if created && p.set.iteration == 0 {
		p.firstCount = p.set.count
	}
	if p.rank != 0 {
		return nil
	}
	return p.report(measured, created)
}

// report is for rank 0.
func (p *pass) report(measured *result.Phase, created bool) error {
	if reads := p.spec.Reads; reads != nil && reads.Repeats && !p.direct && !p.Traits.Direct && !measured.Has(result.CachedRead) && !measured.Has(result.MemoryFS) {
		p.spec.Disqualify(measured, result.CachedRead, "several ranks of a host read the same files, so its cache served all but the first; run one rank on each host, or read whole pages")
	}
	if len(p.atWall) > 0 && slices.Min(p.atWall) < p.items {
		mean := lists.Sum(p.atWall, func(count int64) float64 { return float64(count) }) / float64(len(p.atWall))
		p.out.Say("Continue stonewall hit min: %d max: %d avg: %.1f ", slices.Min(p.atWall), slices.Max(p.atWall), mean)
	}
	if created && p.set.count == p.ceiling && p.ceiling < p.items {
		p.session.Note(fmt.Sprintf("Each task stopped at %d items, as the file system had room for no more.", p.ceiling))
	}
	if p.Verbose > 0 {
		p.out.Phase(p.phase.Label, measured)
	}
	if created && p.StatusFile != "" {
		return p.status().Write(p.set.count)
	}
	return nil
}

// adoptTrees has a rank try to remove, after a failure, the tree that another has made for its items.
func (p *pass) adoptTrees() {
	if home := p.home(p.set.iteration, p.rank); !p.Traits.NoFiles {
		p.made.add(func() error { return removeWalk(home.WalkFolders(), home.AllFolders(), p.storage.RemoveFolder) })
	}
}

func removeWalk(walk *tree.Walk, count int64, remove func(string) error) error {
	return removeEach(count, func(position int64) string { return walk.At(position).Name }, remove)
}
