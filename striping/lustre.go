package striping

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/suggest"
)

const (
	layoutAttribute = "lustre.lov"
	// delayCreate is O_LOV_DELAY_CREATE: the new file waits for its layout.
	delayCreate = unix.O_NOCTTY | unix.O_ASYNC

	ioctlSetStripe = 0x4008669a
	ioctlGetStripe = 0x4008669b
	ioctlSetFlags  = 0x40086698
	ioctlGroupLock = 0x4008669e

	fileIgnoreLock = 1
)

func (f *FileSystem) resolveLustre(layout Layout) (Layout, error) {
	layout.Components = slices.Clone(layout.Components)
	for i := range layout.Components {
		c := &layout.Components[i]
		if err := f.checkPool(*c); err != nil {
			return Layout{}, err
		}
		if !c.Overstriped || c.Count >= 0 || f.countsPerTarget() {
			continue
		}
		if f.Available(c.Pool) == 0 {
			return Layout{}, exit.Usagef("-C %d needs Lustre 2.16 or the number of OSTs, which this client does not tell: give the total, such as -C 8", c.Count)
		}
		c.Count = min(-c.Count*f.Available(c.Pool), maxStripes)
	}
	return layout, nil
}

// countsPerTarget reports whether the client knows negative overstripe counts. Before
// 2.16 they are read as huge ones.
func (f *FileSystem) countsPerTarget() bool {
	var major, minor int
	_, err := fmt.Sscanf(f.ClientVersion, "%d.%d", &major, &minor)
	return err == nil && (major > 2 || major == 2 && minor >= 16)
}

// checkPool does what the server does not: it takes any name, and then uses any OST.
func (f *FileSystem) checkPool(c Component) error {
	owner, name := splitPool(c.Pool)
	if name == "" || name == ignorePool {
		return nil
	}
	members, exists := f.Pools[name]
	names := slices.Sorted(maps.Keys(f.Pools))
	switch {
	case f.Pools == nil:
		return exit.Usagef("pool %s cannot be checked, since this client does not list its pools: set it on the directory with lfs setstripe, and files will inherit it", c.Pool)
	case owner != "" && owner != f.Name:
		return exit.Usagef("pool %s belongs to file system %s, but this is %s: write -p %s", c.Pool, owner, f.Name, name)
	case len(names) == 0:
		return exit.Usagef("unknown pool %s: file system %s has no pools", name, f.Name)
	case !exists:
		return exit.Usagef("unknown pool %s: file system %s has %s%s", name, f.Name, strings.Join(names, ", "), suggest.Hint(name, names))
	case len(members) == 0:
		return exit.Usagef("pool %s has no OSTs: choose another", name)
	}
	for _, target := range c.namedTargets() {
		if !slices.Contains(members, target) {
			return exit.Usagef("OST %d is not in pool %s: choose from %s", target, name, listText(members))
		}
	}
	return nil
}

// createLustre uses the ioctl, since setting the attribute reports success without
// effect if another open has given the file the default layout meanwhile.
func (f *FileSystem) createLustre(path string, layout Layout) error {
	request, err := layout.Encode()
	if err != nil {
		return err
	}
	// The call writes the result, with an entry for every stripe, over the request.
	var buffer [maxRecordBytes]byte
	copy(buffer[:], request)
	descriptor, err := open(path, unix.O_CREAT|unix.O_EXCL|unix.O_RDWR|delayCreate)
	if err != nil {
		return err
	}
	err = errors.Join(ioctl(descriptor, ioctlSetStripe, &buffer), unix.Close(descriptor))
	if errors.Is(err, unix.EEXIST) {
		return fmt.Errorf("another process opened %s before its layout was set: %w", path, err)
	}
	if err != nil {
		return errors.Join(f.refusal(path, layout, err), os.Remove(path))
	}
	return nil
}

