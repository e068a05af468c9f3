package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/base/atomicfile"
	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/textfile"
)

const unlimited = math.MaxInt64

// transferLimit is the most transfers that a task makes in one pass. It is not collective.
func (t *test) transferLimit() int64 {
	if t.WearOutTransfers > 0 {
		return t.WearOutTransfers
	}
	return unlimited
}

// readStatus returns the transfers for each task that a status file holds.
func readStatus(path string) (int64, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return 0, exit.Usagef("stoneWallingStatusFile=%s is not a regular file: name one", path)
	}
	text, err := textfile.Read(path)
	if err != nil {
		return 0, fmt.Errorf("stoneWallingStatusFile: %w", err)
	}
	return parseStatus(path, string(text))
}

func parseStatus(path, text string) (int64, error) {
	count, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil || count < 0 {
		return 0, exit.Usagef("stoneWallingStatusFile=%s holds %.40q, not a count of transfers: name another file", path, text)
	}
	return count, nil
}

// checkStatusFile refuses a status file that cannot be used, or that holds something else. It is for rank 0.
func (t *test) checkStatusFile() error {
	if t.StatusFile == "" {
		return nil
	}
	info, err := os.Stat(t.StatusFile)
	if err == nil && (!t.Write || info.Size() > 0 && !t.Force) {
		if _, err := readStatus(t.StatusFile); err != nil {
			return err
		}
	}
	if t.Write {
		if err := atomicfile.Check(t.StatusFile); err != nil {
			return exit.Usagef("stoneWallingStatusFile: %w", err)
		}
	}
	return nil
}

// loadStatus returns the limit of a read that has no write of its own. It is for rank 0.
func (t *test) loadStatus(otherwise int64) (int64, error) {
	if t.StatusFile == "" {
		return otherwise, nil
	}
	count, err := readStatus(t.StatusFile)
	if errors.Is(err, fs.ErrNotExist) {
		return otherwise, t.warn(fmt.Sprintf("Could not read the stonewalling status file %s, so the read has no limit", t.StatusFile))
	}
	return count, err
}

// storeStatus keeps the file true of the data on disk: the latest write's count, or under -m
// the one that every repetition reached. It is for rank 0.
func (r *repetition) storeStatus(count int64) error {
	if r.StatusFile == "" || r.DryRun {
		return nil
	}
	if r.MultiFile && r.number > 0 {
		count = min(count, r.stored)
	}
	r.stored = count
	if err := atomicfile.Write(r.StatusFile, strconv.AppendInt(nil, count, 10), true); err != nil {
		return fmt.Errorf("stoneWallingStatusFile: %w", err)
	}
	return nil
}
