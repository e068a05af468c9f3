package plan

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestThinKeepsTheMix(t *testing.T) {
	sizes := slices.Repeat([]int64{10, 1000, 0, 10, 50_000}, 25)
	var got []int64
	for _, item := range thin(sizes, 0.09) {
		got = append(got, item.size)
	}
	if want := []int64{10, 1000, 10, 50_000, 10, 1000, 10, 50_000, 10, 12_745}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestThinCutsOneItemAtMost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes, scale := rapid.SliceOf(rapid.Int64Range(0, 1<<20)).Draw(t, "sizes"), rapid.Float64Range(1e-9, 1).Draw(t, "scale")
		var full, total int64
		for _, size := range sizes {
			full += size
		}
		list, used := thin(sizes, scale), map[int]bool{}
		for i, item := range list {
			whole := sizes[item.index]
			if used[item.index] || item.size < 1 || item.size > whole || (item.size < whole && i < len(list)-1) {
				t.Fatalf("%v of %v", list, sizes)
			}
			used[item.index], total = true, total+item.size
		}
		if math.Abs(float64(total)-scale*float64(full)) > 1 {
			t.Fatalf("%d of %d bytes", total, full)
		}
	})
}

func meanCall(p *Plan) float64 {
	var calls float64
	for shard := range p.Shards {
		for _, part := range p.Split(p.ShardFiles(shard), 1, 0)[0] {
			walk := part.Walk(16 << 20)
			for _, _, ok := walk.Next(); ok; _, _, ok = walk.Next() {
				calls++
			}
		}
	}
	return float64(p.Bytes) / calls
}

func TestScaleKeepsCallsInEveryLayout(t *testing.T) {
	const scale = 0.02
	for _, name := range []string{"gpt3-13b", "mlperf-8b", "mlperf-405b"} {
		for _, layout := range formats {
			full := mustPlan(t, preset(t, name), layout, 0)
			spec := full.Spec
			spec.Scale = scale
			small, err := New(spec)
			if err != nil {
				t.Fatal(err)
			}
			calls, bytes := meanCall(small)/meanCall(full), float64(small.Bytes)/float64(full.Bytes)/scale
			if calls < 0.67 || calls > 1.5 || math.Abs(bytes-1) > 0.001 || small.Shards != full.Shards {
				t.Errorf("%s as %s: calls are %.2f times their real size, and bytes %.4f times the scale's", name, layout, calls, bytes)
			}
		}
	}
}
