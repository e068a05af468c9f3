package pattern

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

const page = 4096

func offsets(walk Walk) []int64 {
	var all []int64
	for offset, ok := walk.Next(); ok; offset, ok = walk.Next() {
		all = append(all, offset)
	}
	return all
}

func TestGeneratorsMatchRecordedValues(t *testing.T) {
	libc := newLibcRandom(42)
	if got := []uint32{libc.draw(), libc.draw(), libc.draw()}; !slices.Equal(got, []uint32{71876166, 708592740, 1483128881}) {
		t.Errorf("rand from seed 42: %v", got)
	}
	blocks := blockRandom{low: 42}
	if got := []uint64{blocks.draw() % 256, blocks.draw() % 256, blocks.draw() % 256, blocks.draw() % 256}; !slices.Equal(got, []uint64{176, 200, 22, 136}) {
		t.Errorf("blocks from seed 42: %v", got)
	}
}

// The orders were recorded from IOR's own calls.
func TestOrdersMatchIOR(t *testing.T) {
	private := Geometry{Tasks: 2, Block: 8 * page, Transfer: page, Segments: 1}
	shared := Geometry{Tasks: 3, Shared: true, Block: 4 * page, Transfer: page, Segments: 2}
	privatePicks := Geometry{Tasks: 2, Block: 2 * page, Transfer: page, Segments: 4}
	sharedPicks := Geometry{Tasks: 2, Shared: true, Block: page, Transfer: page, Segments: 6}
	for name, test := range map[string]struct {
		walk  func(task int) Walk
		pages [][]int64
	}{
		"in order": {shared.InOrder, [][]int64{{0, 1, 2, 3, 12, 13, 14, 15}, {4, 5, 6, 7, 16, 17, 18, 19}}},
		"-z -F": {func(task int) Walk { return private.Shuffled(task, Shuffle{Seed: 11}) },
			[][]int64{{7, 3, 5, 4, 2, 0, 6, 1}, {3, 5, 1, 4, 0, 6, 7, 2}}},
		"-z": {func(task int) Walk {
			return shared.Shuffled(task, Shuffle{Seed: 42, Deal: true, SegmentsInOrder: true})
		},
			[][]int64{{3, 0, 1, 10, 7, 15, 12, 13, 22, 19}, {6, 4, 5, 18, 16, 17}, {9, 8, 11, 2, 21, 20, 23, 14}}},
		"-z -z -F": {func(task int) Walk { return privatePicks.RandomBlocks(task, 42, 256*page) },
			[][]int64{{96, 97, 144, 145, 44, 45, 16, 17}, {246, 247, 170, 171, 152, 153, 44, 45}}},
		"-z -z": {func(task int) Walk { return sharedPicks.RandomBlocks(task, 42, 768*page) },
			[][]int64{{688, 456, 534, 392, 21, 519}, {608, 400, 45, 322, 751, 393}}},
	} {
		for task, want := range test.pages {
			got := offsets(test.walk(task))
			for i := range got {
				got[i] /= page
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s, task %d:\n%s", name, task, diff)
			}
		}
	}
}

func anyGeometry(t *rapid.T) Geometry {
	transfer := 8 * rapid.Int64Range(1, 6000).Draw(t, "words")
	return Geometry{
		Tasks: rapid.IntRange(1, 9).Draw(t, "tasks"), Shared: rapid.Bool().Draw(t, "shared"), Transfer: transfer,
		Block: transfer * rapid.Int64Range(1, 20).Draw(t, "transfers"), Segments: rapid.Int64Range(0, 6).Draw(t, "segments"),
	}
}

func anyOrder(t *rapid.T, g Geometry) func(task int) Walk {
	if rapid.Bool().Draw(t, "sequential") {
		return g.InOrder
	}
	shuffle := Shuffle{rapid.Int32().Draw(t, "seed"), rapid.Bool().Draw(t, "deal"), rapid.Bool().Draw(t, "segments in order")}
	limit := rapid.SampledFrom([]int64{1, 3, 8, ListLimit}).Draw(t, "list limit")
	return func(task int) Walk { return g.shuffled(task, shuffle, limit) }
}

func TestEveryByteIsWrittenOnceAndReadOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := anyGeometry(t)
		order, placement := anyOrder(t, g), anyPlacement(t, g.Tasks)
		for name, sources := range allShifts(t, placement) {
			files := make([][]int64, g.Files())
			for _, source := range sources {
				files[source%len(files)] = append(files[source%len(files)], offsets(order(source))...)
			}
			for _, file := range files {
				slices.Sort(file)
				for i, offset := range file {
					if offset != int64(i)*g.Transfer {
						t.Fatalf("%s: transfer %d of the file is at %d", name, i, offset)
					}
				}
				if covered := int64(len(file)) * g.Transfer; covered != g.FileBytes() {
					t.Fatalf("%s: covered %d bytes of %d", name, covered, g.FileBytes())
				}
			}
		}
	})
}

