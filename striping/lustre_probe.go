package striping

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	lustreSys  = "/sys/fs/lustre"
	lustreProc = "/proc/fs/lustre"

	ioctlTargetCount = 0x800866a8
	ioctlDeviceName  = 0x8080667f

	deviceInfix = "-clilov-" // between the file system's name and the mount's id
)

var poolMember = regexp.MustCompile(`-OST([[:xdigit:]]{4})_UUID`)

// probeLustre gathers what any user may read. Each part is missing on some client.
func probeLustre(path string) *FileSystem {
	f := &FileSystem{Kind: Lustre, ClientVersion: setting(lustreSys, "version")}
	device, targets := askDirectory(path)
	f.Targets = targets
	name, mount, found := strings.Cut(device, deviceInfix)
	if !found {
		return f
	}
	f.Name = name
	if active := number(lustreSys, "lov", device, "activeobd"); active > 0 {
		f.Targets = int(active)
	}
	f.Pools = readPools(filepath.Join(lustreProc, "lov", device, "pools"))
	client := filepath.Join(lustreSys, "llite", name+"-"+mount)
	if enabled := setting(client, "hybrid_io"); enabled != "" {
		f.HybridIO = &HybridIO{
			Enabled:             enabled != "0",
			ReadThresholdBytes:  number(client, "hybrid_io_read_threshold_bytes"),
			WriteThresholdBytes: number(client, "hybrid_io_write_threshold_bytes"),
		}
	}
	return f
}

// askDirectory returns the name of the mount's striping device and its count of OSTs,
// active or not. Only a directory answers.
func askDirectory(path string) (device string, targets int) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	descriptor, err := open(path, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		if descriptor, err = open(filepath.Dir(path), unix.O_RDONLY|unix.O_DIRECTORY); err != nil {
			return "", 0
		}
	}
	defer unix.Close(descriptor)
	var count [2]uint32 // The request's number promises room for 8 bytes.
	if ioctl(descriptor, ioctlTargetCount, &count) == nil {
		targets = int(count[0])
	}
	var name [128]byte
	if ioctl(descriptor, ioctlDeviceName, &name) == nil {
		return unix.ByteSliceToString(name[:]), targets
	}
	// Lustre 2.12 lacks that call, but a lone mount needs no telling apart.
	if devices, _ := os.ReadDir(filepath.Join(lustreSys, "lov")); len(devices) == 1 {
		return devices[0].Name(), targets
	}
	return "", targets
}

func readPools(dir string) map[string][]int {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil
	}
	pools := map[string][]int{}
	for _, entry := range entries {
		var members []int
		for _, match := range poolMember.FindAllStringSubmatch(setting(dir, entry.Name()), -1) {
			index, _ := strconv.ParseUint(match[1], 16, 16) // The pattern admits only hexadecimal digits.
			members = append(members, int(index))
		}
		slices.Sort(members)
		pools[entry.Name()] = members
	}
	return pools
}

// setting returns the text of a small file, or "" if it cannot be read.
func setting(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...))
	return strings.TrimSpace(string(text))
}

func number(path ...string) int64 {
	value, _ := strconv.ParseInt(setting(path...), 10, 64)
	return value
}
