package iorimport

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
	"github.com/mlior/mlior/striping"
)

// stripeOption names the options, as keyOf spells them, that ask one file system for a layout.
type stripeOption struct {
	system      striping.Kind
	count, size string
	// defaultCount asks for no count in particular.
	defaultCount int
}

var stripeOptions = []stripeOption{
	{striping.Lustre, "posix.lustre.stripecount", "posix.lustre.stripesize", 0},
	{striping.BeeGFS, "posix.beegfs.numtargets", "posix.beegfs.chunksize", -1},
	{"", "stripecount", "stripesize", 0}, // These are mlior's own.
}

func isStriping(key string) bool {
	return slices.ContainsFunc(stripeOptions, func(o stripeOption) bool { return key == o.count || key == o.size })
}

// striping returns the stripe count and size that the test asked for. Each is "" if it was left to the default.
func (t *test) striping() (system striping.Kind, count, size string) {
	for _, o := range stripeOptions {
		countText, sizeText := t.command.values[o.count], t.command.values[o.size]
		if o.system == striping.Lustre { // Up to IOR 3.2 the list of options has them, even if a script set them.
			countText, sizeText = cmp.Or(t.settings["stripe count"], countText), cmp.Or(t.settings["Lustre stripe size"], sizeText)
		}
		if number, err := strconv.Atoi(countText); err == nil && number != o.defaultCount {
			count = strconv.Itoa(number)
		}
		if bytes, err := units.ParseBinarySize(sizeText); err == nil && bytes > 0 {
			size = units.Size(bytes).String()
		}
		if count != "" || size != "" {
			return o.system, count, size
		}
	}
	return "", "", ""
}

// layout holds only what was asked for, since IOR reads no layout back.
func (t *test) layout() *result.Layout {
	system, count, size := t.striping()
	var words []string
	if count != "" {
		words = append(words, "-c", count)
	}
	if size != "" {
		words = append(words, "-S", size)
	}
	if asked := cmp.Or(strings.Join(words, " "), t.command.values["stripe"]); asked != "" {
		return &result.Layout{FileSystem: string(system), Asked: asked}
	}
	return nil
}
