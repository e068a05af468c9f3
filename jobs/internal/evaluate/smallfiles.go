package evaluate

import (
	"slices"
	"strconv"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/jobs/internal/sweep"
	"github.com/mlior/mlior/metadata"
	"github.com/mlior/mlior/result"
)

// smallFileBytes is one page, which can be read past the cache. Points of small files are sized in
// bytes like any other, at so many for each file.
const smallFileBytes = 4 * units.KiB

// lookups names the option that turns off each phase that a client's cache can answer.
var lookups = []struct {
	phase  result.PhaseName
	option string
}{{result.FileStat, "stat"}, {result.FileRead, "read"}}

// smallFiles makes a point without the lookups that a pilot has found to have no true rate. It is not
// striped, since a layout that suits large files would give each small one targets that it never uses.
func (s *sizing) smallFiles(slot slot, bytesPerRank int64) *sweep.Point {
	point := s.newPoint(slot, metadata.Kind)
	point.Options = sweep.Options{}.With("files-only", "true").With("unique-dir", "true").
		With("items", strconv.FormatInt(bytesPerRank/smallFileBytes, 10)).With("file-size", units.Size(smallFileBytes).String())
	for _, lookup := range lookups {
		if slices.Contains(s.unrated[point.Hosts > 1], lookup.phase) {
			point.Options = point.Options.With(lookup.option, "false")
		}
	}
	return point
}

// space is the most bytes that a point of the slot may take.
func (s *sizing) space(slot slot) int64 {
	if slot.step != figures.StepSmallFiles {
		return s.spaceBytes
	}
	// A file takes room for its inode and its name too.
	return min(s.spaceBytes/2/smallFileBytes, s.spaceInodes) * smallFileBytes
}

// calibrateSmallFiles runs their pilots, once. That waits until a point of them may fit, since a short budget has no time to spare.
func (s *sizing) calibrateSmallFiles(try trial) (err error) {
	if s.small.ranks == 0 {
		s.small, err = s.measureSpeed(try, figures.StepSmallFiles)
	}
	return err
}
