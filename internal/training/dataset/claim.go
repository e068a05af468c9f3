package dataset

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/exit"
)

// ErrBusy means that another run has a claim on the folder.
var ErrBusy = errors.New("another run is using its data set")

// Claim keeps runs from changing a data set that others read or write. It is a lock on
// the folder, so it writes nothing and ends with the process. Where the file system has
// no such locks, or keeps them to one host, it guards only that far.
type Claim struct{ folder *os.File }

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
	if c.folder != nil && errors.Is(unix.Flock(int(c.folder.Fd()), how|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return Busy(dir)
	}
	return nil
}

// Release ends the claim, if there is one.
func (c *Claim) Release() {
	if c.folder != nil {
		_ = c.folder.Close() // nothing was written through it
		c.folder = nil
	}
}

// Busy is the error for a folder that another run has claimed.
func Busy(dir string) error {
	return exit.Usagef("--dir %s: %w; wait for it to end, or use another folder", dir, ErrBusy)
}
