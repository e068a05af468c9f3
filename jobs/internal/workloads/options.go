package workloads

import (
	"slices"

	"github.com/mlior/mlior/result"
)

// Generate is the option with which a train step makes its own data set.
const Generate = "generate"

// Options are a workload's settings under their canonical names. They are never changed in place.
type Options []result.Option

// Get returns an option's value, or "".
func (o Options) Get(name string) string {
	for _, option := range o {
		if option.Name == name {
			return option.Value
		}
	}
	return ""
}

func (o Options) isOn(name string) bool {
	return !slices.Contains([]string{"", "0", "false"}, o.Get(name))
}

// With returns the options with one more, or one changed.
func (o Options) With(name, value string) Options {
	others := slices.DeleteFunc(slices.Clone(o), func(option result.Option) bool { return option.Name == name })
	return append(others, result.Option{Name: name, Value: value})
}

// OfData returns the options of a dataset step that a train step needs to plan for its data.
func (o Options) OfData() Options {
	return slices.DeleteFunc(slices.Clone(o), func(option result.Option) bool { return !DescribesData(option.Name) })
}

// DescribesData reports whether an option says what a data set holds.
func DescribesData(name string) bool {
	return slices.Contains([]string{
		"workload", "format", "files", "samples", "samples-per-file", "sample-size", "sample-stdev", "scale",
	}, name)
}
