package store

import (
	"strings"
	"testing"

	"github.com/mlior/mlior/checkpoint/internal/model"
	"github.com/mlior/mlior/checkpoint/internal/plan"
)

func sample(t testing.TB, job model.Training, layout plan.Format) string {
	t.Helper()
	spec := plan.Spec{Training: job, Format: layout, Scale: 1, Threads: 1}
	data, err := Manifest{Spec: spec, Seed: 1<<64 - 1, Hosts: []string{"a"}, Writers: make([]int, spec.Writers())}.encode()
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestBadManifests(t *testing.T) {
	good := sample(t, model.OfSize(1000, 2), plan.Files)
	if m, p, err := decode([]byte(good)); err != nil || m.Seed != 1<<64-1 || p.Bytes != 1000 {
		t.Fatalf("%+v, %v", m, err)
	}
	for text, want := range map[string]string{
		good[:50]: "damaged",
		`{}`:      "not a checkpoint manifest",
		strings.Replace(good, `"version":2`, `"version":3`, 1): "newer mlior",
		strings.Replace(good, `[0,0]`, `[0,1]`, 1):             "writers",
		strings.Replace(good, `"tp":2`, `"tp":0`, 1):           "damaged",
		strings.Replace(good, `"files"`, `"../x"`, 1):          "unknown layout",
	} {
		if _, _, err := decode([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(sample(f, model.OfSize(1000, 2), plan.Safetensors))
	f.Add(sample(f, model.Presets()[0].Training, plan.DeepSpeed))
	f.Add(sample(f, model.Presets()[1].Training, plan.DLIO))
	f.Fuzz(func(t *testing.T, text string) {
		_, p, err := decode([]byte(text))
		if err != nil {
			return
		}
		for _, file := range p.ShardFiles(p.Shards - 1) {
			if file.Bytes < 1 || strings.Contains(file.Name, "..") {
				t.Errorf("%+v", file)
			}
		}
	})
}
