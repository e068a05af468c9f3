package plan

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestCallsCoverEveryByteOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, _ := New(anySpec(t))
		threads, alignment := rapid.IntRange(1, 5).Draw(t, "workers"), rapid.SampledFrom([]int64{0, 4096}).Draw(t, "alignment")
		most := max(4096, p.Bytes/200/4096*4096)
		calls, sizes := map[string][][2]int64{}, map[string]int64{}
		for shard := range p.Shards {
			files := p.ShardFiles(shard)
			for _, file := range files {
				sizes[file.Name] += file.Bytes
			}
			for _, part := range slices.Concat(p.Split(files, threads, alignment)...) {
				walk := part.Walk(most)
				for offset, size, ok := walk.Next(); ok; offset, size, ok = walk.Next() {
					if !part.Tail && size%max(1, alignment) != 0 {
						t.Fatalf("%s: an unaligned call of %d bytes", part.Name, size)
					}
					calls[part.Name] = append(calls[part.Name], [2]int64{offset, size})
				}
			}
		}
		for name, size := range sizes {
			checkCover(t, calls[name], size, most, alignment)
		}
	})
}

func checkCover(t *rapid.T, calls [][2]int64, size, most, alignment int64) {
	slices.SortFunc(calls, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
	var end int64
	for _, call := range calls {
		if call[0] != end || call[1] < 1 || call[1] > most || call[0]%max(1, alignment) != 0 {
			t.Fatalf("call %v follows offset %d", call, end)
		}
		end += call[1]
	}
	if end != size {
		t.Fatalf("calls end at %d of %d", end, size)
	}
}

func TestFewShardsSpreadOverHosts(t *testing.T) {
	if got := Deal(3, []int{0, 0, 0, 1, 1, 2}, nil); !slices.Equal(got, []int{0, 3, 5}) {
		t.Errorf("3 shards go to ranks %v", got)
	}
	if got := Readers([]int{0}, []int{0, 0, 1, 1}); got[0] != 2 {
		t.Errorf("a lone shard is read by rank %v", got)
	}
}

func TestReadersAvoidTheWritersHost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hostOf := rapid.SliceOfN(rapid.IntRange(0, 3), 1, 12).Draw(t, "hosts")
		writers := rapid.SliceOfN(rapid.IntRange(-1, 3), 1, 30).Draw(t, "writers")
		perRank, reads, wrote, same := make([]int, len(hostOf)), map[int]int{}, map[int]int{}, 0
		for shard, rank := range Readers(writers, hostOf) {
			perRank[rank]++
			reads[hostOf[rank]]++
			wrote[writers[shard]]++
			if hostOf[rank] == writers[shard] {
				same++
			}
		}
		unavoidable := 0
		for host := range reads {
			unavoidable += max(0, reads[host]+wrote[host]-len(writers))
		}
		if slices.Max(perRank)-slices.Min(perRank) > 1 || same != unavoidable {
			t.Fatalf("shards per rank %v; %d read by their writer's host, where %d must be", perRank, same, unavoidable)
		}
	})
}
