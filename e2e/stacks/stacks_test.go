// Package stacks_test runs mlior on MPI and HDF5 libraries other than the system's.
package stacks_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

// stacksVariable lists, as PATH does, installations that each hold bin/mpiexec and their libraries in lib.
const stacksVariable = "MLIOR_TEST_STACKS"

// stack is the folder of one installation. It is on no search path, so only its launcher leads to it.
type stack string

func TestStacks(t *testing.T) {
	prefixes := filepath.SplitList(os.Getenv(stacksVariable))
	if len(prefixes) == 0 {
		t.Skip(stacksVariable + " names no installation; .ci/run shows how to make them")
	}
	for _, prefix := range prefixes {
		t.Run(filepath.Base(prefix), func(t *testing.T) {
			t.Parallel()
			s := stack(prefix)
			t.Run("transfers", s.verifiesTransfers)
			t.Run("exit codes", s.passesOnExitCodes)
			t.Run("HDF5", s.writesHDF5Twice)
			t.Run("doctor", s.isFoundByDoctor)
			t.Run("registrations", s.keepsRegistrationsValid)
			if s.holds("libmpi_abi.so.1") {
				t.Run("standard ABI", s.refusesTheStandardABI)
			}
		})
	}
}

func (s stack) library(name string) string { return filepath.Join(string(s), "lib", name) }

func (s stack) holds(library string) bool {
	_, err := os.Stat(s.library(library))
	return err == nil
}

// mlior returns a command for two ranks. Each MPI ignores the others' variables.
func (s stack) mlior(t *testing.T, dir, line string, env ...string) testenv.Command {
	words := append([]string{filepath.Join(string(s), "bin", "mpiexec"), "-n", "2", testenv.Binary(t)}, strings.Fields(line)...)
	return testenv.Command{Words: words, Dir: dir, Env: append([]string{
		"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
		"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,sm", "I_MPI_FABRICS=shm", "UCX_TLS=self,sm",
	}, env...)}
}

func (s stack) verifiesTransfers(t *testing.T) {
	for _, api := range []string{"-a POSIX -F", "-a MPIIO -c"} {
		dir := t.TempDir()
		s.mlior(t, dir, api+" -w -R -t 256k -b 1m --result r.json").Run(t, 0)
		file := testenv.Result(t, filepath.Join(dir, "r.json"))
		if !strings.HasPrefix(file.Context.MPI, s.library("libmpi.so")) || file.Context.Ranks != 2 || file.Runs[0].Phases[1].Bytes != 2<<20 {
			t.Errorf("%s ran as %+v", api, file.Context)
		}
		t.Log(file.Context.MPI)
	}
}

func (s stack) passesOnExitCodes(t *testing.T) {
	dir := t.TempDir()
	s.mlior(t, dir, "-w -t 3k -b 4k").Run(t, 2)
	s.mlior(t, dir, "-w -k -G 1 -o f").Run(t, 0)
	s.mlior(t, dir, "-R -G 2 -o f").Run(t, 3)
}

func (s stack) writesHDF5Twice(t *testing.T) {
	if !s.holds("libhdf5.so") {
		testenv.Skip(t, s.library("libhdf5.so"))
	}
	dir := t.TempDir()
	for range 2 {
		s.mlior(t, dir, "-a HDF5 -c -w -R -k -o f").Run(t, 0)
	}
}

func (s stack) isFoundByDoctor(t *testing.T) {
	path := "PATH=" + filepath.Join(string(s), "bin") + ":" + os.Getenv("PATH")
	outcome := testenv.Command{Words: []string{testenv.Binary(t), "doctor"}, Dir: t.TempDir(), Env: []string{path}}.Run(t, 0)
	lines := []string{`ok +mpiexec .* loads ` + regexp.QuoteMeta(s.library("libmpi.so"))}
	if s.holds("libhdf5.so") {
		lines = append(lines, `ok +HDF5, (Open MPI|MPICH) +`+regexp.QuoteMeta(s.library("libhdf5.so")))
	}
	for _, line := range lines {
		if !regexp.MustCompile(line).MatchString(outcome.Stdout) {
			t.Errorf("no line like %q in:\n%s", line, outcome.Stdout)
		}
	}
}

// UCX's checker aborts if a buffer that it has registered is replaced behind its back.
func (s stack) keepsRegistrationsValid(t *testing.T) {
	if !s.holds("libucp.so") {
		testenv.Skip(t, s.library("libucp.so"))
	}
	s.mlior(t, t.TempDir(), "-a MPIIO -c -w -R -t 4m -b 4m -s 2 -i 2", "UCX_RCACHE_CHECK_PFN=1", "UCX_TLS=all", "UCX_NET_DEVICES=lo",
		"MPIR_CVAR_NOLOCAL=1", "IOR_HINT__MPI__romio_cb_write=enable", "IOR_HINT__MPI__romio_cb_read=enable", "IOR_HINT__MPI__cb_nodes=1",
		"OMPI_MCA_pml=ucx", "OMPI_MCA_pml_ucx_tls=any", "OMPI_MCA_pml_ucx_devices=any", "OMPI_MCA_fcoll=vulcan").Run(t, 0)
}

func (s stack) refusesTheStandardABI(t *testing.T) {
	library := s.library("libmpi_abi.so.1")
	for code, command := range map[int]testenv.Command{
		2: s.mlior(t, t.TempDir(), "-w --mpi-lib "+library),
		0: {Words: []string{testenv.Binary(t), "doctor", "--mpi-lib", library}, Dir: t.TempDir()},
	} {
		outcome := command.Run(t, code)
		if said := outcome.Stdout + outcome.Stderr; strings.Count(said, "MPI 5's standard ABI") != 1 || regexp.MustCompile(`ok +library`).MatchString(said) {
			t.Errorf("%v said:\n%s", command.Words, said)
		}
	}
}
