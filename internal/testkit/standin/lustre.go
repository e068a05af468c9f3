package standin

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/lists"
)

// These repeat package stripes' numbers on purpose: a slip there must not be mirrored here.
const (
	lustreMagic = 0x0BD00BD0
	delayCreate = 0x2100

	setStripe = 0x4008669a
	getStripe = 0x4008669b
	obdCount  = 0x800866a8
	dtName    = 0x8080667f
	groupLock = 0x4008669e
	setFlags  = 0x40086698

	attribute   = "lustre.lov"
	headerBytes = 32
	poolBytes   = 16
	stripeBytes = 24
)

// Device and Client name the replayed mount's folders under /sys/fs/lustre/lov and llite.
const (
	Device = "lustre-clilov-ffff8880"
	Client = "lustre-ffff8880"
)

var order = binary.NativeEndian

func lustreSettings() map[string]string {
	settings := map[string]string{
		"/sys/fs/lustre/version":                                              Recorded().Version,
		"/sys/fs/lustre/lov/" + Device + "/activeobd":                         fmt.Sprint(len(Recorded().FileSystem.OSTs)),
		"/sys/fs/lustre/llite/" + Client + "/hybrid_io":                       "1",
		"/sys/fs/lustre/llite/" + Client + "/hybrid_io_read_threshold_bytes":  "8388608",
		"/sys/fs/lustre/llite/" + Client + "/hybrid_io_write_threshold_bytes": "2097152",
	}
	for pool, members := range Recorded().FileSystem.Pools {
		lines := lists.Map(members, func(ost int) string { return fmt.Sprintf("lustre-OST%04x_UUID", ost) })
		settings["/proc/fs/lustre/lov/"+Device+"/pools/"+pool] = strings.Join(lines, "\n")
	}
	return settings
}

func (m *Mount) lustre(c *call) reply {
	if c.number == unix.SYS_OPENAT {
		// An ordinary open for writing gives a waiting file the default layout for good.
		if flags := c.args[2]; flags&unix.O_ACCMODE != unix.O_RDONLY {
			m.delayed[c.path] = flags&delayCreate == delayCreate
		}
		return toKernel
	}
	f, info, err := m.find(c.path)
	switch {
	case err != nil:
		return failure(err)
	case c.number == unix.SYS_IOCTL:
		return m.lustreControl(c, f, info.IsDir())
	case c.text(c.args[1]) != attribute:
		return toKernel
	case c.number == unix.SYS_GETXATTR:
		return m.readLayout(c, f, info)
	case !info.IsDir():
		return success // and nothing changes, as when the file has a layout
	case c.number == unix.SYS_FREMOVEXATTR:
		f.layout, f.capture = nil, nil
		return success
	default:
		return m.setDefault(f, c.read(c.args[2], int(c.args[3])))
	}
}

func (m *Mount) lustreControl(c *call, f *file, isDir bool) reply {
	switch request, argument := uint32(c.args[1]), c.args[2]; {
	case request == obdCount && isDir:
		return c.write(argument, order.AppendUint32(nil, uint32(len(Recorded().FileSystem.OSTs))))
	case request == dtName && isDir:
		return c.write(argument, []byte(Device+"\x00"))
	case request == getStripe && isDir && f.layout != nil:
		return c.write(argument, f.layout)
	case isDir:
		return failure(unix.ENOTTY)
	case request == setStripe:
		return m.setLayout(c, f)
	case request == groupLock && argument != 0:
		m.locks = append(m.locks, fmt.Sprint("group ", argument))
		return success
	case request == setFlags && order.Uint32(c.read(argument, 4)) == 1 && isDirect(c):
		m.locks = append(m.locks, "ignore")
		return success
	case request == groupLock || request == setFlags:
		return failure(unix.EINVAL)
	}
	return toKernel
}

func isDirect(c *call) bool {
	text, _ := os.ReadFile(c.proc(fmt.Sprintf("fdinfo/%d", int32(c.args[0]))))
	var position, flags int64
	_, err := fmt.Sscanf(string(text), "pos: %d\nflags: %o", &position, &flags)
	return err == nil && flags&unix.O_DIRECT != 0
}

