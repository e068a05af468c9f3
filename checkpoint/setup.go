package checkpoint

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mlior/mlior/checkpoint/internal/model"
	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/checkpoint/internal/store"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/target/backends"
)

// mlperfSubset is how many ranks MLPerf's subset mode runs.
const mlperfSubset = 8

// setup is the flags, the model's file and the manifest made into one answer.
// Rank 0 works it out and sends it to the others.
type setup struct {
	Manifest     store.Manifest // before a save, only Spec and KeepLast are set
	Saves, Loads int
	Interval     time.Duration
	LoadShards   int // 0: as saved
	Notes        []string

	// Where the checkpoint is that --load-only loads.
	Folder []byte // a path need not be UTF-8, which text must be to travel
	Step   int
}

func (c *Config) resolve(ranks int) (setup, error) {
	if err := c.checkFlags(); err != nil {
		return setup{}, usage(err)
	}
	if c.loadOnly {
		return c.resolveLoad(ranks)
	}
	source := model.Source{Training: model.OfSize(int64(c.size), ranks)}
	if c.model != "" {
		var err error
		if source, err = c.source(); err != nil {
			return setup{}, err
		}
	}
	s := setup{Saves: c.count, Interval: time.Duration(c.interval), LoadShards: c.loadShards, Notes: slices.Clone(source.Notes)}
	if err := c.resolveCycle(&s, &source); err != nil {
		return s, usage(err)
	}
	spec, err := c.spec(&source, ranks)
	if flag := c.firstGiven("tp", "pp", "dp", "zero", "optimizer-dtype"); flag != "" && spec.Format == plan.Safetensors {
		s.Notes = append(s.Notes, fmt.Sprintf("--%s has no effect: safetensors hold whole weights and no optimizer", flag))
	}
	s.Manifest.Spec, s.Manifest.KeepLast = spec, c.keepLast
	return s, usage(err)
}

// resolveCycle lets a DLIO file say what the flags do not.
func (c *Config) resolveCycle(s *setup, source *model.Source) error {
	if max(source.Saves, source.Loads) > maxPasses || source.IntervalSeconds > 1e9 {
		return fmt.Errorf("%s: num_checkpoints_write and num_checkpoints_read can be %d at most, and time_between_checkpoints 1e9", c.model, maxPasses)
	}
	s.Loads = s.Saves
	if !c.given("count") {
		if source.OnlyLoads {
			return fmt.Errorf("%s: num_checkpoints_write asks for no save: add --load-only to load an earlier run's, or --count to save", c.model)
		}
		s.Saves = cmp.Or(source.Saves, s.Saves)
		if s.Loads = cmp.Or(source.Loads, s.Saves); source.OnlySaves {
			s.Loads = 0
		}
	}
	if c.given("loads") || c.saveOnly {
		s.Loads = c.loads
	}
	if !c.given("interval") {
		s.Interval = time.Duration(source.IntervalSeconds * float64(time.Second))
	}
	return nil
}

func (c *Config) spec(source *model.Source, ranks int) (plan.Spec, error) {
	spec := plan.Spec{Training: source.Training, Format: cmp.Or(c.format, plan.DefaultFormat(&source.Training)), Subset: c.subset, Scale: c.scale, Threads: c.threads}
	job := &spec.Training
	if job.IsPlain() {
		if flag := c.firstGiven("tp", "pp", "dp", "zero", "dtype", "optimizer-dtype", "weights-only", "max-shard-size"); flag != "" {
			return spec, fmt.Errorf("--%s needs a --model with layers; a plain size is divided by --shards alone", flag)
		}
		job.TP = cmp.Or(c.shards, job.TP)
		return spec, nil
	}
	job.TP, job.PP = cmp.Or(c.tp, job.TP), cmp.Or(c.pp, job.PP)
	job.Datatype, job.OptimizerDatatype = cmp.Or(c.datatype, job.Datatype), cmp.Or(c.optimizer, job.OptimizerDatatype)
	job.WeightsOnly = c.weightsOnly
	if c.given("zero") {
		job.Zero = c.zero
	}
	if spec.Format == plan.Safetensors {
		job.TP, job.PP, job.DP, job.WeightsOnly = 1, 1, 1, true
		spec.Files, spec.FileLimit = c.shards, int64(c.fileLimit)
		return spec, nil
	}
	job.DP = cmp.Or(c.dp, c.shards/job.ModelRanks(), job.DP, max(1, ranks/job.ModelRanks()))
	if source.Subset && c.subset == 0 {
		if ranks == 1 {
			ranks = mlperfSubset
		}
		spec.Subset = min(ranks, job.ModelRanks()*job.DP)
	}
	return spec, c.checkShards(&spec)
}

