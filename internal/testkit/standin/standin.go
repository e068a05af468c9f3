// Package standin gives tests a folder that answers system calls as Lustre or BeeGFS would.
//
// A seccomp filter hands the calls that concern layouts to the test process; data goes to
// ordinary files. So the code under test runs unchanged, and so does the real binary.
// Lustre's answers replay captures from a real file system. BeeGFS's follow its source.
//
// The folder is striped only for the goroutine that asked for it, and for the programs
// which that goroutine starts. A goroutine can have one, so each subtest asks for its own.
package standin

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

// Mount is an empty folder on a file system that stripes.
type Mount struct {
	Dir string
	// Real says that a real file system answers. The methods then have nothing to tell.
	Real bool

	settings string // holds the stand-in's /sys/fs/lustre and /proc/fs/lustre
	magic    int64
	answer   func(*call) reply

	mutex    sync.Mutex
	files    map[uint64]*file // by inode
	delayed  map[string]bool  // paths that were created to wait for a layout
	requests [][]byte
	locks    []string
}

// file is what the stand-in remembers of a file or folder.
type file struct {
	pin     *os.File // keeps the inode's number from being used again
	layout  []byte   // Lustre's attribute
	capture *Capture
	beegfs  beegfsLayout
}

// Lustre returns a folder under MLIOR_TEST_LUSTRE_DIR, or else Replay's.
func Lustre(t *testing.T) *Mount {
	t.Helper()
	if root := os.Getenv("MLIOR_TEST_LUSTRE_DIR"); root != "" {
		return realMount(t, root)
	}
	return Replay(t)
}

// BeeGFS returns a folder under MLIOR_TEST_BEEGFS_DIR, or else a model with 4 targets.
func BeeGFS(t *testing.T) *Mount {
	t.Helper()
	if root := os.Getenv("MLIOR_TEST_BEEGFS_DIR"); root != "" {
		return realMount(t, root)
	}
	m := newMount(t, beegfsMagic)
	m.answer = m.beegfs
	m.start(t)
	return m
}

// Replay returns a folder on the recorded Lustre: 4 OSTs, a default of one 4 MiB stripe,
// and the pools flash (2, 3) and capacity_pool15 (0, 1, 2).
func Replay(t *testing.T) *Mount {
	t.Helper()
	m := newMount(t, lustreMagic)
	m.answer = m.lustre
	for path, text := range lustreSettings() {
		m.Set(t, path, text)
	}
	m.start(t)
	return m
}

func realMount(t *testing.T, root string) *Mount {
	dir, err := os.MkdirTemp(root, "mlior-test-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return &Mount{Dir: dir, Real: true}
}

func newMount(t *testing.T, magic int64) *Mount {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	m := &Mount{Dir: dir, settings: t.TempDir(), magic: magic, files: map[uint64]*file{}, delayed: map[string]bool{}}
	t.Cleanup(func() {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		for _, f := range m.files {
			f.pin.Close()
		}
	})
	return m
}

func (m *Mount) start(t *testing.T) {
	t.Helper()
	if err := intercept(m.handle); err != nil {
		testenv.Skip(t, "seccomp notifications, from Linux 5.19: "+err.Error())
	}
}

// Set changes a file under /sys/fs/lustre or /proc/fs/lustre. No text removes it.
func (m *Mount) Set(t *testing.T, path, text string) {
	t.Helper()
	path = filepath.Join(m.settings, path)
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if text == "" {
		err = os.RemoveAll(path)
	} else if err == nil {
		err = os.WriteFile(path, []byte(text+"\n"), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Requests returns the bytes of each Lustre layout that was asked for.
func (m *Mount) Requests() [][]byte {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.Clone(m.requests)
}

// Locks returns "ignore" or "group N" for each lock call that succeeded.
func (m *Mount) Locks() []string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.Clone(m.locks)
}

func (m *Mount) handle(c *call) reply {
	if c.number == unix.SYS_OPENAT && (within(c.path, "/sys/fs/lustre") || within(c.path, "/proc/fs/lustre")) {
		return c.open(filepath.Join(m.settings, c.path))
	}
	if !within(c.path, m.Dir) {
		return toKernel
	}
	if c.number == unix.SYS_STATFS {
		var status unix.Statfs_t
		if err := unix.Statfs(c.path, &status); err != nil {
			return failure(err)
		}
		status.Type = m.magic
		return c.write(c.args[1], pack(&status))
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.answer(c)
}

func within(path, dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }

// find returns the record of a file, which is empty at first.
func (m *Mount) find(path string) (*file, os.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	inode := info.Sys().(*syscall.Stat_t).Ino
	if m.files[inode] == nil {
		pin, err := os.OpenFile(path, unix.O_PATH, 0)
		if err != nil {
			return nil, nil, err
		}
		m.files[inode] = &file{pin: pin}
	}
	return m.files[inode], info, nil
}
