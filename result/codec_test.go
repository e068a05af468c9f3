package result

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func sample() *File {
	return &File{Format: Format, Version: Version, Status: OK, Label: `a "b", [c]: {d} \`, Runs: []Run{{
		Workload: WorkloadIOR,
		Phases:   []Phase{{Name: Write, Bytes: 1 << 60, Series: &Series{Bytes: []int64{1, 2, 3}}, Warnings: []Warning{}}},
	}}}
}

func TestEncodeRoundTrip(t *testing.T) {
	encoded, err := sample().Encode()
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := Decode(bytes.NewReader(append([]byte("\ufeff"), encoded...)))
	if diff := cmp.Diff(sample(), decoded); err != nil || diff != "" {
		t.Errorf("%v: %s", err, diff)
	}
	for _, want := range []string{`"bytes": [1,2,3]`, `"latency": null`, `"warnings": []`} {
		if !bytes.Contains(encoded, []byte(want)) {
			t.Errorf("no %s in\n%s", want, encoded)
		}
	}
}

func TestDecodeSaysWhatIsWrong(t *testing.T) {
	whole, _ := sample().Encode()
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

func FuzzDecode(f *testing.F) {
	whole, _ := sample().Encode()
	f.Add(whole)
	f.Add([]byte(`{"format":"mlior-result","version":1,"runs":[{"phases":[null,{}]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Decode(bytes.NewReader(data))
		if err != nil {
			return
		}
		if encoded, err := file.Encode(); err == nil && !json.Valid(encoded) {
			t.Errorf("encodes as %s", encoded)
		}
	})
}

func TestSummarize(t *testing.T) {
	phase := func(name PhaseName, bytes int64, seconds float64) Phase {
		return Phase{Name: name, Bytes: bytes, Seconds: seconds, BytesPerSecond: new(float64(bytes) / seconds)}
	}
	got := Summarize([]Phase{phase(Write, 100, 1), phase(Read, 50, 2), phase(Write, 100, 4), {Name: Read}})
	want := []Summary{
		{Name: Write, Repetitions: 2, Bytes: 200, Seconds: 5, Overall: 40, Mean: 62.5, Min: 25, Max: 100, StdDev: 37.5},
		{Name: Read, Repetitions: 1, Bytes: 50, Seconds: 2, Overall: 25, Mean: 25, Min: 25, Max: 25},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
