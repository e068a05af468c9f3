package striping

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/units"
)

// These are Lustre's limits.
const (
	stripeUnit     = 64 * units.KiB
	maxStripeBytes = 4*units.GiB - stripeUnit
	maxStripes     = 2000
	maxPerTarget   = 32
	maxTargetIndex = 0xFFFE
	maxComponents  = 500
)

// These pool names have a meaning of their own.
const (
	noPool     = "none"   // drops the previous component's pool
	ignorePool = "ignore" // keeps the server from applying the directory's pool
)

var poolPattern = regexp.MustCompile(`^([\w-]{1,8}\.)?[\w-]{1,15}$`)

// validate refuses what no server would take.
func (l Layout) validate() error {
	switch {
	case l.Foreign || l.Mirrored:
		return exit.Usagef("mirrored and foreign layouts can be read but not set: use lfs for them")
	case len(l.Components) == 0 || len(l.Components) > maxComponents:
		return exit.Usagef("a layout has 1 to %d components, not %d", maxComponents, len(l.Components))
	case !l.Progressive && (len(l.Components) > 1 || l.Components[0].OnMDT):
		return exit.Usagef("only a progressive layout has several components, or data on the MDT: write -E 1M -L mdt -E -1")
	case !l.Progressive:
		return exit.With(exit.Usage, l.Components[0].validate())
	}
	var start int64
	for _, component := range l.Components {
		err := component.validate()
		if err == nil {
			err = component.validateExtent(start)
		}
		if err != nil {
			return exit.Usagef("-E %s: %w", endText(component.End), err)
		}
		start = component.End
	}
	return nil
}

func (c Component) validate() error {
	switch {
	case c.Extension:
		return errors.New("self-extending layouts can be read but not set: use lfs for them")
	case c.Compressed || c.Parity:
		return errors.New("compressed and parity layouts can be read but not set: use lfs for them")
	case c.StripeBytes < 0 || c.StripeBytes > maxStripeBytes:
		return fmt.Errorf("stripe size %s is out of range: the largest is 4G less 64K", sizeText(c.StripeBytes))
	case c.StripeBytes%stripeUnit != 0:
		return fmt.Errorf("stripe size %s is not a multiple of 64K: try %s", sizeText(c.StripeBytes), roundUp(c.StripeBytes, stripeUnit))
	case c.Count > maxStripes:
		return fmt.Errorf("stripe count %d is above the limit of %d: -1 asks for every target", c.Count, maxStripes)
	case c.Count < -maxPerTarget || (c.Count < AllTargets && !c.Overstriped):
		return fmt.Errorf("stripe count %d is out of range: -c -1 asks for every target, and -C -2 to -C -%d for that many stripes on each", c.Count, maxPerTarget)
	case c.Pool != "" && !poolPattern.MatchString(c.Pool):
		return fmt.Errorf("%q is not a pool name: one has at most 15 letters, digits, - or _", c.Pool)
	case c.OnMDT && (c.Count != 0 || c.Overstriped || c.Pool != "" || c.FirstTarget != nil || len(c.Targets) > 0):
		return errors.New("-L mdt takes no count, pool or OST: give them to the next component")
	}
	return c.validateTargets()
}

func (c Component) validateTargets() error {
	for _, target := range c.namedTargets() {
		if target < 0 || target > maxTargetIndex {
			return fmt.Errorf("OST index %d is out of range: it runs from 0 to %d", target, maxTargetIndex)
		}
	}
	switch {
	case len(c.Targets) == 0:
	case c.Count != len(c.Targets):
		return fmt.Errorf("stripe count %d does not match the %d OSTs of -o: leave the count out", c.Count, len(c.Targets))
	case c.FirstTarget != nil && *c.FirstTarget != c.Targets[0]:
		return fmt.Errorf("-i %d is not the first OST of -o %s: leave -i out", *c.FirstTarget, listText(c.Targets))
	case repeats(c.Targets) && !c.Overstriped:
		return fmt.Errorf("OST list %s repeats an index, which needs overstriping", listText(c.Targets))
	}
	return nil
}

func (c Component) validateExtent(start int64) error {
	switch {
	case start == EOF:
		return errors.New("the component before it already takes the rest of the file: only the last may end at -1")
	case c.Start != start:
		return fmt.Errorf("it starts at %s but must start at %s, leaving no gap or overlap", sizeText(c.Start), sizeText(start))
	case c.OnMDT && (start != 0 || c.End != c.StripeBytes):
		return errors.New("-L mdt suits only the first component, whose end is its stripe size: write -E 1M -L mdt -E -1")
	case c.End == EOF:
	case c.End <= start:
		return fmt.Errorf("it must end after its start at %s: list the ends in rising order", sizeText(start))
	case c.End%stripeUnit != 0:
		return fmt.Errorf("the end is not a multiple of 64K: try %s", roundUp(c.End, stripeUnit))
	case c.StripeBytes != 0 && c.End%c.StripeBytes != 0:
		return fmt.Errorf("the end is not a multiple of the stripe size %s: try %s", sizeText(c.StripeBytes), roundUp(c.End, c.StripeBytes))
	}
	return nil
}

// namedTargets returns the targets that a request insists on.
func (c Component) namedTargets() []int {
	if c.FirstTarget == nil {
		return c.Targets
	}
	return append(slices.Clone(c.Targets), *c.FirstTarget)
}

// splitPool splits FSNAME.POOL. The file system's name may be missing.
func splitPool(pool string) (fileSystem, name string) {
	if fileSystem, name, found := strings.Cut(pool, "."); found {
		return fileSystem, name
	}
	return "", pool
}

func roundUp(bytes, unit int64) string { return sizeText(max(bytes/unit*unit+unit, bytes/unit*unit)) }
