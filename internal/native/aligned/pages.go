// Package aligned gives out page-aligned memory outside the Go heap, which direct I/O,
// the kernel's queues and RDMA can use.
package aligned

import (
	"fmt"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/native/dl"
)

// RoundUp returns the first multiple of Alignment that is not below n.
func RoundUp(n int64) int64 { return (n + Alignment - 1) &^ (Alignment - 1) }

// Allocate returns zeroed memory, for Free to release.
func Allocate(size int) ([]byte, error) { return allocate(size, 0) }

// AllocateResident is Allocate with every page in place, so that no first use faults.
func AllocateResident(size int) ([]byte, error) { return allocate(size, unix.MAP_POPULATE) }

func allocate(size, flags int) ([]byte, error) {
	first, err := unix.MmapPtr(-1, 0, nil, uintptr(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|flags)
	if err != nil {
		return nil, fmt.Errorf("allocating %d bytes: %w", size, err)
	}
	return unsafe.Slice((*byte)(first), size), nil
}

var munmap = sync.OnceValue(func() dl.Func { return dl.Func(dl.Process.Address("munmap")) })

// Free releases what Allocate returned, once. A nil slice is ignored.
//
// It goes through the C library. MPI keeps memory registered with the network card until
// its hook there reports an unmapping. After a raw system call it would go on sending the
// old pages, in place of the next buffer at the same address.
func Free(memory []byte) {
	if memory != nil {
		munmap().Call(uintptr(unsafe.Pointer(unsafe.SliceData(memory))), uintptr(cap(memory)))
	}
}
