package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/mlior/mlior/internal/base/nulljson"
)

func sample() *File {
	return &File{Format: Format, Version: Version, Status: OK, Label: `a "b", [c]: {d} \`, Runs: []Run{{
		Workload: WorkloadIOR,
		Phases:   []Phase{{Name: Write, Bytes: 1 << 60, Series: &Series{Bytes: []int64{1, 2, 3}}, Warnings: []Warning{}}},
	}}}
}

func TestEncodeRoundTrip(t *testing.T) {
	encoded, err := nulljson.Marshal(sample())
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := Decode(bytes.NewReader(append([]byte("\ufeff"), encoded...)))
	if diff := cmp.Diff(sample(), decoded, cmpopts.EquateEmpty()); err != nil || diff != "" {
		t.Errorf("%v: %s", err, diff)
	}
	for _, want := range []string{`"bytes": [1,2,3]`, `"latency": null`, `"warnings": []`} {
		if !bytes.Contains(encoded, []byte(want)) {
			t.Errorf("no %s in\n%s", want, encoded)
		}
	}
}

func TestOnlyAPhaseThatCountsOperationsHasTheirKeys(t *testing.T) {
	file := sample()
	file.Runs[0].Summaries = []Summary{{Name: Write}}
	if encoded, _ := nulljson.Marshal(file); !json.Valid(encoded) || bytes.Contains(encoded, []byte("operations")) {
		t.Errorf("%s", encoded)
	}
	file.Runs[0].Phases[0].Operations, file.Runs[0].Phases[0].OperationsPerSecond = 8, new(4.0)
	encoded, _ := nulljson.Marshal(file)
	if !bytes.Contains(encoded, []byte(`"operations": 8`)) || !bytes.Contains(encoded, []byte(`"operations_per_second": 4`)) {
		t.Errorf("%s", encoded)
	}
}

func TestOperationsKeepTheirZeroAndWithheldFigures(t *testing.T) {
	encoded, _ := nulljson.Marshal(&Run{Phases: []Phase{{Operations: 8}}, Summaries: []Summary{{Operations: 8}}})
	for _, want := range []string{`"operations_per_second": null`, `"stddev_operations_per_second": 0`} {
		if !bytes.Contains(encoded, []byte(want)) {
			t.Errorf("no %s in\n%s", want, encoded)
		}
	}
}

func TestDecodeSaysWhatIsWrong(t *testing.T) {
	whole, _ := nulljson.Marshal(sample())
	for text, want := range map[string]string{
		"":                                      "not an mlior result",
		`{"format": {"x": 1}}`:                  "not an mlior result",
		`{"Version": "4.1.0+dev", "tests": []}`: "not an mlior result",
		string(whole[:len(whole)/2]):            "truncated",
		`{"format": "mlior-result", "version": 2, "runs": 7}`: "use a newer mlior",
		`{"format": "mlior-result", "version": 1, "runs": 7}`: "damaged",
	} {
		if _, err := Decode(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v, want %q", text, err, want)
		}
	}
}

func TestAResultThatExpandsTooFarIsRefused(t *testing.T) {
	for _, test := range []struct {
		before, entry, after string
		refused              bool
	}{
		{`"runs": [`, "{},", "{}]", true},
		{`"label": "\"", "RUNS": [`, "0,", "0]", true},
		{`"runs": [{"phases": [`, "null,", "null]}]", true},
		{`"runs": [{"phases": [{"per_rank": {"bytes": [`, "1,", "1]}}]}]", false},
		{`"label": "[`, "{},", `"`, false},
	} {
		_, err := Decode(strings.NewReader(`{"format": "mlior-result", "version": 1, ` + test.before + strings.Repeat(test.entry, 600_000) + test.after + "}"))
		if (err != nil) != test.refused || errors.Is(err, errExpands) != test.refused {
			t.Errorf("%s: %v", test.before, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	whole, _ := nulljson.Marshal(sample())
	f.Add(whole)
	f.Add([]byte(`{"format":"mlior-result","version":1,"runs":[{"phases":[null,{}]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Decode(bytes.NewReader(data))
		if err != nil {
			return
		}
		if encoded, err := nulljson.Marshal(file); err == nil && !json.Valid(encoded) {
			t.Errorf("encodes as %s", encoded)
		}
	})
}
