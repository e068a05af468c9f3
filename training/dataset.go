package training

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/input/dlio"
	"github.com/mlior/mlior/internal/workload/flagline"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
	"github.com/mlior/mlior/training/internal/dataset"
	"github.com/mlior/mlior/training/internal/format"
	"github.com/mlior/mlior/training/internal/maker"
	"github.com/mlior/mlior/training/internal/report"
	"github.com/mlior/mlior/training/internal/source"
)

// Dataset makes a data set, packs a user's samples into one, or removes one.
// Ranks may share it, and must not change it while they run.
type Dataset struct {
	options
	from    string
	threads int
	remove  bool
}

// newDataset returns the defaults of `mlior dataset`.
func newDataset() *Dataset {
	d := &Dataset{}
	d.transfer = units.Size(defaultTransfer)
	f := d.addFlags("dataset")
	f.StringVar(&d.from, "from", "", "pack the files of the zip, tar, tar.gz or folder at this `path`, which is only read, instead of generating samples")
	f.Uint64Var(&d.seed, "seed", defaultSeed, "seed of the generated samples' sizes and, if given, of their bytes, which otherwise differ in each data set")
	f.IntVar(&d.threads, "threads", defaultThreads, "threads of each rank, each writing one file at a time")
	f.Var(&d.transfer, "transfer-size", "bytes in each call, at most")
	f.BoolVar(&d.remove, "remove", false, "delete the data set that mlior made in --dir, and nothing else there")
	return d
}

// Flags returns the settings, under the names that the command gives them.
func (d *Dataset) Flags() *pflag.FlagSet { return d.flags }

// resolve checks the flags and plans the data set, but for the samples of --from.
func (d *Dataset) resolve() (*recipe, *maker.Maker, error) {
	if err := cmp.Or(d.check(), flagline.InRange(d.flags, "threads", d.threads, 1, maxThreads)); err != nil {
		return nil, nil, err
	}
	r, err := d.readRecipe()
	if err == nil && !d.remove {
		err = d.checkFile(r, dlio.Generating)
	}
	if err != nil {
		return nil, nil, err
	}
	making := &maker.Maker{Threads: d.threads, TransferBytes: int64(d.transfer), Stripe: d.stripe, Force: d.force, Seeded: d.flags.Changed("seed")}
	if d.flags.Changed("from") {
		making.Set, err = d.packed(r)
	} else {
		making.Set, err = d.generated(r, d.seed)
	}
	if err == nil {
		err = d.checkIdle(making.Set.Format)
	}
	return r, making, err
}

// packed returns a data set that has only its format and its place so far.
func (d *Dataset) packed(r *recipe) (*dataset.Set, error) {
	asked, err := d.askedFormat()
	name := flagline.FirstGiven(d.flags, "samples", "sample-size", "sample-stdev", "scale", "seed", "remove")
	switch {
	case err != nil:
		return nil, err
	case name != "":
		return nil, exit.Usagef("--from packs the samples as they are; leave out --%s", name)
	case d.flags.Changed("files") && d.flags.Changed("samples-per-file"):
		return nil, exit.Usagef("with --from, --files and --samples-per-file decide each other; give one")
	case asked == "" && d.workload != "":
		asked = format.Format(r.Format)
	}
	if asked == "" || asked == format.Files {
		return nil, exit.Usagef("--from packs samples and never unpacks them to small files; give --format tar, tfrecord, npz, indexed, hdf5, lmdb or squashfs")
	}
	subfolders := r.subfolders
	override(d.flags, "subfolders", &subfolders, d.subfolders)
	return &dataset.Set{Dir: d.folder(r), Manifest: dataset.Manifest{Workload: r.Name, Scale: 1, Spec: dataset.Spec{Format: asked, Subfolders: subfolders}}}, d.checkGrouping(asked)
}

func (d *Dataset) list(ctx context.Context) (*source.Source, error) {
	from, err := source.List(ctx, d.from)
	if err == nil {
		err = refuseShards(from)
	}
	if err != nil && ctx.Err() == nil {
		return nil, exit.Usagef("--from %s: %w", d.from, err)
	}
	return from, err
}

// refuseShards keeps a shard of many samples from being packed as one.
func refuseShards(from *source.Source) error {
	f, err := dataset.HoldsShards(from)
	if err == nil && f != format.Files {
		return fmt.Errorf("it holds %s shards, and each would be packed as one sample; mlior train --dir reads them as they are", f)
	}
	return err
}

func (d *Dataset) pack(making *maker.Maker, from *source.Source) error {
	set, err := dataset.Pack(from, making.Set.Format, d.files, d.samplesPerFile)
	if err != nil {
		return exit.Usagef("--from %s: %w", d.from, err)
	}
	set.Dir, set.Workload, set.Scale, set.Subfolders = making.Set.Dir, making.Set.Workload, 1, making.Set.Subfolders
	making.Set, making.Source = set, from
	return nil
}

