package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/host"
)

// A lock on the manifest says who uses a folder, and ends with its process. A run that
// saves or removes holds it alone, and those that only load share it. Not every file
// system has locks, and they need not reach other hosts.

func (f *Folder) manifestPath() string { return filepath.Join(f.Path, manifestName) }

// lockScope is equal in processes that are certain to see each other's locks on the folder:
// those that reach it through one kernel and one mount. A host's name does not show that, since
// containers and cloned hosts share names. A copy of the folder has a scope of its own.
func (f *Folder) lockScope() string {
	var stat unix.Stat_t
	boot := host.BootID()
	if boot == "" || unix.Stat(f.Path, &stat) != nil {
		return ""
	}
	return fmt.Sprintf("%s/%d/%d", boot, stat.Dev, stat.Ino)
}

// seesLock reports that the lock of the run that made the folder would show here.
func (f *Folder) seesLock() bool {
	return f.Manifest.LockScope != "" && f.Manifest.LockScope == f.lockScope()
}

// hold locks a file until Release, without waiting.
func (f *Folder) hold(path string, how int) error {
	mode := os.O_RDONLY
	if how == unix.LOCK_EX {
		mode = os.O_RDWR // as NFS demands
	}
	file, err := os.OpenFile(path, mode, 0)
	if err != nil {
		return err
	}
	f.lock = file
	return unix.Flock(int(file.Fd()), how|unix.LOCK_NB)
}

// Hold keeps other runs from taking the folder for a killed run's, until Release.
// Where it cannot, Withdrawn tells what became of the checkpoint.
func (f *Folder) Hold() { _ = f.hold(f.manifestPath(), unix.LOCK_SH) }

// Release ends the hold on the folder.
func (f *Folder) Release() {
	if f.lock != nil {
		_ = f.lock.Close() // nothing was written through it
		f.lock = nil
	}
}

// isLive reports that a run is known to be saving in the folder, or removing it.
func (f *Folder) isLive() bool {
	defer f.Release()
	return errors.Is(f.hold(f.manifestPath(), unix.LOCK_SH), unix.EWOULDBLOCK)
}
