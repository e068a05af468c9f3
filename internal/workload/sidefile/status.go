package sidefile

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/base/atomicfile"
	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/textfile"
)

// Status is the file in which a stonewalled run leaves how far each task got, for later runs.
// Its Path is empty if the option was not given.
type Status struct {
	Option, Path string
	Counts       string // what the number counts, in the plural
}

// Read returns the count. A missing file is fs.ErrNotExist.
func (s Status) Read() (int64, error) {
	if info, err := os.Stat(s.Path); err == nil && !info.Mode().IsRegular() {
		return 0, exit.Usagef("%s=%s is not a regular file: name one", s.Option, s.Path)
	}
	text, err := textfile.Read(s.Path)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", s.Option, err)
	}
	return s.parse(string(text))
}

func (s Status) parse(text string) (int64, error) {
	count, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil || count < 0 {
		return 0, exit.Usagef("%s=%s holds %.40q, not a count of %s: name another file", s.Option, s.Path, text, s.Counts)
	}
	return count, nil
}

// Check refuses a file that the run cannot use, or that holds something else than a count.
func (s Status) Check(writes, force bool) error {
	if s.Path == "" {
		return nil
	}
	info, err := os.Stat(s.Path)
	if err == nil && (!writes || info.Size() > 0 && !force) {
		if _, err := s.Read(); err != nil {
			return err
		}
	}
	if writes {
		if err := atomicfile.Check(s.Path); err != nil {
			return exit.Usagef("%s: %w", s.Option, err)
		}
	}
	return nil
}

// Write replaces the count, durably.
func (s Status) Write(count int64) error {
	if err := atomicfile.Write(s.Path, strconv.AppendInt(nil, count, 10), true); err != nil {
		return fmt.Errorf("%s: %w", s.Option, err)
	}
	return nil
}
