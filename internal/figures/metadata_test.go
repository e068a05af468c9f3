package figures

import (
	"testing"

	"github.com/mlior/mlior/result"
)

func TestAMetadataFigureNeedsEvidence(t *testing.T) {
	for _, test := range []struct {
		phase result.Phase
		data  string
		lacks result.WarningCode
	}{
		{result.Phase{Name: result.DirRemove}, "", result.UnsyncedWrite},
		{result.Phase{Name: result.FileCreate, Flushed: new(true)}, "timestamp", ""},
		{result.Phase{Name: result.FileCreate, Flushed: new(true), Bytes: 8}, "timestamp", result.ReducibleData},
		{result.Phase{Name: result.FileStat}, "", result.CachedMetadata},
		{result.Phase{Name: result.FileStat, SameHostShare: new(0.5), Revalidated: new(false)}, "", result.CachedMetadata},
		{result.Phase{Name: result.DirStat, SameHostShare: new(1.0), Revalidated: new(true)}, "", ""},
		{result.Phase{Name: result.FileRead, SameHostShare: new(0.0)}, "", ""},
		{result.Phase{Name: result.FileRead, Revalidated: new(true), Bytes: 8}, "unique", result.UncheckedCache},
	} {
		phase := test.phase
		phase.Operations, phase.Seconds, phase.OperationsPerSecond = 10, 1, new(10.0)
		run := &result.Run{Workload: result.WorkloadMdtest, Access: result.Access{API: "POSIX", Data: test.data}}
		if got := Codes(codesOf(missingEvidence(&phase, run)), ","); got != string(test.lacks) {
			t.Errorf("%+v lacks %q", test, got)
		}
	}
}
