package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"math"

	"github.com/mlior/mlior/internal/workload/sidefile"
)

const unlimited = math.MaxInt64

// transferLimit is the most transfers that a task makes in one pass. It is not collective.
func (t *test) transferLimit() int64 {
	if t.WearOutTransfers > 0 {
		return t.WearOutTransfers
	}
	return unlimited
}

func (t *test) status() sidefile.Status {
	return sidefile.Status{Option: "stoneWallingStatusFile", Path: t.StatusFile, Counts: "transfers"}
}

// loadStatus returns the limit of a read that has no write of its own. It is for rank 0.
func (t *test) loadStatus(otherwise int64) (int64, error) {
	if t.StatusFile == "" {
		return otherwise, nil
	}
	count, err := t.status().Read()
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
	return r.status().Write(count)
}
