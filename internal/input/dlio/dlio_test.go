package dlio

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/gonum/stat"
)

const newKeys = `
model:
  name: Tiny
  model_size_bytes: 5000
  num_layers: 4
  layer_parameters: [10, 20]
  parallelism: {tensor: 2, pipeline: "2"}
workflow:
 checkpoint: True   # one space
dataset:
  record_length_bytes: 114660.07
  record_length_bytes_stdev: 1e3
  record_length_bytes_resize: 5
reader:
  batch_size: 1_000
  file_shuffle: SEED
  sample_shuffle: off
train:
  computation_time: {mean: 0.5, stdev: 0.1}
  total_training_steps: -1
  seed: null
`

const oldKeys = `
model: Tiny
workflow: {checkpoint: yes, debug: False}
dataset: {record_length: 114660.07, record_length_stdev: 1000.0}
data_reader: {batch_size: 1000, file_shuffle: seed}
train: {computation_time: 0.5, computation_time_stdev: 0.1}
checkpoint:
  model_size: 5000
  num_layers: 4
  layer_parameters:
    - 10
    - 20
  tensor_parallelism: 2
  pipeline_parallelism: 2
`

func TestOldAndNewKeysReadAlike(t *testing.T) {
	want := defaults()
	want.Model.Name, want.Model.SizeBytes, want.Model.Layers = "Tiny", 5000, 4
	want.Model.LayerParameters, want.Model.TensorParallel, want.Model.PipelineParallel = []int64{10, 20}, 2, 2
	want.Workflow.Checkpoint = true
	want.Dataset.RecordBytes, want.Dataset.RecordStdDev = 114660.07, 1000
	want.Reader.Batch, want.Reader.FileShuffle = 1000, "seed"
	want.Train.ComputationTime = Time{Normal, 0.5, 0.1}
	savedByHydra := "workload:" + strings.ReplaceAll(newKeys, "\n", "\n  ")
	for _, text := range []string{newKeys, oldKeys, savedByHydra, strings.ReplaceAll(oldKeys, " ", "\u00a0"), "---" + newKeys + "---\n"} {
		got, err := Parse([]byte(text))
		if err != nil {
			t.Fatalf("%v in%s", err, text)
		}
		if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Config{}, Dataset{})); diff != "" {
			t.Errorf("%s\n%s", text, diff)
		}
		if !got.Has("model.model_size_bytes") || got.Has("dataset.format") {
			t.Errorf("Has is wrong for%s", text)
		}
	}
}

