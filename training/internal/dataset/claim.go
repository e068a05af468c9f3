package dataset

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lock"
)

// ErrBusy means that another run has a claim on the folder.
var ErrBusy = errors.New("another run is using its data set")

// Claim keeps runs from changing a data set that others read or write. It is a lock on
// the folder, so it writes nothing and ends with the process. Such a lock need not reach
// other hosts, so a run that changes a data set also names itself in the manifest.
type Claim struct {
	folder *os.File
	locked bool
}

// Held reports whether the folder was there to be claimed.
func (c *Claim) Held() bool { return c.folder != nil }

// ToChange claims a folder for this run alone.
func (c *Claim) ToChange(dir string) error { return c.lock(dir, unix.LOCK_EX) }

// ToRead claims a folder along with other readers, in place of any earlier claim.
func (c *Claim) ToRead(dir string) error { return c.lock(dir, unix.LOCK_SH) }

func (c *Claim) lock(dir string, how int) error {
	if c.folder == nil {
		c.folder, _ = os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0) // whatever uses the folder next says what is wrong
	}
	if c.folder == nil {
		return nil
	}
	err := unix.Flock(int(c.folder.Fd()), how|unix.LOCK_NB)
	if c.locked = err == nil; errors.Is(err, unix.EWOULDBLOCK) {
		return Busy(dir)
	}
	return nil
}

// Owner names this run for the manifest.
func (c *Claim) Owner() lock.Owner {
	if c.locked {
		return lock.Self(c.folder)
	}
	return lock.Self(nil)
}

// CheckEnded refuses a data set whose owner is running or, unless forced, may be. Call it after ToChange.
func (c *Claim) CheckEnded(set *Set, force bool) error {
	if err := set.Owner.CheckEnded(c.Owner(), force); err != nil {
		return exit.Usagef("the data set in %s %w", set.Dir, err)
	}
	return nil
}

// Release ends the claim, if there is one.
func (c *Claim) Release() {
	if c.folder != nil {
		_ = c.folder.Close() // nothing was written through it
		*c = Claim{}
	}
}

// Busy is the error for a folder that another run has claimed.
func Busy(dir string) error {
	return exit.Usagef("--dir %s: %w; wait for it to end, or use another folder", dir, ErrBusy)
}