// planOf describes the making of a data set.
func (o *options) planOf(making *maker.Maker, r *recipe, ranks int) result.Run {
	set := making.Set
	if set.Format.OneWriter() {
		making.Threads = 1
	}
	run := result.Run{
		Workload: result.WorkloadDataset, Ranks: ranks, Notes: slices.Clone(r.notes),
		Plan: result.Plan{Bytes: set.Bytes, Files: set.Files(), SpaceBytes: set.SpaceBytes(), MemoryBytes: making.BufferBytes() * int64(making.Threads), Scale: set.Scale},
		Access: result.Access{
			API: "POSIX", CallPath: "syscall", SharedFile: set.Format == format.Indexed, TransferBytes: making.TransferBytes,
			Threads: making.Threads, QueueDepth: 1, Data: set.DataName(),
		},
		Dataset: set.Summary(),
	}
	if set.Format.OneWriter() && ranks > 1 {
		run.Notes = append(run.Notes, fmt.Sprintf("format %s allows one writer, so the first rank makes it alone", set.Format))
	}
	if o.flags.Changed("files") && o.scale == 1 && o.files != set.Files() {
		run.Notes = append(run.Notes, fmt.Sprintf("--files is %d, but format %s puts these %d samples in %d", o.files, set.Format, set.Samples, set.Files()))
	}
	run.Options, run.Command = flagline.Describe(o.flags)
	return run
}

// plan returns the planned runs and the data set's folder.
func (d *Dataset) plan(ranks int) ([]result.Run, string, error) {
	r, making, err := d.resolve()
	if err == nil && d.flags.Changed("from") {
		var from *source.Source
		if from, err = d.list(context.Background()); err == nil {
			err = d.pack(making, from)
		}
	}
	switch {
	case err != nil:
		return nil, "", err
	case !d.remove:
		return []result.Run{d.planOf(making, r, ranks)}, making.Set.Dir, nil
	case making.Set.Dir == "":
		return nil, "", errNoDir
	}
	return []result.Run{}, making.Set.Dir, nil
}

// Plan checks the settings and returns the run that they ask for, or none for --remove.
// It reads the list of --from's samples, and writes nothing.
func (d *Dataset) Plan(ranks int) ([]result.Run, error) {
	runs, _, err := d.plan(ranks)
	return runs, err
}

// Describe prints the plan.
func (d *Dataset) Describe(w io.Writer, ranks int) error {
	if d.remove {
		return d.describeRemoval(w)
	}
	runs, dir, err := d.plan(ranks)
	describeRuns(w, runs, dir)
	return err
}

func describeRuns(w io.Writer, runs []result.Run, dir string) {
	for i := range runs {
		if i > 0 {
			fmt.Fprintln(w)
		}
		report.Heading(w, &runs[i], cmp.Or(dir, "(no --dir)"))
		report.Needs(w, &runs[i])
	}
}

// RunOn makes what is missing of the data set, so after a failure a second run resumes.
func (b datasetBenchmark) RunOn(ctx context.Context, group engine.Group) error {
	comm := group.Comm
	r, making, err := b.resolve()
	if err == nil && making.Set.Dir == "" {
		err = errNoDir
	}
	if err == nil && !b.remove && comm.Rank() == 0 {
		err = b.checkDir(r)
	}
	if err = cluster.Agree(comm, err); err != nil {
		return err
	}
	defer making.Claim.Release()
	if b.remove {
		return b.removeSet(ctx, group, r, &making.Claim)
	}
	if b.flags.Changed("from") {
		if err := b.share(ctx, comm, making); err != nil {
			return err
		}
	}
	tidy, err := b.makeSet(ctx, group, making, r)
	return cmp.Or(err, tidy())
}

// share lists the source on rank 0 for all.
func (d *Dataset) share(ctx context.Context, comm *mpi.Comm, making *maker.Maker) (err error) {
	from := &source.Source{}
	if comm.Rank() == 0 {
		from, err = d.list(ctx)
	}
	if err = cluster.Agree(comm, err); err != nil {
		return err
	}
	from.Path, from.Kind, from.Changed = d.from, cluster.Broadcast(comm, from.Kind), cluster.Broadcast(comm, from.Changed)
	from.Audience = cluster.Broadcast(comm, from.Audience)
	from.Table.Share(comm.Broadcast)
	return cluster.Agree(comm, d.pack(making, from))
}

// makeSet makes the data set and prints how that went. Call tidy whether or not it failed.
func (o *options) makeSet(ctx context.Context, group engine.Group, making *maker.Maker, r *recipe) (tidy func() error, err error) {
	run, tidy, err := making.Make(ctx, group, o.planOf(making, r, group.Comm.Size()))
	if err == nil && group.Comm.Rank() == 0 {
		report.Heading(group.Out, &run, making.Set.Dir)
		report.Made(group.Out, &run)
	}
	return tidy, err
}
