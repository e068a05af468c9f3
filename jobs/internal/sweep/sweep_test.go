package sweep

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/jobs/internal/spec"
	"github.com/mlior/mlior/result"
)

// uneven has its ranks dealt round three hosts, as some launchers do.
var uneven = Allocation{
	{[]int{0, 3, 6, 7}, 8 * units.GiB},
	{[]int{1, 4}, 8 * units.GiB},
	{[]int{2, 5}, 4 * units.GiB},
}

func expand(t *testing.T, steps string) ([]*Point, error) {
	t.Helper()
	job, err := spec.Read("a.yaml", []byte("steps: ["+steps+"]"), nil)
	if err != nil {
		t.Fatal(err)
	}
	return Expand(job, uneven)
}

// fitted returns the options that the first point would run with.
func fitted(t *testing.T, step string) (Options, error) {
	t.Helper()
	points, err := expand(t, step)
	if err != nil {
		return nil, err
	}
	config, err := points[0].Configure(".", ".", false)
	if err != nil {
		return nil, err
	}
	runs, err := config.Plan(points[0].Placement.Ranks)
	if err != nil {
		return nil, err
	}
	return runs[0].Options, nil
}

func ranksOf(allocation Allocation) (ranks []int) {
	for _, host := range allocation {
		ranks = append(ranks, host.Ranks...)
	}
	return ranks
}

func TestPlacement(t *testing.T) {
	for step, want := range map[string][]string{
		"{}":                {"[0 3 6 7 1 4 2 5]"},
		"{ranks: doubling}": {"ranks=1[0]", "ranks=2[0 3]", "ranks=4[0 3 6 7]", "ranks=8[0 3 6 7 1 4 2 5]"},
		"{ranks: 4, placement: [packed, spread]}":  {"placement=packed[0 3 6 7]", "placement=spread[0 3 1 2]"},
		"{hosts: [1, 15%, 50%]}":                   {"hosts=1[0 3 6 7]", "hosts=2[0 3 6 7 1 4]"},
		"{ranks: 50% of nodes}":                    {"[0 3 6 7 1 4]"},
		"{hosts: 2, ranks: doubling}":              {"ranks=2[0 1]", "ranks=4[0 3 1 4]", "ranks=6[0 3 6 7 1 4]"},
		"{hosts: [1, 3], ranks-per-host: [1,all]}": {"hosts=1 ranks-per-host=1[0]", "hosts=1 ranks-per-host=4[0 3 6 7]", "hosts=3 ranks-per-host=1[0 1 2]", "hosts=3 ranks-per-host=2[0 3 1 4 2 5]"},
	} {
		points, err := expand(t, step)
		var got []string
		for _, point := range points {
			placed := uneven.Place(point.Placement)
			got = append(got, strings.TrimSpace(strings.TrimPrefix(point.Label(), "ior"))+fmt.Sprint(ranksOf(placed)))
			if point.Hosts != len(placed) {
				t.Errorf("%s: %d hosts, placed on %d", point.Label(), point.Hosts, len(placed))
			}
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", step, err, diff)
		}
	}
}

func TestAnyPlacementUsesEachRankOnceAndEvenly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var hosts []result.Host
		for _, ranks := range rapid.SliceOfN(rapid.IntRange(1, 20), 1, 8).Draw(t, "hosts") {
			hosts = append(hosts, result.Host{Ranks: ranks})
		}
		all := FromHosts(hosts)
		placement := Placement{Hosts: len(all), Ranks: rapid.IntRange(1, all.Ranks()).Draw(t, "ranks"), Spread: rapid.Bool().Draw(t, "spread")}
		placed := all.Place(placement)
		ranks, most := ranksOf(placed), 0
		if len(ranks) != placement.Ranks || placed.Order(0) != 0 {
			t.Fatalf("placed %v", ranks)
		}
		for rank := range all.Ranks() {
			if placed.Order(rank) != slices.Index(ranks, rank) {
				t.Fatalf("rank %d has place %d in %v", rank, placed.Order(rank), ranks)
			}
		}
		for _, host := range placed {
			most = max(most, len(host.Ranks))
		}
		for i, host := range placed {
			full := len(host.Ranks) == hosts[i].Ranks
			if !full && ((placement.Spread && len(host.Ranks) < most-1) || (!placement.Spread && i < len(placed)-1)) {
				t.Fatalf("host %d has room in %v", i, placed)
			}
		}
	})
}

