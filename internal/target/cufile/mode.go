package cufile

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Bits of the driver's properties.
const (
	compatAllowed = 1 << 1 // in control; the rest are in status

	supportsLustre     = 1 << 0
	supportsWeka       = 1 << 1
	supportsNFS        = 1 << 2
	supportsGPFS       = 1 << 3
	supportsBeeGFS     = 1 << 9
	supportsPeerToPeer = 1 << 11 // needs no nvidia-fs; newer releases use peerToPeerKinds
	supportsDisks      = 1<<4 | 1<<5 | 1<<6 | supportsPeerToPeer
)

// directSupport gives, by statfs type, the bits of which the direct path needs one.
// Zero means that the file system has no direct path.
var directSupport = map[uint32]uint32{
	0x0bd00bd0:                 supportsLustre,
	0x18031977:                 supportsWeka,
	0x47504653:                 supportsGPFS,
	0x19830326:                 supportsBeeGFS,
	unix.NFS_SUPER_MAGIC:       supportsNFS,
	unix.EXT4_SUPER_MAGIC:      supportsDisks,
	unix.XFS_SUPER_MAGIC:       supportsDisks,
	unix.TMPFS_MAGIC:           0,
	unix.RAMFS_MAGIC:           0,
	unix.OVERLAYFS_SUPER_MAGIC: 0,
	unix.BTRFS_SUPER_MAGIC:     0,
	0x2fc12fc1:                 0, // ZFS
}

// mode is how data gets to the GPU. cuFile falls back to copying through host memory
// without a word, so a transfer that worked proves nothing.
type mode struct {
	doubt           int // the highest is reported
	callPath        string
	notice, warning string
}

var (
	direct      = mode{callPath: "cufile, direct"}
	throughHost = mode{callPath: "copied through host memory"}
	unproved    = mode{doubt: 1, callPath: "cufile, direct path not proved",
		notice: "cuFile is allowed to fall back to copying through host memory, so these figures may not be GPUDirect's; " +
			"set properties.allow_compat_mode to false in cufile.json to rule that out."}
)

func compatibility(reason string) mode {
	return mode{doubt: 2, callPath: "cufile, compatibility mode",
		warning: "cuFile copied through host memory, since " + reason + ": this is not GPUDirect's rate; see gdscheck -p"}
}

// mode tells what the driver does with any file.
func (p *properties) mode() mode {
	switch {
	case strings.EqualFold(os.Getenv("CUFILE_FORCE_COMPAT_MODE"), "true"):
		return compatibility("CUFILE_FORCE_COMPAT_MODE is set")
	case p.control&compatAllowed == 0:
		return direct
	case p.major == 0 && p.minor == 0 && p.peerToPeer == 0 && p.status&(supportsPeerToPeer|supportsWeka|supportsGPFS) == 0:
		return compatibility("the nvidia-fs module is not loaded")
	}
	return unproved
}

// modeOn tells what the driver does on a file system of this statfs type.
func (p *properties) modeOn(fileSystem uint32) mode {
	general := p.mode()
	if needed, known := directSupport[fileSystem]; known && (p.status|p.peerToPeer)&needed == 0 && general.warning == "" {
		return compatibility("the driver has no direct path for this file system")
	}
	return general
}
