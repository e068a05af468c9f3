package figures

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

const gb = 1e9

// measured makes a repetition for each pair of write and read rates. Each phase moves 60 GB
// in 4 KiB transfers, and is sound.
func measured(step string, ranks int, rates ...float64) []result.Run {
	var runs []result.Run
	for pair := range slices.Chunk(rates, 2) {
		run := result.Run{Workload: result.WorkloadIOR, Status: result.OK, Ranks: ranks, Hosts: 1, Plan: result.Plan{Scale: 1, Bytes: 60 * gb},
			Access: result.Access{API: "POSIX", Data: "unique", Direct: true, TransferBytes: 16 * units.MiB},
			Point:  &result.Point{Step: step, Sweep: []result.Coordinate{{Name: "ranks", Value: strconv.Itoa(ranks)}}}}
		names := []result.PhaseName{result.Write, result.Read}
		if step == StepCheckpoint {
			run.Workload, names = result.WorkloadCheckpoint, []result.PhaseName{result.Save, result.Load}
		}
		for i, name := range names {
			run.Phases = append(run.Phases, result.Phase{
				Name: name, Bytes: 60 * gb, Seconds: 60 * gb / pair[i], BytesPerSecond: &pair[i], Transfers: 60 * gb / 4000,
				Flushed: new(true), Evicted: new(true), CachedShare: new(0.0), SameHostShare: new(0.0),
				PerHost: []result.HostWork{{Name: "a", Ranks: ranks, Bytes: 60 * gb}},
			})
		}
		runs = append(runs, run)
	}
	return runs
}

// smallFileRuns makes a run that creates, reads and removes files, at two rates for a second each.
func smallFileRuns(ranks int, changes, reads int64) []result.Run {
	runs := measured(StepSmallFiles, ranks, 1, 1)
	runs[0].Workload, runs[0].Access.TransferBytes, runs[0].Phases = result.WorkloadMdtest, 4096, nil
	for i, name := range []result.PhaseName{result.FileCreate, result.FileRead, result.FileRemove} {
		count := []int64{changes, reads, changes}[i]
		runs[0].Phases = append(runs[0].Phases, result.Phase{
			Name: name, Operations: count, Seconds: 1, OperationsPerSecond: new(float64(count)), Flushed: new(true), Revalidated: new(true),
		})
	}
	return runs
}

func changed(runs []result.Run, change func(*result.Run)) []result.Run {
	for i := range runs {
		change(&runs[i])
	}
	return runs
}

func cached(run *result.Run) {
	run.Phases[1].CachedShare, run.Phases[1].Warnings = new(1.0), []result.Warning{{Code: result.CachedRead}}
}

func failed(run *result.Run) {
	run.Status, run.Error, run.Phases = result.Failed, &result.Failure{}, nil
}

func outcomes(checks []result.Check) string {
	var words []string
	for _, check := range checks {
		words = append(words, strings.TrimSpace(fmt.Sprint(check.Outcome, " ", check.MeasuredText)))
	}
	return strings.Join(words, "; ")
}

