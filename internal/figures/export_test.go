package figures

import (
	"slices"
	"testing"
)

var MLPerfBytes = mlperfBytes

// AddRows extends the table until the test ends.
func AddRows(t *testing.T, workload Workload, rows ...Figure) {
	t.Helper()
	oldWorkloads, oldTable := Workloads, table
	t.Cleanup(func() { Workloads, table = oldWorkloads, oldTable })
	Workloads, table = append(slices.Clip(Workloads), workload), slices.Concat(table, rows)
}
