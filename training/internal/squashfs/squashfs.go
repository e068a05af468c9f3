// Package squashfs makes images with squashfs-tools and mounts them.
package squashfs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// CheckMaker says what to install if images cannot be made here.
func CheckMaker() error {
	if _, err := exec.LookPath("mksquashfs"); err != nil {
		return errors.New("format squashfs needs mksquashfs 4.5 or later (Debian's squashfs-tools) in PATH")
	}
	return nil
}

// CheckMounter says what to install if images cannot be mounted here.
func CheckMounter() error {
	if _, err := exec.LookPath("squashfuse"); err != nil && os.Geteuid() != 0 {
		return errors.New("reading format squashfs needs root, or squashfuse (Debian's squashfuse) in PATH")
	}
	return nil
}

// tool is a program whose complaints become the error.
type tool struct {
	*exec.Cmd
	output bytes.Buffer
}

func newTool(ctx context.Context, name string, args ...string) *tool {
	t := &tool{Cmd: exec.CommandContext(ctx, name, args...)}
	t.Stdout, t.Stderr = &t.output, &t.output
	t.WaitDelay = time.Second
	// A Ctrl-C is mlior's to handle.
	t.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return t
}

func (t *tool) explain(err error) error {
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return fmt.Errorf("%s: %.300s", t.Args[0], cmp.Or(strings.Join(strings.Fields(t.output.String()), " "), err.Error()))
}

// Maker turns the tar stream that is written to it into an image.
type Maker struct {
	tool  *tool
	input io.WriteCloser
	ended bool
	err   error
}

// Make starts an image. The data is stored uncompressed, so that formats can be compared.
// A private image shows its names only to root, should root mount it for all.
func Make(ctx context.Context, image string, private bool) (*Maker, error) {
	image, err := filepath.Abs(image) // so that it cannot pass for an option
	if err != nil {
		return nil, err
	}
	rootMode := "755"
	if private {
		rootMode = "700"
	}
	m := &Maker{tool: newTool(ctx, "mksquashfs", "-", image, "-tar", "-noappend", "-noD", "-noF", "-no-duplicates", "-no-sparse",
		"-no-xattrs", "-all-root", "-root-mode", rootMode, "-mem", "128M", "-quiet", "-no-progress", "-exit-on-error")}
	if m.input, err = m.tool.StdinPipe(); err != nil {
		return nil, err
	}
	return m, m.tool.explain(m.tool.Start())
}

func (m *Maker) Write(p []byte) (int, error) {
	n, err := m.input.Write(p)
	if err != nil {
		err = cmp.Or(m.Close(), err) // the tool knows why it stopped reading
	}
	return n, err
}

// Close ends the stream and waits for the image. It does not flush it.
func (m *Maker) Close() error {
	if !m.ended {
		_ = m.input.Close() // Wait reports what went wrong
		m.ended, m.err = true, m.tool.explain(m.tool.Wait())
	}
	return m.err
}

// Length returns the size that an image's superblock gives it.
func Length(image string) (int64, error) {
	const lengthAt = 40
	file, err := os.Open(image)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var length int64
	err = binary.Read(io.NewSectionReader(file, lengthAt, 8), binary.LittleEndian, &length)
	return length, err
}

// Mount is an image that only this process sees. It is detached from the tree as soon
// as it is made, so it ends with the process, however that ends.
type Mount struct {
	root *os.File
	// Driver is "kernel" or "squashfuse".
	Driver string
}

// Open mounts an image: through the kernel where that is allowed, and else through squashfuse.
func Open(ctx context.Context, image string) (*Mount, error) {
	image, err := filepath.Abs(image)
	if err != nil {
		return nil, err
	}
	private, err := os.MkdirTemp("", "mlior-squashfs-") // it hides the mount until that is detached
	if err != nil {
		return nil, err
	}
	defer os.Remove(private)
	point := filepath.Join(private, "image")
	if err := os.Mkdir(point, 0o700); err != nil {
		return nil, err
	}
	defer os.Remove(point)
	ctx = context.WithoutCancel(ctx) // a mount that is half made would stay
	mount := &Mount{Driver: "kernel"}
	if os.Geteuid() != 0 || run(ctx, "mount", "-t", "squashfs", "-o", "loop,ro,nosuid,nodev", image, point) != nil {
		mount.Driver = "squashfuse"
		if err := run(ctx, "squashfuse", image, point); err != nil {
			return nil, err
		}
	}
	mount.root, err = os.Open(point)
	if unix.Unmount(point, unix.MNT_DETACH) != nil && run(ctx, "fusermount3", "-uz", point) != nil {
		err = cmp.Or(err, run(ctx, "fusermount", "-uz", point))
	}
	return mount, err
}

func run(ctx context.Context, name string, args ...string) error {
	t := newTool(ctx, name, args...)
	return t.explain(t.Run())
}

// Root is the path of the image's top folder within this process.
func (m *Mount) Root() string { return fmt.Sprintf("/proc/self/fd/%d", m.root.Fd()) }

// Close ends the mount, and with it what the kernel has cached of its files.
func (m *Mount) Close() { _ = m.root.Close() }
