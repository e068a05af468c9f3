// Package pages gives out page-aligned memory outside the Go heap, which direct I/O
// and the kernel's queues can use.
package pages

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Alignment suits direct I/O on any common device and file system.
const Alignment = 4096

// RoundUp returns the first multiple of Alignment that is not below n.
func RoundUp(n int64) int64 { return (n + Alignment - 1) &^ (Alignment - 1) }

// Allocate returns zeroed memory, for Free to release.
func Allocate(size int) ([]byte, error) {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, fmt.Errorf("allocating %d bytes: %w", size, err)
	}
	return memory, nil
}

// Free releases the very slice that Allocate returned.
func Free(memory []byte) { _ = unix.Munmap(memory) } // fails only for another slice
