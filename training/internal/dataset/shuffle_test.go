package dataset

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func permuted(count int64, seed uint64, epoch int) []int64 {
	p := newPermutation(count, seed, epoch)
	items := make([]int64, count)
	for i := range items {
		items[i] = p.at(int64(i))
	}
	return items
}

func TestEveryItemComesOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items := permuted(rapid.Int64Range(1, 3000).Draw(t, "count"), rapid.Uint64().Draw(t, "seed"), 0)
		slices.Sort(items)
		for i, item := range items {
			if item != int64(i) {
				t.Fatalf("item %d is missing", i)
			}
		}
	})
}

func TestSeedAndEpochDecideTheOrder(t *testing.T) {
	base := permuted(100, 1, 1)
	if !slices.Equal(base, permuted(100, 1, 1)) {
		t.Error("the same seed gave another order")
	}
	for _, other := range [][]int64{permuted(100, 1, 2), permuted(100, 2, 1), permuted(100, 2, 0)} {
		if slices.Equal(base, other) {
			t.Error("another seed or epoch gave the same order")
		}
	}
}

// Neighbours in a random order of n items lie n/3 apart on average. Less would favour read-ahead.
func TestNeighboursAreUnrelated(t *testing.T) {
	const count = 20000
	items, distance := permuted(count, 7, 0), 0.0
	for i := 1; i < count; i++ {
		distance += math.Abs(float64(items[i]-items[i-1])) / count
	}
	if share := distance / count; math.Abs(share-1.0/3) > 0.01 {
		t.Errorf("neighbours lie %.3f of the range apart, want a third", share)
	}
}
