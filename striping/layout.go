package striping

import "github.com/mlior/mlior/internal/layout/stripes"

const (
	// EOF is the end of a component that takes the rest of the file.
	EOF = -1
	// AllTargets is the count that asks for one stripe on every target.
	AllTargets = -1
)

// Layout says how a file is spread over storage targets, which Lustre calls OSTs.
type Layout struct {
	// Progressive layouts give each extent of the file a component. Others have just one.
	Progressive bool
	Components  []Component
	// Mirrored and Foreign layouts can be read but not set. A foreign one has no components.
	Mirrored, Foreign bool
}

// Component is the striping of one extent. In a request, zero values ask for the defaults.
// BeeGFS takes only Count and StripeBytes.
type Component struct {
	// Start and End bound the extent in bytes; End is excluded, or EOF. A request that
	// is not progressive needs neither.
	Start, End int64
	// Count is the number of stripes, or AllTargets. If Overstriped, -n asks for n on each target.
	Count       int
	StripeBytes int64
	// Overstriped allows several stripes on one target.
	Overstriped bool
	// OnMDT keeps the extent on the metadata server.
	OnMDT bool
	// Pool may be written FSNAME.POOL in a request.
	Pool string
	// FirstTarget pins the first stripe. Nil lets the server choose.
	FirstTarget *int
	// Targets holds the target of each stripe, so a request with it has a Count of its
	// length. A component that was read back has none until a write reaches it.
	Targets []int
	// Mirror numbers the copy that a component of a mirrored layout belongs to.
	Mirror int
	// Extension marks space that the component before it grows into, StripeBytes at a
	// time. It can be read but not set.
	Extension bool
}

// Parse reads lfs setstripe options, such as "-c 8 -S 4M" or "-E 1G -c 1 -E -1 -c -1".
func Parse(options string) (Layout, error) { return exported(stripes.Parse(options)) }

// String prints the layout as lfs setstripe options. Parse reads back those that can be set.
func (l Layout) String() string { return l.internal().String() }

func (l Layout) internal() stripes.Layout {
	layout := stripes.Layout{Progressive: l.Progressive, Mirrored: l.Mirrored, Foreign: l.Foreign}
	for _, component := range l.Components {
		layout.Components = append(layout.Components, stripes.Component(component))
	}
	return layout
}

func exported(l stripes.Layout, err error) (Layout, error) {
	layout := Layout{Progressive: l.Progressive, Mirrored: l.Mirrored, Foreign: l.Foreign}
	for _, component := range l.Components {
		layout.Components = append(layout.Components, Component(component))
	}
	return layout, err
}