func TestSizes(t *testing.T) {
	for step, want := range map[string]string{
		"{size-per-rank: 1G}": "block-size=1G",
		"{size-total: 1G}":    "block-size=128M",
		"{size-total: 10M, ranks: 3, options: {transfer-size: 1M}}": "block-size=4M",
		"{size-per-rank: 1G, options: {segment-count: 16}}":         "block-size=64M",
		"{size-per-rank: 1G, options: {block-size: 1M}}":            "segment-count=1024",
		"{size-per-host: 1G}":                                       "block-size=512M",
		"{size-per-host: 1.5 x RAM}":                                "block-size=6G", // the second host has 8 GiB and two ranks
		"{size-per-host: 1.5 x RAM, hosts: 1}":                      "block-size=3G",
		"{size-total: 2 x RAM}":                                     "block-size=5G",
		"{workload: checkpoint, size-total: 172G, ranks: 3}":        "size=172G",
		"{workload: checkpoint, size-per-rank: 1G}":                 "size=8G",
	} {
		options, err := fitted(t, step)
		if name, value, _ := strings.Cut(want, "="); err != nil || options.Get(name) != value {
			t.Errorf("%s: got %v, %v; want %s", step, options, err, want)
		}
	}
}

func TestTrainFollowsItsDataSets(t *testing.T) {
	points, err := expand(t, `{workload: dataset, options: {samples: 9, threads: 3}, sweep: {format: [tar, npz]}},
        {workload: train, sweep: {readers: [1, 2]}}`)
	var got []string
	for _, point := range points[2:] {
		got = append(got, fmt.Sprint(point.Label(), " reads ", point.Dataset.Index, " ", point.Options.Get("samples"), point.Options.Get("threads")))
	}
	want := []string{"train format=tar readers=1 reads 0 9", "train format=tar readers=2 reads 0 9",
		"train format=npz readers=1 reads 1 9", "train format=npz readers=2 reads 1 9"}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestRefusals(t *testing.T) {
	many := "[" + strings.Repeat("1,", 500) + "2]"
	for step, want := range map[string]string{
		"{ranks: [1, 9]}":                         `steps.ior.ranks: "9": the allocation has only 8`,
		"{ranks-per-host: 3}":                     "the allocation has only 2",
		"{hosts: 3, ranks: 2}":                    "2 cannot cover 3 hosts",
		"{hosts: 2, ranks: 2, placement: packed}": "leave one of the three out",
		"{size-per-rank: 7E}":                     "limit of 1 EiB",
		"{size-total: 1G, options: {block-size: 1M, segment-count: 2}}":                "leave one of them out",
		"{sweep: {ranks: " + many + ", ref-num: " + many + ", iodepth: " + many + "}}": "limit of 10000",
	} {
		if _, err := fitted(t, step); exit.Code(err) != exit.Usage || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %s", step, err, want)
		}
	}
}

func TestASweepLeavesOutAnOptionWhereItIsIdle(t *testing.T) {
	for step, want := range map[string]string{
		"sweep: {api: [POSIX, MPIIO], collective: [true, false]}":                 "a api=POSIX; a api=MPIIO collective=true; a api=MPIIO collective=false",
		"sweep: {api: [POSIX, URING], iodepth: [1, 8]}":                           "a api=POSIX; a api=URING iodepth=1; a api=URING iodepth=8",
		"sweep: {read-file: [false, true], evict: [true, false]}":                 "a read-file=false; a evict=true read-file=true; a evict=false read-file=true",
		"workload: checkpoint, sweep: {count: [1, 3], keep-last: [1, 2]}":         "a count=1; a count=3 keep-last=1; a count=3 keep-last=2",
		"options: {collective: true}":                                             "a",
		"sweep: {mpiio.useFileView: [true, false]}":                               "mpiio.usefileview: it has no effect on POSIX",
		"workload: checkpoint, sweep: {api: [MMAP, AIO], hdf5.chunkSize: [8, 9]}": "hdf5.chunksize: it has no effect on AIO",
	} {
		points, err := expand(t, "{name: a, "+step+"}")
		got := strings.Join(lists.Map(points, (*Point).Label), "; ")
		if got != want && (exit.Code(err) != exit.Usage || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %q, %v; want %q", step, got, err, want)
		}
	}
}

func TestLimitOnWhatAJobExpandsTo(t *testing.T) {
	long := strings.Repeat("x", 50_000)
	_, err := expand(t, "{options: {debug: "+long+"}, sweep: {ref-num: doubling to 1000000, num-nodes: doubling to 1000000}}")
	if exit.Code(err) != exit.Usage || !strings.Contains(err.Error(), "all runs together pass the limit of 8") {
		t.Errorf("a sweep: %v", err)
	}
	_, err = spec.Read("a.yaml", []byte("steps: [{sweep: {debug: [&a "+long+strings.Repeat(", *a", 200)+"]}}]"), nil)
	if exit.Code(err) != exit.Usage || !strings.Contains(err.Error(), "limit of") {
		t.Errorf("aliases: %v", err)
	}
}
