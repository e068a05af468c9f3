package sweep

import (
	"slices"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/workload"
	"github.com/mlior/mlior/internal/workload/kinds"
	"github.com/mlior/mlior/jobs/internal/spec"
	"github.com/mlior/mlior/result"
)

// Work is all that a rank needs to know of a point. It travels as JSON.
type Work struct {
	Workload     result.Workload
	Options      Options
	Placement    Placement
	BytesPerRank float64 // 0 unless the step has a size
}

// Configure returns the workload with its options set, sized, and ready to plan or run in dir.
// Its runs name shownDir instead.
func (w *Work) Configure(dir, shownDir string, keep bool) (workload.Config, error) {
	config, err := w.unfitted(keep)
	if err != nil {
		return nil, err
	}
	err = config.Fit(workload.Point{Dir: dir, ShownDir: shownDir, Ranks: w.Placement.Ranks, BytesPerRank: w.BytesPerRank})
	return config, exit.With(exit.Usage, err)
}

// unfitted returns the workload with only its options set.
func (w *Work) unfitted(keep bool) (workload.Config, error) {
	kind, err := kinds.Find(w.Workload)
	if err != nil {
		return nil, err
	}
	config, options := kind.New(), w.Options
	if keep && config.Flags().Lookup(spec.Keep) != nil {
		options = options.With(spec.Keep, "true")
	}
	for _, option := range options {
		if err := config.Flags().Set(option.Name, option.Value); err != nil {
			return nil, exit.With(exit.Usage, err)
		}
	}
	return config, nil
}

// Options are a workload's settings under their canonical names. They are never changed in place.
type Options []result.Option

// Get returns an option's value, or "".
func (o Options) Get(name string) string {
	return lists.Find(o, func(option result.Option) bool { return option.Name == name }).Value
}

// With returns the options with one more, or one changed.
func (o Options) With(name, value string) Options {
	others := lists.Where(o, func(option result.Option) bool { return option.Name != name })
	return append(others, result.Option{Name: name, Value: value})
}

func (o Options) only(names []string) Options {
	return lists.Where(o, func(option result.Option) bool { return slices.Contains(names, option.Name) })
}
