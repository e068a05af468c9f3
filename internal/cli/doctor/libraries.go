package doctor

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/mlior/mlior/internal/native/libhdf5"
	"github.com/mlior/mlior/internal/native/liblmdb"
	"github.com/mlior/mlior/internal/native/libmpi"
	"github.com/mlior/mlior/internal/target/cufile"
	"github.com/mlior/mlior/mpi"
)

var launcherNames = []string{"mpirun", "mpiexec", "mpirun.openmpi", "mpirun.mpich", "mpiexec.hydra", "srun"}

// familyOfProgram tells a launcher by the file that its links lead to. None is run,
// since some call a cluster's controller even to print their version.
var familyOfProgram = map[string]libmpi.Family{
	"orterun": libmpi.OpenMPI, "prte": libmpi.OpenMPI, "prterun": libmpi.OpenMPI, "mpirun.openmpi": libmpi.OpenMPI,
	"mpiexec.hydra": libmpi.MPICH, "mpirun_rsh": libmpi.MPICH,
}

func examineMPI(path string) ([]finding, []*libmpi.Library) {
	build := "loads the launcher's library at run time"
	if libmpi.Linked {
		build = "linked to one library, and needs that library's launcher"
	}
	findings := []finding{{"this build", fine, build}}
	if launch, launched := mpi.Launcher(); launched {
		findings = append(findings, finding{"started by", fine, launch.Name + "; this is the host of rank 0"})
	}
	if err := mpi.CheckAlone(); err != nil {
		findings = append(findings, tried("started by", "", err))
	}
	if libmpi.AsksForGPUs() {
		findings = append(findings, finding{"GPU support", caution, libmpi.GPUVariable + " is on; mlior turns it off, or Cray MPICH would abort"})
	}
	libraries, problems := libmpi.Search{Path: path}.Survey()
	for _, library := range libraries {
		findings = append(findings, finding{"library", fine, library.String()})
	}
	for _, problem := range problems {
		findings = append(findings, finding{"library", absent, problem.Error()})
	}
	if len(libraries)+len(problems) == 0 {
		findings = append(findings, finding{"library", absent, "none found; load your site's MPI module, or use --np N for ranks on this host"})
	}
	return append(findings, examineLaunchers(path)...), libraries
}

// examineLaunchers says which library a run under each launcher would load.
func examineLaunchers(library string) (findings []finding) {
	for _, name := range launcherNames {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		if name == "srun" {
			findings = append(findings,
				examineChoice("srun --mpi=pmix", path, libmpi.Search{Path: library}),
				examineChoice("srun --mpi=pmi2", path, libmpi.Search{Path: library, Prefer: libmpi.MPICH}))
			continue
		}
		program, _ := filepath.EvalSymlinks(path)
		findings = append(findings, examineChoice(name, path, libmpi.Search{Path: library, Prefer: familyOfProgram[filepath.Base(program)], Beside: path}))
	}
	if findings == nil {
		return []finding{{"launcher", absent, "no mpirun, mpiexec or srun on PATH; --np N needs none"}}
	}
	return findings
}

func examineChoice(name, launcher string, search libmpi.Search) finding {
	found := finding{name, fine, launcher}
	if search.Prefer != "" {
		found.detail += fmt.Sprintf(" (%s)", search.Prefer)
	}
	libraries, _ := search.Survey()
	if len(libraries) == 0 || search.Prefer != "" && libraries[0].Family != search.Prefer {
		return found.advise(true, "no library above goes with it")
	}
	found.detail += " loads " + libraries[0].File
	return found
}

func examineLibraries(mpis []*libmpi.Library) (findings []finding) {
	for _, library := range mpis {
		hdf5, err := libhdf5.FindParallel(library)
		findings = append(findings, tried("HDF5, "+string(library.Family), hdf5, err))
	}
	if len(mpis) == 0 {
		findings = append(findings, finding{"HDF5, parallel", absent, "needs an MPI library"})
	}
	serial, err := libhdf5.Serial()
	return append(findings, tried("HDF5, data sets", fmt.Sprint(serial), err), tried("LMDB", "loads", liblmdb.Load()), examineCuFile())
}

func examineCuFile() finding {
	backend, err := cufile.New(cufile.Options{})
	if err != nil {
		return tried("cuFile", "", err)
	}
	traits := backend.Traits()
	found := tried("cuFile", strings.TrimSpace(traits.Version+" "+traits.CallPath), backend.Close())
	for _, warning := range traits.Warnings {
		found = found.advise(true, warning.Message)
	}
	return found
}
