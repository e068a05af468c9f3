package libmpi

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/mlior/mlior/internal/native/dl"
)

// libraryNames are what the loader is asked for. Cray's older names hold a compiler
// version, so only a search of folders finds them. MVAPICH 4 has the name that ends in 0.
var libraryNames = map[Family][]string{
	OpenMPI: {"libmpi.so.40"},
	MPICH:   {"libmpi_cray.so.12", "libmpi_gnu.so.12", "libmpi.so.12", "libmpich.so.12", "libmpi.so.0"},
}

const crayPattern = "libmpi_gnu_*.so.12"

// Search says which library to load.
type Search struct {
	Path   string // the user's choice, which nothing overrides
	Prefer Family // "" if the launcher favours neither
	Beside string // the launcher's program, whose installation is tried first
}

// Candidates lists the files and names to try, the likeliest first.
func (s Search) Candidates() []string {
	if s.Path != "" {
		return []string{s.Path}
	}
	switch s.Prefer {
	case OpenMPI:
		return append(s.candidates(OpenMPI), s.candidates(MPICH)...)
	case MPICH:
		return append(s.candidates(MPICH), s.candidates(OpenMPI)...)
	}
	return s.candidates(OpenMPI, MPICH)
}

// Survey describes each library that the search could find, the likeliest first, and
// says why others are of no use. None becomes the process's library, and none can be started.
func (s Search) Survey() (found []*Library, problems []error) {
	names := s.Candidates()
	if brought := dl.Process.Address(Marker); brought != 0 && s.Path == "" {
		names = []string{dl.FileOf(brought)}
	}
	for _, name := range names {
		symbols, err := dl.Open(name)
		if err == nil && symbols.Address(Marker) == 0 {
			err = fmt.Errorf("%s is not an MPI library", name)
		}
		var library *Library
		if err == nil {
			library, err = describe(symbols)
		}
		if err == nil && !slices.ContainsFunc(found, func(other *Library) bool { return other.File == library.File }) {
			found = append(found, library)
		} else if err != nil && (s.Path != "" || !errors.Is(err, dl.ErrNotFound)) {
			problems = append(problems, err)
		}
	}
	return found, problems
}

// candidates puts what a site's modules selected before what the system has installed.
func (s Search) candidates(families ...Family) []string {
	var names []string
	for _, family := range families {
		names = append(names, libraryNames[family]...)
	}
	patterns := names
	if slices.Contains(families, MPICH) {
		patterns = append(slices.Clone(names), crayPattern)
	}
	return append(dl.Find(s.folders(), patterns), names...)
}

func (s Search) folders() []string {
	folders := append(installation(s.Beside), dl.ModuleFolders()...)
	if mpiexec, err := exec.LookPath("mpiexec"); err == nil {
		folders = append(folders, installation(mpiexec)...)
	}
	return folders
}

// installation returns the library folders that go with a program. The system's own
// are left to the loader, so that LD_LIBRARY_PATH comes before them.
func installation(program string) []string {
	program, err := filepath.EvalSymlinks(program)
	prefix := filepath.Dir(filepath.Dir(program))
	if err != nil || prefix == "/usr" || prefix == "/" {
		return nil
	}
	return []string{filepath.Join(prefix, "lib"), filepath.Join(prefix, "lib64"), filepath.Join(prefix, "lib", "release")}
}
