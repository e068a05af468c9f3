package runner

import (
	"crypto/rand"
	"io/fs"
	"path/filepath"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/native/aligned"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/backends"
)

// settleDirect takes the default of direct I/O back, unless it works wherever the test has a file.
func (t *test) settleDirect() {
	if !t.DirectByDefault {
		return
	}
	works := true
	if cluster.Locate(t.comm).Leads(t.rank) || t.manages() {
		name := t.names.File(t.rank, 0)
		t.suite.group.On(t.comm).Look("try direct I/O beside", name, func() { works = t.takesDirect(backends.At(name), name) })
	}
	t.Modules.Direct = !cluster.Any(t.comm, !works)
}

// takesDirect reports whether a file of this name could be written past the cache. It is not collective.
func (t *test) takesDirect(storage target.Target, name string) bool {
	folder := filepath.Dir(name)
	if _, err := storage.Lstat(name); err == nil {
		info, err := storage.Stat(name)
		if err != nil || !info.Mode.IsRegular() {
			return err == nil && info.Mode.Type() == fs.ModeDevice // Every block device takes whole pages.
		}
		if resolved, err := storage.Resolve(name); err == nil {
			folder = filepath.Dir(resolved)
		}
	} else if _, err := storage.Stat(folder); err != nil && t.UniqueDir {
		folder = filepath.Dir(folder) // The task's folder is yet to be made.
	}
	// The lowest bit that is set is the alignment that all of the test's calls have.
	sizes := t.Transfer | t.Prefill | units.MiB
	return writesDirectly(storage, filepath.Join(folder, ".mlior-probe-"+rand.Text()), int(sizes&-sizes))
}

// writesDirectly tries one direct write in a file that it makes and removes. Some file systems
// accept the flag and cache all the same, so it also looks at the cache.
func writesDirectly(storage target.Target, name string, bytes int) bool {
	buffer, err := aligned.Allocate(bytes)
	if err != nil {
		return false
	}
	defer aligned.Free(buffer)
	defer func() { _ = storage.Remove(name) }() // An open that is refused may still have made the file.
	file, err := storage.Open(target.OpenRequest{Path: name, Direction: target.Write, Direct: true})
	if err != nil {
		return false
	}
	written, err := file.WriteAt(buffer, 0)
	return file.Close() == nil && err == nil && written == bytes && storage.Bypassed(name, 0)
}
