package option

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/internal/workload/grammar"
)

const wordBytes = 8

// complete fills in what the settings imply.
func (t *Test) complete(warn func(format string, args ...any)) {
	if !t.Write && !t.Read && !t.CheckWrite && !t.CheckRead {
		t.Write, t.Read = true, true
	}
	t.Read = t.Read || t.CheckRead
	t.Tasks = cmp.Or(t.Tasks, allTasks) // early versions of IOR 3 spell it 0
	if t.Repetitions < 1 {
		warn("too few test repetitions. Using value of 1.")
		t.Repetitions = 1
	}
	t.applyDefaults()
	if (t.GPUDirect || t.GPUBuffers > 0) && (strings.EqualFold(t.API, "POSIX") || strings.EqualFold(t.API, "CUFILE")) {
		t.API = "CUFILE"
		t.Modules.CUFILE.ThroughHost = t.Modules.CUFILE.ThroughHost || !t.GPUDirect
	}
}

// Traits describes the test's back end. The test must have come from Parse.
func (t *Test) Traits() target.Traits {
	traits, _ := backends.Describe(t.Backend(), t.BackendOptions())
	return traits
}

// BackendOptions are the options for the back end that Backend names.
func (t *Test) BackendOptions() backends.Options {
	if t.DryRun {
		return backends.Defaults()
	}
	return t.Modules
}

func (t *Test) validate() error {
	traits, err := backends.Describe(t.API, t.Modules)
	if err != nil {
		return fmt.Errorf("-a %s: %w", grammar.Shown(t.API), err)
	}
	if err := cmp.Or(t.validateSizes(traits), t.validateNames(), t.validateOrder(traits), t.validateChecks(), t.Layout.Validate()); err != nil {
		return err
	}
	if (t.GPUDirect || t.GPUBuffers > 0) && traits.Name != "CUFILE" {
		return fmt.Errorf("-a %s cannot use GPU memory: remove -a, or --gpuDirect and allocateBufferOnGPU", t.API)
	}
	return t.Layout.CheckBackend(traits)
}

func (t *Test) validateSizes(traits target.Traits) error {
	block, transfer := grammar.FormatSize(t.Block), grammar.FormatSize(t.Transfer)
	switch {
	case t.Transfer == 0 || t.Transfer%wordBytes != 0:
		return fmt.Errorf("-t %s: the transfer size must be a multiple of 8 above 0, such as %d", transfer, min(t.Transfer, maxTransfer)&^7+wordBytes)
	case t.Transfer > maxTransfer:
		return fmt.Errorf("-t %s: the limit on the transfer size is %s", transfer, units.Bytes(maxTransfer))
	case t.Block < t.Transfer:
		return fmt.Errorf("-b %s is smaller than -t %s: raise the block size to at least -b %[2]s", block, transfer)
	case t.Block%t.Transfer != 0:
		return fmt.Errorf("-b %s is not a multiple of -t %s: try -b %s", block, transfer, grammar.FormatSize(t.Block-t.Block%t.Transfer))
	case traits.Name == "MMAP" && t.FsyncPerWrite && t.Transfer%int64(os.Getpagesize()) != 0:
		return fmt.Errorf("-t %s: -Y with MMAP needs a multiple of the page size, %d", transfer, os.Getpagesize())
	case t.Tasks < 1 && t.Tasks != allTasks:
		return fmt.Errorf("-N %d: give at least 1 task, or -1 for all", t.Tasks)
	}
	return t.checkSize(1)
}

// CheckSize refuses tests whose bytes cannot be counted when so many ranks run them.
func (s *Suite) CheckSize(ranks int) error {
	for i := range s.Tests {
		if err := s.Tests[i].checkSize(ranks); err != nil {
			return err
		}
	}
	return nil
}

