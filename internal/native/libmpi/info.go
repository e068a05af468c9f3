package libmpi

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/native/dl"
)

// Hint is one entry of an MPI_Info.
type Hint struct{ Key, Value string }

// maxHintBytes is above either family's limits on keys and values.
const maxHintBytes = 4096

// call makes a call that is too rare to be worth looking up ahead.
//
//go:uintptrescapes
func (l *Library) call(name string, args ...uintptr) error {
	function := dl.Func(dl.Process.Address(name))
	if function == 0 {
		return fmt.Errorf("%s lacks %s", l, name)
	}
	return l.Check(name, function.Apply(args))
}

// NewInfo returns an MPI_Info that holds the hints, for FreeInfo to release.
func (l *Library) NewInfo(hints []Hint) (Handle, error) {
	if len(hints) == 0 {
		return l.InfoNull, nil
	}
	var info Handle
	if err := l.call("MPI_Info_create", uintptr(unsafe.Pointer(&info))); err != nil {
		return 0, err
	}
	for _, hint := range hints {
		if err := l.call("MPI_Info_set", info, uintptr(dl.CString(hint.Key)), uintptr(dl.CString(hint.Value))); err != nil {
			l.FreeInfo(info)
			return 0, fmt.Errorf("hint %s=%s: %w", hint.Key, hint.Value, err)
		}
	}
	return info, nil
}

// FreeInfo releases an MPI_Info.
func (l *Library) FreeInfo(info Handle) {
	if info != l.InfoNull {
		_ = l.call("MPI_Info_free", uintptr(unsafe.Pointer(&info))) // Only an invalid handle fails.
	}
}

// FileHints returns the hints that the library says are in effect on an MPI_File.
func (l *Library) FileHints(file Handle) ([]Hint, error) {
	var info Handle
	if err := l.call("MPI_File_get_info", file, uintptr(unsafe.Pointer(&info))); err != nil {
		return nil, err
	}
	defer l.FreeInfo(info)
	var count, found int32
	if err := l.call("MPI_Info_get_nkeys", info, uintptr(unsafe.Pointer(&count))); err != nil {
		return nil, err
	}
	hints := make([]Hint, count)
	for i := range hints {
		key, value := make([]byte, maxHintBytes+1), make([]byte, maxHintBytes+1)
		if err := l.call("MPI_Info_get_nthkey", info, uintptr(i), uintptr(unsafe.Pointer(&key[0]))); err != nil {
			return nil, err
		}
		err := l.call("MPI_Info_get", info, uintptr(unsafe.Pointer(&key[0])), maxHintBytes, uintptr(unsafe.Pointer(&value[0])), uintptr(unsafe.Pointer(&found)))
		if err != nil {
			return nil, err
		}
		hints[i] = Hint{unix.ByteSliceToString(key), unix.ByteSliceToString(value)}
	}
	return hints, nil
}
