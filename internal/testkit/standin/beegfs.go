package standin

import (
	"cmp"
	"math/bits"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	beegfsMagic = 0x19830326

	makeFile     = 0x4018661b
	stripeInfo   = 0x800c6619
	stripeTarget = 0x8218661a

	beegfsTargets      = 4
	beegfsFirstTarget  = 101
	beegfsDefaultChunk = 512 << 10
)

// beegfsLayout holds zeros for the defaults.
type beegfsLayout struct{ targets, chunkBytes uint32 }

func (m *Mount) beegfs(c *call) reply {
	if c.number != unix.SYS_IOCTL {
		return toKernel
	}
	f, info, err := m.find(c.path)
	if err != nil {
		return failure(err)
	}
	targets := min(cmp.Or(f.beegfs.targets, beegfsTargets), beegfsTargets)
	switch request, argument := uint32(c.args[1]), c.args[2]; {
	case request == makeFile:
		return m.makeBeeGFSFile(c, c.read(argument, 24))
	case request != stripeInfo && request != stripeTarget:
		return toKernel
	case info.IsDir():
		return failure(unix.EISDIR)
	case request == stripeInfo:
		return c.write(argument, pack(&[3]uint32{1, cmp.Or(f.beegfs.chunkBytes, beegfsDefaultChunk), targets}))
	default:
		stripe := order.Uint32(c.read(argument, 4))
		if stripe >= targets {
			return failure(unix.EINVAL)
		}
		return c.write(argument, pack(&[536 / 4]uint32{stripe, beegfsFirstTarget + stripe}))
	}
}

func (m *Mount) makeBeeGFSFile(c *call, argument []byte) reply {
	layout := beegfsLayout{order.Uint32(argument[12:]), order.Uint32(argument[16:])}
	if layout.chunkBytes != 0 && (layout.chunkBytes < 64<<10 || bits.OnesCount32(layout.chunkBytes) != 1) {
		return failure(unix.EINVAL)
	}
	path := filepath.Join(c.path, c.text(order.Uint64(argument)))
	created, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, os.FileMode(order.Uint32(argument[8:])))
	if err != nil {
		return failure(err)
	}
	created.Close()
	f, _, err := m.find(path)
	if err != nil {
		return failure(err)
	}
	f.beegfs = layout
	return success
}
