package spec

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/base/exit"
)

// settings prints a job's steps in a form that is easy to compare.
func settings(job *Job) string {
	var words []string
	for _, step := range job.Steps {
		var own []string
		for _, setting := range step.Settings {
			var values []string
			for _, value := range setting.Values {
				values = append(values, value.Text)
			}
			if setting.Swept {
				own = append(own, fmt.Sprintf("%s=%v", setting.Name, values))
			} else {
				own = append(own, setting.Name+"="+values[0])
			}
		}
		slices.Sort(own)
		words = append(append(words, step.Name+":"), own...)
	}
	return strings.Join(words, " ")
}

func TestSpellingsReadAlike(t *testing.T) {
	const want = "ior: api=POSIX file-per-proc=true posix.odirect=false ranks=[8] size-total=1G time-limit=1m30s transfer-size=[4M 8M]"
	for name, text := range map[string]string{
		"clean.yaml": `steps: [{size-total: 1G, time-limit: 90s, options: {api: POSIX, file-per-proc: true, posix.odirect: false},
                                sweep: {ranks: 8, transfer-size: [4M, 8M]}}]`,
		"typed.yaml": `STEPS: [{Workload: IOR, SIZE_TOTAL: 1 GiB, timeLimit: "1.5 min", Ranks: ["8"],
                                Options: {API: posix, filePerProc: Yes, useO_DIRECT: 0, transferSize: doubling from 4 MiB to 8m}}]`,
		"dots.toml": `[[steps]]
size_total = "1024M"
time_limit = 90
options = {api = "Posix", file_per_proc = 1, posix.odirect = false}
sweep = {ranks = [8], transfer_size = [4194304, "8MB"]}`,
	} {
		job, err := Read(name, []byte(text), nil)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := settings(job); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestOptionsKeepTheirOwnUnits(t *testing.T) {
	job, err := Read("a.yaml", []byte(`steps: [{options: {interIODelay: 100, maxTimeDuration: 90s}},
        {workload: checkpoint, options: {shards: 010, size: 1GB}}]`), nil)
	const want = "ior: inter-io-delay=100 max-time-duration=1.5 checkpoint: shards=10 size=1000000000"
	if err != nil || settings(job) != want {
		t.Errorf("got %s, %v", settings(job), err)
	}
}

const twoKinds = `
steps:
  - {name: a, size-per-rank: 1G, sweep: {ranks: doubling}}
  - {name: b, workload: checkpoint, options: {threads: 2}}
`

func TestOverrides(t *testing.T) {
	for override, want := range map[string]string{
		"size-total=4M":                 "a: ranks=[doubling] size-total=4M b: size-total=4M threads=2",
		"ranks=2":                       "a: ranks=[2] size-per-rank=1G b: ranks=2 threads=2",
		"a.ranks=15% of nodes":          "a: hosts=15% of nodes ranks=[doubling] size-per-rank=1G b: threads=2",
		"time-limit=5":                  "a: ranks=[doubling] size-per-rank=1G time-limit=5s b: threads=2",
		"steps.b.options.threads=[1,4]": "a: ranks=[doubling] size-per-rank=1G b: threads=[1 4]",
		"steps.0.posix.odirect=on":      "a: posix.odirect=true ranks=[doubling] size-per-rank=1G b: threads=2",
		"B.threads=":                    "a: ranks=[doubling] size-per-rank=1G b:",
	} {
		job, err := Read("a.yaml", []byte(twoKinds), []string{override})
		if err != nil {
			t.Errorf("%s: %v", override, err)
		} else if got := settings(job); got != want {
			t.Errorf("%s:\n got %s\nwant %s", override, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, test := range []struct{ text, override, want string }{
		{"", "", "a.yaml: steps: the job has none"},
		{"aardvark: 1\nversion: 2", "", `a.yaml: version: "2": this mlior reads job files of version 1`},
		{"repetions: 3", "", "a.yaml: repetions: unknown key; did you mean repetitions?"},
		{"repetitions: 0", "", `repetitions: "0": write a whole number from 1 to 1000`},
		{"ranks: 3", "", "it belongs in a step"},
		{"steps: {name: a}", "", "each starts with a dash"},
		{"steps: [{workload: iro}]", "", `steps.0.workload: "iro": write one of`},
		{"steps: [{name: a}, {name: A}]", "", "an earlier step has this name"},
		{"steps: [{swep: {}}]", "", "steps.ior.swep: unknown key; did you mean sweep?"},
		{"steps: [{transfer-size: 1M}]", "", "put it under options or sweep"},
		{"steps: [{name: s, options: {tranfser-size: 1M}}]", "", "a.yaml: steps.s.options.tranfser-size: unknown key for the ior workload; did you mean transfer-size?"},
		{"steps: [{options: {E: true}}]", "", "write the option's long name"},
		{"steps: [{sweep: {transfer-size: [1M, 64x]}}]", "", `steps.ior.sweep.transfer-size: "64x": not a size`},
		{"steps: [{sweep: {transfer-size: []}}]", "", "has no value"},
		{"steps: [{sweep: {transfer-size: doubling}}]", "", "doubling from 4K to 16M"},
		{"steps: [{ranks: 0}]", "", `ranks: "0": write a whole number from 1`},
		{"steps:\n- ranks: 1,2,4", "", "to sweep it, put the values in brackets: [1, 2, 4]"},
		{"steps: [{ranks: 1}]\nrequire: [write: 20 GB/s]", "", `with no colon: "write >= 20 GB/s"`},
		{"steps: [{options: {save-per-op-data-csv: x}}]", "", "a job has its own outputs"},
		{"steps: [{hosts: 150%}]", "", "at most 100%"},
		{"steps: [{placement: round}]", "", "write packed or spread"},
		{"steps: [{ranks: 2, sweep: {ranks: [1]}}]", "", "it is also set by steps.ior.ranks"},
		{"steps: [{size-total: 1G, size-per-rank: 1G}]", "", "it is also set by"},
		{"steps: [{options: {test-file: /etc/passwd}}]", "", "in a folder of its own"},
		{"steps: [{workload: checkpoint, time-limit: 5s}]", "", "only ior and mdtest steps have a time limit"},
		{"steps: [{workload: train}]", "", "there is nothing to read"},
		{"steps: [{workload: train, dataset: later}, {name: later, workload: dataset}]", "", "no earlier dataset step"},
		{"steps: [{}]\nrules: nersc-11", "", "did you mean nersc10?"},
		{"steps: [{}]\nrules: mlperf-checkpoint", "", "judges checkpoint steps, and the job has none"},
		{"steps: [{}]\nrequire: [save <= 60s]", "", "is measured by checkpoint steps"},
		{"steps: [{}]\nrequire: [write >= 20]", "", "a rate needs its unit"},
		{twoKinds, "ranks", "write KEY=VALUE"},
		{twoKinds, "thraeds=2", "--set thraeds: no step of a.yaml has this key; did you mean threads?"},
		{twoKinds, "steps.c.ranks=2", "no such step; the job has a, b"},
		{twoKinds, "b.threads=many", `--set b.threads: "many": write a whole number`},
	} {
		_, err := Read("a.yaml", []byte(test.text), strings.Fields(test.override))
		if exit.Code(err) != exit.Usage || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q %s:\n got %v\nwant %s", test.text, test.override, err, test.want)
		}
	}
}

func TestCounts(t *testing.T) {
	for text, want := range map[string][]int{
		"8": {8}, "8.0": {8}, "ALL": {100}, "7%": {7}, "15 % of nodes": {15}, "0.1%": {1}, "12.5%": {13},
		"doubling": {1, 2, 4, 8, 16, 32, 64, 100}, "doubling to 8": {1, 2, 4, 8}, "doubling from 12 to 50%": {12, 24, 48, 50},
	} {
		count, err := parseCount(text)
		if got, _ := count.Resolve(1, 100); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s of 100: got %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestAmounts(t *testing.T) {
	for text, want := range map[string]float64{"4 KiB": 4096, "1.5 x RAM": 1500, "2×ram": 2000, "150% of RAM": 1500, "RAM": 1000} {
		if amount, err := parseAmount(text); err != nil || amount.Of(1000) != want {
			t.Errorf("%s: got %+v, %v; want %v", text, amount, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(twoKinds, "a.sweep.transfer-size=doubling from 4K to 1M")
	f.Add("steps: [{workload: dataset}, {workload: train, require: [utilisation >= 90%]}]", "format=[tar,npz]")
	f.Add("[[steps]]\nsize-per-host = '1.5 x RAM'\nhosts = '15%'", "rules=nersc10")
	f.Fuzz(func(t *testing.T, text, override string) {
		if _, err := Read("job", []byte(text), []string{override}); err != nil && exit.Code(err) != exit.Usage {
			t.Errorf("exit %d: %v", exit.Code(err), err)
		}
	})
}
