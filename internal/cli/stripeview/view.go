// Package stripeview presents the layout of one path, for mlior stripe.
package stripeview

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/render/document"
	"github.com/mlior/mlior/striping"
)

// Reading is a layout as it was read back. Its JSON form is a stored format.
type Reading struct {
	Format     string        `json:"format"`
	Version    int           `json:"version"`
	Path       string        `json:"path"`
	FileSystem striping.Kind `json:"file_system"`
	Directory  bool          `json:"directory"`
	Options    string        `json:"options"` // of lfs setstripe; empty if there is no layout
	striping.Layout
}

// Read reads the layout of path. Having none is no error.
func Read(system *striping.FileSystem, path string) (*Reading, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	layout, err := system.Get(path)
	if err != nil && !errors.Is(err, striping.ErrNoLayout) {
		return nil, err
	}
	options := layout.Shape().String()
	if info.IsDir() { // whose OSTs are part of what it asks for
		options = layout.String()
	}
	// Lists are empty in JSON, never null.
	layout.Components = append([]striping.Component{}, layout.Components...)
	for i := range layout.Components {
		layout.Components[i].Targets = append([]int{}, layout.Components[i].Targets...)
	}
	return &Reading{"mlior-layout", 1, path, system.Kind, info.IsDir(), options, layout}, nil
}

// Page lays the reading out for people.
func (r *Reading) Page() *document.Page {
	facts := document.Facts{{Name: "File system", Value: string(r.FileSystem)}, {Name: "Layout", Value: cmp.Or(r.Options, "none of its own")}}
	if r.Directory {
		facts[1].Name = "Layout of new files"
	}
	if r.Mirrored || r.Foreign {
		facts = append(facts, document.Fact{Name: "Note", Value: "mlior can read this mirrored or foreign layout, but not set it"})
	}
	if slices.ContainsFunc(r.Components, func(c striping.Component) bool { return c.Compressed || c.Parity }) {
		facts = append(facts, document.Fact{Name: "Note", Value: "mlior can read compressed and parity components, but not set them"})
	}
	table := document.Table{Columns: []document.Column{
		{Name: "From", Numeric: true}, {Name: "To", Numeric: true}, {Name: "Stripes", Numeric: true},
		{Name: "Stripe size", Numeric: true}, {Name: "Pool"}, {Name: "Targets"},
	}}
	for _, c := range r.Components {
		end, size := "end", "default"
		if c.End != striping.EOF {
			end = units.Bytes(c.End)
		}
		if c.StripeBytes != 0 {
			size = units.Bytes(c.StripeBytes)
		}
		table.Rows = append(table.Rows, document.Row(units.Bytes(c.Start), end, stripeCount(c), size, cmp.Or(c.Pool, "-"), targets(c)))
	}
	blocks := []document.Block{facts}
	if len(table.Rows) > 0 {
		blocks = append(blocks, table)
	}
	return &document.Page{Title: r.Path, Sections: []document.Section{{Blocks: blocks}}}
}

func stripeCount(c striping.Component) string {
	switch {
	case c.OnMDT:
		return "-"
	case c.Count == 0:
		return "default"
	case c.Count < 0 && c.Overstriped:
		return fmt.Sprint(-c.Count, " on each")
	case c.Count < 0:
		return "all"
	}
	return fmt.Sprint(c.Count)
}

func targets(c striping.Component) string {
	switch {
	case c.OnMDT:
		return "the MDT"
	case c.Extension:
		return "room to grow"
	case len(c.Targets) > 0:
		return strings.Trim(fmt.Sprint(c.Targets), "[]")
	case c.FirstTarget != nil:
		return fmt.Sprint("from ", *c.FirstTarget)
	}
	return "not chosen yet"
}
