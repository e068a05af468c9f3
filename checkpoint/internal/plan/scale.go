package plan

import (
	"maps"
	"math"
	"slices"
)

// kept is what a scaled checkpoint holds of one of a list of tensors or files.
type kept struct {
	index int
	size  int64
}

func scaled(size int64, scale float64) int64 {
	if scale == 1 {
		return size
	}
	return min(size, int64(math.Round(float64(size)*scale)))
}

// thin keeps a share of a list's total, and at least 1, by leaving items out. Each size
// keeps its share of the items, to the nearest whole one, and what that leaves over passes
// to the next larger size. One item is cut to make up the total. It comes last, so that it
// shifts no other's offset. Empty items are dropped.
//
// A manifest stores only the scale, so a change here needs a new manifest version.
func thin(sizes []int64, scale float64) []kept {
	var total int64
	counts := map[int64]int64{}
	for _, size := range sizes {
		if size > 0 {
			total += size
			counts[size]++
		}
	}
	budget := max(scaled(total, scale), min(total, 1))
	var passed, taken, cutFrom int64
	for _, size := range slices.Sorted(maps.Keys(counts)) {
		passed += size * counts[size]
		owed := max(0, scaled(passed, scale)-taken)
		count := min(counts[size], (owed+size/2)/size, (budget-taken)/size)
		if count < counts[size] {
			cutFrom = size
		}
		counts[size] = count
		taken += count * size
	}

	var list []kept
	cut := kept{size: budget - taken}
	for index, size := range sizes {
		if counts[size] > 0 {
			counts[size]--
			list = append(list, kept{index, size})
		} else if size == cutFrom {
			cut.index = index
		}
	}
	if cut.size > 0 {
		list = append(list, cut)
	}
	return list
}

// shrink is how version 1 of the manifest scaled: every item got smaller. Scaling applies
// to offsets, so that rounding does not add up, and leaves a byte at least.
func shrink(sizes []int64, scale float64) []kept {
	var list []kept
	var passed, taken int64
	for index, size := range sizes {
		passed += size
		if end := max(scaled(passed, scale), min(passed, 1)); end > taken {
			list = append(list, kept{index, end - taken})
			taken = end
		}
	}
	return list
}
