package cluster_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/target/trace"
	"github.com/mlior/mlior/internal/testkit/mpitest"
	"github.com/mlior/mlior/internal/testkit/testenv"
)

// onHosts runs mlior with three ranks on alpha, two on beta and one on gamma.
// Open MPI deals them out in turn, and MPICH fills one host after another.
func onHosts(t *testing.T, launcher testenv.Launcher, dir string, args ...string) testenv.Command {
	const hosts = "alpha:3,beta:2,gamma:1"
	words := []string{testenv.Program(t, "mpirun."+string(launcher)), "-np", "6"}
	if launcher == testenv.OpenMPI {
		words = append(words, "--allow-run-as-root", "--quiet", "--host", hosts, "--map-by", "node", "--bind-to", "none",
			"--mca", "plm_rsh_agent", script("remote.sh"), "--mca", "mpi_yield_when_idle", "1",
			"--mca", "pml", "ob1", "--mca", "btl", "self,vader,tcp")
	} else {
		words = append(words, "-hosts", hosts, "-launcher", "rsh", "-launcher-exec", script("remote.sh"), "-genv", "UCX_TLS", "tcp,self")
	}
	command := inside(t, "hosts.sh", dir, slices.Concat(words, []string{testenv.Binary(t)}, args)...)
	command.Env = []string{"MLIOR_TRACE=" + filepath.Join(dir, "trace")}
	return command
}

type block struct {
	path   string
	offset int64
}

// hostsOfBlocks returns, from the call traces, the hosts that made each transfer of one kind.
func hostsOfBlocks(t *testing.T, dir string, op trace.Op) map[block][]string {
	calls, err := trace.Load(filepath.Join(dir, "trace"))
	if err != nil {
		t.Fatal(err)
	}
	hosts := map[block][]string{}
	for _, call := range calls {
		if call.Op == op && call.Moved > 0 {
			at := block{call.Path, call.Offset}
			hosts[at] = append(hosts[at], call.Host)
		}
	}
	return hosts
}

func TestEachBlockIsReadOnceOnAnotherHost(t *testing.T) {
	t.Parallel()
	testenv.EachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		t.Parallel()
		dir := t.TempDir()
		layout := map[testenv.Launcher]string{testenv.OpenMPI: "-aMPIIO", testenv.MPICH: "-F"}[launcher]
		onHosts(t, launcher, dir, layout, "-w", "-R", "-t", "16k", "-b", "32k", "-s", "2", "--result", "result.json").Run(t, 0)

		writers, readers := hostsOfBlocks(t, dir, trace.Write), hostsOfBlocks(t, dir, trace.Read)
		written := map[string]int{}
		for at, writer := range writers {
			written[writer[0]]++
			if reader := readers[at]; len(writer) != 1 || len(reader) != 1 || reader[0] == writer[0] {
				t.Errorf("%v was written on %v and read on %v", at, writer, reader)
			}
		}
		if want := map[string]int{"alpha": 12, "beta": 8, "gamma": 4}; !maps.Equal(written, want) || len(readers) != len(writers) {
			t.Errorf("transfers written by host: %v, want %v; %d read", written, want, len(readers))
		}
		run := testenv.Result(t, filepath.Join(dir, "result.json")).Runs[0]
		if share := run.Phases[1].SameHostShare; run.Hosts != 3 || share == nil || *share != 0 {
			t.Errorf("%d hosts, and a share of %v read where it was written", run.Hosts, share)
		}
	})
}

func TestTheDefaultShiftYields(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ before, line, says string }{
		"to -C=0":             {"", "-C=0", "reads not shifted;"},
		"to unshared folders": {"", "-F -o local/data", "not shifted (the hosts may not share the files)"},
		"to a dual mount":     {"", "-F -y -o mount", "not shifted (the hosts may not share the files)"},
		"to unknown extents":  {"-w -k -D 100", "-r -D 100", "not shifted (how far each writer got is unknown)"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for node := range 64 {
				if err := os.Mkdir(filepath.Join(dir, fmt.Sprint("mount", node)), 0o700); err != nil {
					t.Fatal(err)
				}
			}
			writers := map[block][]string{}
			if test.before != "" {
				onHosts(t, testenv.OpenMPI, dir, strings.Fields(test.before)...).Run(t, 0)
				writers = hostsOfBlocks(t, dir, trace.Write)
			}
			if outcome := onHosts(t, testenv.OpenMPI, dir, strings.Fields(test.line)...).Run(t, 0); !strings.Contains(outcome.Stdout, test.says) {
				t.Errorf("no %q in\n%s", test.says, outcome.Stdout)
			}
			maps.Copy(writers, hostsOfBlocks(t, dir, trace.Write))
			if readers := hostsOfBlocks(t, dir, trace.Read); len(readers) != 24 || !maps.EqualFunc(writers, readers, slices.Equal) {
				t.Errorf("written on %v\nand read on %v", writers, readers)
			}
		})
	}
}

func TestAnExplicitShiftNeedsASharedFolder(t *testing.T) {
	t.Parallel()
	if outcome := onHosts(t, testenv.OpenMPI, t.TempDir(), "-F", "-C", "-o", "local/data").Run(t, 2); !strings.Contains(outcome.Stderr, "is not shared") {
		t.Errorf("stderr: %s", outcome.Stderr)
	}
}

func TestALibraryMissingOnOneHostEndsTheJob(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, host := range []string{"alpha", "gamma"} {
		if err := os.Symlink(mpitest.Library(t, "libmpich.so.12"), filepath.Join(dir, host+".so")); err != nil {
			t.Fatal(err)
		}
	}
	command := onHosts(t, testenv.MPICH, dir)
	command.Words = slices.Insert(command.Words, len(command.Words)-1, "sh", "-c", `exec "$0" --mpi-lib "./$(hostname).so"`)
	if outcome := command.Run(t, 2); strings.Count(outcome.Stderr, "mlior: ") != 1 || !strings.Contains(outcome.Stderr, "on beta: ") {
		t.Errorf("stderr: %s", outcome.Stderr)
	}
}

func TestAnUnsharedFolderIsCaughtBeforeAnyTransfer(t *testing.T) {
	t.Parallel()
	testenv.EachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		t.Parallel()
		dir := t.TempDir()
		outcome := onHosts(t, launcher, dir, "-o", "local/data").Run(t, 2)
		if strings.Count(outcome.Stderr, "is not shared") != 1 || !strings.Contains(outcome.Stderr, "beta, gamma") {
			t.Errorf("stderr: %s", outcome.Stderr)
		}
		if calls, _ := trace.Load(filepath.Join(dir, "trace")); len(calls) > 0 {
			t.Errorf("made calls: %v", calls)
		}
	})
}
