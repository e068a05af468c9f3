// Package libhdf5 binds HDF5 1.10 or later at run time, serial or parallel.
//
// HDF5 is not thread-safe, so calls take turns: any goroutine may make them, and one
// process moves data through one file at a time.
package libhdf5

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"unsafe"

	"github.com/mlior/mlior/internal/native/dl"
	"github.com/mlior/mlior/internal/native/libmpi"
)

// pathVariable names the library to load, in place of a search.
const pathVariable = "MLIOR_HDF5_LIB"

// sonames run from HDF5 2.0 back to 1.10, and then the link that a module's folder has.
var sonames = []string{".so.320", ".so.310", ".so.200", ".so.103", ".so.101", ".so.100", ".so"}

var parallelStems = map[libmpi.Family][]string{
	libmpi.OpenMPI: {"libhdf5_openmpi"},
	libmpi.MPICH:   {"libhdf5_parallel", "libhdf5_parallel_gnu", "libhdf5_mpich"},
}

// crayPattern matches names that hold a compiler and its version, which only a search of folders finds.
const crayPattern = "libhdf5_parallel_*.so.*"

// Library is a loaded HDF5.
type Library struct {
	File    string // where it was loaded from
	Version string // such as "1.10.8"

	symbols dl.Library
	calls   calls
	ids     predefined
	damaged bool // by a close that failed; guarded by libraryLock
}

func (l *Library) String() string { return fmt.Sprintf("%s (HDF5 %s)", l.File, l.Version) }

var loaded struct {
	sync.Mutex
	serial, parallel *Library
}

// Serial returns a library for files that one process opens. A parallel build serves too.
func Serial() (*Library, error) {
	loaded.Lock()
	defer loaded.Unlock()
	if library := cmp.Or(loaded.serial, loaded.parallel); library != nil {
		return library, nil
	}
	stems := []string{"libhdf5", "libhdf5_serial"}
	for _, family := range []libmpi.Family{libmpi.OpenMPI, libmpi.MPICH} {
		if mpi := libmpi.Loaded(); mpi == nil || mpi.Family == family {
			stems = append(stems, parallelStems[family]...)
		}
	}
	mpiFile := dl.FileOf(dl.Process.Address(libmpi.Marker))
	symbols, err := search(candidates(stems, mpiFile), func(symbols dl.Library) error { return builtFor(mpiFile, symbols) })
	if errors.Is(err, dl.ErrNotFound) {
		return nil, fmt.Errorf("found no HDF5 library; install one (Debian: libhdf5-dev), load your site's module, or set %s to its path", pathVariable)
	} else if err != nil {
		return nil, err
	}
	loaded.serial, err = start(symbols)
	return loaded.serial, err
}

// Parallel returns a library that was built for the process's MPI.
func Parallel(mpi *libmpi.Library) (*Library, error) {
	loaded.Lock()
	defer loaded.Unlock()
	if loaded.parallel != nil {
		return loaded.parallel, nil
	}
	symbols, err := searchParallel(mpi)
	if err != nil {
		return nil, err
	}
	// Only now may its symbols join the process, where a profiler's wrappers come first.
	if _, err := dl.OpenGlobal(fileOf(symbols)); err != nil {
		return nil, err
	}
	if dl.Process.Address(marker) == symbols.Address(marker) {
		symbols = dl.Process
	}
	loaded.parallel, err = start(symbols)
	return loaded.parallel, err
}

// FindParallel says which library Parallel would load for an MPI, and starts neither.
func FindParallel(mpi *libmpi.Library) (string, error) {
	symbols, err := searchParallel(mpi)
	if err != nil {
		return "", err
	}
	library, err := identify(symbols)
	return library.String(), err
}

