package striping

import (
	"errors"
	"io/fs"
	"math/bits"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/exit"
)

const (
	ioctlBeeGFSCreate = 0x4018661b
	ioctlBeeGFSInfo   = 0x800c6619
	ioctlBeeGFSTarget = 0x8218661a

	beegfsRAID0 = 1 // the other patterns mirror
)

type beegfsCreate struct {
	name                      *byte
	mode, targets, chunkBytes uint32
}

type beegfsInfo struct {
	pattern, chunkBytes uint32
	targets             uint16
}

type beegfsTarget struct {
	stripe, target uint32 // a mirrored file's target is a buddy group
	_              [528]byte
}

func checkBeeGFS(layout Layout) error {
	c := layout.Components[0]
	if layout.Progressive || c.Overstriped || c.Pool != "" || len(c.namedTargets()) > 0 {
		return exit.Usagef("BeeGFS cannot honour %s: it takes only a count (-c) and a size (-S)", layout)
	}
	if bits.OnesCount64(uint64(c.StripeBytes)) > 1 {
		return exit.Usagef("stripe size %s is not a power of two, as BeeGFS requires: try %s",
			sizeText(c.StripeBytes), sizeText(1<<(bits.Len64(uint64(c.StripeBytes))-1)))
	}
	return nil
}

func beegfsDirectoryError(dir string) error {
	return exit.Usagef("%s is a BeeGFS directory, whose default only BeeGFS's own tools can set or read: name a file", dir)
}

func createBeeGFS(path string, c Component) error {
	dir, base := filepath.Split(path)
	parent, err := open(dir+".", unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	name, err := unix.BytePtrFromString(base)
	if err == nil {
		var pinner runtime.Pinner
		pinner.Pin(name)
		defer pinner.Unpin()
		// AllTargets becomes all ones, which BeeGFS reads the same way.
		err = ioctl(parent, ioctlBeeGFSCreate, &beegfsCreate{name, fileMode, uint32(c.Count), uint32(c.StripeBytes)})
	}
	if err != nil {
		return &fs.PathError{Op: "create", Path: path, Err: err}
	}
	return nil
}

func getBeeGFS(path string) (Layout, error) {
	descriptor, err := open(path, unix.O_RDONLY|unix.O_NONBLOCK) // Opening a FIFO must not block.
	if err != nil {
		return Layout{}, err
	}
	defer unix.Close(descriptor)
	var info beegfsInfo
	err = ioctl(descriptor, ioctlBeeGFSInfo, &info)
	if errors.Is(err, unix.EISDIR) {
		return Layout{}, beegfsDirectoryError(path)
	}
	c := Component{End: EOF, Count: int(info.targets), StripeBytes: int64(info.chunkBytes)}
	for stripe := 0; err == nil && stripe < c.Count; stripe++ {
		query := beegfsTarget{stripe: uint32(stripe)}
		err = ioctl(descriptor, ioctlBeeGFSTarget, &query)
		c.Targets = append(c.Targets, int(query.target))
	}
	if err != nil {
		return Layout{}, &fs.PathError{Op: "read the layout of", Path: path, Err: err}
	}
	return Layout{Components: []Component{c}, Mirrored: info.pattern != beegfsRAID0}, nil
}
