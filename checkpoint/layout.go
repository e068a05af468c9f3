package checkpoint

import (
	"path/filepath"

	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/result"
)

// inspectLayout reads back the layouts of a step's files. They are dealt out afresh, so
// that one which several shards of a load have read counts once.
func (r *runner) inspectLayout(step int, measured *result.Phase) {
	var paths []string
	for shard := r.comm.Rank(); shard < r.plan.Shards; shard += r.ranks {
		for _, file := range r.plan.ShardFiles(shard) {
			if file.Offset == 0 { // of the shared file, only the first shard's part
				paths = append(paths, filepath.Join(r.folder.StepPath(step), file.Name))
			}
		}
	}
	use := stripes.Use{SharedFile: r.plan.Format == plan.Shared, TransferBytes: r.transfer}
	measured.Warnings = append(measured.Warnings, r.session.InspectLayout(&r.config.stripe, paths, use)...)
}
