// Package checkpoint measures how long a training job waits to save its state, and how
// long it takes to load it again.
//
// The command line is the interface: Parse turns the flags of "mlior checkpoint" into a
// Config, which can be planned or run on a set of ranks. A run prints nothing.
//
// Data is unique and streamed, so memory does not grow with the checkpoint. A save ends
// when its files, commit marker and folder are durable. A load runs on another host where
// there is one, starts with cold caches, and verifies every byte.
package checkpoint

import (
	"io"
	"reflect"
	"sync"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/checkpoint/internal/model"
	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/internal/workload/flagline"
)

// Config is one checkpoint benchmark. Ranks in one process may share it, and it must
// not change while they run.
type Config struct {
	flags *pflag.FlagSet

	size                   units.Size
	model                  string
	shards, subset         int
	tp, pp, dp, zero       int
	datatype, optimizer    model.Datatype
	weightsOnly            bool
	scale                  float64
	format                 plan.Format
	fileLimit              units.Size
	count, loads, keepLast int
	loadShards             int
	interval, mtbf         units.Duration
	saveOnly, loadOnly     bool
	async                  bool

	dir         string
	keep, force bool
	api         string
	collective  bool
	threads     int
	transfer    units.Size
	backend     backends.Options
	stripe      stripes.Request
	inJob       bool

	// The model's file may be a pipe, which can be read only once, and a plan may hold
	// many headers, which ranks in one process should share.
	cache struct {
		sync.Mutex
		name   string
		source model.Source
		plan   *plan.Plan
	}
}

// newConfig returns a Config with the defaults. It needs "size" or "model" before it can run.
func newConfig() *Config {
	c := &Config{flags: pflag.NewFlagSet("checkpoint", pflag.ContinueOnError), backend: backends.Defaults()}
	c.backend.AllowIdle = true // The schedule checks them along with the checkpoint's own.
	c.flags.SetOutput(io.Discard)
	c.flags.SortFlags = false
	c.addStateFlags()
	c.addCycleFlags()
	c.addStorageFlags()
	return c
}

// Parse returns the Config that a command line sets, once its flags agree with each other.
func Parse(args []string) (*Config, error) {
	c := newConfig()
	if err := flagline.Parse(c.flags, args); err != nil {
		return nil, err
	}
	if err := c.checkFlags(); err != nil {
		return nil, usage(err)
	}
	return c, nil
}

func (c *Config) addStateFlags() {
	f := c.flags
	f.Var(&c.size, "size", "bytes in the whole checkpoint, such as 172G")
	f.IntVar(&c.shards, "shards", 0, "ranks of the training job that write, all at once (default: one for each rank of this run, or the model's)")
	f.StringVar(&c.model, "model", "", "a built-in `model`, a Hugging Face config.json or a DLIO YAML file")
	f.IntVar(&c.tp, "tp", 0, "tensor-parallel degree (default: the model's, or 1)")
	f.IntVar(&c.pp, "pp", 0, "pipeline-parallel degree (default: the model's, or 1)")
	f.IntVar(&c.dp, "dp", 0, "data-parallel degree (default: the model's, or as many as the ranks allow)")
	f.IntVar(&c.zero, "zero", 0, "ZeRO `stage`: 1 and 2 split the optimizer over data ranks, 3 the weights too (default: the model's; 3 for a config.json)")
	f.Var(&c.datatype, "dtype", "type of the weights: bf16, fp16, fp32, fp64, fp8, int8 or uint8 (default: the model's)")
	f.Var(&c.optimizer, "optimizer-dtype", "type of the master weights and Adam's two moments (default: the model's, or fp32)")
	f.BoolVar(&c.weightsOnly, "weights-only", false, "leave out the optimizer state")
	f.IntVar(&c.subset, "subset", 0, "run only the first `N` ranks of the job")
	f.Float64Var(&c.scale, "scale", 1, "multiply every shard's size by this `factor`, such as 0.01, with fewer calls of the real sizes")
	f.Var(&c.format, "layout", "files, dlio, megatron, deepspeed, dcp, safetensors or shared (default: files; dlio for MLPerf and DLIO models)")
	c.fileLimit = 5e9
	f.Var(&c.fileLimit, "max-shard-size", "the most in one safetensors file of a model, unless --shards is given")
}

func (c *Config) addCycleFlags() {
	f := c.flags
	f.IntVar(&c.count, "count", 1, "how many checkpoints to save")
	f.Var(&c.interval, "interval", "training time between saves, such as 5s")
	f.IntVar(&c.keepLast, "keep-last", 1, "keep the last `N` checkpoints; an older one goes once a new one is committed")
	f.IntVar(&c.loads, "loads", 0, "how many loads follow the saves; 0 for none (default: as many as --count)")
	f.IntVar(&c.loadShards, "load-shards", 0, "restore onto this many ranks of a job, reading what a resharding load would (default: as saved)")
	f.BoolVar(&c.saveOnly, "save-only", false, "save, and leave the checkpoints for a later --load-only")
	f.BoolVar(&c.loadOnly, "load-only", false, "load the newest committed checkpoint under --dir, and leave it there")
	f.BoolVar(&c.async, "async", false, "copy each shard to host memory, then write it while training goes on; needs that much memory")
	f.Var(&c.mtbf, "mtbf", "the job's mean time between failures, such as 3h: adds the best interval and the training time lost")
}

func (c *Config) addStorageFlags() {
	f := c.flags
	f.StringVar(&c.dir, "dir", ".", "`folder` on the storage under test; the run makes its own inside it")
	f.BoolVar(&c.keep, "keep", false, "keep the checkpoints on disk")
	f.BoolVar(&c.force, "force", false, "run even if the file system reports too little free space, or --result holds a job")
	f.IntVar(&c.threads, "threads", 1, "threads that write and read each shard")
	f.Var(&c.transfer, "transfer-size", "bytes in each call, at most (default: 16M for a framework's tensors, else 1M; less if buffers would pass 256 MiB)")
	f.BoolVar(&c.backend.Direct, "direct", false, "direct I/O, past the page cache")
	f.StringVar(&c.api, "api", "POSIX", "`name` of the back end: "+backends.Choices())
	f.BoolVar(&c.collective, "collective", false, "collective transfers (default: on for --layout shared with MPIIO or HDF5)")
	c.stripe.AddFlags(f)
	c.backend.AddFlags(f)
}

// Flags returns the flags that set the Config.
func (c *Config) Flags() *pflag.FlagSet { return c.flags }

// source returns the model that --model names.
func (c *Config) source() (model.Source, error) {
	c.cache.Lock()
	defer c.cache.Unlock()
	if c.cache.name != c.model {
		source, err := model.Find(c.model)
		if err != nil {
			return source, err
		}
		c.cache.name, c.cache.source = c.model, source
	}
	return c.cache.source, nil
}

// planOf returns the files of a checkpoint, and works them out only once for each spec.
func (c *Config) planOf(spec plan.Spec) (_ *plan.Plan, err error) {
	c.cache.Lock()
	defer c.cache.Unlock()
	if c.cache.plan == nil || !reflect.DeepEqual(c.cache.plan.Spec, spec) {
		c.cache.plan, err = plan.New(spec)
	}
	return c.cache.plan, err
}
