package host

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/redact"
	"github.com/mlior/mlior/result"
)

// FileSystem describes the file system that holds an existing path, without its credentials.
func FileSystem(path string) (*result.FileSystem, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(path, &stat); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	fileSystem := describe(path, &stat)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	mounts, _ := mountinfo.GetMounts(nil) // Without the list, the type stays a number.
	findMount(fileSystem, mounts, path)
	return fileSystem, nil
}

// describe leaves the space or the inodes 0, which is unknown, where statfs gives no count.
// CephFS and DAOS say -1 for "no limit", and some mounts of object stores the largest number.
func describe(path string, stat *unix.Statfs_t) *result.FileSystem {
	fileSystem := &result.FileSystem{Path: path, Type: fmt.Sprintf("0x%x", stat.Type)}
	blockBytes := cmp.Or(stat.Frsize, stat.Bsize, 1)
	if max(stat.Blocks, stat.Bfree, stat.Bavail) <= uint64(math.MaxInt64/blockBytes) {
		fileSystem.TotalBytes = int64(stat.Blocks) * blockBytes
		fileSystem.UsedBytes = max(int64(stat.Blocks-stat.Bfree), 0) * blockBytes
		fileSystem.FreeBytes = int64(stat.Bavail) * blockBytes
	}
	if stat.Ffree <= stat.Files && stat.Files <= math.MaxInt64 {
		fileSystem.TotalInodes, fileSystem.UsedInodes = int64(stat.Files), int64(stat.Files-stat.Ffree)
	}
	return fileSystem
}

// InMemory reports whether a file system keeps its files in RAM.
func InMemory(fileSystem *result.FileSystem) bool {
	return fileSystem != nil && (fileSystem.Type == "tmpfs" || fileSystem.Type == "ramfs")
}

// findMount fills in the mount that holds path. Mounts are listed in the order that
// they were made, so the last one above path hides the others.
func findMount(into *result.FileSystem, mounts []*mountinfo.Info, path string) {
	for _, mount := range mounts {
		point := mount.Mountpoint
		holds := path == point || strings.HasPrefix(path, strings.TrimSuffix(point, "/")+"/")
		// The root is the exception: it may be listed after mounts that sit on it.
		if !holds || (point == "/" && len(into.MountPoint) > 1) {
			continue
		}
		into.MountPoint, into.Type, into.Source = point, mount.FSType, mount.Source
		into.MountOptions = uniqueOptions(mount.Options + "," + mount.VFSOptions)
	}
	redact.Mount(into)
}

// uniqueOptions drops the repeats from a list of mount options.
func uniqueOptions(list string) string {
	var options []string
	for option := range strings.SplitSeq(list, ",") {
		if !slices.Contains(options, option) {
			options = append(options, option)
		}
	}
	return strings.Join(options, ",")
}
