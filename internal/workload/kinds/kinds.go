// Package kinds is the one list of workloads.
package kinds

import (
	"fmt"

	"github.com/mlior/mlior/checkpoint"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/workload"
	"github.com/mlior/mlior/ior"
	"github.com/mlior/mlior/metadata"
	"github.com/mlior/mlior/result"
	"github.com/mlior/mlior/training"
)

// All lists the workloads. Each is a command, and can be a step of a job.
var All = []*workload.Kind{ior.Kind, metadata.Kind, checkpoint.Kind, training.DatasetKind, training.TrainKind}

// Default is the workload of a command line or a job's step that names none.
var Default = ior.Kind

// Find returns the workload of this name.
func Find(name result.Workload) (*workload.Kind, error) {
	for _, kind := range All {
		if kind.Name == name {
			return kind, nil
		}
	}
	return nil, fmt.Errorf("there is no workload %q", name)
}

// Names lists the workloads for which keep is true.
func Names(keep func(*workload.Kind) bool) []string {
	return lists.Map(lists.Where(All, keep), func(kind *workload.Kind) string { return string(kind.Name) })
}