func (m *Mount) setLayout(c *call, f *file) reply {
	request := c.read(c.args[2], requestLength(c.read(c.args[2], headerBytes)))
	m.requests = append(m.requests, request)
	if !m.delayed[c.path] || f.layout != nil {
		return failure(unix.EEXIST)
	}
	switch capture := lookUp(request, "file"); {
	case capture == nil && len(request) == headerBytes:
		f.layout = model(request)
	case capture == nil:
		return failure(unix.ENOSYS) // nobody knows what Lustre would do
	case capture.ReadBack == nil:
		return failure(unix.EINVAL)
	default:
		f.layout, f.capture = capture.ReadBack.Bytes, capture
	}
	return c.write(c.args[2], f.layout)
}

func requestLength(header []byte) int {
	switch order.Uint32(header) {
	case 0x0BD30BD0:
		return headerBytes + poolBytes
	case 0x0BD50BD0:
		return headerBytes + poolBytes + stripeBytes*int(order.Uint16(header[28:]))
	case 0x0BD60BD0:
		return int(order.Uint32(header[4:]))
	}
	return headerBytes
}

func (m *Mount) setDefault(f *file, request []byte) reply {
	m.requests = append(m.requests, request)
	capture := lookUp(request, "directory")
	switch {
	case capture != nil && capture.Target == "directory":
		f.layout, f.capture = capture.ReadBack.Bytes, capture
	case capture != nil && capture.Results.Directory != "ok":
		return failure(unix.EINVAL)
	default:
		f.layout, f.capture = request, nil // as in every capture of a directory
	}
	return success
}

func (m *Mount) readLayout(c *call, f *file, info os.FileInfo) reply {
	if f.layout == nil && !info.IsDir() && !m.delayed[c.path] {
		f.layout = m.inherited(filepath.Dir(c.path))
	}
	layout := f.layout
	if f.capture != nil && f.capture.AfterWrite != nil && info.Size() > f.capture.AfterWrite.WriteOffset {
		layout = f.capture.AfterWrite.Bytes
	}
	if info.IsDir() && len(layout) == headerBytes { // only the ioctl tells the start OST
		layout = order.AppendUint16(slices.Clone(layout[:30]), 0xFFFF)
	}
	switch {
	case layout == nil:
		return failure(unix.ENODATA)
	case uint64(len(layout)) > c.args[3]:
		return failure(unix.ERANGE)
	case c.write(c.args[2], layout) != success:
		return failure(unix.EFAULT)
	}
	return reply{value: int64(len(layout))}
}

func (m *Mount) inherited(dir string) []byte {
	for ; within(dir, m.Dir); dir = filepath.Dir(dir) {
		parent, _, err := m.find(dir)
		if err == nil && parent.capture != nil {
			return parent.capture.NewFileInside.Bytes
		}
		if err == nil && len(parent.layout) == headerBytes {
			return model(parent.layout)
		}
	}
	cases := Recorded().EdgeCases
	return cases[slices.IndexFunc(cases, func(c Capture) bool { return c.Name == "zeros" })].ReadBack.Bytes
}

func lookUp(request []byte, target string) *Capture {
	for _, capture := range slices.Concat(Recorded().Layouts, Recorded().EdgeCases) {
		if bytes.Equal(capture.Bytes, request) && (capture.Target == target || capture.Target == "") {
			return &capture
		}
	}
	return nil
}

// model answers a plain request that was not recorded, such as a point of a sweep, by
// the rules that the captures show.
func model(request []byte) []byte {
	layout := slices.Clone(request)
	if order.Uint32(layout[24:]) == 0 {
		order.PutUint32(layout[24:], 4<<20)
	}
	osts := uint16(len(Recorded().FileSystem.OSTs))
	count, first := max(order.Uint16(layout[28:]), 1), order.Uint16(layout[30:])
	if overstriped := order.Uint32(layout[4:])&0x200 != 0; !overstriped {
		count = min(count, osts)
	}
	count = min(count, 2000)
	order.PutUint16(layout[28:], count)
	order.PutUint16(layout[30:], 0xFFFF)
	for stripe := range count {
		layout = order.AppendUint32(append(layout, make([]byte, stripeBytes-4)...), uint32((first+stripe)%osts))
	}
	return layout
}
