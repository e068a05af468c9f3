package pagecache

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/host"
)

// Images finds what lies under a file: RAM, or the files behind loop devices. The kernel caches
// such an image too, so a read is cold only if both copies are gone. Any goroutine may use it.
type Images struct {
	mutex    sync.Mutex
	byDevice map[uint64]backing
}

// backing is what holds the files of one device.
type backing struct {
	images   []string // those that the kernel caches, the nearest first
	inMemory bool
	overlay  bool // each file may lie in another layer
}

func (b *backing) add(lower backing) {
	b.images, b.inMemory = append(b.images, lower.images...), b.inMemory || lower.inMemory
}

// Behind returns the cached images that hold a file or a block device, the nearest first.
func (i *Images) Behind(path string) []string {
	found, _ := i.backingOf(path)
	return found.images
}

// InMemory reports whether a file lies in RAM: on tmpfs, ramfs or a RAM disk, or on a loop
// device or an overlay over one. For a name that is gone, its folder answers.
func (i *Images) InMemory(path string) bool {
	found, err := i.backingOf(path)
	if parent := filepath.Dir(path); errors.Is(err, unix.ENOENT) && parent != path {
		return i.InMemory(parent)
	}
	return found.inMemory || (found.overlay && layerInMemory(path))
}

func (i *Images) backingOf(path string) (backing, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil || stat.Mode&unix.S_IFMT == unix.S_IFCHR {
		return backing{}, err
	}
	device, isDevice := stat.Dev, stat.Mode&unix.S_IFMT == unix.S_IFBLK
	if isDevice {
		device = stat.Rdev
	}
	i.mutex.Lock()
	defer i.mutex.Unlock()
	found, known := i.byDevice[device]
	if !known {
		if i.byDevice == nil {
			i.byDevice = map[uint64]backing{}
		}
		found = below(sysfsFolder(path, device))
		if system := new(unix.Statfs_t); !isDevice && unix.Statfs(path, system) == nil {
			found.inMemory = found.inMemory || system.Type == unix.TMPFS_MAGIC || system.Type == unix.RAMFS_MAGIC
			found.overlay = system.Type == unix.OVERLAYFS_SUPER_MAGIC
		}
		i.byDevice[device] = found
	}
	return found, nil
}

// layerInMemory goes by how a file of an overlay behaves, since the names of the layers may be
// relative, or outside a container. A file in RAM has no extents on a disk, and cannot be evicted.
func layerInMemory(path string) bool {
	const fiemap = 0xc020660b // FS_IOC_FIEMAP
	var prober Prober
	defer prober.Close()
	if prober.Probe(path, 0) != Cached {
		return false
	}
	request := [4]uint64{1: 1} // A struct fiemap that counts the extents of the first byte.
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(prober.fd), fiemap, uintptr(unsafe.Pointer(&request))); errno == 0 {
		return false
	}
	return EvictRange(path, 0, 1) == nil && prober.Probe(path, 0) == Cached
}

// sysfsFolder names the block device of a file. Btrfs makes up device numbers, so its
// device is found from the mount.
func sysfsFolder(path string, device uint64) string {
	if unix.Major(device) == 0 {
		var source unix.Stat_t
		if mount, err := host.FileSystem(path); err == nil && mount.Type == "btrfs" && unix.Stat(mount.Source, &source) == nil {
			device = source.Rdev
		}
	}
	return fmt.Sprintf("/sys/dev/block/%d:%d", unix.Major(device), unix.Minor(device))
}

// below follows a block device down through partitions, the device mapper and loop devices.
func below(folder string) (found backing) {
	if _, err := os.Stat(folder + "/partition"); err == nil {
		folder += "/.." // not cleaned: the folder is a link
	}
	if device, err := filepath.EvalSymlinks(folder); err == nil {
		found.inMemory = ramDisk.MatchString(filepath.Base(device))
	}
	slaves, _ := os.ReadDir(folder + "/slaves")
	for _, slave := range slaves {
		found.add(below(filepath.Join("/sys/class/block", slave.Name())))
	}
	name, err := os.ReadFile(folder + "/loop/backing_file")
	if err != nil {
		return found
	}
	image := strings.TrimSuffix(string(name), "\n")
	if direct, _ := os.ReadFile(folder + "/loop/dio"); string(direct) != "1\n" {
		found.images = append(found.images, image)
	}
	var lower Images
	found.add(backing{images: lower.Behind(image), inMemory: lower.InMemory(image)})
	return found
}

var ramDisk = regexp.MustCompile(`^z?ram\d+$`)

// EvictImage is Evict for an image, which must be within reach.
func EvictImage(image string) error {
	if _, err := os.Stat(image); err != nil {
		return err
	}
	return Evict(image)
}

// KeepsImage reports whether the kernel keeps what is read of an image, as it does on all but a
// few FUSE mounts. An image that is out of reach counts as kept.
func KeepsImage(image string) bool {
	var prober Prober
	defer prober.Close()
	prober.switchTo(image)
	if !prober.open {
		return true
	}
	_, _ = unix.Pread(prober.fd, make([]byte, 1), 0) // The probe shows a failure.
	return prober.Probe(image, 0) != OnDisk
}
