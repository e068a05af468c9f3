package target

import (
	"errors"
	"fmt"

	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/base/lock"
)

// ErrBusy means that another run holds a lock.
var ErrBusy = errors.New("another run holds it")

// Claim is a run's hold on a folder, through a lock on the folder or on one file in it. It
// writes nothing, and ends with the process. The zero Claim holds nothing.
//
// A lock need not reach other hosts, so a free one does not show that a run has ended. A run
// therefore stores its Owner, or its folder's LockScope, for later runs to judge by.
type Claim struct {
	lock   Lock
	locked bool
}

// Take claims a name for this run alone, or along with other readers, in place of any earlier
// claim. It returns ErrBusy if another run is in the way, and any other error where there are no locks.
func (c *Claim) Take(t Target, name string, exclusive bool) (err error) {
	if c.lock == nil {
		if c.lock, err = t.OpenLock(name, exclusive); err != nil {
			return err
		}
	}
	err = c.lock.Try(exclusive)
	c.locked = err == nil
	return err
}

// Found reports whether the name was there to be claimed.
func (c *Claim) Found() bool { return c.lock != nil }

// Owner names this run. A later run passes its own to the stored one's CheckEnded.
func (c *Claim) Owner() lock.Owner {
	if c.locked {
		return c.lock.Owner()
	}
	return lock.Self(nil)
}

// Release ends the claim, if there is one.
func (c *Claim) Release() {
	if c.lock != nil {
		_ = c.lock.Close() // Nothing was written through it.
	}
	*c = Claim{}
}

// LockScope is equal in processes that are certain to see each other's claims on a folder:
// those that reach it through one kernel and one mount. A host's name does not show that, since
// containers and cloned hosts share names. It is empty if it is unknown.
func LockScope(t Target, folder string) string {
	info, err := t.Stat(folder)
	if boot := host.BootID(); boot != "" && err == nil && info.Inode != 0 {
		return fmt.Sprintf("%s/%d/%d", boot, info.Device, info.Inode)
	}
	return ""
}
