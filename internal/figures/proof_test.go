package figures

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/result"
)

func TestAFigureIsProvenOnlyByItsEvidence(t *testing.T) {
	const write, read, writeIOPS = "write >= 1 MB/s", "read >= 1 MB/s", "write iops >= 1"
	unseen := func(r *result.Run) *result.Phase {
		phase := &r.Phases[1]
		r.Access.Direct, phase.Evicted, phase.CachedShare, phase.SameHostShare = false, nil, nil, nil
		return phase
	}
	for i, test := range []struct {
		text   string
		change func(*result.Run)
		want   string // is empty for a pass
	}{
		{write, func(r *result.Run) { r.Phases[0].Flushed = nil }, "unsynced-write: nothing shows that the data was flushed"},
		{write, func(r *result.Run) { r.Access.Data = "incompressible" }, "reducible-data"},
		{write, func(r *result.Run) { r.Access.Data = "" }, "reducible-data"},
		{write, func(r *result.Run) { r.Access.API = "tape" }, `no-evidence: mlior does not know whether the back end "TAPE"`},
		{write, func(r *result.Run) { r.Access.CallPath = "syscall, faults injected" }, "synthetic"},
		{write, func(r *result.Run) { r.FileSystem = &result.FileSystem{Type: "tmpfs"} }, "memory-fs"},
		{write, func(r *result.Run) { r.Phases[0].Seconds /= 2 }, "inconsistent"},
		{write, func(r *result.Run) { r.Access.Direct = false }, ""},
		{writeIOPS, func(r *result.Run) { r.Access.Direct = false }, "merged-writes"},
		{writeIOPS, func(r *result.Run) {
			r.Access.Direct, r.Options = false, []result.Option{{Name: "fsync-per-write", Value: "true"}}
		}, ""},
		{read, func(r *result.Run) { unseen(r) }, "unchecked-cache: nothing shows"},
		{read, func(r *result.Run) { unseen(r).SameHostShare = new(0.5) }, "unchecked-cache"},
		{read, func(r *result.Run) { unseen(r).SameHostShare = new(0.0) }, ""},
		{read, func(r *result.Run) { unseen(r).Evicted = new(true) }, ""},
		{read, func(r *result.Run) { unseen(r).CachedShare = new(0.05) }, ""},
		{read, func(r *result.Run) { unseen(r); r.Access.Direct = true }, ""},
		{read, func(r *result.Run) { r.Phases[1].CachedShare = new(0.06) }, "cached-read"},
		{read, func(r *result.Run) { r.Phases[1].HoleShare = new(0.5) }, "sparse-read"},
	} {
		requirement, _ := ParseRequirement(test.text)
		check := requirement.Judge(Points(changed(measured("s", 1, gb, gb), test.change)))[0]
		if (check.Outcome == result.Pass) != (test.want == "") || !strings.Contains(check.Detail, test.want) {
			t.Errorf("case %d: %s (%s), want %q", i, check.Outcome, check.Detail, test.want)
		}
	}
}

func TestAnEpochMustShowItsVerdict(t *testing.T) {
	requirement, _ := ParseRequirement("utilisation >= 40%")
	for want, change := range map[string]func(*result.Run){
		"at s":                func(*result.Run) {},
		"too unlike":          func(r *result.Run) { r.Phases[0].Epoch.Pass = nil },
		"over a quarter":      func(r *result.Run) { r.Training.Readers, r.Training.Prefetch = 13, 2 },
		"shrunk":              func(r *result.Run) { r.Plan.Scale = 0.01 },
		"inconsistent":        func(r *result.Run) { r.Phases[0].AUPercent = new(95.0) },
		"epoch's time allows": func(r *result.Run) { r.Phases[0].Epoch.SamplesPerSecond *= 2 },
	} {
		runs := changed(measured("s", 1, gb, gb), func(r *result.Run) {
			r.Workload, r.Training, r.Phases = result.WorkloadTrain, &result.Training{ComputeSeconds: 0.3}, r.Phases[1:]
			r.Phases[0].Name, r.Phases[0].AUPercent = result.Epoch, new(50.0)
			r.Phases[0].Epoch = &result.EpochFigures{Steps: 100, Samples: 600, SamplesPerSecond: 10, Pass: new(false), BatchWait: &result.Latency{MaxSeconds: 1}}
			change(r)
		})
		if check := requirement.Judge(Points(runs))[0]; (check.Outcome == result.Pass) != (want == "at s") || !strings.Contains(check.Detail, want) {
			t.Errorf("%s (%s), want %q", check.Outcome, check.Detail, want)
		}
	}
}

func TestAWorkloadWithNoEvidenceIsUnproven(t *testing.T) {
	runs := changed(measured("s", 1, gb, gb), func(r *result.Run) { r.Workload = "new" })
	if codes := Points(runs)[0].Measure("write").Codes(); !slices.Contains(codes, noEvidence) {
		t.Error(codes)
	}
}

func TestStoredOutcomesOnlySayWhatWasAsked(t *testing.T) {
	passed := func(set, name string) result.Check { return result.Check{Set: set, Name: name, Outcome: result.Pass} }
	stored := &result.File{Runs: slices.Concat(measured("a: b", 1, gb, gb), measured("c", 1, 9*gb, 9*gb)), Job: &result.Job{
		Answers: []result.Answer{{Text: "invented"}}, Rules: []result.Check{passed("jupiter", "repetitions"), passed("mine", "x")},
		Requirements: []result.Check{
			passed("", "a: b: write >= 2 GB/s"), passed("", "write >= 2 GB/s"), passed("nvidia-good", "a: b: read, one node"), passed("", "fast"),
		},
	}}
	job := Afresh(stored).Job
	if got := outcomes(job.Requirements); got != "fail 1.00 GB/s; pass 9.00 GB/s; fail 1.00 GB/s; fail 1.00 GB/s; not-shown" {
		t.Error(got)
	}
	if got := outcomes(job.Rules); !strings.HasPrefix(got, "fail 55.88 GiB") || !strings.HasSuffix(got, "; not-shown") || len(job.Answers) > 0 || len(stored.Job.Answers) != 1 {
		t.Error(got, job.Answers)
	}
}