// checkShards refuses a --shards that the model and layout would not come to.
func (c *Config) checkShards(spec *plan.Spec) error {
	job := &spec.Training
	if c.given("max-shard-size") {
		return fmt.Errorf("--max-shard-size needs --layout %s", plan.Safetensors)
	}
	switch writers := spec.Writers(); {
	case c.shards == 0 || c.shards == writers:
		return nil
	case c.shards != job.ModelRanks()*job.DP:
		return fmt.Errorf("--shards is %d, but --tp %d x --pp %d x --dp %d is %d: make them agree, or use --subset %d",
			c.shards, job.TP, job.PP, job.DP, job.ModelRanks()*job.DP, c.shards)
	default:
		return fmt.Errorf("--shards is %d, but with ZeRO stage %d and --layout %s only data rank 0 writes, which makes %d: "+
			"raise --tp or --pp, or use --layout dcp", c.shards, job.Zero, spec.Format, writers)
	}
}

// resolveLoad takes the checkpoint's shape from its manifest.
func (c *Config) resolveLoad(ranks int) (setup, error) {
	found, err := store.Find(backends.At(c.dir), c.dir)
	if err != nil {
		return setup{}, err
	}
	s := setup{
		Manifest: found.Manifest, Folder: []byte(found.Path), Step: found.Step, Notes: found.Notes,
		Loads: cmp.Or(c.loads, c.count), LoadShards: cmp.Or(c.loadShards, c.shards),
	}
	var source model.Source
	if c.model != "" {
		if source, err = c.source(); err != nil {
			return s, err
		}
	}
	if c.firstGiven("loads", "count") == "" {
		s.Loads = min(max(1, source.Loads), maxPasses)
	}
	if s.LoadShards == 0 && ranks > 1 && ranks != found.Manifest.Ranks {
		s.LoadShards = ranks
	}
	if c.loadShards == 0 && c.subset > 0 {
		s.LoadShards = 0 // --shards then counts the whole job
	}
	return s, c.checkSaved(found.Folder, &source.Training)
}

// checkSaved lets a load repeat the save's flags, but not contradict them.
func (c *Config) checkSaved(folder *store.Folder, named *model.Training) error {
	spec := &folder.Manifest.Spec
	job := &spec.Training
	sameModel := named.Name == job.Name && named.Bytes == job.Bytes && named.Architecture.Parameters() == job.Architecture.Parameters()
	whole := spec.Format == plan.Safetensors // which has no parallel degrees
	for _, flag := range []struct {
		name  string
		same  bool
		saved any
	}{
		{"size", int64(c.size) == job.Bytes, cmp.Or(job.Name, units.Size(job.Bytes).String())},
		{"model", sameModel, cmp.Or(job.Name, "none")},
		{"layout", c.format == spec.Format, spec.Format}, {"scale", c.scale == spec.Scale, spec.Scale},
		{"subset", c.subset == spec.Subset, spec.Subset}, {"weights-only", c.weightsOnly == job.WeightsOnly, job.WeightsOnly},
		{"dtype", c.datatype == job.Datatype, job.Datatype}, {"optimizer-dtype", c.optimizer == job.OptimizerDatatype, job.OptimizerDatatype},
		{"tp", whole || c.tp == job.TP, job.TP}, {"pp", whole || c.pp == job.PP, job.PP},
		{"dp", whole || c.dp == job.DP, job.DP}, {"zero", c.zero == job.Zero, job.Zero},
		{"max-shard-size", int64(c.fileLimit) == spec.FileLimit, units.Size(spec.FileLimit)},
	} {
		if c.given(flag.name) && !flag.same {
			return usage(fmt.Errorf("--%s is %s, but %s was saved with %v: leave it out, or give another --dir; --load-shards restores onto other ranks",
				flag.name, c.flags.Lookup(flag.name).Value, folder.Path, flag.saved))
		}
	}
	return nil
}
