package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/mlior/mlior/internal/base/atomicfile"
	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/mark"
	"github.com/mlior/mlior/internal/base/oserror"
	"github.com/mlior/mlior/internal/render/chart"
)

// CSVStart begins the heading of every CSV report, and marks the file as one.
const CSVStart = "system,step,workload,"

// CheckTarget refuses a path that holds anything but an empty file, or a report or
// chart of mlior's own. One that may have been edited needs force. It changes nothing.
func CheckTarget(path string, force bool) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return exit.Usagef("cannot write %s: %w", path, oserror.Cause(err))
	case !info.Mode().IsRegular():
		return exit.Usagef("cannot write %s: it is not a plain file; name another", path)
	case info.Size() > 0 && !looksOurs(path, info.Size()):
		return exit.Usagef("%s exists and is not one of mlior's reports; move it, or name another file", path)
	case info.Size() > 0 && !force && !mark.IsOutput(path):
		return exit.Usagef("%s may have been edited since mlior wrote it; name another file, or add --force to replace it", path)
	}
	return nil
}

// Remove removes a report or chart that is as Save left it. A file that mlior never wrote is no error, and stays.
func Remove(path string) error {
	if info, err := os.Stat(path); err != nil || !looksOurs(path, info.Size()) {
		return nil
	}
	if !mark.IsOutput(path) {
		return fmt.Errorf("%s may have been edited since mlior wrote it", path)
	}
	return os.Remove(path)
}

func looksOurs(path string, size int64) bool {
	const reach = 256 // bytes from either end
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	for _, offset := range []int64{0, max(size-reach, 0)} {
		end, _ := io.ReadAll(io.NewSectionReader(file, offset, reach)) // What cannot be read holds no mark.
		if bytes.Contains(end, []byte(chart.Mark)) || (offset == 0 && bytes.HasPrefix(end, []byte(CSVStart))) {
			return true
		}
	}
	return false
}

// Save replaces path in one step with what write gives, so that a failure leaves the old
// file whole. It refuses what CheckTarget refuses.
func Save(path string, force bool, write func(io.Writer) error) error {
	if err := CheckTarget(path, force); err != nil {
		return err
	}
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return err
	}
	if err := atomicfile.Write(path, content.Bytes(), false); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, oserror.Cause(err))
	}
	mark.Output(path)
	return nil
}
