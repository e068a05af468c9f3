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
	"github.com/mlior/mlior/internal/workload/flagline"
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
	if err := cmp.Or(c.resolveCycle(&s, &source), c.checkDLIO(&s, source.File)); err != nil {
		return s, usage(err)
	}
	spec, err := c.spec(&source, ranks)
	s.Manifest.Spec, s.Manifest.KeepLast = spec, c.keepLast
	return s, usage(err)
}

// resolveCycle lets a DLIO file say what the flags do not.
func (c *Config) resolveCycle(s *setup, source *model.Source) error {
	if max(source.Saves, source.Loads) > maxPasses || source.IntervalSeconds > 1e9 {
		return fmt.Errorf("%s: num_checkpoints_write and num_checkpoints_read can be %d at most, and time_between_checkpoints 1e9", c.model, maxPasses)
	}
	s.Loads = s.Saves
	if !c.flags.Changed("count") {
		if source.OnlyLoads {
			return fmt.Errorf("%s: num_checkpoints_write asks for no save: add --load-only to load an earlier run's, or --count to save", c.model)
		}
		s.Saves = cmp.Or(source.Saves, s.Saves)
		s.Loads = cmp.Or(source.Loads, s.Saves)
		if source.OnlySaves {
			s.Loads = 0
		}
	}
	if c.flags.Changed("loads") || c.saveOnly {
		s.Loads = c.loads
	}
	if !c.flags.Changed("interval") {
		s.Interval = time.Duration(source.IntervalSeconds * float64(time.Second))
	}
	return nil
}

func (c *Config) spec(source *model.Source, ranks int) (plan.Spec, error) {
	spec := plan.Spec{Training: source.Training, Format: cmp.Or(c.format, plan.DefaultFormat(&source.Training)), Subset: c.subset, Scale: c.scale, Threads: c.threads}
	training := &spec.Training
	if training.IsPlain() {
		if flag := flagline.FirstGiven(c.flags, "tp", "pp", "dp", "zero", "dtype", "optimizer-dtype", "weights-only", "max-shard-size"); flag != "" {
			return spec, fmt.Errorf("--%s needs a --model with layers; a plain size is divided by --shards alone", flag)
		}
		training.TP = cmp.Or(c.shards, training.TP)
		return spec, nil
	}
	training.TP, training.PP = cmp.Or(c.tp, training.TP), cmp.Or(c.pp, training.PP)
	training.Datatype, training.OptimizerDatatype = cmp.Or(c.datatype, training.Datatype), cmp.Or(c.optimizer, training.OptimizerDatatype)
	training.WeightsOnly = c.weightsOnly
	if c.flags.Changed("zero") {
		training.Zero = c.zero
	}
	if spec.Format == plan.Safetensors {
		training.TP, training.PP, training.DP, training.WeightsOnly = 1, 1, 1, true
		spec.Files, spec.FileLimit = c.shards, int64(c.fileLimit)
		return spec, nil
	}
	training.DP = cmp.Or(c.dp, c.shards/training.ModelRanks(), training.DP, max(1, ranks/training.ModelRanks()))
	if source.Subset && c.subset == 0 {
		if ranks == 1 {
			ranks = mlperfSubset
		}
		spec.Subset = min(ranks, training.ModelRanks()*training.DP)
	}
	return spec, c.checkShards(&spec)
}

// checkShards refuses a --shards that the model and layout would not come to.
func (c *Config) checkShards(spec *plan.Spec) error {
	training := &spec.Training
	if c.flags.Changed("max-shard-size") {
		return fmt.Errorf("--max-shard-size needs --layout %s", plan.Safetensors)
	}
	switch writers := spec.Writers(); {
	case c.shards == 0 || c.shards == writers:
		return nil
	case c.shards != training.ModelRanks()*training.DP:
		return fmt.Errorf("--shards is %d, but --tp %d x --pp %d x --dp %d is %d: make them agree, or use --subset %d",
			c.shards, training.TP, training.PP, training.DP, training.ModelRanks()*training.DP, c.shards)
	default:
		return fmt.Errorf("--shards is %d, but with ZeRO stage %d and --layout %s only data rank 0 writes, which makes %d: "+
			"raise --tp or --pp, or use --layout dcp", c.shards, training.Zero, spec.Format, writers)
	}
}

// resolveLoad takes the checkpoint's shape from its manifest.
func (c *Config) resolveLoad(ranks int) (setup, error) {
	s := setup{Loads: cmp.Or(c.loads, c.count), LoadShards: cmp.Or(c.loadShards, c.shards)}
	var source model.Source
	if c.model != "" {
		var err error
		if source, err = c.source(); err != nil {
			return s, err
		}
	}
	if err := c.checkDLIO(&s, source.File); err != nil {
		return s, usage(err)
	}
	found, err := store.Find(backends.At(c.dir), c.dir)
	if err != nil {
		return s, err
	}
	s.Manifest, s.Folder, s.Step, s.Notes = found.Manifest, []byte(found.Path), found.Step, append(s.Notes, found.Notes...)
	if flagline.FirstGiven(c.flags, "loads", "count") == "" {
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
	training := &spec.Training
	sameModel := named.Name == training.Name && named.Bytes == training.Bytes && named.Architecture.Parameters() == training.Architecture.Parameters()
	whole := spec.Format == plan.Safetensors // which has no parallel degrees
	for _, flag := range []struct {
		name  string
		same  bool
		saved any
	}{
		{"size", int64(c.size) == training.Bytes, cmp.Or(training.Name, units.Size(training.Bytes).String())},
		{"model", sameModel, cmp.Or(training.Name, "none")},
		{"layout", c.format == spec.Format, spec.Format}, {"scale", c.scale == spec.Scale, spec.Scale},
		{"subset", c.subset == spec.Subset, spec.Subset}, {"weights-only", c.weightsOnly == training.WeightsOnly, training.WeightsOnly},
		{"dtype", c.datatype == training.Datatype, training.Datatype}, {"optimizer-dtype", c.optimizer == training.OptimizerDatatype, training.OptimizerDatatype},
		{"tp", whole || c.tp == training.TP, training.TP}, {"pp", whole || c.pp == training.PP, training.PP},
		{"dp", whole || c.dp == training.DP, training.DP}, {"zero", c.zero == training.Zero, training.Zero},
		{"max-shard-size", int64(c.fileLimit) == spec.FileLimit, units.Size(spec.FileLimit)},
	} {
		if c.flags.Changed(flag.name) && !flag.same {
			return usage(fmt.Errorf("--%s is %s, but %s was saved with %v: leave it out, or give another --dir; --load-shards restores onto other ranks",
				flag.name, c.flags.Lookup(flag.name).Value, folder.Path, flag.saved))
		}
	}
	return nil
}
