package dataset

import (
	"errors"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/backends"
)

// ErrBusy means that another run has a claim on the folder.
var ErrBusy = errors.New("another run is using its data set")

// Claim keeps runs from changing a data set that others read or write. Since it need not reach
// other hosts, a run that changes a data set also names itself in the manifest.
type Claim struct{ target.Claim }

// ToChange claims a folder for this run alone.
func (c *Claim) ToChange(dir string) error { return c.take(dir, true) }

// ToRead claims a folder along with other readers, in place of any earlier claim.
func (c *Claim) ToRead(dir string) error { return c.take(dir, false) }

func (c *Claim) take(dir string, exclusive bool) error {
	if errors.Is(c.Take(backends.At(dir), dir, exclusive), target.ErrBusy) {
		return Busy(dir)
	}
	return nil // Whatever uses the folder next says what else is wrong.
}

// CheckEnded refuses a data set whose owner is running or, unless forced, may be. Call it after ToChange.
func (c *Claim) CheckEnded(set *Set, force bool) error {
	if err := set.Owner.CheckEnded(c.Owner(), force); err != nil {
		return exit.Usagef("the data set in %s %w", set.Dir, err)
	}
	return nil
}

// Busy is the error for a folder that another run has claimed.
func Busy(dir string) error {
	return exit.Usagef("--dir %s: %w; wait for it to end, or use another folder", dir, ErrBusy)
}
