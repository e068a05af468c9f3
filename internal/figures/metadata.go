package figures

import (
	"cmp"
	"strings"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

// items is the option that counts one task's files.
const items = "items"

// mdtestSettings reads options under the names that package metadata gives them.
func mdtestSettings(run *result.Run) Settings {
	return Settings{
		{Name: "api", Value: strings.ToUpper(run.Access.API)}, {Name: "unique-dir", Value: cmp.Or(option(run, "unique-dir"), "false")},
		number("file-size", float64(run.Access.TransferBytes)), fromText("depth", option(run, "depth")), fromText("branch", option(run, "branch")),
		choice("shared-file", run.Access.SharedFile, "true", ""), choice("calls", run.Access.Collective, "collective", ""),
	}
}

// metadataEvidence is the Evidence of phases that count operations on files and folders.
func metadataEvidence(phase *result.Phase, run *result.Run) []result.Warning {
	var l lacks
	lookup := phase.Name == result.DirStat || phase.Name == result.FileStat || phase.Name == result.FileRead
	switch share := phase.SameHostShare; {
	case phase.Bytes > 0:
		return transferEvidence(phase, run)
	case !lookup:
		l.unless(isTrue(phase.Flushed), result.UnsyncedWrite, "nothing shows that the changes were flushed before the clock stopped")
	case isTrue(phase.Revalidated):
	case share != nil:
		l.unless(*share <= CachedLimit, result.CachedMetadata, units.Percent(*share)+" of the items were looked up on a host that had made or met them")
	default:
		l.unless(false, result.CachedMetadata, "nothing shows that the items were looked up on hosts that had not met them, or that the server was asked")
	}
	return l
}
