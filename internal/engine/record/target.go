package record

import (
	"errors"
	"os"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/result"
)

// Target is where a result goes, and what the user said of an earlier one there.
type Target struct {
	Path                  string // empty: the result stays in memory
	Force, Resume, DryRun bool
}

// earlier returns the result that stands at the path, if any, or refuses to replace what does.
func (t Target) earlier() (*result.File, error) {
	info, err := os.Stat(t.Path)
	if err == nil && (isOpenAs(info, os.Stdout) || isOpenAs(info, os.Stderr)) {
		return nil, exit.Usagef("cannot write the result to %s: the command's output goes there too; name another file", t.Path)
	}
	if err != nil || info.Size() == 0 {
		return nil, nil
	}
	// What only resembles a result may be the user's own, such as several joined in one file.
	file, err := result.ReadFile(t.Path)
	switch {
	case errors.Is(err, result.ErrForeign):
		return nil, exit.Usagef("cannot write the result to %s: it exists and is not an mlior result; remove it or name another file", t.Path)
	case err != nil:
		return nil, exit.Usagef("will not replace a file that cannot be read as a result (%v); remove it or name another file", err)
	case t.Force:
		return file, nil
	case t.DryRun && Measured(file):
		return nil, exit.Usagef("%s holds measurements, which a dry run would replace: leave out --result, or add --force", t.Path)
	case file.Job == nil || (t.Resume && !t.DryRun) || (!Measured(file) && !resumable(file.Job)):
		return file, nil
	case file.Job.BudgetSeconds != nil:
		return nil, exit.Usagef("%s holds an evaluation: name another file, or add --force to replace it", t.Path)
	case file.Status == result.OK:
		return nil, exit.Usagef("%s holds a finished job: name another file, or add --force to replace it", t.Path)
	}
	fate := "did not finish"
	if file.Status == result.Running {
		fate = "was killed, or is still running"
	}
	return nil, exit.Usagef("%s holds a job that %s: add --resume to continue it with mlior run, or --force to start afresh", t.Path, fate)
}

// resumable reports a job that has left folders to go on in. An evaluation always starts afresh.
func resumable(job *result.Job) bool { return len(job.Folders) > 0 && job.BudgetSeconds == nil }

func isOpenAs(info os.FileInfo, stream *os.File) bool {
	open, err := stream.Stat()
	return err == nil && os.SameFile(info, open)
}