func searchParallel(mpi *libmpi.Library) (dl.Library, error) {
	stems := append([]string{"libhdf5"}, parallelStems[mpi.Family]...)
	symbols, err := search(candidates(stems, mpi.File), func(symbols dl.Library) error {
		if symbols.Address(parallelMarker) == 0 {
			return errors.New("is a serial build")
		}
		return builtFor(mpi.File, symbols)
	})
	if errors.Is(err, dl.ErrNotFound) {
		err = errors.New("found no parallel HDF5 library")
	}
	if err != nil {
		debian := map[libmpi.Family]string{libmpi.OpenMPI: "libhdf5-openmpi-dev", libmpi.MPICH: "libhdf5-mpich-dev"}[mpi.Family]
		err = fmt.Errorf("%w; install one built for %s (Debian: %s), load your site's module, or set %s to its path", err, mpi.Version, debian, pathVariable)
	}
	return symbols, err
}

// parallelMarker is a function that only parallel builds have.
const parallelMarker = "H5Pset_fapl_mpio"

// marker is a function that every HDF5 has and no profiler wraps.
const marker = "H5get_libversion"

func fileOf(symbols dl.Library) string { return dl.FileOf(symbols.Address(marker)) }

// builtFor refuses a build for another MPI. It loads without complaint, and then
// crashes on the first handle that it is given.
func builtFor(mpiFile string, symbols dl.Library) error {
	if theirs := dl.FileOf(symbols.Address(libmpi.Marker)); theirs != "" && mpiFile != "" && theirs != mpiFile {
		return fmt.Errorf("was built for another MPI, %s, and this run uses %s", theirs, mpiFile)
	}
	return nil
}

// candidates lists the files and names to try: what a site's modules selected, what lies
// beside the MPI library, if there is one, and then what the system has installed.
func candidates(stems []string, mpiFile string) []string {
	var preloaded, names []string
	if dl.Process.Address(marker) != 0 { // A preloaded profiler has loaded HDF5 already.
		preloaded = append(preloaded, fileOf(dl.Process))
	}
	for _, stem := range stems {
		for _, soname := range sonames {
			names = append(names, stem+soname)
		}
	}
	found := dl.Find(append(dl.ModuleFolders(), filepath.Dir(mpiFile)), append(slices.Clone(names), crayPattern))
	return slices.Concat(preloaded, found, names)
}

// search returns the first library that suits, or else what was wrong with the first one found.
func search(names []string, suits func(dl.Library) error) (dl.Library, error) {
	if path := os.Getenv(pathVariable); path != "" {
		symbols, err := try(path, suits)
		if errors.Is(err, dl.ErrNotFound) {
			err = fmt.Errorf("%s=%s: no such library", pathVariable, path)
		}
		return symbols, err
	}
	var refusal error
	for _, name := range names {
		symbols, err := try(name, suits)
		if err == nil {
			return symbols, nil
		} else if !errors.Is(err, dl.ErrNotFound) {
			refusal = cmp.Or(refusal, err)
		}
	}
	return dl.Library{}, cmp.Or(refusal, dl.ErrNotFound)
}

func try(name string, suits func(dl.Library) error) (dl.Library, error) {
	symbols, err := dl.Open(name)
	if err != nil {
		return symbols, err
	}
	if symbols.Address(marker) == 0 {
		return symbols, fmt.Errorf("%s is not an HDF5 library", name)
	}
	if err := suits(symbols); err != nil {
		return symbols, fmt.Errorf("%s %w", fileOf(symbols), err)
	}
	return symbols, nil
}

func identify(symbols dl.Library) (*Library, error) {
	library := &Library{File: fileOf(symbols), symbols: symbols}
	var version [3]uint32
	dl.Func(symbols.Address(marker)).Call(uintptr(unsafe.Pointer(&version[0])), uintptr(unsafe.Pointer(&version[1])), uintptr(unsafe.Pointer(&version[2])))
	library.Version = fmt.Sprintf("%d.%d.%d", version[0], version[1], version[2])
	if slices.Compare(version[:2], []uint32{1, 10}) < 0 { // Identifiers had 32 bits before 1.10.
		return library, fmt.Errorf("%s is too old: 1.10 or later is needed", library)
	}
	return library, nil
}

func start(symbols dl.Library) (*Library, error) {
	library, err := identify(symbols)
	if err != nil {
		return nil, err
	}
	if err := library.bind(); err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", library, err)
	}
	return library, nil
}