func TestRewindAndSampleAgreeWithNext(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := anyGeometry(t)
		walk := anyOrder(t, g)(g.Tasks - 1)
		if rapid.Bool().Draw(t, "random blocks") {
			walk = g.RandomBlocks(g.Tasks-1, rapid.Int32().Draw(t, "block seed"), 50*g.Block+1)
		}
		first := offsets(walk)
		walk.Rewind()
		list, isList := walk.(*listed)
		if exact := !isList || list.dealt == g.segmentBytes(); exact {
			if walk.Length() != int64(len(first)) {
				t.Fatalf("Length is %d for %d transfers", walk.Length(), len(first))
			}
			for i := 0; i < len(first); i += 3 {
				if got := walk.Sample(int64(i)); got != first[i] {
					t.Fatalf("sample %d is %d, want %d", i, got, first[i])
				}
			}
		}
		if second := offsets(walk); !slices.Equal(first, second) {
			t.Fatalf("after Rewind: %v, want %v", second, first)
		}
	})
}

func TestSegmentsInOrderFillsFromTheFront(t *testing.T) {
	for _, g := range []Geometry{{3, true, 8 * page, page, 5}, {3, false, 8 * page, page, 5}} {
		for _, deal := range []bool{false, true} {
			all := offsets(g.Shuffled(1, Shuffle{Seed: 1, Deal: deal, SegmentsInOrder: true}))
			if !slices.IsSortedFunc(all, func(a, b int64) int { return int(a/g.segmentBytes() - b/g.segmentBytes()) }) || slices.IsSorted(all) {
				t.Errorf("%+v, deal %v: %v", g, deal, all)
			}
		}
	}
}

// A shuffle that kept neighbours together would let read-ahead serve a random read.
func TestShufflesScatter(t *testing.T) {
	const transfers = 1 << 14
	for _, g := range []Geometry{{1, false, page, page, transfers}, {2, true, 4 * page, page, transfers / 4}} {
		all := offsets(g.Shuffled(0, Shuffle{Seed: 7, Deal: g.Shared}))
		near, rising := 0, 0
		for i := 1; i < len(all); i++ {
			if step := all[i] - all[i-1]; step > 0 {
				rising++
				if step <= 32*page {
					near++
				}
			}
		}
		if near > len(all)/100 || rising < len(all)*45/100 || rising > len(all)*55/100 {
			t.Errorf("%+v: of %d steps, %d rise and %d are short", g, len(all), rising, near)
		}
	}
}

func TestSeedZeroPicksManyBlocks(t *testing.T) {
	picks := offsets(Geometry{1, true, page, page, 100}.RandomBlocks(0, 0, 1000*page))
	slices.Sort(picks)
	if distinct := len(slices.Compact(picks)); distinct < 80 {
		t.Errorf("100 picks of 1000 blocks hit %d", distinct)
	}
}

func TestHugeWalksAllocateNothing(t *testing.T) {
	huge := Geometry{Tasks: 2, Shared: true, Block: 1 << 50, Transfer: page, Segments: 1000}
	for name, walk := range map[string]Walk{
		"in order": huge.InOrder(1), "random blocks": huge.RandomBlocks(1, 1, 1<<60),
		"permuted": huge.Shuffled(1, Shuffle{}), "dealt": huge.shuffled(1, Shuffle{Deal: true, SegmentsInOrder: true}, 4),
	} {
		steps := func() {
			for range 10_000 {
				if offset, ok := walk.Next(); !ok || offset < 0 || offset >= huge.FileBytes() {
					t.Fatalf("%s: offset %d, %v", name, offset, ok)
				}
			}
		}
		if allocations := testing.AllocsPerRun(2, steps); allocations > 0 {
			t.Errorf("%s: %v allocations", name, allocations)
		}
	}
}

func TestNames(t *testing.T) {
	for want, names := range map[string]Names{
		"a":                   {Paths: []string{"a", "b"}, TaskFolder: true},
		"a.2":                 {Paths: []string{"a"}, PerRepetition: true},
		"b.00000003":          {Paths: []string{"a", "b"}, PerTask: true},
		"3/data.00000003":     {Paths: []string{"data"}, PerTask: true, TaskFolder: true},
		"/x/3/y.00000003.2":   {Paths: []string{"/x/y"}, PerTask: true, TaskFolder: true, PerRepetition: true},
		"100%d/data.00000003": {Paths: []string{"100%d/data"}, PerTask: true},
	} {
		if got := names.File(3, 2); got != want {
			t.Errorf("%+v: got %s, want %s", names, got, want)
		}
	}
}
