// Package workloads gives the four workloads one shape, so that a job can set any option
// of any of them by name.
package workloads

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/checkpoint"
	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/input/tree"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/ior"
	"github.com/mlior/mlior/result"
	"github.com/mlior/mlior/training"
)

// Names lists the workloads.
var Names = []string{
	string(result.WorkloadIOR), string(result.WorkloadCheckpoint), string(result.WorkloadDataset), string(result.WorkloadTrain),
}

// Workload is a configured workload.
type Workload interface {
	Plan(ranks int) ([]result.Run, error)
	RunOn(ctx context.Context, group engine.Group) ([]result.Run, error)
}

type flagged interface {
	Workload
	Flags() *pflag.FlagSet
}

func newFlagged(kind result.Workload) flagged {
	switch kind {
	case result.WorkloadCheckpoint:
		return checkpoint.NewConfig()
	case result.WorkloadDataset:
		return training.NewDataset()
	default:
		return training.NewTrain()
	}
}

// Flags returns a fresh set of a workload's options.
func Flags(kind result.Workload) *pflag.FlagSet {
	if kind == result.WorkloadIOR {
		return ior.Flags()
	}
	return newFlagged(kind).Flags()
}

// OptionNames lists a workload's options.
func OptionNames(kind result.Workload) []string {
	var names []string
	Flags(kind).VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return names
}

// OptionName gives the canonical name of the option that a key spells, or "".
func OptionName(kind result.Workload, key string) string {
	if kind == result.WorkloadIOR { // it knows IOR's spellings too
		if flag := ior.Flags().Lookup(tree.Fold(key)); flag != nil {
			return flag.Name
		}
	}
	names := OptionNames(kind)
	if at := slices.IndexFunc(names, func(name string) bool { return tree.Fold(name) == tree.Fold(key) }); at >= 0 {
		return names[at]
	}
	return ""
}

// Reserved says why a job cannot set an option, or is nil.
func Reserved(name string) error {
	switch name {
	case "test-file", "dual-mount":
		return errors.New("a job names its files itself, in a folder of its own: set dir instead")
	case "keep", "keep-file-with-error":
		return errors.New("a job keeps all its files or none: run it with --keep")
	case "num-tasks":
		return errors.New("a job chooses the ranks: set ranks instead")
	case "summary-file", "summary-format", "save-rank-performance-details-csv", "save-per-op-data-csv":
		return errors.New("a job has its own outputs: run it with --result or --html")
	case "dryRun", "list-models", "list-workloads":
		return errors.New("it measures nothing: to see the job's plan, run it with --dry-run")
	case "remove", "load-only":
		return errors.New("each point starts in an empty folder, which the job removes: leave this out")
	case "require-pass":
		return errors.New(`a job has requirements instead: write require: ["utilisation >= 90%"]`)
	}
	return nil
}

// New configures a workload that works in dir.
func New(kind result.Workload, options Options, dir string, keep bool) (Workload, error) {
	options = options.With("dir", dir)
	if keep && Flags(kind).Lookup("keep") != nil {
		options = options.With("keep", "true")
	}
	if kind == result.WorkloadIOR {
		var args []string
		for _, option := range withIORPhases(options) {
			args = append(args, "--"+option.Name+"="+option.Value)
		}
		return ior.Parse(args)
	}
	workload := newFlagged(kind)
	for _, option := range options {
		if err := workload.Flags().Set(option.Name, option.Value); err != nil {
			return nil, exit.With(exit.Usage, err)
		}
	}
	return workload, nil
}

// withIORPhases makes a step write its data and verify it, wherever the options are silent.
func withIORPhases(options Options) Options {
	defaults := Options{}.With("write-file", "true")
	if options.Get("read-file") != "false" {
		defaults = defaults.With("read-file", "true").With("check-read", "true")
	}
	if options.isOn("random-offset") {
		defaults = defaults.With("random-offset-seed", "1") // so that every system gets the same order
	}
	for _, option := range options {
		defaults = defaults.With(option.Name, option.Value)
	}
	return defaults
}

// Check refuses options that can only fail in an empty folder.
func Check(kind result.Workload, options Options) error {
	if kind == result.WorkloadIOR && options.Get("write-file") == "false" {
		return exit.Usagef("write-file is off, but each point starts in an empty folder: leave it out")
	}
	return nil
}

// Striping gives the layout that the options ask for.
func Striping(options Options) (*stripes.Request, error) {
	request, flags := &stripes.Request{}, pflag.NewFlagSet("", pflag.ContinueOnError)
	request.AddFlags(flags)
	request.AddIORFlags(flags)
	for _, option := range options {
		if flags.Lookup(option.Name) == nil {
			continue
		}
		if err := flags.Set(option.Name, option.Value); err != nil {
			return nil, fmt.Errorf("%s: %w", option.Name, err)
		}
	}
	return request, nil
}
