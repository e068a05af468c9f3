package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

// peer is something that a case may need.
type peer string

const (
	needsIOR    peer = "IOR (set IOR=path)"
	needsMdtest peer = "mdtest (set MDTEST=path)"
	needsMPI    peer = "mpirun"
	needsFio    peer = "fio"
	needsTorch  peer = "PyTorch"
	quickDivide      = 16
)

// bench holds the settings, and the folder of the case under way.
type bench struct {
	ctx                                context.Context
	mlior, ior, mdtest, mpirun, python string
	memoryDir, diskDir                 string
	rounds                             int
	quick, verbose                     bool
	present                            map[peer]bool
	dir                                string
}

// benchCase is one experiment, run in a new folder.
type benchCase struct {
	name, about string
	needs       []peer
	onDisk      bool
	space       int64
	run         func() ([]row, error)
}

// scaled shrinks a size or a count for a quick run.
func (b *bench) scaled(full int64) int64 {
	if b.quick {
		return full / quickDivide
	}
	return full
}

// findTools notes which peers are there, and prints their versions.
func (b *bench) findTools(out io.Writer) error {
	for _, program := range []*string{&b.mlior, &b.ior, &b.mdtest, &b.mpirun, &b.python} {
		if path, err := exec.LookPath(*program); err == nil {
			*program, _ = filepath.Abs(path) // Cases run in folders of their own.
		}
	}
	version, err := b.execute(b.mlior, "--version")
	if err != nil {
		return fmt.Errorf("%w\nrun make build first", err)
	}
	fmt.Fprintf(out, "%s\n%s, %d cores, %s, %s\n", firstLine(version.stdout), host.CPU(), runtime.NumCPU(), units.Bytes(host.MemoryBytes()), host.Kernel())
	b.present = map[peer]bool{}
	for _, probe := range []struct {
		peer
		words []string
	}{
		{needsMPI, []string{b.mpirun, "--version"}},
		{needsIOR, b.launch(1, b.ior, "-a DUMMY -w -k")},
		{needsMdtest, b.launch(1, b.mdtest, "-a DUMMY -C -n 1")},
		{needsFio, []string{"fio", "--version"}},
		{needsTorch, []string{b.python, "-c", "import torch; print('PyTorch', torch.__version__)"}},
	} {
		found, err := b.execute(probe.words...)
		if b.present[probe.peer] = err == nil; err == nil {
			fmt.Fprintln(out, firstLine(found.stdout))
		}
	}
	return nil
}

func firstLine(text string) string {
	for line := range strings.Lines(text) {
		if line != "\n" && !strings.HasPrefix(line, "WARNING") && !strings.HasPrefix(line, "-- started") {
			return strings.TrimSpace(line)
		}
	}
	return ""
}

// runAll fails if a case could not be run. A missed target is a finding, not a failure.
func (b *bench) runAll(cases []benchCase, out io.Writer) error {
	var failures error
	printHeading(out)
	for _, c := range cases {
		rows, err := b.runCase(c)
		if b.ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if skip, ok := errors.AsType[skipped](err); ok {
			fmt.Fprintf(out, "%-22s skipped: %s\n", c.name, skip)
		} else if err != nil {
			fmt.Fprintf(out, "%-22s failed\n", c.name)
			failures = errors.Join(failures, fmt.Errorf("%s: %w", c.name, err))
		}
		for _, r := range rows {
			r.print(out, c.name, !b.quick)
		}
	}
	return failures
}

type skipped string

func (s skipped) Error() string { return string(s) }

func (b *bench) runCase(c benchCase) (rows []row, err error) {
	for _, need := range c.needs {
		if !b.present[need] {
			return nil, skipped("needs " + need)
		}
	}
	parent := b.memoryDir
	if c.onDisk {
		parent = b.diskDir
	}
	if err := checkPlace(parent, c); err != nil {
		return nil, err
	}
	if b.dir, err = os.MkdirTemp(parent, "mlior-bench-"); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	if b.dir, err = filepath.Abs(b.dir); err != nil {
		return nil, err
	}
	return c.run()
}

func checkPlace(dir string, c benchCase) error {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	free, inMemory := int64(stat.Bavail)*stat.Bsize, stat.Type == unix.TMPFS_MAGIC
	if inMemory {
		free = min(free, host.AvailableBytes())
	}
	switch wanted := c.space + c.space/4; {
	case c.onDisk && inMemory:
		return skipped(dir + " is not on a disk; set -disk")
	case !c.onDisk && !inMemory && c.space > 0:
		return skipped(dir + " is not tmpfs; set -tmpfs")
	case free < wanted:
		return skipped(fmt.Sprintf("needs %s in %s, which has %s", units.Bytes(wanted), dir, units.Bytes(free)))
	}
	return nil
}

// outcome is what a command did.
type outcome struct {
	stdout    string
	seconds   float64
	peakBytes int64 // resident, of its largest process
}

// Open MPI reads these, and other MPIs ignore them. Ranks talk through shared memory alone.
var mpiEnvironment = []string{
	"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_rmaps_base_oversubscribe=1",
	"PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader",
}

func (b *bench) execute(words ...string) (outcome, error) {
	if b.verbose {
		fmt.Fprintln(os.Stderr, "+", firstLine(strings.Join(words, " ")))
	}
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(b.ctx, words[0], words[1:]...)
	command.Dir, command.Env = b.dir, append(os.Environ(), mpiEnvironment...)
	command.Stdout, command.Stderr = &stdout, &stderr
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) } // A launcher passes this signal on.
	command.WaitDelay = 10 * time.Second
	start := time.Now()
	if err := command.Run(); err != nil {
		return outcome{}, fmt.Errorf("%s: %w\n%s%s", firstLine(strings.Join(words, " ")), err, &stdout, &stderr)
	}
	seconds := time.Since(start).Seconds()
	return outcome{stdout.String(), seconds, command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss * units.KiB}, nil
}

// launch returns the words that run a program on ranks of MPI or, for 0, by itself.
func (b *bench) launch(ranks int, program, args string) []string {
	words := append([]string{program}, strings.Fields(args)...)
	if ranks == 0 {
		return words
	}
	return append([]string{b.mpirun, "-np", fmt.Sprint(ranks)}, words...)
}

// measure runs mlior and returns the phases of its result.
func (b *bench) measure(ranks int, args string) (phases []result.Phase, _ outcome, _ error) {
	done, err := b.execute(b.launch(ranks, b.mlior, args+" --result result.json")...)
	if err != nil {
		return nil, done, err
	}
	file, err := result.ReadFile(filepath.Join(b.dir, "result.json"))
	if err != nil {
		return nil, done, err
	}
	for _, run := range file.Runs {
		phases = append(phases, run.Phases...)
	}
	if len(phases) == 0 {
		return nil, done, fmt.Errorf("mlior %s measured nothing", args)
	}
	return phases, done, nil
}