func (f *FileSystem) setLustreDefault(dir string, layout Layout) error {
	request, err := layout.Encode()
	if err != nil {
		return err
	}
	descriptor, err := open(dir, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(descriptor)
	// The ioctl refuses progressive layouts on a directory.
	err = retry(func() error { return unix.Fsetxattr(descriptor, layoutAttribute, request, 0) })
	if err == nil && lostFirstTarget(dir, layout) {
		var buffer [maxRecordBytes]byte
		copy(buffer[:], request)
		err = ioctl(descriptor, ioctlSetStripe, &buffer)
	}
	if err != nil {
		return f.refusal(dir, layout, err)
	}
	return nil
}

// lostFirstTarget reports whether a directory's new default lacks the start OST that was asked for. Before
// Lustre 2.17 the attribute takes OST 0 in a plain layout for "any". The ioctl does not.
func lostFirstTarget(dir string, asked Layout) bool {
	if asked.Progressive || asked.Components[0].FirstTarget == nil {
		return false
	}
	got, err := getLustre(dir)
	return err == nil && len(got.Components) == 1 && len(got.Components[0].namedTargets()) == 0
}

func clearLustreDefault(dir string) error {
	descriptor, err := open(dir, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(descriptor)
	err = retry(func() error { return unix.Fremovexattr(descriptor, layoutAttribute) })
	if err != nil && !errors.Is(err, unix.ENODATA) {
		return &fs.PathError{Op: "clear the default layout of", Path: dir, Err: err}
	}
	return nil
}

// refusal explains the server's bare EINVAL.
func (f *FileSystem) refusal(path string, layout Layout, err error) error {
	if !errors.Is(err, unix.EINVAL) {
		return &fs.PathError{Op: "set the layout of", Path: path, Err: err}
	}
	hint := "the servers may be too old for it, or set a lower limit"
	if slices.ContainsFunc(layout.Components, func(c Component) bool { return len(c.namedTargets()) > 0 }) {
		hint = "name only OSTs that lfs osts lists"
		if f.Targets > 0 {
			hint += fmt.Sprintf("; there are %d, counted from 0", f.Targets)
		}
	}
	return exit.Usagef("Lustre refuses the layout %s (%w): %s", layout, err, hint)
}

func getLustre(path string) (Layout, error) {
	buffer := make([]byte, maxRecordBytes)
	var length int
	err := retry(func() (err error) {
		length, err = unix.Getxattr(path, layoutAttribute, buffer)
		return err
	})
	if errors.Is(err, unix.ENODATA) {
		err = ErrNoLayout
	}
	var layout Layout
	if err == nil {
		layout, err = decode(buffer[:length])
	}
	if err != nil {
		return Layout{}, &fs.PathError{Op: "read the layout of", Path: path, Err: err}
	}
	if len(layout.Components) > 0 && len(layout.Components[0].Targets) == 0 {
		addFirstTargets(path, layout, length)
	}
	return layout, nil
}

// addFirstTargets completes a directory's default, since the attribute hides its start
// OSTs. The ioctl tells them, but not the length of its answer.
func addFirstTargets(dir string, layout Layout, length int) {
	descriptor, err := open(dir, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return
	}
	defer unix.Close(descriptor)
	var buffer [maxRecordBytes]byte
	if ioctl(descriptor, ioctlGetStripe, &buffer) != nil {
		return
	}
	if told, err := decode(buffer[:length]); err == nil && len(told.Components) == len(layout.Components) {
		for i, component := range told.Components {
			layout.Components[i].FirstTarget = component.FirstTarget
		}
	}
}

// IgnoreLocks makes transfers on an open Lustre file take no extent locks. The
// descriptor must have been opened with O_DIRECT.
//
// Beware: the next transfer can crash the host. The client of Lustre 2.17.57 fails an
// assertion when it finds no lock, and the source of releases from 2.12 has the same check.
func IgnoreLocks(descriptor int) error {
	err := ioctl(descriptor, ioctlSetFlags, new(uint32(fileIgnoreLock)))
	if err != nil {
		return fmt.Errorf("ignoring Lustre's locks, which needs direct I/O: %w", err)
	}
	return nil
}

// GroupLock shares one lock on a whole Lustre file among the descriptors that give the
// same group, which is not 0. All others block until each of these is closed.
func GroupLock(descriptor int, group int32) error {
	err := retry(func() error { return unix.IoctlSetInt(descriptor, ioctlGroupLock, int(group)) })
	if err != nil {
		return fmt.Errorf("taking Lustre group lock %d: %w", group, err)
	}
	return nil
}
