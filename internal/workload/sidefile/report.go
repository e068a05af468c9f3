// Package sidefile handles the files that IOR's and mdtest's options name beside the test's own:
// reports, logs of calls, and the stonewalling status file. They are the user's, and do not lie
// on the target.
package sidefile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/mark"
	"github.com/mlior/mlior/internal/base/oserror"
	"github.com/mlior/mlior/internal/target/workdir"
)

const reportMode = 0o666

// Report is a file that an option asks for. Its Path is empty if the option was not given.
type Report struct {
	Option, Path string
	// Heading starts a CSV file, and shows that a file is an earlier one of its kind.
	Heading string
	// Recognize does the same for a report that has no heading.
	Recognize func(io.Reader) bool
	Force     bool
}

// Check refuses a file that could not be made, or that holds anything but an earlier report
// of its kind. It leaves the file as it is.
func (f Report) Check() error {
	if f.Path == "" || StandardStream(f.Path) != nil {
		return nil
	}
	info, problem := os.Stat(f.Path)
	switch {
	case errors.Is(problem, fs.ErrNotExist):
		problem = unix.Access(filepath.Dir(f.Path)+"/", unix.W_OK)
	case problem != nil:
	case info.IsDir():
		return exit.Usagef("%s=%s is a folder: name a file", f.Option, f.Path)
	case info.Mode().Type() == fs.ModeDevice:
		return exit.Usagef("%s=%s is a block device: name a file", f.Option, f.Path)
	case info.Mode().IsRegular() && info.Size() > 0 && !f.Force && !f.holdsEarlierReport():
		return exit.Usagef("%s: %s exists and is not one earlier report of this kind, or has been edited: name another file, or give --force to replace it", f.Option, f.Path)
	default:
		problem = unix.Access(f.Path, unix.W_OK)
	}
	if problem != nil {
		return exit.Usagef("%s=%s cannot be written: %w; choose a folder that exists and is yours", f.Option, f.Path, oserror.Cause(problem))
	}
	return nil
}

func (f Report) holdsEarlierReport() bool {
	file, err := os.Open(f.Path)
	if err != nil {
		return false // what cannot be read is not known to be ours
	}
	defer file.Close()
	if resolved, err := filepath.EvalSymlinks(f.Path); err != nil || mark.IsEditedOutput(resolved) {
		return false
	}
	if f.Recognize != nil {
		return f.Recognize(file)
	}
	head := make([]byte, len(f.Heading))
	_, err = io.ReadFull(file, head)
	return err == nil && string(head) == f.Heading
}

// Create starts the file afresh. It checks again, since the first check may be hours old.
func (f Report) Create() (*os.File, error) {
	if err := f.Check(); err != nil {
		return nil, err
	}
	mark.ClearOutput(f.Path)
	file, err := f.Open(os.O_CREATE | os.O_TRUNC)
	if err != nil || f.Heading == "" {
		return file, err
	}
	if _, err := file.WriteString(f.Heading); err != nil {
		_ = file.Close()
		return nil, f.Blame(err)
	}
	return file, nil
}

// Open opens the file to add to it. It shares the descriptor of stdout or stderr: opening them
// anew would empty a log that they are redirected to, and write over the lines that follow.
func (f Report) Open(flags int) (*os.File, error) {
	stream := StandardStream(f.Path)
	if stream == nil {
		file, err := os.OpenFile(f.Path, os.O_WRONLY|os.O_APPEND|flags, reportMode)
		return file, f.Blame(err)
	}
	fd, err := unix.FcntlInt(stream.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, f.Blame(err)
	}
	return os.NewFile(uintptr(fd), f.Path), nil
}

// Blame names the option and the file in an error of writing it.
func (f Report) Blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: cannot write %s: %w", f.Option, f.Path, oserror.Cause(err))
}

// Mark lets a later run tell whether a finished report has been edited.
func Mark(path string) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && StandardStream(path) == nil {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			mark.Output(resolved)
		}
	}
}

// StandardStream returns stdout or stderr if path leads to the same file, and otherwise nil.
func StandardStream(path string) *os.File {
	file, err := os.Stat(path)
	if err != nil {
		return nil
	}
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := stream.Stat(); err == nil && os.SameFile(file, info) {
			return stream
		}
	}
	return nil
}

// CheckApart refuses paths of which two lead to one file, so that one output would replace another.
func CheckApart(paths ...string) error {
	seen := map[string]string{}
	for _, path := range paths {
		place, err := workdir.Resolve(path)
		if path == "" || err != nil || StandardStream(path) != nil {
			continue
		}
		if other, taken := seen[place]; taken {
			return exit.Usagef("%s and %s are one file, and each output would replace the other: name two", other, path)
		}
		seen[place] = path
	}
	return nil
}
