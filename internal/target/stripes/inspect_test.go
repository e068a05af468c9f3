package stripes

import (
	"slices"
	"testing"

	"github.com/mlior/mlior/striping"
)

func TestTargetsWithData(t *testing.T) {
	const mib = 1 << 20
	component := striping.Component{Start: 5 * mib, End: 64 * mib, StripeBytes: mib, Targets: []int{7, 8, 9}}
	for size, want := range map[int64][]int{0: nil, 5 * mib: nil, 5*mib + 1: {9}, 7 * mib: {9, 7}, 1 << 50: {9, 7, 8}} {
		if got := targetsWithData(component, size); !slices.Equal(got, want) {
			t.Errorf("a file of %d bytes uses %v, want %v", size, got, want)
		}
	}
}
