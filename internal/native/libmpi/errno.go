package libmpi

import (
	"strings"
	"syscall"
)

// fileErrors are the failures that storage gives, with the words that MPI libraries
// use for each besides the C library's own.
var fileErrors = []struct {
	errno syscall.Errno
	words []string
}{
	{syscall.ENOSPC, []string{"mpi_err_no_space", "not enough space"}},
	{syscall.EDQUOT, []string{"mpi_err_quota", "quota exceeded"}},
	{syscall.ENOENT, []string{"mpi_err_no_such_file", "file does not exist"}},
	{syscall.EROFS, []string{"mpi_err_read_only", "read-only file"}},
	{syscall.EACCES, []string{"mpi_err_access", "access denied"}},
	{syscall.EEXIST, []string{"mpi_err_file_exists"}},
	{syscall.EFBIG, nil}, {syscall.EISDIR, nil}, {syscall.ENOTDIR, nil}, {syscall.ENAMETOOLONG, nil},
	{syscall.EMFILE, nil}, {syscall.ESTALE, nil}, {syscall.EPERM, nil}, {syscall.EIO, nil},
	// Network file systems give these for an evicted client, a lost server or an expired ticket.
	{syscall.ESHUTDOWN, nil}, {syscall.ENOTCONN, nil}, {syscall.ETIMEDOUT, nil}, {syscall.ECOMM, nil},
	{syscall.EREMOTEIO, nil}, {syscall.EHOSTDOWN, nil}, {syscall.EKEYEXPIRED, nil}, {syscall.EUCLEAN, nil},
}

// ErrnoIn returns the errno that a library's message describes, or 0.
func ErrnoIn(message string) syscall.Errno {
	message = strings.ToLower(message)
	for _, known := range fileErrors {
		if strings.Contains(message, known.errno.Error()) {
			return known.errno
		}
		for _, words := range known.words {
			if strings.Contains(message, words) {
				return known.errno
			}
		}
	}
	return 0
}

// FileErrno returns a thread's errno if storage could have caused it, or else 0.
// Libraries leave others behind, such as EAGAIN, in the course of normal work.
func FileErrno(errno int32) syscall.Errno {
	for _, known := range fileErrors {
		if known.errno == syscall.Errno(errno) {
			return known.errno
		}
	}
	return 0
}

// LostData returns a thread's errno if it means that data did not reach storage or come
// from it, whatever the call that left it returned. Otherwise it returns 0.
func LostData(errno int32) syscall.Errno {
	switch errno := syscall.Errno(errno); errno {
	case syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG, syscall.EIO, syscall.ESTALE, syscall.EROFS,
		syscall.ESHUTDOWN, syscall.ETIMEDOUT, syscall.ECOMM, syscall.EREMOTEIO, syscall.EHOSTDOWN, syscall.EKEYEXPIRED, syscall.EUCLEAN:
		return errno
	default:
		return 0
	}
}

// LostAlone is LostData for an independent transfer. That sends no message, so errors that
// a transport could leave behind as it connects are the storage's too.
func LostAlone(errno int32) syscall.Errno {
	if errno := syscall.Errno(errno); errno == syscall.ENOTCONN || errno == syscall.EACCES || errno == syscall.EPERM {
		return errno
	}
	return LostData(errno)
}
