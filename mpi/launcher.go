package mpi

import (
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/native/libmpi"
)

// Launch is what a launcher tells a process before MPI starts.
type Launch struct {
	Name string // such as "mpirun (Open MPI)" or "srun"
	Rank int
	Size int // 0 if the launcher does not say
}

// Launcher reports, without starting MPI, whether a launcher started this process
// as a rank. A Slurm batch script is not a rank. Nor is a step of one task, or a command
// typed at the shell of "srun --pty".
func Launcher() (Launch, bool) {
	found, launched := detect(ownEnvironment())
	return found.Launch, launched
}

// launcher names the variables that one kind of launcher sets.
type launcher struct {
	name                 string
	marker, rank, size   string // it is this launcher if marker and rank are set
	localRank, localSize string // among the ranks of one host
	family               libmpi.Family
}

const (
	hydra = "mpiexec (MPICH family)"
	pals  = "mpiexec (PALS)"
	srun  = "srun"
)

// launchers has the innermost first: ranks of an mpirun inside a Slurm job also inherit
// the variables of the step that started mpirun's daemons.
var launchers = []launcher{
	{"mpirun (Open MPI)", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE", libmpi.OpenMPI},
	{hydra, "MPI_LOCALNRANKS", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS", libmpi.MPICH},
	{hydra, "PMI_PORT", "PMI_ID", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS", libmpi.MPICH},
	{"mpirun_rsh (MVAPICH)", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE", libmpi.MPICH},
	{pals, "PALS_RANKID", "PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE", ""},
	{srun, "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "", ""},
	{"a PMI launcher", "PMI_SIZE", "PMI_RANK", "PMI_SIZE", "", "", libmpi.MPICH},
	{"a PMIx launcher", "PMIX_NAMESPACE", "PMIX_RANK", "", "", "", ""},
}

// launch is a Launch and what else helps to pick and check a library.
type launch struct {
	Launch
	firstOnHost bool
	localSize   int // 0 if unknown
	family      libmpi.Family
	pmi, pmix   bool // the protocols on offer
}

// variables looks up an environment variable.
type variables func(name string) string

// ownEnvironment is this process's environment, once the PMI variables of another Slurm step are gone
// from it. A step that starts in the shell of "srun --mpi=pmi2 --pty" inherits those, but not their
// socket, and both mlior and the library would believe them. Of the launchers, only srun sets PMI_JOBID.
var ownEnvironment = sync.OnceValue(func() variables {
	env := variables(os.Getenv)
	if socket := env.number("PMI_FD"); socket >= 0 && env("PMI_JOBID") != "" && env("SLURM_STEP_NUM_TASKS") != "" {
		if _, err := unix.Getsockname(socket); err != nil {
			for _, name := range []string{"PMI_FD", "PMI_JOBID", "PMI_RANK", "PMI_SIZE"} {
				_ = os.Unsetenv(name) // Only an invalid name fails.
			}
		}
	}
	return env
})

// number returns a variable's value, or -1 if it is no whole number.
func (v variables) number(name string) int {
	value, err := strconv.ParseUint(v(name), 10, 31)
	if err != nil {
		return -1
	}
	return int(value)
}

func detect(env variables) (launch, bool) {
	tasks, pmiSize := env.number("SLURM_STEP_NUM_TASKS"), env.number("PMI_SIZE")
	onlySlurm := tasks > 0 && (pmiSize <= 1 || pmiSize == tasks) // No other launcher runs inside the step.
	for _, kind := range launchers {
		rank := env.number(kind.rank)
		if env(kind.marker) == "" || rank < 0 {
			continue
		}
		if kind.name == pals && onlySlurm && rank == env.number("SLURM_PROCID") {
			continue // On a Cray, srun sets the variables of PALS too.
		}
		if kind.name == srun && (tasks <= 1 || rank == 0 && env.typedAtShell()) {
			if onlySlurm {
				break
			}
			continue
		}
		found := launch{
			Launch: Launch{kind.name, rank, max(env.number(kind.size), 0)}, family: kind.family,
			firstOnHost: env.number(kind.localRank) <= 0, localSize: max(env.number(kind.localSize), 0),
			pmi: env("PMI_RANK") != "", pmix: env("PMIX_RANK") != "",
		}
		if found.family == "" && found.pmi { // Both families speak PMIx, so that favours neither.
			found.family = libmpi.MPICH
		}
		return found, true
	}
	return launch{}, false
}

// typedAtShell reports whether the shell of "srun --pty" started this process, whose fellow
// tasks are then idle shells. The variable alone does not show it: the ranks of an srun typed
// there inherit it, and "srun --pty mlior" has it. But the first have no terminal, and the
// second is in the task's own process group, where a shell gives each command a new one.
func (v variables) typedAtShell() bool {
	if v("SLURM_PTY_PORT") == "" {
		return false
	}
	task := v.number("SLURM_TASK_PID")
	if task < 0 {
		return true // Slurm started no task with this environment.
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	return unix.Getpgrp() != task
}

// CheckAlone refuses a process that torchrun or a PyTorchJob started as one of several, with no
// MPI launcher to join them. Each would run a benchmark of its own, on the same storage.
func CheckAlone() error { return checkAlone(ownEnvironment()) }

func checkAlone(env variables) error {
	if _, launched := detect(env); launched {
		return nil
	}
	var sign string
	switch nodes := env("PET_NNODES"); {
	case env.number("WORLD_SIZE") > 1 && env.number("RANK") >= 0:
		sign = "WORLD_SIZE=" + env("WORLD_SIZE")
	case nodes != "" && nodes != "1" && nodes != "1:1": // An elastic job gives a range, and no rank.
		sign = "PET_NNODES=" + nodes
	default:
		return nil
	}
	return exit.Usagef("this process is one of several under torchrun or a PyTorchJob (%s), and each would run a benchmark of its own; "+
		"start mlior once, with mpirun, mpiexec or srun (in Kubernetes, an MPIJob), or add --np N to measure this host alone", sign)
}
