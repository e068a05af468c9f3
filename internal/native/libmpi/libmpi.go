// Package libmpi binds the site's MPI library at run time: Open MPI or the MPICH family.
//
// A process has one library, starts it once and calls it from one goroutine at a
// time; only Abort may come from another.
package libmpi

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/native/dl"
)

// Library is the process's MPI.
type Library struct {
	ABI
	File    string // where it was loaded from
	Version string // such as "MPICH 4.0.2"
	OverUCX bool   // an MPICH whose network layer is UCX

	calls            calls
	started, stopped bool
	unsound          atomic.Bool
}

type calls struct {
	initThread, finalize, abort, getVersion, errorString                      dl.Func
	commRank, commSize, commDup, commSplit, commFree, commSetErrhandler       dl.Func
	barrier, ibarrier, ibcast, igather, igatherv, iallreduce, ialltoall, test dl.Func
	iscatter, malloc, free                                                    dl.Func
}

func (c *calls) bind() error {
	return dl.Process.Bind(map[string]*dl.Func{
		"MPI_Init_thread": &c.initThread, "MPI_Finalize": &c.finalize, "MPI_Abort": &c.abort,
		"MPI_Get_version":  &c.getVersion,
		"MPI_Error_string": &c.errorString,
		"MPI_Comm_rank":    &c.commRank, "MPI_Comm_size": &c.commSize, "MPI_Comm_dup": &c.commDup,
		"MPI_Comm_split": &c.commSplit, "MPI_Comm_free": &c.commFree, "MPI_Comm_set_errhandler": &c.commSetErrhandler,
		"MPI_Barrier": &c.barrier, "MPI_Ibarrier": &c.ibarrier, "MPI_Ibcast": &c.ibcast, "MPI_Igather": &c.igather,
		"MPI_Igatherv": &c.igatherv, "MPI_Iallreduce": &c.iallreduce, "MPI_Ialltoall": &c.ialltoall, "MPI_Test": &c.test,
		"MPI_Iscatter": &c.iscatter, "malloc": &c.malloc, "free": &c.free,
	})
}

// Marker is a function that every MPI library has and no profiler wraps.
const Marker = "PMPI_Initialized"

var process struct {
	sync.Mutex
	library *Library
}

// Loaded returns the process's library, or nil if there is none yet.
func Loaded() *Library {
	process.Lock()
	defer process.Unlock()
	return process.library
}

// Load returns the process's library, loading it if need be. It does not start MPI.
func Load(search Search) (*Library, error) {
	process.Lock()
	defer process.Unlock()
	if process.library != nil {
		return process.library, nil
	}
	library, err := load(search)
	if err != nil && search.Path != "" {
		return nil, exit.Usagef("--mpi-lib %s: %w; name the libmpi.so of the MPI that starts the ranks", search.Path, err)
	}
	process.library = library
	return library, err
}

func load(search Search) (*Library, error) {
	// A linked build, or a preloaded profiler, has brought a library already.
	if search.Path != "" || dl.Process.Address(Marker) == 0 {
		if err := open(search); err != nil {
			return nil, err
		}
	}
	library, err := describe(dl.Process)
	if err != nil {
		return nil, err
	}
	if err := library.calls.bind(); err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", library, err)
	}
	return library, nil
}

func describe(symbols dl.Library) (*Library, error) {
	library := &Library{File: dl.FileOf(symbols.Address(Marker))}
	getVersion := dl.Func(symbols.Address("MPI_Get_library_version"))
	if getVersion == 0 {
		return nil, fmt.Errorf("cannot use %s: it is older than MPI 3.0", library.File)
	}
	text, length := make([]byte, maxVersionBytes+1), int32(0)
	getVersion.Call(uintptr(unsafe.Pointer(&text[0])), uintptr(unsafe.Pointer(&length)))
	version := unix.ByteSliceToString(text)
	var err error
	if library.ABI, err = identify(symbols, version); err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", library.File, err)
	}
	library.Version, library.OverUCX = shortVersion(version), strings.Contains(version, "ch4:ucx")
	return library, nil
}

