package mpi

import (
	"os"
	"strconv"

	"github.com/mlior/mlior/internal/native/libmpi"
)

// Launch is what a launcher tells a process before MPI starts.
type Launch struct {
	Name string // such as "mpirun (Open MPI)" or "srun"
	Rank int
	Size int // 0 if the launcher does not say
}

// Launcher reports, from the environment alone, whether a launcher started this process
// as a rank. A Slurm batch script is not a rank. Nor is a step of one task, which is
// how srun gives an interactive shell.
func Launcher() (Launch, bool) {
	found, launched := detect(os.Getenv)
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
	srun  = "srun"
)

// launchers has the innermost first: ranks of an mpirun inside a Slurm job also inherit
// the variables of the step that started mpirun's daemons.
var launchers = []launcher{
	{"mpirun (Open MPI)", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE", libmpi.OpenMPI},
	{hydra, "MPI_LOCALNRANKS", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS", libmpi.MPICH},
	{hydra, "PMI_PORT", "PMI_ID", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS", libmpi.MPICH},
	{"mpirun_rsh (MVAPICH)", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE", libmpi.MPICH},
	{"mpiexec (PALS)", "PALS_RANKID", "PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE", ""},
	{srun, "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "", ""},
	{"a PMI launcher", "PMI_SIZE", "PMI_RANK", "PMI_SIZE", "", "", libmpi.MPICH},
	{"a PMIx launcher", "PMIX_NAMESPACE", "PMIX_RANK", "", "", "", libmpi.OpenMPI},
}

// launch is a Launch and what else helps to pick and check a library.
type launch struct {
	Launch
	firstOnHost bool
	localSize   int // 0 if unknown
	family      libmpi.Family
	pmi, pmix   bool // the protocols on offer
}

func detect(getenv func(string) string) (launch, bool) {
	number := func(variable string) (int, bool) {
		value, err := strconv.ParseUint(getenv(variable), 10, 31)
		if err != nil {
			return 0, false
		}
		return int(value), true
	}
	for _, kind := range launchers {
		rank, isRank := number(kind.rank)
		size, _ := number(kind.size)
		if getenv(kind.marker) == "" || !isRank {
			continue
		}
		if kind.name == srun && size <= 1 {
			if pmiSize, _ := number("PMI_SIZE"); pmiSize > 1 { // Another launcher runs inside the step.
				continue
			}
			break
		}
		localRank, _ := number(kind.localRank)
		found := launch{Launch: Launch{kind.name, rank, size}, firstOnHost: localRank == 0, family: kind.family,
			pmi: getenv("PMI_RANK") != "", pmix: getenv("PMIX_RANK") != ""}
		found.localSize, _ = number(kind.localSize)
		if found.family == "" && found.pmi {
			found.family = libmpi.MPICH
		} else if found.family == "" && found.pmix {
			found.family = libmpi.OpenMPI
		}
		return found, true
	}
	return launch{}, false
}