func TestRequirements(t *testing.T) {
	curve := slices.Concat(measured("s", 1, 2*gb, 3*gb), measured("s", 8, 20*gb, 50*gb))
	oneCached := slices.Concat(measured("s", 1, 2*gb, 3*gb), changed(measured("s", 8, 20*gb, 50*gb), cached))
	oneFailed := slices.Concat(measured("s", 1, 2*gb, 3*gb), changed(measured("s", 8, 1, 1), failed))
	saves := slices.Concat(measured(StepCheckpoint, 1, gb, gb, 0.5*gb, gb), measured(StepCheckpoint, 8, 2*gb, gb))
	scaled := changed(measured(StepCheckpoint, 8, 60*gb, gb), func(r *result.Run) { r.Plan.Scale = 0.01 })
	subset := changed(measured(StepCheckpoint, 8, 60*gb, gb), func(r *result.Run) { r.Checkpoint = &result.Checkpoint{Subset: true} })
	on := func(mount string) func(*result.Run) {
		return func(r *result.Run) { r.FileSystem = &result.FileSystem{MountPoint: mount} }
	}
	writeOnly := changed(measured("flash", 1, 20*gb, gb), func(r *result.Run) { on("/flash")(r); r.Phases = r.Phases[:1] })
	tiered := slices.Concat(writeOnly, changed(measured("disk", 1, 2*gb, 10*gb), on("/disk")))
	mixed := slices.Concat(measured("s", 1, gb, gb), changed(measured("r", 1, 4e6, 4e6), func(r *result.Run) { r.Access.Random = true }))
	dummy := changed(measured("s", 1, 90*gb, 90*gb), func(r *result.Run) { r.Access.API = "DUMMY" })
	wide := changed(measured("s", 32, 10*gb, 14*gb), func(r *result.Run) { r.Hosts = 32 })
	for _, test := range []struct {
		text string
		runs []result.Run
		want string
	}{
		{"write >= 20 GB/s", curve, "pass 20.00 GB/s"},
		{"write > 20 GB/s", curve, "fail 20,000,000,000 bytes/s"},
		{"WRITE ≥ 20GiB/s", curve, "fail 18.63 GiB/s"},
		{"write >= 3 GB/s at every point", curve, "fail 2.00 GB/s"},
		{"write >= 1.4 GB/s", measured("s", 1, gb, gb, 2*gb, gb), "fail 1.33 GB/s"}, // not the mean of rates
		{"write/read >= 0.5", curve, "fail 0.40"},                                   // not the one rank's 0.67
		{"write / read >= 40%", curve, "pass 0.40"},
		{"read IOPS >= 12.5M", curve, "pass 12,500,000 IOPS"},
		{"write/read >= 0.5", tiered, "fail 0.20"},
		{"read iops >= 2000", mixed, "fail 1,000 IOPS"},
		{"write >= 1 GB/s", dummy, "not-shown 90.00 GB/s"},
		{"read >= 2 GB/s", oneCached, "pass 3.00 GB/s"},
		{"read >= 20 GB/s", oneCached, "not-shown 50.00 GB/s"},
		{"read >= 2 GB/s at every point", oneCached, "not-shown 50.00 GB/s"},
		{"read >= 4 GB/s at every point", oneCached, "fail 3.00 GB/s"},
		{"write >= 20 GB/s", oneCached, "pass 20.00 GB/s"},
		{"write/read >= 0.1", oneCached, "not-shown 0.40"},
		{"write >= 1 GB/s", oneFailed, "pass 2.00 GB/s"},
		{"write >= 9 GB/s", oneFailed, "not-shown 2.00 GB/s"},
		{"write >= 1 GB/s at every point", oneFailed, "not-shown 2.00 GB/s"},
		{"write p99 <= 1ms", curve, "not-shown"},
		{"save <= 60s", saves, "fail 120 s"},
		{"save <= 60s at the best point", saves, "pass 30.0 s"},
		{"save >= 2 GB/s", saves, "pass 2.00 GB/s"},
		{"save <= 60s", scaled, "not-shown 1.00 s"},
		{"save <= 60s", subset, "not-shown 1.00 s"},
		{"save >= 2 GB/s", subset, "pass 60.00 GB/s"},
		{"write/read >= 0.5", oneFailed, "not-shown 0.67"},
		{"nvidia", curve, strings.Repeat("pass 50.00 GB/s; pass 20.00 GB/s; ", 2) + "pass 50.00 GB/s; pass 20.00 GB/s"},
		{"NVIDIA good", measured("s", 1, 2*gb, 3.9*gb), "fail 3.90 GB/s; pass 2.00 GB/s"},
		{"nvidia-good", changed(measured("s", 31, 10*gb, 14*gb), func(r *result.Run) { r.Hosts = 31 }), "not-shown; not-shown; fail 14.00 GB/s; pass 10.00 GB/s"},
		{"nvidia-good", changed(measured("s", 127, 30*gb, 59*gb), func(r *result.Run) { r.Hosts = 127 }), strings.Repeat("not-shown; ", 4) + "fail 59.00 GB/s; pass 30.00 GB/s"},
		{"nvidia-good", wide, "not-shown; not-shown; fail 14.00 GB/s; pass 10.00 GB/s"},
	} {
		requirement, err := ParseRequirement(test.text)
		if err != nil {
			t.Errorf("%s: %v", test.text, err)
		} else if got := outcomes(requirement.Judge(Points(test.runs))); got != test.want {
			t.Errorf("%s: got %s, want %s", test.text, got, test.want)
		}
	}
}