func open(search Search) error {
	opened, err := dl.OpenGlobal(search.Candidates()...)
	switch {
	case errors.Is(err, dl.ErrNotFound) && search.Path != "":
		return errors.New("no such library")
	case errors.Is(err, dl.ErrNotFound):
		return fmt.Errorf("found no MPI library (looked for %s); load your site's MPI module, or name its library with --mpi-lib",
			strings.Join(search.Candidates(), ", "))
	case err != nil:
		return err
	case opened.Address(Marker) == 0:
		return errors.New("not an MPI library")
	case opened.Address(Marker) != dl.Process.Address(Marker):
		return fmt.Errorf("%s is already linked or preloaded", dl.FileOf(dl.Process.Address(Marker)))
	}
	return nil
}

func (l *Library) String() string { return fmt.Sprintf("%s (%s)", l.File, l.Version) }

// Standard returns the version of the MPI standard that the library implements.
func (l *Library) Standard() (major, minor int32) {
	l.calls.getVersion.Call(uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor)))
	return major, minor
}

// GPUVariable makes Cray MPICH abort in MPI_Init unless a GPU transport is linked in. Cray's
// modules set it. MPI is only ever given host memory here, so Start turns it off.
const GPUVariable = "MPICH_GPU_SUPPORT_ENABLED"

// AsksForGPUs reports whether GPUVariable is on.
func AsksForGPUs() bool { return cmp.Or(os.Getenv(GPUVariable), "0") != "0" }

// Start starts MPI unless it is running, and returns the world.
func (l *Library) Start() (*Comm, error) {
	if l.stopped {
		return nil, errors.New("MPI has been finalised, and a process cannot start it twice")
	}
	if !l.started {
		if AsksForGPUs() {
			_ = os.Setenv(GPUVariable, "0") // Only an invalid name fails. Go passes this on to C.
		}
		restore := dl.KeepSignals()
		err := l.initialise()
		restore()
		if err != nil {
			return nil, err
		}
		l.started = true
		l.calls.commSetErrhandler.Call(l.World, l.ErrorsReturn)
		l.calls.commSetErrhandler.Call(l.Self, l.ErrorsReturn)
	}
	return l.newComm(l.World), nil
}

// MarkUnsound notes that finalising would crash, because of what another library has
// asked MPI to clean up. Any goroutine may call it.
func (l *Library) MarkUnsound() { l.unsound.Store(true) }

// Unsound reports whether MarkUnsound was called.
func (l *Library) Unsound() bool { return l.unsound.Load() }

// Stop finalises MPI if it is running and sound. All ranks must call it, or none.
func (l *Library) Stop() {
	if l.started && !l.stopped && !l.Unsound() {
		l.stopped = true
		defer dl.KeepSignals()()
		l.finalise()
		// MPICH 4.2 and later say goodbye to the launcher from an atexit handler. Without
		// that, Hydra takes the first rank to exit for a crash, and kills the others.
		if l.Family == MPICH {
			dl.RunExitHandlers(dl.Process.Address(Marker))
		}
		dl.ExitThroughC() // The libraries beneath MPI have exit handlers too.
	}
}

// Abort asks the launcher to end every rank with the code.
func (l *Library) Abort(code int) { l.calls.abort.Call(l.World, uintptr(code)) }

// Error is a failed MPI call.
type Error struct {
	Call, Text string
}

func (e *Error) Error() string { return e.Call + ": " + e.Text }

// Check turns what a call returned into an *Error, or nil.
func (l *Library) Check(call string, returned uintptr) error {
	if int32(returned) == 0 {
		return nil
	}
	text := make([]byte, maxErrorBytes+1)
	var length int32
	l.calls.errorString.Call(returned, uintptr(unsafe.Pointer(&text[0])), uintptr(unsafe.Pointer(&length)))
	return &Error{call, strings.Join(strings.Fields(unix.ByteSliceToString(text)), " ")}
}
