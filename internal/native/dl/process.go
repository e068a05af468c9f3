package dl

import (
	"os"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

var errnoLocation = sync.OnceValue(func() Func { return Func(Process.Address("__errno_location")) })

// sigaction is the kernel's struct, which is only ever copied.
type sigaction [4]uint64

const (
	lastSignal  = 64
	sigsetBytes = 8
)

// KeepSignals notes every signal's handler and returns a function that puts them back.
// C libraries install handlers that Go cannot live with: UCX takes SIGSEGV and SIGBUS,
// and MPICH handles SIGUSR1 on the goroutine's small stack.
func KeepSignals() (restore func()) {
	var saved [lastSignal + 1]sigaction
	for signal := 1; signal <= lastSignal; signal++ {
		swapHandler(signal, nil, &saved[signal])
	}
	return func() {
		for signal := 1; signal <= lastSignal; signal++ {
			if signal != 32 && signal != 33 { // glibc owns these two, and installs their handlers on first use.
				swapHandler(signal, &saved[signal], nil)
			}
		}
	}
}

// swapHandler fails only for SIGKILL and SIGSTOP, which nobody else can change either.
func swapHandler(signal int, next, previous *sigaction) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal),
		uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(previous)), sigsetBytes, 0, 0)
}

// SpareAddressSpace keeps the C library from reserving 64 MiB for each new thread's
// allocations, if address space is limited. A thread then costs only its stack.
func SpareAddressSpace() {
	maxArenas := -8 // M_ARENA_MAX
	var limit unix.Rlimit
	mallopt := Func(Process.Address("mallopt"))
	if mallopt != 0 && unix.Getrlimit(unix.RLIMIT_AS, &limit) == nil && limit.Cur != unix.RLIM_INFINITY {
		mallopt.Call(uintptr(maxArenas), 1)
	}
}

// Preloaded reports whether LD_PRELOAD names a library.
func Preloaded() bool { return len(preloads()) > 0 }

func preloads() []string {
	return strings.Fields(strings.ReplaceAll(os.Getenv("LD_PRELOAD"), ":", " "))
}
