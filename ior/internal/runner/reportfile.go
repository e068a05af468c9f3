package runner

import (
	"cmp"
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
	"github.com/mlior/mlior/ior/internal/guard"
	"github.com/mlior/mlior/ior/internal/report"
)

const reportMode = 0o666

// reportFile is a file that one of IOR's directives asks for.
type reportFile struct {
	directive, path string
	heading         string // of a CSV file; the summary has none of its own
	force           bool
}

func (t *test) summaryFile() reportFile {
	return reportFile{directive: "summaryFile", path: t.suite.SummaryFile, force: t.Force}
}

func (t *test) rankFile() reportFile {
	return reportFile{"saveRankPerformanceDetailsCSV", t.RankFile, report.RankHeading, t.Force}
}

func (t *test) transferFile(repetition int) reportFile {
	return reportFile{"savePerOpDataCSV", fmt.Sprintf("%s-%d-%05d.csv", t.PerOpFile, repetition, t.rank), report.TransferHeading, t.Force}
}

// checkReports refuses report and status files that the test must not write. It is not collective.
func (t *test) checkReports() error {
	for repetition := 0; t.PerOpFile != "" && repetition < min(t.Repetitions, namesChecked); repetition++ {
		if err := t.transferFile(repetition).check(); err != nil {
			return err
		}
	}
	if !t.leads {
		return nil
	}
	var err error
	if t.id == 0 {
		err = t.summaryFile().check()
	}
	return cmp.Or(err, t.rankFile().check(), t.checkStatusFile())
}

// check refuses a file that could not be made, or that holds anything but an earlier report
// of its kind. It leaves the file as it is.
func (f reportFile) check() error {
	if f.path == "" || standardStream(f.path) != nil {
		return nil
	}
	info, problem := os.Stat(f.path)
	switch {
	case errors.Is(problem, fs.ErrNotExist):
		problem = unix.Access(filepath.Dir(f.path)+"/", unix.W_OK)
	case problem != nil:
	case info.IsDir():
		return exit.Usagef("%s=%s is a folder: name a file", f.directive, f.path)
	case info.Mode().Type() == fs.ModeDevice:
		return exit.Usagef("%s=%s is a block device: name a file", f.directive, f.path)
	case info.Mode().IsRegular() && info.Size() > 0 && !f.force && !f.holdsEarlierReport():
		return exit.Usagef("%s: %s exists and is not one earlier report of this kind, or has been edited: name another file, or give --force to replace it", f.directive, f.path)
	default:
		problem = unix.Access(f.path, unix.W_OK)
	}
	if problem != nil {
		return exit.Usagef("%s=%s cannot be written: %w; choose a folder that exists and is yours", f.directive, f.path, oserror.Cause(problem))
	}
	return nil
}

func (f reportFile) holdsEarlierReport() bool {
	file, err := os.Open(f.path)
	if err != nil {
		return false // what cannot be read is not known to be ours
	}
	defer file.Close()
	if mark.IsEditedOutput(guard.Resolve(f.path)) {
		return false
	}
	if f.heading == "" {
		return report.IsSummary(file)
	}
	head := make([]byte, len(f.heading))
	_, err = io.ReadFull(file, head)
	return err == nil && string(head) == f.heading
}

// create starts the file afresh. It checks again, since the first check may be hours old.
func (f reportFile) create() (*os.File, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	mark.ClearOutput(f.path)
	file, err := f.open(os.O_CREATE | os.O_TRUNC)
	if err != nil || f.heading == "" {
		return file, err
	}
	if _, err := file.WriteString(f.heading); err != nil {
		_ = file.Close()
		return nil, f.blame(err)
	}
	return file, nil
}

// open shares the descriptor of stdout or stderr. Opening them anew would empty a log
// that they are redirected to, and write over the lines that follow.
func (f reportFile) open(flags int) (*os.File, error) {
	stream := standardStream(f.path)
	if stream == nil {
		file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|flags, reportMode)
		return file, f.blame(err)
	}
	fd, err := unix.FcntlInt(stream.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, f.blame(err)
	}
	return os.NewFile(uintptr(fd), f.path), nil
}

func (f reportFile) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: cannot write %s: %w", f.directive, f.path, oserror.Cause(err))
}

// markReport lets a later run tell whether a finished report has been edited.
func markReport(path string) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && standardStream(path) == nil {
		mark.Output(path)
	}
}

// standardStream returns stdout or stderr if path leads to the same file, and otherwise nil.
func standardStream(path string) *os.File {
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
