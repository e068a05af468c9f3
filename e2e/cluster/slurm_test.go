package cluster_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/result"
)

// slurmSession submits the shipped scripts, scaled down by their own arguments, and then
// starts steps by hand. Sbatch is not told to wait, since it then polls every few seconds.
const slurmSession = `
set -e
mkdir data
submit() { sbatch --nodes=1 --ntasks-per-node=2 "$@" >/dev/null; }
submit "$SCRIPTS/ior.sbatch" data -b 2m -i 1
SLURM_MPI_TYPE=pmi2 submit "$SCRIPTS/checkpoint.sbatch" data --size 4M --count 1
submit "$SCRIPTS/evaluate.sbatch" data --dry-run
submit --wrap 'mlior --np 3 -a DUMMY --result batch.json'
while [ -n "$(squeue --noheader)" ]; do sleep 0.1; done
srun --mpi=none --ntasks=1 mlior -a MPIIO --result alone.json &
srun --mpi=none --ntasks=2 mlior -o data/never 2>refusal.txt || echo "exit $?" >>refusal.txt
wait $!
cat >typed <<'END'
[ "$SLURM_PROCID" = 0 ] || exit 0
mlior --np 3 -a DUMMY --result typed.json
srun --overlap --mpi=pmix --ntasks=2 sh -c 'timeout 100 mlior -a DUMMY --result nested.json; true'
END
script -qec 'srun --mpi=none --ntasks=2 --pty bash --norc -i typed' /dev/null
cat >typed <<'END'
[ "$SLURM_PROCID" = 0 ] || exit 0
srun --overlap --mpi=pmix --ntasks=2 sh -c 'timeout 100 mlior -a DUMMY --result inherited.json; true'
srun --overlap --mpi=none --ntasks=1 mlior --np 3 -a DUMMY --result single.json
END
script -qec 'srun --mpi=pmi2 --ntasks=2 --pty bash --norc -i typed' /dev/null
script -qec 'srun --mpi=pmix --ntasks=2 --pty mlior -a DUMMY --result pty.json' /dev/null
`

func TestSlurm(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"sbatch", "script", "/usr/sbin/slurmctld", "/usr/sbin/slurmd", "/usr/sbin/munged", "mpirun.openmpi", "mpirun.mpich"} {
		testenv.Program(t, program)
	}
	dir, bin := t.TempDir(), t.TempDir()
	if err := os.Symlink(testenv.Binary(t), filepath.Join(bin, "mlior")); err != nil {
		t.Fatal(err)
	}
	command := inside(t, "slurm.sh", dir, "sh", "-c", slurmSession)
	command.Env = []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "SCRIPTS=" + filepath.Join(testenv.Root(), "jobs", "slurm"), "OMPI_MCA_pml=ob1"}
	command.Run(t, 0)

	read := func(name string) string {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		return string(text)
	}
	defer func() {
		if t.Failed() {
			t.Log(read("ior-1.out"), read("checkpoint-2.out"), read("node.log"))
		}
	}()
	for name, want := range map[string]result.Context{
		"ior-1.json":        {Launcher: "srun", Ranks: 2, MPI: "Open MPI"},
		"checkpoint-2.json": {Launcher: "srun", Ranks: 2, MPI: "MPICH"},
		"batch.json":        {Ranks: 3}, // a batch script is no rank
		"typed.json":        {Ranks: 3}, // nor is a command typed at a shell
		"nested.json":       {Launcher: "srun", Ranks: 2, MPI: "Open MPI"},
		"inherited.json":    {Launcher: "srun", Ranks: 2, MPI: "Open MPI"}, // with the PMI variables of the shell's step
		"single.json":       {Ranks: 3},
		"pty.json":          {Launcher: "srun", Ranks: 2, MPI: "Open MPI"},
		"alone.json":        {Ranks: 1, MPI: "Open MPI"},
	} {
		file := testenv.Result(t, filepath.Join(dir, name))
		if got := file.Context; file.Status != result.OK || got.Launcher != want.Launcher || got.Ranks != want.Ranks || !strings.Contains(got.MPI, want.MPI) {
			t.Errorf("%s is %s, with %+v", name, file.Status, got)
		}
	}
	if read("ior-1.html") == "" || read("checkpoint-2.html") == "" || !strings.Contains(read("evaluate-3.out"), "2 ranks") {
		t.Errorf("a report is missing; the evaluation printed %s", read("evaluate-3.out"))
	}
	if refusal := read("refusal.txt"); strings.Count(refusal, "--mpi=pmix") != 1 || !strings.HasSuffix(refusal, "exit 1\n") {
		t.Errorf("a step with no PMI gave %s", refusal)
	}
	if left := testenv.Tree(t, filepath.Join(dir, "data")); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}
