package cufile

import (
	"cmp"
	"fmt"
)

const cudaFailed = 5011 // the status whose second field holds a CUDA error

// The library does not export its own table.
var statusTexts = map[int32]string{
	5001: "the nvidia-fs driver is not loaded",
	5004: "the library and the nvidia-fs driver are of different versions",
	5006: "the driver is closing",
	5007: "this platform is not supported",
	5008: "this file or file system is not supported",
	5009: "this GPU is not supported",
	5010: "a call to nvidia-fs failed",
	5011: "the CUDA driver failed",
	5012: "bad device pointer",
	5013: "wrong type of memory",
	5014: "the range exceeds the allocation",
	5015: "wrong CUDA context",
	5016: "the buffer exceeds the limit on pinned memory",
	5017: "the range exceeds the mapping",
	5018: "not a regular file",
	5019: "the open flags are not supported",
	5020: "O_DIRECT is not set",
	5022: "bad argument",
	5023: "the buffer is already registered",
	5024: "the buffer is not registered",
	5025: "permission denied",
	5026: "the driver is already open",
	5027: "the descriptor is not registered",
	5028: "the descriptor is already registered",
	5029: "the GPU was not found",
	5030: "internal error",
	5034: "cufile.json disables GPUDirect for this file",
	5036: "GPU memory could not be pinned",
}

var cudaTexts = map[int32]string{
	1:   "bad argument",
	2:   "out of GPU memory",
	34:  "libcuda is only a stub",
	100: "no CUDA device",
	101: "no such device",
	201: "no valid context",
}

// statusError reads a CUfileError_t. Its two ints come back in one register.
func statusError(call string, status uintptr) error {
	switch code := int32(status); {
	case code == 0:
		return nil
	case code == cudaFailed && status>>32 != 0:
		return cudaError(call, status>>32)
	default:
		return fmt.Errorf("%s: %s (cuFile error %d)", call, cmp.Or(statusTexts[code], "failed"), code)
	}
}

func cudaError(call string, result uintptr) error {
	code := int32(result)
	if code == 0 {
		return nil
	}
	return fmt.Errorf("%s: %s (CUDA error %d)", call, cmp.Or(cudaTexts[code], "failed"), code)
}