// launch is a result of one run outside a job, which writes and then reads 60 GB from the given minute on.
func launch(minute int, rate float64, changes ...func(*result.Run)) *result.File {
	run := measured("", 1, rate, gb)[0]
	run.Point = nil
	run.Phases[0].Began = time.Date(2026, 1, 1, 0, minute, 0, 0, time.UTC)
	run.Phases[1].Began = run.Phases[0].Began.Add(time.Duration(run.Phases[0].Seconds) * time.Second)
	for _, change := range changes {
		change(&run)
	}
	return &result.File{Runs: []result.Run{run}}
}

func TestOnlyLikeRunsThatDidNotOverlapArePooled(t *testing.T) {
	got := func(layout string) func(*result.Run) {
		return func(r *result.Run) { r.Layout = &result.Layout{Got: layout} }
	}
	hints := func(second string) func(*result.Run) {
		return func(r *result.Run) {
			r.Options = []result.Option{{Name: "hint", Value: "a=1"}, {Name: "hint", Value: second}}
		}
	}
	train := func(api string, transfer int64, prefetch int) func(*result.Run) {
		return func(r *result.Run) {
			r.Workload, r.Access.API, r.Access.TransferBytes, r.Training = result.WorkloadTrain, api, transfer, &result.Training{Prefetch: prefetch}
		}
	}
	if points := Pool(launch(0, gb), launch(2, gb)); len(points) != 1 {
		t.Errorf("runs that followed each other make %d points", len(points))
	}
	for name, files := range map[string][]*result.File{
		"overlapping run": {launch(0, gb), launch(1, gb)},
		StripeGot:         {launch(0, gb, got("-c 1")), launch(9, gb, got("-c 16"))},
		"hint":            {launch(0, gb, hints("b=1")), launch(9, gb, hints("b=2"))},
		"api":             {launch(0, gb, train("POSIX", 1, 2)), launch(9, gb, train("MMAP", 1, 2))},
		TransferSize:      {launch(0, gb, train("POSIX", 1, 2)), launch(9, gb, train("POSIX", 2, 2))},
		"prefetch":        {launch(0, gb, train("POSIX", 1, 2)), launch(9, gb, train("POSIX", 1, 4))},
	} {
		points := Pool(files...)
		if len(points) != 2 || !Distinct(lists.Map(points, func(p *Point) Settings { return p.Sweep }))[1].Has(name) ||
			slices.Contains(points[0].Measures[0].Codes(), overlapped) != (name == "overlapping run") {
			t.Errorf("%s does not tell %d points apart", name, len(points))
		}
	}
}

func TestTwoSpeedsAreRaisedAcrossLaunches(t *testing.T) {
	for want, rates := range map[string][]float64{"noisy two-speeds": {12, 7, 12.1, 11.9, 7.1, 12}, "noisy": {7, 8, 9, 10, 11, 12}, "": {12, 12.1, 12, 11.9}} {
		var files []*result.File
		for night, rate := range rates {
			files = append(files, launch(1440*night, rate*gb))
		}
		if got := Codes(Pool(files...)[0].Measure("write").Codes(), " "); got != want {
			t.Errorf("%v: %q, want %q", rates, got, want)
		}
	}
}

func TestASweepRecommendsTheCheapestWithinTheNoise(t *testing.T) {
	with := func(name, value string, number *float64, rates ...float64) []result.Run {
		return changed(measured("s", 1, rates...), func(r *result.Run) { r.Point.Sweep = []result.Coordinate{{Name: name, Value: value, Number: number}} })
	}
	threads := slices.Concat(with("threads", "8", new(8.0), 44.4*gb, gb, 44.5*gb, gb, 44.3*gb, gb), with("threads", "2", new(2.0), 43.4*gb, gb, 43.5*gb, gb, 43.3*gb, gb))
	for want, runs := range map[string][]result.Run{
		"Best write: threads=2, at 40.42 GiB/s, the cheapest within the noise of threads=8, at 41.35 GiB/s (the same)": slices.Concat(
			threads, with("threads", "1", new(1.0), 30*gb, gb, 31*gb, gb, 32*gb, gb)),
		"Best write: idle=false": slices.Concat(with("idle", "true", nil, 10*gb, gb, 11*gb, gb, 13*gb, gb), with("idle", "false", nil, 9*gb, gb, 10*gb, gb, 12*gb, gb)),
	} {
		if got := Best(Points(runs))[0].Text; !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestCallsInOrderProveIOPSOnlyWhereNothingReadsAhead(t *testing.T) {
	for _, test := range []struct {
		access result.Access
		source string
		proven bool
	}{
		{result.Access{Random: true}, "/dev/loop0", true},
		{result.Access{Direct: true, QueueDepth: 1}, "/dev/sda", true},
		{result.Access{Direct: true, QueueDepth: 1}, "/dev/loop0", false},
		{result.Access{Direct: true, QueueDepth: 8}, "/dev/sda", false},
		{result.Access{QueueDepth: 1}, "/dev/sda", false},
	} {
		run := &result.Run{Access: test.access, FileSystem: &result.FileSystem{Source: test.source}}
		if missing := missingCallEvidence(&result.Phase{Name: result.Read}, run); (len(missing) == 0) != test.proven {
			t.Errorf("%+v lacks %v", test, missing)
		}
	}
}
