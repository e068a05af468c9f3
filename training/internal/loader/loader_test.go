package loader

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/mlior/mlior/training/internal/dataset"
	"github.com/mlior/mlior/training/internal/format"
	"github.com/mlior/mlior/training/internal/preset"
)

func anySet(t *rapid.T) *dataset.Set {
	set := &dataset.Set{}
	set.Format = format.Format(rapid.SampledFrom(format.Names()).Draw(t, "format"))
	if rapid.Bool().Draw(t, "equal parts") {
		set.Samples = rapid.Int64Range(1, 500).Draw(t, "samples")
		set.SamplesPerPart = rapid.Int64Range(1, set.Samples).Draw(t, "per part")
		set.Parts = (set.Samples + set.SamplesPerPart - 1) / set.SamplesPerPart
		return set
	}
	for _, count := range rapid.SliceOfN(rapid.Int64Range(0, 40), 1, 20).Draw(t, "counts") {
		set.Table.Firsts.Add(set.Samples)
		set.Parts, set.Samples = set.Parts+1, set.Samples+count
	}
	set.Table.Firsts.Add(set.Samples)
	return set
}

func TestEachSampleIsReadOnceBarTheLastBatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set, ranks := anySet(t), rapid.IntRange(1, 7).Draw(t, "ranks")
		schedule := Schedule{
			Set: set, Readers: rapid.IntRange(1, 9).Draw(t, "readers"), Batch: rapid.Int64Range(1, 9).Draw(t, "batch"),
			Order: set.NewOrder(rapid.Bool().Draw(t, "shuffled"), rapid.Uint64().Draw(t, "seed"), rapid.IntRange(0, 5).Draw(t, "epoch")),
		}
		schedule.Steps = preset.Steps(set.Samples, schedule.Batch, ranks)
		seen := map[int64]bool{}
		for schedule.Rank = range ranks {
			shares := schedule.shares()
			for step := range schedule.Steps {
				share := &shares[step%int64(schedule.Readers)]
				share.batches--
				for range schedule.Batch {
					sample := share.order.Next()
					if seen[sample] || sample < 0 || sample >= set.Samples {
						t.Fatalf("sample %d comes twice or does not exist", sample)
					}
					seen[sample] = true
				}
			}
			for reader := range shares {
				if shares[reader].batches != 0 {
					t.Fatalf("reader %d makes %d batches more than are taken", reader, shares[reader].batches)
				}
			}
		}
		if dropped := set.Samples - int64(len(seen)); dropped >= schedule.Batch*int64(ranks) {
			t.Fatalf("%d samples were not read", dropped)
		}
	})
}

func TestWakingLateNeitherCountsAsAWaitNorHidesOne(t *testing.T) {
	const s, late = time.Second, 200 * time.Millisecond
	var times timetable
	// With 1 s of compute, batches that are whole at these times keep it waiting 3, 0, 0.5, 0 and 0.1 s.
	for _, c := range []struct{ ready, wait time.Duration }{{3 * s, 3 * s}, {3 * s, 0}, {5*s + s/2, s / 2}, {6 * s, 0}, {7*s + 6*s/10, s / 10}} {
		wait, end := times.step(c.ready, s)
		if wait != c.wait {
			t.Fatalf("the batch of %v was awaited %v, want %v", c.ready, wait, c.wait)
		}
		times.join(s, wait, end+late)
	}
}

func TestMemoryDoesNotGrowWithTheSamples(t *testing.T) {
	bytes := func(samples, mean int64, prefetch int) int64 {
		set := &dataset.Set{}
		set.Spec = dataset.Spec{Format: format.Indexed, Origin: dataset.Generated, Samples: samples, Bytes: samples * mean}
		return NewMemory(set, 64, prefetch, 4<<20, false).Bytes()
	}
	if few, many := bytes(1e3, 4096, 2), bytes(1e9, 4096, 2); few != many || few != 4096+2*64*4096 {
		t.Errorf("%d bytes for a thousand samples and %d for a billion", few, many)
	}
	if huge := bytes(100, 1<<30, 3); huge != 4096+3*largestSlot {
		t.Errorf("%d bytes for batches of 64 GiB", huge)
	}
}
