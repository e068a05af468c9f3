package report

import (
	"bytes"
	"fmt"
	"io"
	"path"

	"github.com/dustin/go-humanize"

	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/workload/sheet"
	"github.com/mlior/mlior/result"
)

// filesShown keeps the list to a screen.
const filesShown = 16

// DryRun prints a plan.
func DryRun(w io.Writer, p *plan.Plan, run *result.Run, cycle Cycle) error {
	var text bytes.Buffer
	settings(&text, p, run, cycle)
	sheet.Line(&text, "Per rank", "%s", perRank(p, run.Ranks))
	if run.Plan.SpaceBytes > 0 {
		sheet.Line(&text, "Space", "%s, for %s on disk at once", units.Bytes(run.Plan.SpaceBytes), units.Plural(cycle.Held, "checkpoint"))
	} else {
		sheet.Line(&text, "Space", "none")
	}
	memory := units.Bytes(run.Plan.MemoryBytes-cycle.StagingBytes) + " of buffers"
	if cycle.StagingBytes > 0 {
		memory += " and " + units.Bytes(cycle.StagingBytes) + " of staging for --async"
	}
	sheet.Line(&text, "Memory", "%s in each rank, at most", memory)
	for _, note := range run.Notes {
		sheet.Line(&text, "Note", "%s", note)
	}
	files(&text, p, max(1, cycle.Step))
	_, err := text.WriteTo(w)
	return err
}

func perRank(p *plan.Plan, ranks int) string {
	least, most := p.ShardBytes()
	fewer, more := p.Shards/ranks, (p.Shards+ranks-1)/ranks
	switch {
	case ranks == 1:
		return fmt.Sprintf("%s, %s", units.Plural(p.Shards, "shard"), units.Bytes(p.Bytes))
	case fewer == 0:
		return fmt.Sprintf("1 shard, %s, on %d of the ranks", sizeRange(least, most), p.Shards)
	case fewer == more:
		return fmt.Sprintf("%s, %s", units.Plural(more, "shard"), sizeRange(least*int64(more), most*int64(more)))
	default:
		return fmt.Sprintf("%d or %d shards, %s", fewer, more, sizeRange(least*int64(fewer), most*int64(more)))
	}
}

func files(w io.Writer, p *plan.Plan, step int) {
	const columns = "%6v %22s  %s\n"
	fmt.Fprintf(w, "\n"+columns, "shard", "bytes", "file")
	shown, left := 0, int64(0)
	for _, group := range p.Groups {
		left += int64(group.Count) * group.Files
	}
	for shard := 0; shard < p.Shards && shown < filesShown; shard++ {
		own := p.ShardFiles(shard)
		for _, file := range own[:min(len(own), filesShown-shown)] {
			name := path.Join(p.Format.Folder(step), file.Name)
			if p.Format == plan.Shared {
				name += " at offset " + humanize.Comma(file.Offset)
			}
			fmt.Fprintf(w, columns, shard, humanize.Comma(file.Bytes), name)
			shown, left = shown+1, left-1
		}
	}
	if left > 0 {
		fmt.Fprintf(w, columns, "", "", "and "+humanize.Comma(left)+" more")
	}
	commit := p.Commit(step)
	fmt.Fprintf(w, columns, "commit", humanize.Comma(int64(len(commit.Content))), commit.Name)
}
