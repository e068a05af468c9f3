package checkpoint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/checkpoint/internal/model"
	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/result"
)

const onlyForSaves = "with --load-only"

// Idle implements workload.Idler.
func (b benchmark) Idle(option string) string {
	// Planning reports a model or a cycle that is bad.
	var source model.Source
	if b.model != "" {
		source, _ = b.source()
	}
	cycle := setup{Saves: b.count}
	_ = b.resolveCycle(&cycle, &source)
	return b.idle(option, &cycle)
}

// idle says why an option would do nothing in a run with these saves and loads, or returns "".
func (c *Config) idle(option string, cycle *setup) string {
	api := strings.ToUpper(c.api)
	usesMPI, whole := api == "MPIIO" || api == "HDF5", c.format == plan.Safetensors && !c.loadOnly
	for _, rule := range []struct {
		holds           bool
		reason, options string
	}{
		{c.loadOnly, onlyForSaves, "async interval keep-last mpiio.preallocate hdf5.noFill hdf5.setAlignment hdf5.chunkSize"},
		{c.loadOnly && c.loads > 0, "with --load-only and --loads", "count"},
		{cycle.Saves == 1, "with one save", "keep-last"},
		{cycle.Saves == 1 && !c.async, "with one save that is not --async", "interval"},
		{cycle.Loads == 0, "with no load", "load-shards"},
		{whole, "on safetensors, which hold whole weights and no optimizer", "tp pp dp zero optimizer-dtype"},
		{whole && c.shards > 0, "with --shards", "max-shard-size"},
		{c.format != plan.Safetensors && !c.loadOnly, "without --layout safetensors", "max-shard-size"},
		{c.weightsOnly && !c.loadOnly, "with --weights-only", "optimizer-dtype"},
		{!usesMPI || c.format != plan.Shared && !c.loadOnly, "without --layout shared and MPIIO or HDF5", "collective"},
		{usesMPI, "on " + api, "threads"},
		{true, "on a checkpoint, which has no pattern of blocks for a view", "mpiio.useFileView mpiio.useStridedDatatype"},
	} {
		if rule.holds && slices.Contains(strings.Fields(rule.options), option) {
			return rule.reason
		}
	}
	return c.backend.Idle(api, option)
}

// checkIdle refuses a flag that is set and does nothing. A job file of version 1 may hold such a
// flag, and a load may repeat the save's, so those get a note and stay out of the run's command.
func (s *schedule) checkIdle() (err error) {
	s.config.flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed || flag.Value.String() == flag.DefValue {
			return
		}
		switch reason := s.config.idle(flag.Name, &s.setup); {
		case reason == "":
		case s.config.inJob || reason == onlyForSaves:
			s.Notes = append(slices.Clip(s.Notes), backends.NoEffect("--"+flag.Name, reason))
			s.leftOut = append(s.leftOut, result.Option{Name: flag.Name})
		default:
			err = cmp.Or(err, backends.RefuseIdle("--"+flag.Name, reason))
		}
	})
	return err
}
