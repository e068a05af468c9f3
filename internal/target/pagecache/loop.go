package pagecache

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/host"
)

// Images finds the files behind the loop devices that a file lies on. The kernel caches
// such an image too, so a read is cold only if both copies are gone. Any goroutine may use it.
type Images struct {
	mutex    sync.Mutex
	byDevice map[uint64][]string
}

// Behind returns the cached images that hold a file or a block device, the nearest first.
func (i *Images) Behind(path string) []string {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return nil
	}
	device := stat.Dev
	if stat.Mode&unix.S_IFMT == unix.S_IFBLK {
		device = stat.Rdev
	}
	i.mutex.Lock()
	defer i.mutex.Unlock()
	images, known := i.byDevice[device]
	if !known {
		if i.byDevice == nil {
			i.byDevice = map[uint64][]string{}
		}
		images = imagesOf(sysfsFolder(path, device))
		i.byDevice[device] = images
	}
	return images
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

// imagesOf follows a block device down through partitions, the device mapper and loop devices.
func imagesOf(folder string) (images []string) {
	if _, err := os.Stat(folder + "/partition"); err == nil {
		folder += "/.." // not cleaned: the folder is a link
	}
	slaves, _ := os.ReadDir(folder + "/slaves")
	for _, slave := range slaves {
		images = append(images, imagesOf(filepath.Join("/sys/class/block", slave.Name()))...)
	}
	name, err := os.ReadFile(folder + "/loop/backing_file")
	if err != nil {
		return images
	}
	image := strings.TrimSuffix(string(name), "\n")
	if direct, _ := os.ReadFile(folder + "/loop/dio"); string(direct) != "1\n" {
		images = append(images, image)
	}
	return append(images, new(Images).Behind(image)...)
}

// EvictImage is Evict for an image, which must be within reach and must not lie in RAM.
func EvictImage(image string) error {
	if _, err := os.Stat(image); err != nil {
		return err
	}
	if InMemory(image) {
		return ErrInMemory
	}
	return Evict(image)
}

// InMemory reports whether an image lies on tmpfs or ramfs.
func InMemory(image string) bool {
	mount, err := host.FileSystem(image)
	return err == nil && host.InMemory(mount)
}

// ErrInMemory says that an image lies on tmpfs or ramfs.
var ErrInMemory = errors.New("it lies in RAM")