func (t *Test) checkSize(ranks int) error {
	tasks := int64(t.TaskCount(ranks))
	if t.Block > maxBytes/tasks/max(t.Geometry(ranks).Segments, 1) {
		return exit.Usagef("-b %s -s %d on %d tasks is beyond the limit of 4 EiB in all: lower -b or -s", grammar.FormatSize(t.Block), t.Segments, tasks)
	}
	return nil
}

func (t *Test) validateNames() error {
	paths := t.paths()
	switch {
	case len(paths) == 0:
		return fmt.Errorf("-o %s: give the name of the test file", grammar.Shown(t.TestFile))
	case t.Dir != "" && slices.ContainsFunc(paths, filepath.IsAbs):
		return fmt.Errorf("-o %s is absolute, so --dir %s cannot apply: give -o a plain name, or remove --dir", grammar.Shown(t.TestFile), grammar.Shown(t.Dir))
	case t.UniqueDir && len(paths) > 1:
		return fmt.Errorf("-u cannot go with several paths in -o %s: give one path", grammar.Shown(t.TestFile))
	case t.DualMount && !t.FilePerProc:
		return errors.New("-y needs a file for each task: add -F")
	}
	return nil
}

func (t *Test) validateOrder(traits target.Traits) error {
	random := t.RandomOffset > 0
	switch {
	case t.Reorder && t.ReorderRandom > 0:
		return errors.New("-C and -Z both choose whose data a task reads: keep one")
	case random && traits.Name == "HDF5":
		return errors.New("-z does not work with -a HDF5: remove -z, or use POSIX or MPIIO")
	case random && traits.Name == "MPIIO" && (t.Collective || t.Modules.MPIIO.UseFileView):
		return errors.New("-z does not work with MPIIO's -c or --mpiio.useFileView: remove one side")
	case t.Prefill > 0 && !random:
		return fmt.Errorf("--randomPrefill %s is for random access: add -z", grammar.FormatSize(t.Prefill))
	case t.Prefill > 0 && t.Block == t.Transfer:
		return errors.New("--randomPrefill fills a block before it is written in random order: raise -b above -t")
	case t.Prefill > maxTransfer:
		return fmt.Errorf("--randomPrefill %s: the limit is %s", grammar.FormatSize(t.Prefill), units.Bytes(maxTransfer))
	case t.Prefill > 0 && t.Block%t.Prefill != 0:
		return fmt.Errorf("--randomPrefill %s must divide -b %s: try %s", grammar.FormatSize(t.Prefill), grammar.FormatSize(t.Block), grammar.FormatSize(t.Transfer))
	}
	return nil
}

func (t *Test) validateChecks() error {
	switch {
	case t.CheckRead && !t.Write && t.Signature == 0:
		return errors.New("-R without -w needs the signature of the data: add the writer's -G")
	case t.CheckWrite && !t.Write && t.Signature == 0:
		return errors.New("-W without -w needs the signature of the data: add -w, or the writer's -G")
	case t.CheckRead && !t.Write && t.RandomOffset > 0 && t.OffsetSeed == NoSeed:
		return errors.New("-R with -z and without -w needs the order of the write: add the writer's --random-offset-seed")
	case t.CheckWrite && !t.Write && t.RandomOffset > 0 && t.OffsetSeed == NoSeed:
		return errors.New("-W with -z and without -w needs the order of the write: add the writer's --random-offset-seed")
	case t.WearOut && t.Deadline == 0:
		return errors.New("stoneWallingWearOut=1 needs a time limit: add -D SECONDS")
	case t.StatusFile != "" && !t.Keep:
		return fmt.Errorf("stoneWallingStatusFile=%s describes files that stay: add -k", grammar.Shown(t.StatusFile))
	case t.StatusFile != "" && t.Write && !t.WearOut:
		return fmt.Errorf("stoneWallingStatusFile=%s needs all tasks to write alike: add -O stoneWallingWearOut=1", grammar.Shown(t.StatusFile))
	}
	return nil
}
