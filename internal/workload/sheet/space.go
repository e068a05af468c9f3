package sheet

import (
	"cmp"
	"fmt"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

// Space is a file system's size and use, as IOR and mdtest print them.
type Space struct{ Capacity, Used, Inodes, UsedInodes string }

// SpaceOf gives zeros for nil.
func SpaceOf(fileSystem *result.FileSystem) Space {
	fs := cmp.Or(fileSystem, &result.FileSystem{})
	capacity := fmt.Sprintf("%.1f GiB", float64(fs.TotalBytes)/float64(units.GiB))
	if fs.TotalBytes > units.TiB {
		capacity = fmt.Sprintf("%.1f TiB", float64(fs.TotalBytes)/float64(units.TiB))
	}
	share := func(part, whole int64) string {
		return fmt.Sprintf("%.1f%%", 100*(float64(part)/float64(max(whole, 1))))
	}
	return Space{capacity, share(fs.UsedBytes, fs.TotalBytes), fmt.Sprintf("%.1f Mi", float64(fs.TotalInodes)/float64(units.MiB)), share(fs.UsedInodes, fs.TotalInodes)}
}

func (s Space) String() string {
	return fmt.Sprintf("%s   Used FS: %s   Inodes: %s   Used Inodes: %s", s.Capacity, s.Used, s.Inodes, s.UsedInodes)
}
