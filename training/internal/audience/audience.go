// Package audience finds who may read a user's samples, and keeps their copies from anyone else.
package audience

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/target/workdir"
)

// Audience is who may read something beside its owner. The zero value is nobody.
type Audience struct {
	Everyone bool
	Group    *uint32 // if not everyone
}

// Everyone puts no limit on what is made, beyond the umask.
var Everyone = Audience{Everyone: true}

// What the audience must be allowed, in the bits for others.
const (
	read  fs.FileMode = 0o4
	enter fs.FileMode = 0o1
)

const accessList, defaultList = "system.posix_acl_access", "system.posix_acl_default"

// Above returns who may pass through all the folders that lead to a path.
func Above(path string) Audience {
	path, err := workdir.Resolve(path)
	if err != nil {
		return Audience{}
	}
	a := Everyone
	for path != "/" {
		path = filepath.Dir(path)
		a.narrow(path, enter)
	}
	return a
}

func (a *Audience) isNobody() bool { return !a.Everyone && a.Group == nil }

// Narrow leaves out those who may not read a file, or list and enter a folder.
func (a *Audience) Narrow(path string) { a.narrow(path, read) }

// narrow errs towards nobody where no single group describes who is left. That includes
// access control lists, beside which the group's bits do not say what the group may do.
func (a *Audience) narrow(path string, needed fs.FileMode) {
	if a.isNobody() {
		return
	}
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		needed |= enter
	}
	listBytes, _ := unix.Getxattr(path, accessList, nil)
	switch mode := fs.FileMode(stat.Mode); {
	case err != nil || listBytes > 0 || mode>>3&needed != needed:
		*a = Audience{}
	case mode&needed == needed:
	case a.Everyone || *a.Group == stat.Gid:
		*a = Audience{Group: &stat.Gid}
	default:
		*a = Audience{}
	}
}

// Mode is the most that a new folder may allow. A file gets the same without the bits to execute.
func (a Audience) Mode() fs.FileMode {
	switch {
	case a.Everyone:
		return 0o777
	case a.Group != nil:
		return 0o750
	default:
		return 0o700
	}
}

// Restrict takes from a file or folder, if it exists, what it allows to others than the audience.
func (a Audience) Restrict(path string) error {
	if a.Everyone {
		return nil
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	allowed := a.Mode()
	if a.Group != nil && !giveToGroup(path, info, *a.Group) {
		allowed = Audience{}.Mode()
	}
	if info.Mode().Perm()&^allowed == 0 {
		return nil
	}
	_ = os.Chmod(path, info.Mode()&(allowed|fs.ModeSetgid)) // some file systems refuse it, and some ignore it
	if info, err = os.Stat(path); err != nil || info.Mode().Perm()&^allowed == 0 || isHidden(path) {
		return err
	}
	return exit.Usagef("%s keeps the mode %o, so more users could read the packed samples than can read their source; "+
		"use a --dir below a private folder or on another file system, or make the source readable to all", path, info.Mode().Perm())
}

// giveToGroup reports whether the group's bits now stand for that group alone.
func giveToGroup(path string, info fs.FileInfo, group uint32) bool {
	_, _ = unix.Removexattr(path, accessList), unix.Removexattr(path, defaultList) // it may have inherited them
	listBytes, _ := unix.Getxattr(path, accessList, nil)
	stat, _ := info.Sys().(*syscall.Stat_t)
	return listBytes <= 0 && stat != nil && (stat.Gid == group || os.Chown(path, -1, int(group)) == nil)
}

// isHidden reports whether no other user can reach a path, whatever its own mode.
func isHidden(path string) bool {
	mount, err := host.FileSystem(path)
	ownMount := err == nil && strings.HasPrefix(mount.Type, "fuse.") && !slices.Contains(strings.Split(mount.MountOptions, ","), "allow_other")
	above := Above(path)
	return ownMount || above.isNobody()
}
