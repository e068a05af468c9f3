package libhdf5

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/mlior/mlior/internal/native/dl"
	"github.com/mlior/mlior/internal/native/libmpi"
)

// id is an hid_t.
type id = uintptr

const defaults id = 0 // H5P_DEFAULT and H5E_DEFAULT

// calls are those on the path of every transfer. Others are looked up as they are made.
type calls struct{ selectHyperslab, setExtent, read, write, setAuto, walk dl.Func }

// predefined are the identifiers that HDF5's macros read from its variables.
type predefined struct{ fileAccess, datasetCreate, transfer, uint8, int64 id }

func (l *Library) bind() error {
	var dontAtExit, open dl.Func
	c := &l.calls
	err := l.symbols.Bind(map[string]*dl.Func{
		"H5Sselect_hyperslab": &c.selectHyperslab, "H5Sset_extent_simple": &c.setExtent, "H5Dread": &c.read, "H5Dwrite": &c.write,
		"H5Eset_auto2": &c.setAuto, "H5Ewalk2": &c.walk, "H5dont_atexit": &dontAtExit, "H5open": &open,
	})
	if err != nil {
		return err
	}
	libraryLock.Lock()
	defer libraryLock.Unlock()
	dontAtExit.Call() // HDF5's clean-up at exit crashes on a file that failed to close.
	if int32(open.Call()) < 0 {
		return errors.New("H5open failed")
	}
	for name, value := range map[string]*id{
		"H5P_CLS_FILE_ACCESS_ID_g": &l.ids.fileAccess, "H5P_CLS_DATASET_CREATE_ID_g": &l.ids.datasetCreate,
		"H5P_CLS_DATASET_XFER_ID_g": &l.ids.transfer, "H5T_NATIVE_UINT8_g": &l.ids.uint8, "H5T_NATIVE_LLONG_g": &l.ids.int64,
	} {
		address := l.symbols.Address(name)
		if address == 0 {
			return fmt.Errorf("it lacks %s", name)
		}
		*value = *dl.Pointer[id](address)
	}
	return nil
}

// libraryLock is held across each sequence of calls.
var libraryLock sync.Mutex

// sequence is a run of calls on one thread that stops at the first failure.
type sequence struct {
	*Library
	errno *int32
	err   error
}

func (l *Library) begin() sequence { return l.beginOn(nil) }

// beginOn starts a sequence. Passing the errno of a thread that has run one before saves two calls.
func (l *Library) beginOn(errno *int32) sequence {
	libraryLock.Lock()
	runtime.LockOSThread() // Each thread has its own errno and, in a thread-safe build, its own error stack.
	if errno == nil {
		l.calls.setAuto.Apply(quiet[:])
		errno = dl.ThreadErrno()
	}
	*errno = 0
	return sequence{Library: l, errno: errno}
}

// quiet stops HDF5 from printing its error stack.
var quiet = [3]uintptr{defaults, 0, 0}

func (s *sequence) end() {
	runtime.UnlockOSThread()
	libraryLock.Unlock()
}

// open calls a function that returns an identifier, which is 0 after any failure.
//
//go:uintptrescapes
func (s *sequence) open(name string, args ...uintptr) id {
	function := s.lookup(name)
	if s.err != nil {
		return 0
	}
	result := function.Apply(args)
	if int64(result) < 0 {
		s.fail(name)
		return 0
	}
	return result
}

// do calls a function that returns a C int, negative on failure.
//
//go:uintptrescapes
func (s *sequence) do(name string, args ...uintptr) int {
	return s.apply(name, s.lookup(name), args)
}

func (s *sequence) apply(name string, function dl.Func, args []uintptr) int {
	if s.err != nil {
		return 0
	}
	result := int32(function.Apply(args))
	if result < 0 {
		s.fail(name)
	}
	s.noteHidden(name)
	return int(result)
}

// noteHidden catches a failure of storage that Open MPI did not pass on to HDF5.
func (s *sequence) noteHidden(call string) {
	if errno := libmpi.LostData(*s.errno); errno != 0 && s.err == nil {
		s.err = fmt.Errorf("%s: %w", call, errno)
	}
}

// release closes an identifier even after a failure.
func (s *sequence) release(name string, object id) {
	if object == 0 || int32(s.lookup(name).Call(object)) >= 0 {
		s.noteHidden(name)
		return
	}
	if s.err == nil {
		s.fail(name)
	}
	// HDF5 has freed the object and kept its identifier. A parallel build crashes on
	// that when MPI_Finalize calls it to clean up.
	s.damaged = true
	if mpi := libmpi.Loaded(); mpi != nil && s.symbols.Address(parallelMarker) != 0 {
		mpi.MarkUnsound()
	}
}

// functions holds what lookup has found. libraryLock guards it.
var functions = map[symbol]dl.Func{}

type symbol struct {
	library *Library
	name    string
}

func (s *sequence) lookup(name string) dl.Func {
	function, known := functions[symbol{s.Library, name}]
	if !known {
		function = dl.Func(s.symbols.Address(name))
		functions[symbol{s.Library, name}] = function
	}
	if function == 0 && s.err == nil {
		s.err = fmt.Errorf("%s lacks %s", s.Library, name)
	}
	return function
}

// errorRecord is H5E_error2_t.
type errorRecord struct {
	class, major, minor         id
	line                        uint32
	function, file, description uintptr
}

// causes collects the error stack, innermost first. libraryLock guards it.
var causes []string

var noteCause = sync.OnceValue(func() uintptr {
	return purego.NewCallback(func(_ uintptr, record unsafe.Pointer, _ uintptr) uintptr {
		causes = append(causes, dl.GoString((*errorRecord)(record).description))
		return 0
	})
})

func (s *sequence) fail(call string) {
	const upward = 0
	threadErrno := libmpi.FileErrno(*s.errno)
	causes = causes[:0]
	s.calls.walk.Call(defaults, upward, noteCause(), 0)
	s.err = describe(call, causes, threadErrno)
}

func describe(call string, causes []string, threadErrno syscall.Errno) error {
	if len(causes) == 0 {
		return fmt.Errorf("%s failed", call)
	}
	errno := libmpi.ErrnoIn(causes[0])
	// Open MPI turns a refused write into a short one, and only errno keeps the reason.
	if errno == 0 && threadErrno != syscall.ENOENT {
		errno = threadErrno
	}
	if errno != 0 {
		return fmt.Errorf("%s: %w", call, errno)
	}
	return fmt.Errorf("%s: %s", call, strings.Join(strings.Fields(causes[0]), " "))
}
