package striping

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/host"
)

// Kind names a file system that stripes.
type Kind string

// These are the kinds.
const (
	Lustre Kind = "Lustre"
	BeeGFS Kind = "BeeGFS"
)

const (
	lustreMagic = 0x0BD00BD0
	beegfsMagic = 0x19830326

	fileMode = 0o664
)

var (
	// ErrNoStriping is what Probe wraps on a file system that is neither Lustre nor BeeGFS.
	ErrNoStriping = errors.New("only Lustre and BeeGFS have layouts to set or read")
	// ErrNoLayout is what Get wraps for a directory with no default, or a file with no layout yet.
	ErrNoLayout = errors.New("it has no layout of its own")
)

// FileSystem is a mount as Probe found it. What the client does not tell is left zero.
type FileSystem struct {
	Kind Kind
	// Name and ClientVersion are Lustre's.
	Name, ClientVersion string
	// Targets counts the active targets.
	Targets int
	// Pools holds the targets of each pool. It is nil if they cannot be listed.
	Pools    map[string][]int
	HybridIO *HybridIO
}

// HybridIO is a Lustre client's rule for taking large buffered transfers past its cache.
type HybridIO struct {
	Enabled bool
	// The thresholds are the smallest transfers that bypass the cache.
	ReadThresholdBytes, WriteThresholdBytes int64
}

// Probe describes the file system that holds path, which must exist.
func Probe(path string) (*FileSystem, error) {
	var status unix.Statfs_t
	if err := retry(func() error { return unix.Statfs(path, &status) }); err != nil {
		return nil, &fs.PathError{Op: "statfs", Path: path, Err: err}
	}
	switch status.Type {
	case lustreMagic:
		return probeLustre(path), nil
	case beegfsMagic:
		return &FileSystem{Kind: BeeGFS}, nil
	}
	other, err := host.FileSystem(path)
	if err != nil {
		return nil, err
	}
	return nil, exit.Usagef("%s is on %s, and %w", other.Path, other.Type, ErrNoStriping)
}

// Resolve returns the request that gets the layout from this file system, or says why
// none would. It does no I/O. Create and SetDefault call it themselves.
func (f *FileSystem) Resolve(layout Layout) (Layout, error) {
	if err := layout.validate(); err != nil {
		return Layout{}, err
	}
	if f.Kind == BeeGFS {
		return layout, checkBeeGFS(layout)
	}
	return f.resolveLustre(layout)
}

// Create makes an empty file with the layout. It never touches one that exists:
// the error then wraps [fs.ErrExist]. After any other error no file is left.
func (f *FileSystem) Create(path string, layout Layout) error {
	request, err := f.Resolve(layout)
	if err != nil {
		return err
	}
	if f.Kind == BeeGFS {
		return createBeeGFS(path, request.Components[0])
	}
	return f.createLustre(path, request)
}

// Try reports whether files in dir can have the layout. Where only the server can tell,
// as with named targets, it creates and removes an empty file there.
func (f *FileSystem) Try(dir string, layout Layout) error {
	if _, err := f.Resolve(layout); err != nil {
		return err
	}
	// A later component gets no objects at creation, so each is tried as a file of its own.
	for _, component := range layout.Components {
		if len(component.namedTargets()) == 0 {
			continue
		}
		path := filepath.Join(dir, fmt.Sprintf(".mlior-layout-%016x", rand.Uint64()))
		if err := f.Create(path, Layout{Components: []Component{component}}); err != nil {
			return err
		}
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

// SetDefault gives a Lustre directory the layout that new files in it will get.
func (f *FileSystem) SetDefault(dir string, layout Layout) error {
	if f.Kind == BeeGFS {
		return beegfsDirectoryError(dir)
	}
	request, err := f.Resolve(layout)
	if err != nil {
		return err
	}
	// A directory takes a list with an absent OST, and then refuses every new file.
	if err := f.Try(dir, layout); err != nil {
		return err
	}
	return f.setLustreDefault(dir, request)
}

// ClearDefault removes a Lustre directory's default layout.
func (f *FileSystem) ClearDefault(dir string) error {
	if f.Kind == BeeGFS {
		return beegfsDirectoryError(dir)
	}
	return clearLustreDefault(dir)
}

// Get reads the layout of a file, or the default of a Lustre directory.
func (f *FileSystem) Get(path string) (Layout, error) {
	if f.Kind == BeeGFS {
		return getBeeGFS(path)
	}
	return getLustre(path)
}

// Available counts the targets that stripes in a pool can land on, or all of them for
// no pool. It returns 0 if that is unknown.
func (f *FileSystem) Available(pool string) int {
	if _, name := splitPool(pool); len(f.Pools[name]) > 0 {
		return len(f.Pools[name])
	}
	return f.Targets
}

// Create makes an empty file with the layout. It never touches one that exists: the
// error then wraps [io/fs.ErrExist]. After any other error no file is left.
func Create(path string, layout Layout) error {
	dir := filepath.Dir(path)
	system, err := Probe(dir)
	if err != nil {
		return err
	}
	if err := system.Try(dir, layout); err != nil {
		return err
	}
	return system.Create(path, layout)
}

// SetDefault gives a Lustre directory the layout that new files in it will get.
func SetDefault(dir string, layout Layout) error {
	system, err := Probe(dir)
	if err != nil {
		return err
	}
	return system.SetDefault(dir, layout)
}

// ClearDefault removes a Lustre directory's default layout.
func ClearDefault(dir string) error {
	system, err := Probe(dir)
	if err != nil {
		return err
	}
	return system.ClearDefault(dir)
}

// Get reads the layout of a file, or the default of a Lustre directory.
func Get(path string) (Layout, error) {
	system, err := Probe(path)
	if err != nil {
		return Layout{}, err
	}
	return system.Get(path)
}
