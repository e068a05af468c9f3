package runner

import (
	"math"
	"math/rand/v2"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/metadata/internal/option"
	"github.com/mlior/mlior/metadata/internal/tree"
)

// settled is what rank 0 decides for all.
type settled struct {
	ReadBytes int64
	Data      payload.Kind
	Signature int32
	Seed      int
}

// settleData draws the seeds that the user has left open. A run on an earlier one's files takes
// their size and pattern from the first of them.
func (t *test) settleData() (err error) {
	if t.rank == 0 {
		if t.DetectsSize || t.DetectsData {
			first := (&itemSet{kind: tree.File, count: t.items}).walk(t, 0, false).At(0)
			t.session.Look("inspect", first.Name, func() { err = t.detect(first) })
		} else if !t.HasSignature() {
			t.Signature = rand.Int32()
		}
		if t.Random && t.Seed == 0 {
			t.Seed = 1 + rand.IntN(math.MaxInt32)
		}
		run, plan := t.session.Run, t.Planned(t.comm.Size())
		run.Plan, run.Access = plan.Plan, plan.Access
	}
	all := cluster.Broadcast(t.comm, settled{t.ReadBytes, t.Data, t.Signature, t.Seed})
	t.ReadBytes, t.Data, t.Signature, t.Seed = all.ReadBytes, all.Data, all.Signature, all.Seed
	return t.session.Agree(err)
}

// detect is not collective. It leaves a file that is missing, or whose data is bad, for the read to report.
func (t *test) detect(first tree.Item) error {
	const enough = 256 // bytes, to tell the patterns apart
	info, err := t.storage.Stat(first.Name)
	if err != nil {
		return nil
	}
	if t.DetectsSize {
		t.ReadBytes = min(info.Size, option.MaxFileBytes)
	}
	if !t.DetectsData {
		return nil
	}
	if t.ReadBytes == 0 {
		return exit.Usagef("-X has nothing to compare: %s is empty", first.Name)
	}
	start, _ := target.ReadFile(t.storage, first.Name, enough)
	signatures, kinds := []int32{t.Signature}, []payload.Kind{t.Data}
	if !t.HasSignature() {
		signatures = payload.SignaturesIn(start)
	}
	if !t.DataGiven {
		kinds = append(kinds, payload.Unique, payload.Timestamp, payload.Offset, payload.Incompressible, payload.Random)
	}
	for _, kind := range kinds {
		for _, signature := range signatures {
			if _, found := payload.NewSmallFiles(kind, signature, 0, 0, int64(len(start))).Check(start, payload.SmallFile{Number: first.Number, Serial: first.Serial}); found == "" {
				t.Data, t.Signature = kind, signature
				return nil
			}
		}
	}
	if t.HasSignature() {
		return nil
	}
	return exit.Usagef("-X cannot tell from %s what the files should hold, or that file is damaged: give the -G and --dataPacketType of the run that wrote them", first.Name)
}
