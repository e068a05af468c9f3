package dl

import (
	"debug/elf"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
)

var atExit struct {
	sync.Mutex
	functions []func()
	throughC  atomic.Bool
}

// AtExit has Exit call a function, the latest first.
func AtExit(function func()) {
	atExit.Lock()
	defer atExit.Unlock()
	atExit.functions = append(atExit.functions, function)
}

// ExitThroughC has Exit run the handlers that C libraries gave to atexit, which Go's own exit skips.
func ExitThroughC() { atExit.throughC.Store(true) }

// Exit ends the process in order. With a library preloaded it always leaves through C's
// exit, since Go runs no C destructors and that is where a profiler writes its log.
func Exit(code int) {
	atExit.Lock() // It is never unlocked, so a second caller waits for the process to end.
	for _, function := range slices.Backward(atExit.functions) {
		function()
	}
	if Preloaded() || atExit.throughC.Load() {
		runDestructors()
		Func(Process.Address("exit")).Call(uintptr(code))
	}
	os.Exit(code)
}

// RunExitHandlers runs now, and never again, the handlers that one library gave to atexit:
// the library that holds the address. It serves programs that do not leave through Exit.
//
// The C library files handlers under their library's __dso_handle. That symbol is hidden,
// but it is a writable word that holds its own address, and other such words match no handler.
func RunExitHandlers(address uintptr) {
	const word = unsafe.Sizeof(address)
	finalize := Func(Process.Address("__cxa_finalize"))
	base, segments := segmentsOf(address)
	for _, segment := range segments {
		if elf.ProgType(segment.Type) != elf.PT_LOAD || elf.ProgFlag(segment.Flags)&elf.PF_W == 0 {
			continue
		}
		start := base + uintptr(segment.Vaddr)
		for at := start &^ (word - 1); at+word <= start+uintptr(segment.Filesz); at += word {
			if *Pointer[uintptr](at) == at {
				finalize.Call(at)
			}
		}
	}
}
