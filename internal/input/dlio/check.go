package dlio

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Activity is a part of a workload that a run may carry out or leave out.
type Activity int

// The activities.
const (
	Training   Activity = iota // any use of the data set
	Generating                 // making the data set
	Saving                     // checkpoints, during training or alone
	Loading
)

// onlyAs lists the keys that change an activity's I/O or its figure, each with the values,
// if any, at which it does what mlior does. Check refuses the others.
var onlyAs = map[Activity]map[string][]string{
	Training: {
		"workflow.evaluation":               falseWords,
		"dataset.compression":               {"none"},
		"dataset.enable_chunking":           falseWords,
		"dataset.hdf5.chunk_dims":           nil,
		"dataset.hdf5.max_shape":            nil,
		"dataset.hdf5.num_dset_per_record":  {"1"},
		"reader.data_loader":                {"pytorch", "tensorflow", "dali"},
		"reader.read_type":                  {"on_demand"},
		"reader.data_loader_classname":      nil,
		"reader.data_loader_sampler":        nil,
		"reader.reader_classname":           nil,
		"output.metric.exclude_start_steps": {"1"},
		"output.metric.exclude_end_steps":   {"0"},
	},
	Generating: {"dataset.num_files_eval": {"0"}},
	Saving: {
		"checkpoint.type":                 {"all_ranks"},
		"checkpoint.fsync":                trueWords,
		"checkpoint.rank_sync":            trueWords,
		"checkpoint.randomize_tensor":     trueWords,
		"checkpoint.checkpoint_mechanism": {"pt_save", "tf_save"},
	},
	Loading: {"checkpoint.recovery_rank_shift": trueWords},
}

// sectionsOf lists where an unknown key may change an activity, since a later DLIO may read it.
var sectionsOf = map[Activity][]string{
	Training: {"storage", "dataset", "reader", "train"},
	Saving:   {"storage", "checkpoint"},
}

// Check refuses a file that asks for other I/O in an activity than mlior does.
func (c *Config) Check(activity Activity) error {
	for _, key := range slices.Sorted(maps.Keys(c.limited)) {
		if allowed, matters := onlyAs[activity][key]; matters && !slices.Contains(allowed, c.limited[key]) {
			remedy := "remove it"
			if len(allowed) > 0 {
				remedy += ", or set it to " + allowed[0]
			}
			return fmt.Errorf("line %d: mlior cannot follow %s, and would measure something else; %s", c.lines[key], key, remedy)
		}
	}
	for _, key := range c.Unknown {
		if section, _, _ := strings.Cut(key, "."); slices.Contains(sectionsOf[activity], section) {
			return fmt.Errorf("mlior does not know the key %.100q, which may change the I/O; remove it", key)
		}
	}
	return nil
}