func TestAPassSaysWhatItRestsOn(t *testing.T) {
	runs := measured("s", 1, gb, gb, 4*gb, gb, 4*gb, gb)
	runs[0].Phases[0].Warnings = []result.Warning{{Code: result.ShortPhase}}
	requirement, _ := ParseRequirement("write >= 1.5 GB/s")
	if got := requirement.Judge(Points(runs))[0]; got.Outcome != result.Pass || got.Detail != "at s ranks=1; 1 of 3 repetitions missed it; short-phase" {
		t.Errorf("%+v", got)
	}
	requirement, _ = ParseRequirement("nvidia-good")
	requirement.Step = "s"
	if got := requirement.Judge(Points(runs))[0].Name; got != "s: read, one node" {
		t.Error(got)
	}
}

func TestBadRequirements(t *testing.T) {
	for text, want := range map[string]string{
		"wirte >= 1 GB/s": "did you mean write?", "write = 1 GB/s": "write a figure, >= or <=", "write >= 100 Gb/s": "could mean bits",
		"write >= 1,5 GB/s": "without commas", "save <= soon": "not a duration", "utilisation >= 0.9": "write it as 90%",
		"write/read >= 5k": `takes no "k"`, "read >= 100 Gib/s": "could mean bits", "nvidia-god": "did you mean nvidia-good?",
	} {
		if _, err := ParseRequirement(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParseRequirement(f *testing.F) {
	for _, seed := range []string{"write >= 20 GB/s", "save<=60s at every point", "write/read > 50%", "nvidia"} {
		f.Add(seed)
	}
	points := Points(measured("s", 1, gb, gb))
	f.Fuzz(func(t *testing.T, text string) {
		if requirement, err := ParseRequirement(text); err == nil && len(requirement.Judge(points)) == 0 {
			t.Errorf("%q checks nothing", text)
		}
	})
}

func TestRules(t *testing.T) {
	sound := func() []result.Run {
		return changed(measured("s", 4, gb, gb, gb, gb, gb, gb), func(r *result.Run) {
			r.Hosts, r.Options = 2, []result.Option{{Name: "memory-per-node", Value: "80%"}}
			r.Phases[0].PerHost[0].Bytes = 128 * units.GiB
		})
	}
	careless := changed(sound()[:1], func(r *result.Run) {
		cached(r)
		r.Options, r.Phases[0].Flushed, r.Phases[1].SameHostShare = nil, new(false), new(0.25)
		r.Phases[0].Seconds, r.Phases[1].Seconds, r.Access.TransferBytes = 20, 30, 32*units.MiB
		r.Phases[0].PerHost = append(r.Phases[0].PerHost, result.HostWork{Name: "a", Bytes: 96 * units.GiB})
	})
	unsampled := changed(sound(), func(r *result.Run) { r.Phases[1].CachedShare, r.Access.Direct = nil, false })
	inRAM := changed(sound(), func(r *result.Run) {
		r.Phases[0].Flushed, r.Phases[0].PerHost[0].Name, r.Phases[0].Seconds, r.Phases[1].Seconds = new(false), "large", 10, 9.984375
	})
	cycle := func(model string, bytes int64) []result.Run {
		return changed(measured(StepCheckpoint, 8, gb, gb), func(r *result.Run) {
			r.Phases, r.Options, r.Plan.Bytes = slices.Repeat(r.Phases, 10), []result.Option{{Name: "model", Value: model}}, bytes
		})
	}
	const rest = "; pass 10; pass 10; pass; pass 100%; pass; pass 0%"
	short := changed(measured(StepCheckpoint, 8, gb, gb), func(r *result.Run) { r.Phases[1].Evicted, r.Access.Direct = new(false), false })
	for _, test := range []struct {
		set  string
		runs []result.Run
		want string
	}{
		{"nersc10", sound(), "pass 2.00; pass 80%; pass 100%; pass 0%; pass 0%"},
		{"NERSC-10", careless, "fail 1.50; fail 0%; fail 0%; fail 25%; fail 100%"},
		{"jupiter", sound(), "pass 128 GiB; pass; pass 360 s; pass 3; pass 0%; pass 0%; pass 100%"},
		{"jupiter", careless, "fail 96 GiB; pass 1.50; fail 50.0 s; fail 1; fail 25%; fail 100%; fail 200%"},
		{"jupiter", inRAM, "pass 128 GiB; fail 0.25; fail 59.953125 seconds; pass 3; pass 0%; pass 0%; pass 100%"},
		{"jupiter", unsampled, "pass 128 GiB; pass; pass 360 s; pass 3; pass 0%; not-shown; pass 100%"},
		{"jupiter", changed(sound(), failed), strings.Repeat("not-shown; ", 6) + "not-shown"},
		{"mlperf-checkpoint", cycle("mlperf-8b", 112_425_623_552), "pass 100%" + rest + "; pass 100%; pass 8"},
		{"mlperf-checkpoint", changed(cycle("mlperf-8b", 112_425_623_552), func(r *result.Run) { r.Ranks, r.Phases[0].PerHost[0].Ranks = 16, 2 }), "pass 100%" + rest + "; fail 200%; fail 2"},
		{"mlperf-checkpoint", cycle("mlperf-8b", 16_060_522_496), "fail 14.3%" + rest + "; pass 100%; pass 8"},    // the weights alone
		{"mlperf-checkpoint", cycle("MLPerf-70B", 122_300_821_504), "fail 12.5%" + rest + "; fail 12.5%; pass 8"}, // a subset of 8
		{"mlperf-checkpoint", cycle("mlperf-mine.yaml", 60*gb), "fail 0%" + rest + "; not-shown; pass 8"},
		{"mlperf-checkpoint", short, "fail 0%; fail 1; fail 1; fail 0.87; pass 100%; pass; pass 0%; not-shown; pass 8"},
	} {
		set, err := FindRuleSet(test.set)
		got := outcomes(set.Judge(Points(test.runs), []result.Host{{Name: "a", MemoryBytes: 64 * units.GiB}, {Name: "large", MemoryBytes: 512 * units.GiB}}))
		if err != nil || got != test.want {
			t.Errorf("%s: %v\n got %s\nwant %s", test.set, err, got, test.want)
		}
	}
}

// thrice makes three repetitions, 1% apart, of rates in GiB/s.
func thrice(step string, ranks int, write, read float64) []result.Run {
	w, r := write*float64(units.GiB), read*float64(units.GiB)
	return measured(step, ranks, 0.99*w, 0.99*r, w, r, 1.01*w, 1.01*r)
}

func texts(answers []result.Answer) (texts []string) {
	for _, answer := range answers {
		texts = append(texts, answer.Text)
	}
	return texts
}

func TestEvaluation(t *testing.T) {
	twoHosts := func(r *result.Run) { r.Hosts = 2 }
	runs := slices.Concat(
		changed(thrice(StepPerProcess, 8, 4.2, 12), twoHosts),
		thrice(StepPerProcess, 1, 1.5, 2), thrice(StepPerProcess, 2, 3, 4), thrice(StepPerProcess, 4, 4, 3.5),
		thrice(StepShared, 8, 1.05, 12.1), thrice(StepShared, 2, 3, 4),
		measured(StepRandom, 1, 4e6, 8e6), measured(StepRandom, 2, 8e6, 16e6), measured(StepRandom, 8, 2e6, 32e6),
		thrice(StepCheckpoint, 8, 2, 4), smallFileRuns(1, 1000, 9000), smallFileRuns(8, 5000, 7000),
	)
	want := []string{
		"It writes 1.50 GiB/s and reads 2.00 GiB/s. At random in 4 KiB it writes at 1,000 IOPS and reads at 2,000 IOPS.",
		"With a file per process, at best it writes 4.00 GiB/s (4 ranks) and reads 4.00 GiB/s (2 ranks). It was not tried with more than 4 ranks.",
		"Per-process writes level off by 4 ranks, and peak at 4.20 GiB/s. " +
			"Per-process reads have not levelled off by 8 ranks, at 12.00 GiB/s. " +
			"4 KiB writes peak at 2,000 IOPS with 2 ranks, and fall to 500 IOPS with 8 (not enough evidence). " +
			"4 KiB reads reach 8,000 IOPS with 8 ranks, with not enough evidence of a gain over 2. There were too few repetitions to be sure.",
		"With 8 ranks, writes lose 75%, 1.05 GiB/s against 4.20 GiB/s; reads are the same, 12.10 GiB/s against 12.00 GiB/s.",
		"No: the best write (4.20 GiB/s) is 35% of the best read (12.10 GiB/s, at shared ranks=8). " +
			"A checkpoint of 55.88 GiB from 1 host saved at 2.00 GiB/s and loaded at 4.00 GiB/s; " +
			"at those rates GPT-3 13B (172 GiB) would take 85.7 s to save and 42.9 s to load.",
		"At best, with 4 KiB files: creates 5,000 ops/s (8 ranks), reads 9,000 ops/s (1 rank), removes 5,000 ops/s (8 ranks). " +
			"There is no figure for stats, which the host's cache would answer.",
		"At a cost of 1,024, each unit buys 4.20 MiB/s of writes and 12.00 MiB/s of reads, at the peaks with a file per process.",
	}
	if diff := cmp.Diff(want, texts(Evaluate(Points(runs), new(1024.0)))); diff != "" {
		t.Error(diff)
	}
}

func TestEvaluationClaimsNothingUnsupported(t *testing.T) {
	got := texts(Evaluate(Points(changed(thrice(StepPerProcess, 1, 1, 1), cached)), nil))
	if !strings.Contains(got[0], "may overstate the storage (cached-read)") || got[3] != "Not measured: only one rank ran." ||
		got[4] != "Not shown: the ratio means nothing with cached-read." {
		t.Errorf("%q", got)
	}
	if got = texts(Evaluate(Points(thrice(StepPerProcess, 1, 0.499, 1)), nil)); !strings.HasPrefix(got[4], "About half: the best write (510.94 MiB/s) is 49%") {
		t.Error(got[4])
	}
	for _, text := range texts(Evaluate(Points(changed(thrice(StepPerProcess, 8, 1, 1), failed)), new(1.0))) {
		if text != "Not measured." {
			t.Error(text)
		}
	}
}

func TestBestPassesOverALayoutThatWasNotGranted(t *testing.T) {
	clamped := changed(thrice("s", 3, 9, 1), func(r *result.Run) { r.Phases[0].Warnings = []result.Warning{{Code: result.LayoutDiffers}} })
	got := texts(Best(Points(slices.Concat(thrice("s", 1, 2, 4), thrice("s", 2, 3, 3.99), clamped, thrice("alone", 1, 1, 1)))))
	want := []string{"Best write: ranks=2, at 3.00 GiB/s; next is ranks=1, at 2.00 GiB/s (slower); 1 point passed over for a warning. " +
		"Best read: ranks=1, at 4.00 GiB/s; next is ranks=2, at 3.99 GiB/s (the same)."}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestASearchGivesOneAnswerForItsRepetitions(t *testing.T) {
	trial := func(accelerators int, search *result.AcceleratorSearch) result.Run {
		return result.Run{Workload: result.WorkloadTrain, Status: result.OK, Training: &result.Training{Search: search},
			Point:  &result.Point{Step: "s", Sweep: []result.Coordinate{{Name: Trial, Value: strconv.Itoa(accelerators)}}},
			Phases: []result.Phase{{Name: result.Epoch, BytesPerSecond: new(1.0), Epoch: &result.EpochFigures{SamplesPerSecond: float64(accelerators)}}}}
	}
	found := func(most int, limit result.SearchLimit) result.Run {
		return trial(most, &result.AcceleratorSearch{Accelerators: most, LimitedBy: limit})
	}
	for want, runs := range map[string][]result.Run{
		"at most 3 accelerators":  {trial(4, nil), found(3, result.LimitedByStorage), found(3, result.LimitedByStorage)},
		"2 to 3 accelerators":     {found(3, result.LimitedByStorage), found(2, result.LimitedByStorage)},
		"at least 3 accelerators": {found(4, result.LimitedByRanks), found(3, result.LimitedByStorage)},
	} {
		if got := texts(Best(Points(runs))); !slices.Equal(got, []string{"In s, the storage kept " + want + " busy."}) {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

// No two repetitions overlap here, yet the report's interval for the ratio holds 1.
func TestNoiseIsWhatAReportCallsNoise(t *testing.T) {
	runs := slices.Concat(measured(StepPerProcess, 4, gb, 2.0*gb, gb, 2.3*gb, gb, 2.9*gb), measured(StepShared, 4, gb, 1.7*gb, gb, 1.8*gb, gb, 1.9*gb))
	if got := Evaluate(Points(runs), nil)[3].Text; !strings.HasSuffix(got, "there is not enough evidence on reads, 1.67 GiB/s against 2.18 GiB/s.") {
		t.Error(got)
	}
}

func TestTheAnswerAndTheRequirementGiveOneRatio(t *testing.T) {
	points := Points(slices.Concat(thrice(StepPerProcess, 4, 4, 10), thrice(StepShared, 4, 6, 8)))
	requirement, _ := ParseRequirement("write/read >= 0.5")
	check, answer := requirement.Judge(points)[0], Evaluate(points, nil)[4]
	if outcomes([]result.Check{check}) != "pass 0.60" || check.Detail != "at shared ranks=4 over per-process ranks=4" ||
		answer.Text != "Yes: the best write (6.00 GiB/s, at shared ranks=4) is 60% of the best read (10.00 GiB/s)." {
		t.Errorf("%+v against %s", check, answer.Text)
	}
}

func TestLargeRandomTransfersRankByBytes(t *testing.T) {
	random := func(size int64) func(*result.Run) {
		return func(r *result.Run) { r.Access.Random, r.Access.TransferBytes = true, size }
	}
	small := changed(thrice("s", 1, 1, 1), random(4*units.KiB))
	for want, runs := range map[result.Unit][]result.Run{
		result.UnitOperationsPerSecond: small, result.UnitBytesPerSecond: slices.Concat(small, changed(thrice("s", 2, 1, 1), random(units.MiB))),
	} {
		if got := Columns(Points(runs))[0].Metric.Unit(); got != want {
			t.Errorf("ranked in %s, want %s", got, want)
		}
	}
}

func withheld(run *result.Run) {
	cached(run)
	run.Phases[1].BytesPerSecond, run.Phases[1].Latency = nil, &result.Latency{P99Seconds: 1e-6}
}

func TestAWithheldRateProvesNothing(t *testing.T) {
	alone := changed(measured("s", 8, 20*gb, 50*gb), withheld)
	curve := slices.Concat(measured("s", 1, 2*gb, 3*gb), alone)
	partly := slices.Concat(measured("s", 8, 2*gb, 3*gb), alone)
	loads := slices.Concat(measured(StepCheckpoint, 1, gb, gb), changed(measured(StepCheckpoint, 8, gb, 60*gb), withheld))
	for _, test := range []struct {
		text string
		runs []result.Run
		want string
	}{
		{"write >= 1 GB/s", alone, "pass 20.00 GB/s"},
		{"read >= 1 GB/s", alone, "not-shown"},
		{"read iops >= 1", alone, "not-shown"},
		{"read p99 <= 1s", alone, "not-shown"},
		{"write/read >= 0.1", alone, "not-shown"},
		{"read >= 1 GB/s", curve, "pass 3.00 GB/s"},
		{"read >= 10 GB/s", curve, "not-shown 3.00 GB/s"},
		{"read >= 1 GB/s at every point", curve, "not-shown 3.00 GB/s"},
		{"write/read >= 0.5", curve, "not-shown 6.67"},
		{"read >= 1 GB/s", partly, "not-shown 3.00 GB/s"},
		{"load <= 100s", loads, "not-shown " + units.Seconds(60)},
	} {
		requirement, err := ParseRequirement(test.text)
		if err != nil {
			t.Fatal(err)
		}
		checks := requirement.Judge(Points(test.runs))
		if got := outcomes(checks); got != test.want || (checks[0].Outcome == result.NotShown) != strings.Contains(checks[0].Detail, "cached-read") {
			t.Errorf("%s: %s (%s), want %s", test.text, got, checks[0].Detail, test.want)
		}
	}
	for _, check := range ruleSets[1].Judge(Points(alone), nil) {
		if check.Outcome == result.Pass {
			t.Errorf("%s passed", check.Name)
		}
	}
}

func TestAnswersSayWhereThereIsNoRate(t *testing.T) {
	runs := changed(slices.Concat(thrice(StepPerProcess, 1, 1, 50), thrice(StepPerProcess, 2, 2, 50), thrice(StepShared, 2, 1, 50), thrice(StepCheckpoint, 2, 2, 50)), withheld)
	runs = append(runs, changed(smallFileRuns(2, 10, 50), func(run *result.Run) { run.Phases[1].OperationsPerSecond = nil })...)
	got := texts(slices.Concat(Evaluate(Points(runs), new(1.0)), Best(Points(runs))))
	if want := "It writes 1023.93 MiB/s. Reads have no rate at per-process ranks=1 (cached-read)."; got[0] != want {
		t.Errorf("got %q, want %q", got[0], want)
	}
	for _, text := range got {
		if !strings.Contains(text, "no rate at") || strings.Contains(text, "50.00") || strings.Contains(text, "to load") || strings.Contains(text, "overstate") {
			t.Error(text)
		}
	}
}

func TestRequirementsAndReportsAgreeOnWhatIsSound(t *testing.T) {
	requirement, _ := ParseRequirement("read >= 1 GB/s")
	for detail, change := range map[string]func(*result.Run){
		"":                 func(*result.Run) {},
		"carries cached":   cached,
		"have no rate":     withheld,
		"carries bad-data": func(r *result.Run) { r.Phases[1].BadTransfers = 1 },
		"DUMMY":            func(r *result.Run) { r.Access.API = "dummy" },
	} {
		runs := thrice("s", 1, 2, 2)
		change(&runs[1])
		points := Points(runs)
		check, doubtful := requirement.Judge(points)[0], points[0].Measure("read").Doubtful()
		if doubtful != (detail != "") || doubtful != (check.Outcome == result.NotShown) || !strings.Contains(check.Detail, detail) {
			t.Errorf("%q: doubtful is %v, with %+v", detail, doubtful, check)
		}
	}
}

func TestColdAndWarmEpochsAreEachCheckedForNoise(t *testing.T) {
	epochs := func(cold, warm float64) result.Run {
		return result.Run{Workload: result.WorkloadTrain, Status: result.OK, Point: &result.Point{Step: "s"}, Phases: []result.Phase{
			{Name: result.Epoch, Seconds: 1, Bytes: int64(cold), BytesPerSecond: &cold},
			{Name: result.Epoch, Seconds: 1, Bytes: int64(warm), BytesPerSecond: &warm, Repetition: 1, Epoch: &result.EpochFigures{Warm: true}},
		}}
	}
	runs := []result.Run{epochs(10, 100), epochs(10, 120)}
	MarkNoise(Points(runs))
	if last := runs[1].Phases; last[0].Has(result.Noisy) || !last[1].Has(result.Noisy) {
		t.Errorf("only the warm epochs disagree: %+v", last)
	}
}
