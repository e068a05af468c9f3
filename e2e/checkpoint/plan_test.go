package checkpoint_test

import (
	"testing"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/testkit/testenv"
)

func TestDryRun(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		flags                    string
		ranks                    int
		bytes, files, parameters int64
	}{
		{"--shards 8 --size 172G", 1, 172 << 30, 8, 0},
		{"--shards 8 --size 172GB --scale 0.5", 1, 86e9, 8, 0},
		{"--size 100P", 10_000_000, 100 << 50, 10_000_000, 0},
		{"--model gpt3-13b", 64, 184_104_058_880, 8, 12_853_386_240},
		{"--model MLPerf-1T", 1, 16_564_174_094_592, 2072, 1_183_035_102_480},
		{"--model mlperf-405b --subset 8", 1, 105_811_532_800, 48, 405_853_388_800},
		{"--model testdata", 5, 14 * configParameters, 5, configParameters},
		{"--model testdata/config.json --weights-only --dtype fp32", 1, 4 * configParameters, 1, configParameters},
		{"--model testdata/config.json --optimizer-dtype bf16 --shards 6 --pp 2", 1, 8 * configParameters, 6, configParameters},
	} {
		b := newBench(t).on(testenv.InProcess, c.ranks)
		got := b.run(0, c.flags+" --dry-run")
		var parameters int64
		if got.Plan.Parameters != nil {
			parameters = *got.Plan.Parameters
		}
		if got.Plan.Bytes != c.bytes || got.Plan.Files != c.files || parameters != c.parameters || got.Plan.SpaceBytes != c.bytes {
			t.Errorf("%s: %+v, %d parameters", c.flags, got.Plan, parameters)
		}
		wantText(t, got.Stdout, "Per rank", "Space", "Memory", "commit")
		b.wantEmpty()
	}
}

func TestScaledRunNamesTheFullSize(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	const flags = "--model mlperf-8b --layout dcp --dry-run" // whose framing does not shrink
	wantText(t, b.run(0, flags+" --scale 0.0001").Stdout, "which is "+units.Bytes(b.run(0, flags).Plan.Bytes))
}

func TestListModels(t *testing.T) {
	t.Parallel()
	listed := testenv.Mlior(t, t.TempDir(), 0, "checkpoint", "--list-models")
	wantText(t, listed.Stdout, "gpt3-13b", "184,104,058,880", "mlperf-8b", "mlperf-70b", "mlperf-405b", "mlperf-1t")
}

func TestBadInputTouchesNothing(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	for flags, want := range map[string]string{
		"--shards 8":                                     "say what to save",
		"--size 1M --model gpt3-13b":                     "give one",
		"--size 1M --shards 0":                           "--shards 0: use 1 to",
		"--size 4 --shards 8":                            "too few for 8 shards",
		"--size 7E":                                      "above the limit",
		"--size 1T --shards 300000":                      "262144 shards at most",
		"--size 1M --scale NaN":                          "--scale NaN: use",
		"--size 1M --scale 2":                            "--scale 2: use",
		"--size 1M --tp 2":                               "--tp needs a --model",
		"--size 1M --layout megatrn":                     "did you mean megatron?",
		"--size 1M --collective":                         "--layout shared --api mpiio",
		"--size 1M --direct --transfer-size 1000":        "multiple of 4 KiB",
		"--size 1M --save-only --load-only":              "separate runs",
		"--size 1M --stripe-count 4":                     "stripe",
		"--size 1M --dir /no/such/folder":                "neither it nor the folder above it",
		"--size 1M --dir testdata/config.json":           "it is a file",
		"--size 1P --async --api dummy":                  "--async holds the whole checkpoint in memory",
		"--model gpt3-13":                                "did you mean gpt3-13b?",
		"--model gpt3-13b --tp 3":                        "num_attention_heads, 40",
		"--model gpt3-13b --pp 41":                       "only 40 layers",
		"--model gpt3-13b --shards 12":                   "--tp 4 x --pp 2 x --dp 1 is 8",
		"--model gpt3-13b --shards 16":                   "only data rank 0 writes",
		"--model gpt3-13b --subset 9":                    "the job has 8 ranks",
		"--model testdata/config.json --tp 4":            "num_key_value_heads, 2",
		"--model testdata --tp 16777216 --pp 16777216":   "the limit is",
		"--load-only":                                    "there is no checkpoint",
		"--model meta-llama/Llama-3.1-8B":                "give its config.json",
		"--model configs/llama.yaml":                     "cannot read configs/llama.yaml",
		"--load-only --dir /no/such/folder":              "--dir /no/such/folder: no such file",
		"--load-only --dir testdata/config.json":         "config.json: not a directory; give",
		"--load-only --dir testdata/version1/step-1":     "give --dir testdata/version1,",
		"--load-only --dir testdata/version1 --size 1G":  "was saved with mixtral",
		"--load-only --dir testdata/version1 --api hdf5": "--api",

		"--load-only --dir testdata/version1 --max-shard-size 1G": "--max-shard-size is 1G, but",
	} {
		wantText(t, b.run(2, flags).Stderr, want)
		b.wantEmpty()
	}
}
