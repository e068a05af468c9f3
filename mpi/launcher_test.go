package mpi

import (
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/native/libmpi"
)

func environment(settings string) func(string) string {
	values := map[string]string{}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		values[name] = value
	}
	return func(name string) string { return values[name] }
}

const slurmStep = "SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=8 SLURM_PROCID=5 "

var environments = []struct {
	settings string
	want     Launch
	family   libmpi.Family
}{
	{"", Launch{}, ""},
	{"SLURM_NTASKS=8 SLURM_PROCID=0 SLURM_JOB_ID=1", Launch{}, ""}, // a batch script
	{"SLURM_STEP_NUM_TASKS=1 SLURM_PROCID=0 PMIX_RANK=0 PMIX_NAMESPACE=s PMI_SIZE=1 PMI_RANK=0", Launch{}, ""},
	{"PMI_SIZE=4 PMI_RANK=-1", Launch{}, ""},
	{slurmStep, Launch{srun, 5, 8}, ""},
	{slurmStep + "PMIX_RANK=5 PMIX_NAMESPACE=s", Launch{srun, 5, 8}, ""},
	{slurmStep + "PMI_RANK=5 PMI_SIZE=8", Launch{srun, 5, 8}, libmpi.MPICH},
	{slurmStep + "OMPI_COMM_WORLD_SIZE=64 OMPI_COMM_WORLD_RANK=9 PMIX_RANK=9", Launch{"mpirun (Open MPI)", 9, 64}, libmpi.OpenMPI},
	{slurmStep + "PMI_SIZE=64 PMI_RANK=9 MPI_LOCALNRANKS=8", Launch{hydra, 9, 64}, libmpi.MPICH},
	{"SLURM_STEP_NUM_TASKS=1 SLURM_PROCID=0 PMI_SIZE=4 PMI_RANK=2", Launch{"a PMI launcher", 2, 4}, libmpi.MPICH},
	{"PMI_PORT=h:1 PMI_ID=3 MPI_LOCALNRANKS=4", Launch{hydra, 3, 0}, libmpi.MPICH},
	{"SLURM_STEP_NUM_TASKS=1 SLURM_PROCID=0 PALS_RANKID=0 PMI_RANK=0 PMI_SIZE=1", Launch{}, ""}, // a shell on a Cray
	{"SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0 PALS_RANKID=0 PMI_RANK=0 PMI_SIZE=4 SLURM_PTY_PORT=9", Launch{}, ""},
	{"SLURM_STEP_NUM_TASKS=1 SLURM_PROCID=0 PALS_RANKID=0 PMI_RANK=0 PMI_SIZE=4", Launch{pals, 0, 4}, libmpi.MPICH},
	{slurmStep + "PALS_RANKID=5 PMI_RANK=5 PMI_SIZE=8", Launch{srun, 5, 8}, libmpi.MPICH},
	{slurmStep + "SLURM_PTY_PORT=9", Launch{srun, 5, 8}, ""},
	{"PMIX_NAMESPACE=s PMIX_RANK=2", Launch{"a PMIx launcher", 2, 0}, ""},
	{"PALS_RANKID=3", Launch{"mpiexec (PALS)", 3, 0}, ""},
	{"PALS_RANKID=3 PMI_RANK=3 PMI_SIZE=4 PMIX_RANK=3", Launch{"mpiexec (PALS)", 3, 4}, libmpi.MPICH},
}

func TestLaunchersAreToldApart(t *testing.T) {
	for _, c := range environments {
		got, launched := detect(environment(c.settings))
		if got.Launch != c.want || got.family != c.family || launched != (c.want != Launch{}) {
			t.Errorf("%s: %+v, %v", c.settings, got, launched)
		}
	}
}

func TestOneOfSeveralPodsIsNotAlone(t *testing.T) {
	for settings, refused := range map[string]bool{
		"RANK=0 WORLD_SIZE=16": true, "PET_NNODES=2:4": true, "PET_NNODES=3": true,
		"RANK=0 WORLD_SIZE=1 PET_NNODES=1": false, "WORLD_SIZE=8": false, "RANK=1 WORLD_SIZE=8 PMI_RANK=1 PMI_SIZE=8": false,
	} {
		if err := checkAlone(environment(settings)); (err != nil) != refused {
			t.Errorf("%s: %v", settings, err)
		}
	}
}

func FuzzDetect(f *testing.F) {
	for _, c := range environments {
		f.Add(c.settings)
	}
	f.Fuzz(func(t *testing.T, settings string) {
		if got, launched := detect(environment(settings)); got.Rank < 0 || got.Size < 0 || launched != (got.Name != "") {
			t.Errorf("%+v, %v", got, launched)
		}
	})
}

func TestALoneRankIsNoWorldWhereTheLauncherGivesNoCount(t *testing.T) {
	for settings, want := range map[string]bool{"PALS_RANKID=0": true, "PALS_RANKID=1": false, "PALS_RANKID=0 PALS_LOCAL_SIZE=2": false} {
		if found, _ := detect(environment(settings)); found.matches(&libmpi.Comm{Size: 1}) != want {
			t.Errorf("%s: want %v", settings, want)
		}
	}
}

func TestRanksBoundToCoresOfTheirOwnAreNotCrowded(t *testing.T) {
	for ranks, want := range map[string]bool{"\x01a \x02a": false, "\x01a \x01a": true, "\x01a \x01b": false, "\x03a \x03a \x03a \x0fb": true} {
		var records [][]byte
		for record := range strings.FieldsSeq(ranks) {
			records = append(records, []byte(record))
		}
		if (ranksPerCore(records, 1) > 1) != want {
			t.Errorf("%q: want %v", ranks, want)
		}
	}
}
