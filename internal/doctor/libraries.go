package doctor

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/libhdf5"
	"github.com/mlior/mlior/internal/liblmdb"
	"github.com/mlior/mlior/internal/libmpi"
	"github.com/mlior/mlior/internal/storage/cufile"
	"github.com/mlior/mlior/mpi"
)

var launcherNames = []string{"mpirun", "mpiexec", "mpirun.openmpi", "mpirun.mpich", "mpiexec.hydra", "srun"}

// familyOfProgram tells a launcher by the file that its links lead to. None is run,
// since some call a cluster's controller even to print their version.
var familyOfProgram = map[string]libmpi.Family{
	"orterun": libmpi.OpenMPI, "prte": libmpi.OpenMPI, "prterun": libmpi.OpenMPI, "mpirun.openmpi": libmpi.OpenMPI,
	"mpiexec.hydra": libmpi.MPICH, "mpirun_rsh": libmpi.MPICH,
}

func examineMPI(path string) ([]Finding, []*libmpi.Library) {
	build := "loads the launcher's library at run time"
	if libmpi.Linked {
		build = "linked to one library, and needs that library's launcher"
	}
	findings := []Finding{{"this build", Fine, build}}
	if launch, launched := mpi.Launcher(); launched {
		findings = append(findings, Finding{"started by", Fine, launch.Name + "; this is the host of rank 0"})
	}
	libraries, problems := libmpi.Search{Path: path}.Survey()
	for _, library := range libraries {
		findings = append(findings, Finding{"library", Fine, library.String()})
	}
	for _, problem := range problems {
		findings = append(findings, Finding{"library", Absent, problem.Error()})
	}
	if len(libraries)+len(problems) == 0 {
		findings = append(findings, Finding{"library", Absent, "none found; load your site's MPI module, or use --np N for ranks on this host"})
	}
	return append(findings, examineLaunchers(libraries)...), libraries
}

func examineLaunchers(libraries []*libmpi.Library) (findings []Finding) {
	for _, name := range launcherNames {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		finding := Finding{name, Fine, path}
		program, _ := filepath.EvalSymlinks(path)
		if family, known := familyOfProgram[filepath.Base(program)]; known {
			finding.Detail += fmt.Sprintf(" (%s)", family)
			matched := slices.ContainsFunc(libraries, func(library *libmpi.Library) bool { return library.Family == family })
			finding = finding.advise(!matched, "no library above goes with it")
		} else if name == "srun" {
			finding.Detail += " (--mpi=pmix for Open MPI, --mpi=pmi2 for MPICH)"
		}
		findings = append(findings, finding)
	}
	if findings == nil {
		return []Finding{{"launcher", Absent, "no mpirun, mpiexec or srun on PATH; --np N needs none"}}
	}
	return findings
}

func examineLibraries(mpis []*libmpi.Library) (findings []Finding) {
	for _, library := range mpis {
		found, err := libhdf5.FindParallel(library)
		findings = append(findings, tried("HDF5, "+string(library.Family), found, err))
	}
	if len(mpis) == 0 {
		findings = append(findings, Finding{"HDF5, parallel", Absent, "needs an MPI library"})
	}
	serial, err := libhdf5.Serial()
	return append(findings, tried("HDF5, data sets", fmt.Sprint(serial), err), tried("LMDB", "loads", liblmdb.Load()), examineCuFile())
}

func examineCuFile() Finding {
	backend, err := cufile.New(cufile.Options{})
	if err != nil {
		return tried("cuFile", "", err)
	}
	traits := backend.Traits()
	finding := tried("cuFile", strings.TrimSpace(traits.Version+" "+traits.CallPath), backend.Close())
	for _, warning := range traits.Warnings {
		finding = finding.advise(true, warning.Message)
	}
	return finding
}
