package stripes

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/target/workdir"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
	"github.com/mlior/mlior/striping"
)

const (
	// sampleFiles bounds the files that one rank reads back.
	sampleFiles = 1024
	// listedShapes bounds the layouts that a result lists.
	listedShapes = 8
)

// Use says how the files were written or read.
type Use struct {
	SharedFile    bool
	TransferBytes int64
}

// survey is what ranks found in their files.
type survey struct {
	System     *striping.FileSystem // without its pools; nil if no file is on one that stripes
	SharedPath string               // lets rank 0 count a shared file once
	Files      int64
	Sampled    bool
	Shapes     map[string]int64 // files with each layout
	Targets    map[int]bool     // that hold data
	Available  int
	Differing  int64
	Difference string // of the first differing file
	Straddled  int64  // a stripe size that transfers cross
}

// Inspect reads back the layouts of the files, asked for or inherited. It is collective:
// each rank passes the paths that it made, or read if it made none, once they are
// closed. A shared file may be passed by one rank or by all.
//
// Rank 0 gets the record and the warnings. The record is nil on other ranks, and on
// file systems that do not stripe.
func (r *Request) Inspect(comm *mpi.Comm, paths []string, use Use) (*result.Layout, []result.Warning) {
	use.SharedFile = use.SharedFile && comm.Size() > 1
	total := newSurvey()
	counted := map[string]bool{}
	for _, part := range cluster.Gather(comm, r.survey(paths, use)) {
		if !counted[part.SharedPath] {
			counted[part.SharedPath] = part.SharedPath != ""
			total.add(part)
		}
	}
	return r.record(total), r.warnings(total, use)
}

func newSurvey() survey { return survey{Shapes: map[string]int64{}, Targets: map[int]bool{}} }

func (s *survey) add(part survey) {
	s.System = cmp.Or(s.System, part.System)
	s.Files += part.Files
	s.Sampled = s.Sampled || part.Sampled
	for shape, files := range part.Shapes {
		s.Shapes[shape] += files
	}
	maps.Copy(s.Targets, part.Targets)
	s.Available = max(s.Available, part.Available)
	s.Differing += part.Differing
	s.Difference = cmp.Or(s.Difference, part.Difference)
	s.Straddled = cmp.Or(s.Straddled, part.Straddled)
}

// survey reads this rank's files.
func (r *Request) survey(paths []string, use Use) survey {
	asked, _ := r.layout()
	s := newSurvey()
	s.Sampled = len(paths) > sampleFiles
	if use.SharedFile && len(paths) > 0 {
		s.SharedPath = paths[0]
	}
	for i := range min(len(paths), sampleFiles) {
		path := paths[i*max(len(paths), sampleFiles)/sampleFiles]
		system, err := probe(workdir.Nearest(path))
		if errors.Is(err, striping.ErrNoStriping) && asked == nil {
			break
		}
		if err == nil {
			s.System = new(*system)
			s.System.Pools = nil
			err = s.read(system, path, asked, use)
		}
		if err != nil && asked != nil {
			s.add(survey{Files: 1, Differing: 1, Difference: fmt.Sprintf("nothing could be read back (%v)", err)})
		}
	}
	return s
}

func (s *survey) read(system *striping.FileSystem, path string, asked *striping.Layout, use Use) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	got, err := system.Get(path)
	if err != nil {
		return err
	}
	s.Files++
	s.Shapes[got.Shape().String()]++
	if asked != nil {
		if differences := system.Differences(*asked, got); len(differences) > 0 {
			s.add(survey{Differing: 1, Difference: fmt.Sprintf("%s got %s, so %s", path, got.Shape(), strings.Join(differences, " and "))})
		}
	}
	for _, component := range got.Components {
		used := targetsWithData(component, info.Size())
		if len(used) == 0 {
			continue
		}
		for _, target := range used {
			s.Targets[target] = true
		}
		s.Available = max(s.Available, system.Available(component.Pool))
		if use.SharedFile && len(used) > 1 && straddles(use.TransferBytes, component.StripeBytes) {
			s.Straddled = component.StripeBytes
		}
	}
	return nil
}

// targetsWithData returns the targets of the stripes that a file of this size reaches.
// Stripes count from the start of the file, not of the component.
func targetsWithData(c striping.Component, size int64) []int {
	if c.End != striping.EOF {
		size = min(size, c.End)
	}
	if size <= c.Start || c.StripeBytes == 0 {
		return nil
	}
	var used []int
	for stripe := c.Start / c.StripeBytes; stripe <= (size-1)/c.StripeBytes && len(used) < len(c.Targets); stripe++ {
		used = append(used, c.Targets[stripe%int64(len(c.Targets))])
	}
	return used
}

func straddles(transfer, stripe int64) bool {
	return transfer > 0 && transfer%stripe != 0 && stripe%transfer != 0
}

func (r *Request) record(s survey) *result.Layout {
	system := s.System
	if system == nil {
		return nil
	}
	record := &result.Layout{
		FileSystem: string(system.Kind), ClientVersion: system.ClientVersion,
		Asked: r.String(), Locks: r.locks(), Files: s.Files, Sampled: s.Sampled,
		Others: []string{}, TargetsUsed: append([]int{}, slices.Sorted(maps.Keys(s.Targets))...),
		HybridIO: (*result.HybridIO)(system.HybridIO),
	}
	shapes := slices.SortedFunc(maps.Keys(s.Shapes), func(a, b string) int {
		return cmp.Or(cmp.Compare(s.Shapes[b], s.Shapes[a]), cmp.Compare(a, b))
	})
	if len(shapes) > 0 {
		record.Got, record.Others = shapes[0], shapes[1:min(len(shapes), listedShapes)]
	}
	if available := cmp.Or(s.Available, system.Targets); available > 0 {
		record.TargetsAvailable = &available
	}
	return record
}

func (r *Request) warnings(s survey, use Use) []result.Warning {
	var warnings []result.Warning
	if s.Differing > 0 {
		warnings = append(warnings, result.Warning{Code: result.LayoutDiffers, Message: fmt.Sprintf(
			"%d of %d files lack the layout %s: %s; ask for what the servers can give, on new files",
			s.Differing, s.Files, r, s.Difference)})
	}
	if s.Straddled > 0 {
		warnings = append(warnings, result.Warning{Code: result.StripeStraddle, Message: fmt.Sprintf(
			"transfers of %s cross the shared file's stripes of %s, so ranks can contend for locks; make one size a multiple of the other",
			units.Bytes(use.TransferBytes), units.Bytes(s.Straddled))})
	}
	if used := len(s.Targets); !s.Sampled && 2*used < s.Available {
		warnings = append(warnings, result.Warning{Code: result.IdleTargets, Message: fmt.Sprintf(
			"the data lies on %d of %d OSTs, so the rate is theirs alone; use more stripes (--stripe-count -1), smaller stripes or more data",
			used, s.Available)})
	}
	return warnings
}
