package pattern

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func anyPlacement(t *rapid.T, tasks int) Placement {
	placement := Placement{0}
	for len(placement) < tasks {
		placement = append(placement, rapid.IntRange(0, placement.Hosts()).Draw(t, "host"))
	}
	return placement
}

func allShifts(t *rapid.T, p Placement) map[string]Sources {
	nodes, seed := rapid.IntRange(-3, 9).Draw(t, "-Q"), rapid.Int32().Draw(t, "-X")
	read, check := p.Constant(nodes, rapid.IntRange(0, 3).Draw(t, "stated tasks per node"))
	return map[string]Sources{"none": p.Own(), "-C": read, "-C -W": check, "-Z": p.Random(nodes, seed), "-Z -Z": p.Shuffled(seed)}
}

func TestShiftsLeaveTheHostWheneverTheyCan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := anyPlacement(t, rapid.IntRange(2, 24).Draw(t, "tasks"))
		largest := 0
		for host := range p.Hosts() {
			largest = max(largest, len(p.byHost()[host]))
		}
		nodes := rapid.IntRange(-3, 9).Draw(t, "-Q")
		constant, _ := p.Constant(nodes, 0)
		for name, sources := range map[string]Sources{"-C": constant, "-Z": p.Random(nodes, rapid.Int32().Draw(t, "-X"))} {
			local := 0
			for task, source := range sources {
				if source == task {
					t.Fatalf("%s: task %d reads its own data", name, task)
				}
				if p[source] == p[task] {
					local++
				}
			}
			if fewest := max(2*largest-len(p), 0); local != fewest {
				t.Fatalf("%s on %v: %v leaves %d tasks on their host, want %d", name, p, sources, local, fewest)
			}
		}
	})
}

func TestConstantKeepsIORsShiftWhereItWorks(t *testing.T) {
	for _, test := range []struct {
		placement     Placement
		nodes, stated int
		read, check   Sources
	}{
		{Placement{0, 0, 1, 1, 2, 2}, 1, 0, Sources{2, 3, 4, 5, 0, 1}, Sources{4, 5, 0, 1, 2, 3}},
		{Placement{0, 0, 1, 1, 2, 2}, 2, 0, Sources{4, 5, 0, 1, 2, 3}, Sources{0, 1, 2, 3, 4, 5}},
		{Placement{0, 1, 2, 0, 1, 2}, 1, 0, Sources{1, 2, 3, 4, 5, 0}, Sources{2, 3, 4, 5, 0, 1}},
		{Placement{0, 0, 0, 0}, 3, 1, Sources{3, 0, 1, 2}, Sources{0, 1, 2, 3}},
		{Placement{0, 0, 0, 0}, 1, 0, Sources{1, 2, 3, 0}, Sources{0, 1, 2, 3}},
		{Placement{0, 0, 1, 1}, 2, 0, Sources{2, 3, 0, 1}, Sources{0, 1, 2, 3}},
	} {
		if read, check := test.placement.Constant(test.nodes, test.stated); !slices.Equal(read, test.read) || !slices.Equal(check, test.check) {
			t.Errorf("%+v: got %v and %v", test, read, check)
		}
	}
}

// The permutations were recorded from IOR's own calls.
func TestShuffledTasksMatchIOR(t *testing.T) {
	for seed, want := range map[int32]Sources{3: {2, 0, 1, 3}, 13: {2, 3, 1, 0}, 14: {3, 0, 1, 2}} {
		if got := make(Placement, 4).Shuffled(seed); !slices.Equal(got, want) {
			t.Errorf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}

func TestRandomKeepsItsDistance(t *testing.T) {
	p := Placement{0, 0, 1, 1, 2, 2, 3, 3, 4, 4}
	for seed := range int32(20) {
		for task, source := range p.Random(3, seed) {
			if modulo(p[source]-p[task], 5) < 3 {
				t.Fatalf("seed %d: task %d reads %d", seed, task, source)
			}
		}
	}
}