func TestDistributions(t *testing.T) {
	for text, want := range map[string]Time{
		"{type: uniform, min: 1, max: 4}":     {Uniform, 2.5, math.Sqrt(0.75)},
		"{type: gamma, shape: 4, scale: 0.5}": {Gamma, 2, 1},
		"{type: exponential, scale: 3}":       {Exponential, 3, 3},
		"{type: poisson, lam: 9}":             {Poisson, 9, 3},
		"3.5ms":                               {Normal, 0.0035, 0},
	} {
		got, err := Parse([]byte("train:\n  computation_time: " + text))
		if err != nil || !cmp.Equal(got.Train.ComputationTime, want, cmpopts.EquateApprox(1e-12, 0)) {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
		draws, source := make([]float64, 20_000), rand.NewPCG(1, 2)
		for i := range draws {
			draws[i] = want.Draw(source)
		}
		mean, deviation := stat.PopMeanStdDev(draws, nil)
		if !cmp.Equal(Time{want.Kind, mean, deviation}, want, cmpopts.EquateApprox(0.03, 1e-9)) {
			t.Errorf("%s: draws have mean %g and deviation %g", text, mean, deviation)
		}
	}
}

var refusals = map[string]string{
	"":                       "empty",
	"```yaml\nmodel: a\n```": "remove the lines with ```",
	"model: a\ntrain:\n  computation_time:\n": "line 3: train.computation_time has no value",
	"- 1":                                                       "key: value",
	"name: x":                                                   "not a DLIO workload",
	"model:\n\tname: x":                                         "tabs",
	"model:\n  num_layres: 3":                                   `line 2: unknown key "model.num_layres"; did you mean model.num_layers?`,
	"mdel:\n  num_layers: 3":                                    "did you mean model?",
	"model:\n  hidden_size: 3":                                  "belongs in model.transformer",
	"parallelism:\n  tensor: 3":                                 "belongs in model.parallelism",
	"model:\n  num_layers: 1,024":                               `model.num_layers: "1,024": not a number`,
	"model:\n  num_layers: 2.5":                                 "whole number",
	"model:\n  num_layers: 1e30":                                "must be below",
	"model:\n  parallelism:\n    tensor: 0":                     "model.parallelism.tensor",
	"model:\n  model_datatype: fp7":                             "fp16, bf16",
	"model: a\nmodel: b":                                        `line 2: the key "model" is given twice`,
	"model: a\n---\nmodel: b":                                   "line 2: a second document",
	"metric: {au: 90}":                                          "0.90",
	"reader: {batch_size: '${x}'}":                              "Hydra",
	"train: {computation_time: {type: uniform, min: 1}}":        "needs min and max",
	"dataset: {record_length: 1, record_length_bytes: 2}":       "sets this too",
	"dataset: {record_dims: [1e9, 1e9]}":                        "dataset.record_dims",
	"dataset: {record_dims: [2], record_length_bytes_stdev: 1}": "give one",
	"dataset: {record_element_type: text}":                      "float32",
	"checkpoint: {checkpoint_mechanism_classname: a.B}":         "Python class",
	"&a {model: *a}":                                            "",
}

func TestRefusals(t *testing.T) {
	for text, want := range refusals {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func parsed(t *testing.T, text string) *Config {
	t.Helper()
	config, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return config
}

func TestOtherKeysAreNoted(t *testing.T) {
	got := parsed(t, "model: a\nauthor: me\noutput: {folder: x}\ndataset: {compression: None, hdf5: {chunk_dims: []}}\nworkflow: {evaluation: False}")
	if err := got.Check(Training); err != nil || !slices.Equal(got.Unknown, []string{"author"}) {
		t.Errorf("got %+v, %v", got, err)
	}
	var many strings.Builder
	for i := range maxUnknown + 1 {
		fmt.Fprintf(&many, "unheard_of_%d: 1\n", i)
	}
	if _, err := Parse([]byte(many.String())); err == nil || !strings.Contains(err.Error(), "over 100 unknown keys") {
		t.Errorf("got %v", err)
	}
}

func TestKeysThatChangeTheIOAreRefused(t *testing.T) {
	for text, key := range map[string]string{
		"dataset: {compression: gzip}":               "dataset.compression",
		"dataset: {enable_chunking: True}":           "dataset.enable_chunking",
		"dataset: {hdf5: {chunk_dims: [1, 2]}}":      "dataset.hdf5.chunk_dims",
		"dataset: {hdf5: {num_dset_per_record: 2}}":  "dataset.hdf5.num_dset_per_record",
		"data_reader: {read_type: memory}":           "reader.read_type",
		"reader: {data_loader: synthetic}":           "reader.data_loader",
		"reader: {reader_classname: a.B}":            "reader.reader_classname",
		"reader: {from_a_later_release: 1}":          "reader.from_a_later_release",
		"workflow: {evaluation: True}":               "workflow.evaluation",
		"output: {metric: {exclude_start_steps: 5}}": "output.metric.exclude_start_steps",
	} {
		if err := parsed(t, "model: a\n"+text).Check(Training); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestAKeyIsRefusedOnlyInTheActivityThatItChanges(t *testing.T) {
	for text, changed := range map[string]Activity{
		"dataset: {num_files_eval: 4}":             Generating,
		"checkpoint: {fsync: False}":               Saving,
		"checkpoint: {rank_sync: no}":              Saving,
		"checkpoint: {randomize_tensor: false}":    Saving,
		"checkpoint: {type: rank_zero}":            Saving,
		"checkpoint: {checkpoint_mechanism: none}": Saving,
		"checkpoint: {from_a_later_release: 1}":    Saving,
		"checkpoint: {recovery_rank_shift: False}": Loading,
		"checkpoint: {fsync: True, rank_sync: on, recovery_rank_shift: 1}\ndataset: {num_files_eval: 0}": -1,
	} {
		for activity := range onlyAs {
			if err := parsed(t, "model: a\n"+text).Check(activity); (err != nil) != (activity == changed) {
				t.Errorf("%q in activity %d: got %v", text, activity, err)
			}
		}
	}
}

func TestDimensionsAndElementsSizeASample(t *testing.T) {
	for keys, want := range map[string]float64{
		"record_dims: [3, 10, 20], record_element_type: float16":             1200,
		"record_dims: [5, 5], record_length_bytes: 9":                        25,
		"record_length_bytes: 100, record_element_type: int64":               800,
		"record_dims: [4, 4], record_element_type: float32, format: png":     16,
		"record_dims: [], record_length_bytes: 100, record_element_bytes: 4": 100,
	} {
		if got := parsed(t, "dataset: {"+keys+"}").Dataset.RecordBytes; got != want {
			t.Errorf("%s: %v bytes, want %v", keys, got, want)
		}
	}
}

func TestTheDataFolderLiesBelowTheStorageRoot(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	t.Setenv("SCRATCH", "/scratch")
	t.Setenv("EMPTY", "")
	for text, want := range map[string]string{
		"model: a":                  "",
		"dataset: {data_folder: d}": "d",
		"dataset: {data_folder: d}\nstorage: {storage_root: /mnt}":      "/mnt/d",
		"dataset: {data_folder: /d}\nstorage: {storage_root: /mnt}":     "/d",
		"storage: {storage_root: /mnt, storage_type: parallel_fs}":      "/mnt/./data/",
		"dataset: {data_folder: ~/d}\nstorage: {storage_root: /mnt}":    "/home/me/d",
		"dataset: {data_folder: d~}\nstorage: {storage_root: $SCRATCH}": "/scratch/d~",
		"dataset: {data_folder: '${SCRATCH}/d'}":                        "/scratch/d",
		"dataset: {data_folder: '${oc.env:SCRATCH}/d'}":                 "/scratch/d",
		"dataset: {data_folder: '${oc.env:EMPTY,/tmp}/d'}":              "/tmp/d",
	} {
		if got, err := parsed(t, text).DataFolder(); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"dataset: {data_folder: d}\nstorage: {storage_root: b, storage_type: s3}": "storage.storage_type",
		"dataset: {data_folder: 's3://b/d'}":                                      "dataset.data_folder",
		"dataset: {data_folder: $EMPTY/d}":                                        "EMPTY is not set",
		"dataset: {data_folder: ~no-such-user/d}":                                 "no-such-user",
		"storage: {storage_root: '${workload.model}'}":                            "Hydra",
	} {
		if got, err := parsed(t, text).DataFolder(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(newKeys)
	f.Add(oldKeys)
	for text := range refusals {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		config, err := Parse([]byte(text))
		if err == nil && (config.Model.TensorParallel < 1 || config.Reader.Batch < 1 || config.Dataset.RecordBytes < 0) {
			t.Errorf("accepted %+v", config)
		}
	})
}
