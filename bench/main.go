// Command bench measures mlior beside its peers on this machine: IOR and mdtest (set IOR and
// MDTEST to their paths), fio and PyTorch. Run it on a quiet machine, through make bench.
//
// Peers take turns in the order ABBA, each turn being the best of three repetitions.
// A figure is the median of the ratios of neighbouring turns.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	b := &bench{ctx: ctx}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.StringVar(&b.mlior, "mlior", "bin/mlior", "the binary to measure")
	flags.StringVar(&b.ior, "ior", cmp.Or(os.Getenv("IOR"), "ior"), "IOR's binary")
	flags.StringVar(&b.mdtest, "mdtest", cmp.Or(os.Getenv("MDTEST"), "mdtest"), "mdtest's binary")
	flags.StringVar(&b.mpirun, "mpirun", cmp.Or(os.Getenv("MPIRUN"), "mpirun"), "the launcher of IOR's MPI, used for both")
	flags.StringVar(&b.python, "python", "/usr/bin/python3", "a Python that has torch")
	flags.StringVar(&b.memoryDir, "tmpfs", "/dev/shm", "a folder in memory")
	flags.StringVar(&b.diskDir, "disk", "/var/tmp", "a folder on a disk")
	flags.IntVar(&b.rounds, "rounds", 2, "how many times to run ABBA")
	flags.BoolVar(&b.quick, "quick", false, "one round at a sixteenth of the size: shows that the cases run, not whether they meet their targets")
	flags.BoolVar(&b.verbose, "v", false, "print each command")
	pattern := flags.String("run", "", "run only the cases whose names match this regular expression")
	list := flags.Bool("list", false, "name the cases")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if b.rounds < 1 || flags.NArg() > 0 {
		return errors.New("-rounds must be at least 1, and cases are chosen with -run")
	}
	chosen, err := choose(b.cases(), *pattern)
	if err != nil {
		return err
	}
	if *list {
		for _, c := range chosen {
			fmt.Fprintf(out, "%-22s %s\n", c.name, c.about)
		}
		return nil
	}
	if err := b.findTools(out); err != nil {
		return err
	}
	return b.runAll(chosen, out)
}

func choose(cases []benchCase, pattern string) ([]benchCase, error) {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-run: %w", err)
	}
	if cases = slices.DeleteFunc(cases, func(c benchCase) bool { return !wanted.MatchString(c.name) }); len(cases) == 0 {
		return nil, fmt.Errorf("-run %s matches no case; see -list", pattern)
	}
	return cases, nil
}

func (b *bench) cases() []benchCase {
	return slices.Concat(b.iorCases(), b.mdtestCases(), b.toolCases(), b.fioCases(), b.checkpointCases(), b.trainingCases(), b.darshanCases())
}
