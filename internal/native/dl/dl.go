// Package dl loads C libraries at run time, with or without cgo, so that the default
// build needs only Go and a missing library costs one feature.
package dl

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// Library is a place to look symbols up. Libraries are never unloaded.
type Library struct{ handle uintptr }

// Process looks symbols up as a C program's own calls would: in preloaded libraries
// first, then in libc and whatever OpenGlobal loaded. A lookup through a library's
// own handle would skip a profiler's wrappers.
var Process = Library{purego.RTLD_DEFAULT}

// ErrNotFound means that no file has any of the names, as opposed to a file that
// exists and does not load.
var ErrNotFound = errors.New("not found")

// Open loads the first of the names or paths that loads, and keeps its symbols to itself.
func Open(names ...string) (Library, error) { return open(purego.RTLD_LOCAL, names) }

// OpenGlobal is Open, but the symbols join Process.
func OpenGlobal(names ...string) (Library, error) { return open(purego.RTLD_GLOBAL, names) }

func open(scope int, names []string) (Library, error) {
	runtime.LockOSThread() // Each thread has its own dlerror text.
	defer runtime.UnlockOSThread()
	defer KeepSignals()() // A library's constructors may install signal handlers.
	var broken error
	for _, name := range names {
		handle, err := purego.Dlopen(name, purego.RTLD_NOW|scope)
		if err == nil {
			return Library{handle}, nil
		}
		absent := strings.HasPrefix(err.Error(), name+": cannot open shared object file: No such file")
		if !absent && broken == nil {
			broken = fmt.Errorf("loading %s: %s", name, strings.TrimPrefix(err.Error(), name+": "))
		}
	}
	if broken != nil {
		return Library{}, broken
	}
	return Library{}, fmt.Errorf("%s: %w", strings.Join(names, ", "), ErrNotFound)
}

// Address returns where a symbol is, or 0 if the library has none of that name.
func (l Library) Address(name string) uintptr {
	address, _ := purego.Dlsym(l.handle, name)
	return address
}

// Bind looks up each named function. The error lists those that are missing.
func (l Library) Bind(functions map[string]*Func) error {
	var missing []string
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		if *functions[name] = Func(l.Address(name)); *functions[name] == 0 {
			missing = append(missing, name)
		}
	}
	if missing != nil {
		return fmt.Errorf("it lacks %s", strings.Join(missing, ", "))
	}
	return nil
}

// Func is a C function whose arguments and result are all integers or pointers.
// A C int comes back in the low half of the result: convert it with int32.
type Func uintptr

// Call calls the function. Write a pointer as uintptr(unsafe.Pointer(p)) in the
// argument list itself, which keeps it alive and in place. Call allocates.
//
//go:uintptrescapes
func (f Func) Call(args ...uintptr) uintptr { return f.Apply(args) }

// Apply is Call for hot loops: it allocates nothing if args is part of a long-lived
// value. Whatever args points to must be off the stack, and the caller keeps it alive.
func (f Func) Apply(args []uintptr) uintptr {
	result, _, _ := purego.SyscallN(uintptr(f), args...)
	return result
}

// CString returns a terminated copy of text, which C reads up to any NUL in it.
func CString(text string) unsafe.Pointer {
	return unsafe.Pointer(unsafe.SliceData(append([]byte(text), 0)))
}

// Pointer converts an address of C memory to a typed pointer.
func Pointer[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }

// GoString copies a C string. A null pointer gives "".
func GoString(address uintptr) string { return unix.BytePtrToString(Pointer[byte](address)) }

// FileOf returns the path of the loaded file that holds an address, or "".
func FileOf(address uintptr) string { return GoString(locate(address).file) }

// location is Dl_info.
type location struct{ file, base, symbol, start uintptr }

// locate returns zeros for an address that no loaded file holds.
func locate(address uintptr) (found location) {
	dladdr := Func(Process.Address("dladdr"))
	if dladdr == 0 || int32(dladdr.Call(address, uintptr(unsafe.Pointer(&found)))) == 0 {
		return location{}
	}
	return found
}

// ThreadErrno returns the calling thread's errno variable. The goroutine must stay
// locked to its thread from before the C call until it has read the value.
func ThreadErrno() *int32 { return Pointer[int32](errnoLocation().Apply(nil)) }

// Lend returns an address for Apply. The compiler keeps whatever is passed here off the
// stack, which moves; the caller keeps it alive until the call returns.
func Lend[T any](p *T) uintptr {
	if escape.never {
		escape.to = unsafe.Pointer(p)
	}
	return uintptr(unsafe.Pointer(p))
}

var escape struct {
	never bool
	to    unsafe.Pointer
}
