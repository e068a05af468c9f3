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

// NewDataset returns the defaults of `mlior dataset`.
func NewDataset() *Dataset {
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
	if err := cmp.Or(d.check(), inRange(&d.options, "threads", d.threads, 1, maxThreads)); err != nil {
		return nil, nil, err
	}
	r, err := readRecipe(d.workload)
	if err != nil {
		return nil, nil, err
	}
	job := &maker.Maker{Threads: d.threads, TransferBytes: int64(d.transfer), Stripe: d.stripe, Force: d.force, Seeded: d.given("seed")}
	if d.given("from") {
		job.Set, err = d.packed(r)
	} else {
		job.Set, err = d.generated(r, d.seed)
	}
	return r, job, err
}

// packed returns a data set that has only its format and its place so far.
func (d *Dataset) packed(r *recipe) (*dataset.Set, error) {
	asked, err := d.askedFormat()
	name := d.firstGiven("samples", "sample-size", "sample-stdev", "scale", "seed", "remove")
	switch {
	case err != nil:
		return nil, err
	case name != "":
		return nil, exit.Usagef("--from packs the samples as they are; leave out --%s", name)
	case d.given("files") && d.given("samples-per-file"):
		return nil, exit.Usagef("with --from, --files and --samples-per-file decide each other; give one")
	case asked == "" && d.workload != "":
		asked = format.Format(r.Format)
	}
	if asked == "" || asked == format.Files {
		return nil, exit.Usagef("--from packs samples and never unpacks them to small files; give --format tar, tfrecord, npz, indexed, hdf5, lmdb or squashfs")
	}
	return &dataset.Set{Dir: d.folder(r), Manifest: dataset.Manifest{Workload: r.Name, Scale: 1, Spec: dataset.Spec{Format: asked}}}, nil
}

func (d *Dataset) list(ctx context.Context) (*source.Source, error) {
	from, err := source.List(ctx, d.from)
	if err != nil && ctx.Err() == nil {
		return nil, exit.Usagef("--from %s: %w", d.from, err)
	}
	return from, err
}

func (d *Dataset) pack(job *maker.Maker, from *source.Source) error {
	set, err := dataset.Pack(from, job.Set.Format, d.files, d.samplesPerFile)
	if err != nil {
		return exit.Usagef("--from %s: %w", d.from, err)
	}
	set.Dir, set.Workload, set.Scale, set.Subfolders = job.Set.Dir, job.Set.Workload, 1, d.subfolders
	job.Set, job.Source = set, from
	return nil
}

// planOf describes the making of a data set.
func (o *options) planOf(job *maker.Maker, r *recipe, ranks int) result.Run {
	set := job.Set
	if set.Format.OneWriter() {
		job.Threads = 1
	}
	run := result.Run{
		Workload: result.WorkloadDataset, Ranks: ranks, Notes: slices.Clone(r.notes),
		Plan: result.Plan{Bytes: set.Bytes, Files: set.Files(), SpaceBytes: set.SpaceBytes(), MemoryBytes: job.BufferBytes() * int64(job.Threads), Scale: set.Scale},
		Access: result.Access{
			API: "POSIX", CallPath: "syscall", SharedFile: set.Format == format.Indexed, TransferBytes: job.TransferBytes,
			Threads: job.Threads, QueueDepth: 1, Data: set.DataName(),
		},
		Dataset: set.Summary(),
	}
	if set.Format.OneWriter() && ranks > 1 {
		run.Notes = append(run.Notes, fmt.Sprintf("format %s allows one writer, so the first rank makes it alone", set.Format))
	}
	if o.given("files") && o.scale == 1 && o.files != set.Files() {
		run.Notes = append(run.Notes, fmt.Sprintf("--files is %d, but format %s puts these %d samples in %d", o.files, set.Format, set.Samples, set.Files()))
	}
	run.Options, run.Command = flagline.Describe(o.flags)
	return run
}

// plan also returns the data set's folder.
func (d *Dataset) plan(ranks int) ([]result.Run, string, error) {
	r, job, err := d.resolve()
	if err == nil && d.given("from") {
		var from *source.Source
		if from, err = d.list(context.Background()); err == nil {
			err = d.pack(job, from)
		}
	}
	if err != nil {
		return nil, "", err
	}
	if d.remove && job.Set.Dir == "" {
		return nil, "", errNoDir
	}
	if d.remove {
		return []result.Run{}, job.Set.Dir, nil
	}
	return []result.Run{d.planOf(job, r, ranks)}, job.Set.Dir, nil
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

// run makes what is missing of the data set. Every rank of comm calls it and gets the
// same error. The runs are whole on rank 0. After a failure, a second Run resumes.
func (d *Dataset) run(ctx context.Context, group engine.Group) ([]result.Run, error) {
	comm := group.Comm
	r, job, err := d.resolve()
	if err == nil && job.Set.Dir == "" {
		err = errNoDir
	}
	if err == nil && !d.remove && comm.Rank() == 0 {
		err = d.checkDir(r)
	}
	if err = cluster.Agree(comm, err); err != nil {
		return nil, err
	}
	defer job.Claim.Release()
	if d.remove {
		return nil, d.removeSet(ctx, group, r, &job.Claim)
	}
	if d.given("from") {
		if err := d.share(ctx, comm, job); err != nil {
			return nil, err
		}
	}
	run, _, err := makeAndReport(ctx, group, job, d.planOf(job, r, comm.Size()))
	return []result.Run{run}, err
}

// share lists the source on rank 0 for all.
func (d *Dataset) share(ctx context.Context, comm *mpi.Comm, job *maker.Maker) (err error) {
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
	return cluster.Agree(comm, d.pack(job, from))
}

func makeAndReport(ctx context.Context, group engine.Group, job *maker.Maker, plan result.Run) (run result.Run, tidy func() error, err error) {
	comm := group.Comm
	if run, tidy, err = job.Make(ctx, group, plan); err == nil && comm.Rank() == 0 {
		out := group.Out
		report.Heading(out, &run, job.Set.Dir)
		report.Made(out, &run)
	}
	return run, tidy, err
}
