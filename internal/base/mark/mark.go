// Package mark leaves proof on a file that mlior wrote it, in a form that any later change undoes.
package mark

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// The extended attributes.
const (
	testFileAttribute = "user.mlior.test-file"
	outputAttribute   = "user.mlior.output"
)

// TestFile marks a closed test file with its size and time. Where there are no extended
// attributes it does nothing, and only a read of the file can show what it is.
func TestFile(path string) {
	if state := stateOf(path); state != "" {
		_ = unix.Setxattr(path, testFileAttribute, []byte(state), 0)
	}
}

// IsTestFile reports whether a file is as TestFile found it.
func IsTestFile(path string) bool {
	marked := attribute(path, testFileAttribute)
	return marked != "" && marked == stateOf(path)
}

// stateOf asks the server, since this host's cache may not know of other hosts' writes.
func stateOf(path string) string {
	const format = "%d bytes at %d.%09d"
	var stat unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_FORCE_SYNC, unix.STATX_SIZE|unix.STATX_MTIME, &stat) == nil {
		return fmt.Sprintf(format, stat.Size, stat.Mtime.Sec, stat.Mtime.Nsec)
	}
	if info, err := os.Stat(path); err == nil { // kernels before 4.11 have no statx
		return fmt.Sprintf(format, info.Size(), info.ModTime().Unix(), info.ModTime().Nanosecond())
	}
	return ""
}

// Output marks a report or a chart with a digest of its name and content. Where there are no
// extended attributes, as on NFS 3, the last digits of the file's time hold part of the digest.
func Output(path string) {
	if sum := digest(path); sum != nil && unix.Setxattr(path, outputAttribute, fmt.Appendf(nil, "%x", sum), 0) != nil {
		_ = os.Chtimes(path, time.Time{}, timeWith(time.Now(), sum))
	}
}

// IsOutput reports whether a file is as Output found it.
func IsOutput(path string) bool {
	info, err := os.Stat(path)
	sum := digest(path)
	return err == nil && sum != nil &&
		(attribute(path, outputAttribute) == fmt.Sprintf("%x", sum) || info.ModTime().Equal(timeWith(info.ModTime(), sum)))
}

// IsEditedOutput reports whether a file bears Output's attribute and has changed since.
func IsEditedOutput(path string) bool {
	return attribute(path, outputAttribute) != "" && !IsOutput(path)
}

// ClearOutput undoes Output, for a file that is about to be written again in place.
func ClearOutput(path string) { _ = unix.Removexattr(path, outputAttribute) }

func timeWith(moment time.Time, sum []byte) time.Time {
	const step = time.Millisecond
	return moment.Truncate(step).Add(1 + time.Duration(binary.LittleEndian.Uint32(sum))%(step-1))
}

// digest covers the name, so that a file which the user has renamed is the user's.
func digest(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	hash := sha256.New()
	fmt.Fprintln(hash, filepath.Base(path))
	if _, err := io.Copy(hash, file); err != nil {
		return nil
	}
	return hash.Sum(nil)
}

func attribute(path, name string) string {
	value := make([]byte, 128)
	size, err := unix.Getxattr(path, name, value)
	if err != nil {
		return ""
	}
	return string(value[:size])
}
