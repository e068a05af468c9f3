package striping

import (
	"fmt"
	"slices"
)

// Differences says, in a phrase each, how a layout that was read back falls short of
// the one asked for. What was left to the defaults cannot differ.
func (f *FileSystem) Differences(asked, got Layout) []string {
	if len(asked.Components) != len(got.Components) {
		return []string{fmt.Sprintf("the number of components is %d, not %d", len(got.Components), len(asked.Components))}
	}
	var differences []string
	for i, want := range asked.Components {
		if !asked.Progressive {
			want.End = EOF
		}
		for _, difference := range f.componentDifferences(want, got.Components[i]) {
			if asked.Progressive {
				difference += " in component -E " + endText(want.End)
			}
			differences = append(differences, difference)
		}
	}
	return differences
}

func (f *FileSystem) componentDifferences(asked, got Component) []string {
	var differences []string
	differ := func(format string, a, b string) { differences = append(differences, fmt.Sprintf(format, a, b)) }
	if asked.End != got.End {
		differ("the end is %s, not %s", endText(got.End), endText(asked.End))
	}
	if asked.OnMDT != got.OnMDT {
		place := map[bool]string{true: "the MDT", false: "OSTs"}
		differ("the data is on %s, not %s", place[got.OnMDT], place[asked.OnMDT])
	}
	if want, have := f.totalStripes(asked.Count, got.Pool), f.totalStripes(got.Count, got.Pool); want != 0 && want != have {
		differ("the stripe count is %s, not %s", fmt.Sprint(got.Count), fmt.Sprint(want))
	}
	if asked.StripeBytes != 0 && asked.StripeBytes != got.StripeBytes {
		differ("the stripe size is %s, not %s", sizeText(got.StripeBytes), sizeText(asked.StripeBytes))
	}
	if _, pool := splitPool(asked.Pool); pool != "" && pool != ignorePool {
		outside := func(target int) bool { return !slices.Contains(f.Pools[pool], target) }
		if pool != got.Pool {
			differ("the pool is %s, not %s", poolText(got.Pool), pool)
		} else if i := slices.IndexFunc(got.Targets, outside); i >= 0 {
			differ("OST %s is not in pool %s", fmt.Sprint(got.Targets[i]), pool)
		}
	}
	switch have := got.namedTargets(); {
	case len(have) == 0: // The component has no targets yet.
	case len(asked.Targets) > 0 && len(got.Targets) > 0 && !slices.Equal(asked.Targets, got.Targets):
		differ("the OSTs are %s, not %s", listText(got.Targets), listText(asked.Targets))
	case asked.FirstTarget != nil && *asked.FirstTarget != have[0]:
		differ("the first OST is %s, not %s", fmt.Sprint(have[0]), fmt.Sprint(*asked.FirstTarget))
	}
	return differences
}

// totalStripes turns a count for each target into a total, which is 0 if that is unknown.
func (f *FileSystem) totalStripes(count int, pool string) int {
	if count >= 0 {
		return count
	}
	return -count * f.Available(pool)
}
