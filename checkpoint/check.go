package checkpoint

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mlior/mlior/checkpoint/internal/model"
	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/workload/flagline"
)

const (
	maxPasses   = 1000
	maxTransfer = units.GiB
)

// checkFlags refuses values and pairs that are wrong whatever the model.
func (c *Config) checkFlags() error {
	err := cmp.Or(
		flagline.InRange(c.flags, "shards", c.shards, 1, model.MaxRanks),
		flagline.InRange(c.flags, "load-shards", c.loadShards, 1, model.MaxRanks),
		flagline.InRange(c.flags, "tp", c.tp, 1, model.MaxRanks),
		flagline.InRange(c.flags, "pp", c.pp, 1, model.MaxRanks),
		flagline.InRange(c.flags, "dp", c.dp, 1, model.MaxRanks),
		flagline.InRange(c.flags, "zero", c.zero, 0, 3),
		flagline.InRange(c.flags, "subset", c.subset, 1, model.MaxRanks),
		flagline.InRange(c.flags, "threads", c.threads, 1, plan.MaxThreads),
		flagline.InRange(c.flags, "count", c.count, 1, maxPasses),
		flagline.InRange(c.flags, "loads", c.loads, 0, maxPasses),
		flagline.InRange(c.flags, "keep-last", c.keepLast, 1, maxPasses),
	)
	switch {
	case err != nil:
		return err
	case c.flags.Changed("size") && c.flags.Changed("model"):
		return errors.New("--size and --model both say what to save: give one; --scale shrinks a model")
	case !c.flags.Changed("size") && c.model == "" && !c.loadOnly:
		return errors.New("say what to save: --shards 8 --size 172G, or --model with a name from --list-models, a config.json or a DLIO YAML file")
	case c.saveOnly && c.loadOnly:
		return errors.New("--save-only and --load-only are separate runs: give one, or neither to do both")
	case c.saveOnly && (c.loads > 0 || c.loadShards > 0):
		return errors.New("--save-only does not load: give --loads and --load-shards to the run with --load-only")
	case c.loadOnly && c.flags.Changed("loads") && c.loads == 0:
		return errors.New("--load-only with --loads 0 would do nothing: drop one")
	case c.flags.Changed("transfer-size") && (c.transfer < 1 || int64(c.transfer) > maxTransfer):
		return fmt.Errorf("--transfer-size %s: use 1 byte to %s", c.transfer, units.Bytes(maxTransfer))
	case !(c.scale > 0 && c.scale <= 1):
		return fmt.Errorf("--scale %g: use a share above 0 and at most 1, such as 0.01", c.scale)
	case c.flags.Changed("mtbf") && c.mtbf == 0:
		return errors.New("--mtbf 0: give the mean time between failures, such as 3h")
	case c.fileLimit < 1:
		return errors.New("--max-shard-size 0: give a size, such as 5GB")
	case c.dir == "":
		return errors.New("--dir is empty: name a folder, or leave it out for the current one")
	}
	return c.stripe.Validate()
}

// checkBackend refuses what the back end cannot do with this --layout.
func (c *Config) checkBackend(traits target.Traits, format plan.Format) error {
	switch {
	case c.collective && (!traits.UsesMPI || format != plan.Shared):
		return errors.New("--collective needs one file and MPI: add --layout shared --api mpiio")
	case traits.UsesMPI && c.threads > 1:
		return fmt.Errorf("--threads is %d, but %s has one caller in each rank: launch more ranks instead", c.threads, traits.Name)
	case traits.OwnFormat && format == plan.Safetensors:
		return fmt.Errorf("--api %s writes a format of its own, so the files would not be safetensors: choose another --api or --layout", traits.Name)
	case traits.NoFiles && c.loadOnly:
		return fmt.Errorf("--load-only reads files, and --api %s reads none: choose another", traits.Name)
	case traits.Name == "CUFILE" && c.async && !c.loadOnly:
		return errors.New("--async writes from host memory, and --api CUFILE from the GPU's: drop one")
	case traits.Alignment > 0 && int64(c.transfer)%traits.Alignment != 0:
		return fmt.Errorf("--transfer-size is %s, but direct I/O needs a multiple of %s", c.transfer, units.Bytes(traits.Alignment))
	}
	return c.stripe.CheckBackend(traits)
}

// container names the back end if files written with it need it to be read.
func container(traits target.Traits) string {
	if traits.OwnFormat {
		return traits.Name
	}
	return ""
}
