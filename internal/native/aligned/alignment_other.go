//go:build !amd64

package aligned

// Alignment is a multiple of every page size that Arm and POWER kernels use, since Lustre
// before 2.16 takes direct I/O only in whole pages.
const Alignment = 64 << 10
