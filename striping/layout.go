// Package striping parses, sets and reads back the layouts of files on Lustre and BeeGFS.
//
// It makes the system calls itself, so it needs neither liblustreapi nor lfs. Asking for
// a layout proves little, since servers lower counts without a word: after [Create], see
// with [Get] what the file got. An unknown pool, which Lustre would accept, is refused.
package striping

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
)

const (
	// EOF is the end of a component that takes the rest of the file.
	EOF = -1
	// AllTargets is the count that asks for one stripe on every target.
	AllTargets = -1
)

// Layout says how a file is spread over storage targets, which Lustre calls OSTs.
type Layout struct {
	// Progressive layouts give each extent of the file a component. Others have just one.
	Progressive bool        `json:"progressive"`
	Components  []Component `json:"components"`
	// Mirrored and Foreign layouts can be read but not set. A foreign one has no components.
	Mirrored bool `json:"mirrored"`
	Foreign  bool `json:"foreign"`
}

// Component is the striping of one extent. In a request, zero values ask for the defaults.
type Component struct {
	// Start and End bound the extent; End is excluded, or EOF. A request that is not
	// progressive needs neither.
	Start int64 `json:"start_bytes"`
	End   int64 `json:"end_bytes"`
	// Count is the number of stripes, or AllTargets. If Overstriped, -n asks for n on each target.
	Count       int   `json:"stripe_count"`
	StripeBytes int64 `json:"stripe_bytes"`
	Overstriped bool  `json:"overstriped"`
	// OnMDT keeps the extent on the metadata server.
	OnMDT bool `json:"on_mdt"`
	// Pool may be written FSNAME.POOL in a request.
	Pool string `json:"pool"`
	// FirstTarget pins the first stripe. Nil lets the server choose.
	FirstTarget *int `json:"first_target"`
	// Targets holds the target of each stripe. A component that was read back has
	// none until a write reaches it.
	Targets []int `json:"targets"`
	// Mirror numbers the copy that the component belongs to. Lustre alone has it.
	Mirror int `json:"mirror"`
	// Extension marks space that the component before it grows into, StripeBytes at a
	// time. It can be read but not set.
	Extension bool `json:"extension"`
	// Compressed data, and the Parity of an erasure code, can be read but not set either.
	Compressed bool `json:"compressed,omitempty"`
	Parity     bool `json:"parity,omitempty"`
}

// String prints the layout as lfs setstripe options. Parse reads back those that can be set.
func (l Layout) String() string {
	if l.Foreign {
		return "foreign"
	}
	var words []string
	var previous Component
	for i, component := range l.Components {
		if l.Mirrored && (i == 0 || component.Start == 0) {
			words = append(words, "-N")
		}
		if l.Progressive {
			words = append(words, "-E", endText(component.End))
		}
		words = append(words, component.options(previous)...)
		previous = component
	}
	if len(words) == 0 && len(l.Components) > 0 {
		return "-c 0"
	}
	return strings.Join(words, " ")
}

// options spells out a default where the previous component's value would be inherited.
func (c Component) options(previous Component) []string {
	if c.Extension {
		return []string{"-z", sizeText(c.StripeBytes)}
	}
	var words []string
	if c.Compressed {
		words = append(words, "--comp-flags=compress")
	}
	if c.Parity {
		words = append(words, "--comp-flags=parity")
	}
	switch {
	case c.OnMDT:
		return []string{"-L", "mdt"}
	case c.Overstriped:
		words = append(words, "-C", strconv.Itoa(c.Count))
	case len(c.Targets) == 0 && (c.Count != 0 || previous.Count != 0):
		words = append(words, "-c", strconv.Itoa(c.Count))
	}
	if c.StripeBytes != 0 || previous.heritableSize() != 0 {
		words = append(words, "-S", sizeText(c.StripeBytes))
	}
	if c.Pool != "" || previous.Pool != "" {
		words = append(words, "-p", poolText(c.Pool))
	}
	if len(c.Targets) > 0 {
		return append(words, "-o", listText(c.Targets))
	}
	if c.FirstTarget != nil {
		words = append(words, "-i", strconv.Itoa(*c.FirstTarget))
	}
	return words
}

// heritableSize is the stripe size that the next component has unless it names one.
func (c Component) heritableSize() int64 {
	if c.OnMDT {
		return 0
	}
	return c.StripeBytes
}

// Shape returns the layout without the targets of its stripes, which differ from file to file.
func (l Layout) Shape() Layout {
	l.Components = slices.Clone(l.Components)
	for i := range l.Components {
		l.Components[i].Targets = nil
	}
	return l
}

func sizeText(bytes int64) string { return units.Size(bytes).String() }

func endText(end int64) string {
	if end == EOF {
		return "-1"
	}
	return sizeText(end)
}

func poolText(pool string) string {
	if pool == "" {
		return noPool
	}
	return pool
}

func listText(targets []int) string {
	words := lists.Map(targets, strconv.Itoa)
	return strings.Join(words, ",")
}

func repeats(targets []int) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(targets)))) < len(targets)
}
