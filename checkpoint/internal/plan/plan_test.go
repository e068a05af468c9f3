package plan

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/mlior/mlior/checkpoint/internal/model"
)

func preset(t *testing.T, name string) model.Training {
	t.Helper()
	source, err := model.Find(name)
	if err != nil {
		t.Fatal(err)
	}
	return source.Training
}

func mustPlan(t *testing.T, training model.Training, layout Format, subset int) *Plan {
	t.Helper()
	p, err := New(Spec{Training: training, Format: layout, Subset: subset, Scale: 1, Threads: 1, FileLimit: 5e9})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestMLPerfModels(t *testing.T) {
	type figures struct{ Parameters, Weights, Optimizer, Files, SubsetBytes, SubsetFiles int64 }
	for name, want := range map[string]figures{
		"mlperf-8b":   {8_030_261_248, 16_060_522_496, 96_365_101_056, 16, 112_425_623_552, 16},
		"mlperf-70b":  {69_882_617_856, 139_783_700_480, 838_622_871_552, 128, 122_300_821_504, 16},
		"mlperf-405b": {405_853_388_800, 811_764_809_728, 4_870_743_982_080, 1544, 105_811_532_800, 48},
		"mlperf-1t":   {1_183_035_102_480, 2_366_163_292_416, 14_198_010_802_176, 2072, 154_322_342_880, 32},
	} {
		training := preset(t, name)
		full, subset := mustPlan(t, training, DLIO, 0), mustPlan(t, training, DLIO, 8)
		training.WeightsOnly = true
		weights := mustPlan(t, training, DLIO, 0)
		got := figures{training.Architecture.Parameters(), weights.Bytes, full.Bytes - weights.Bytes, full.Files, subset.Bytes, subset.Files}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestGPT3(t *testing.T) {
	for _, layout := range []Format{Files, Megatron} {
		p := mustPlan(t, preset(t, "gpt3-13b"), layout, 0)
		least, most := p.ShardBytes()
		if p.Bytes != 184_104_058_880 || p.Files != 8 || least != 22_939_678_720 || most != 23_086_336_000 {
			t.Errorf("%s: %d bytes in %d files of %d to %d", layout, p.Bytes, p.Files, least, most)
		}
	}
}

func tiny(family model.Family, experts int64, tp, pp, dp, zero int) model.Training {
	return model.Training{
		Architecture: model.Architecture{
			Family: family, Layers: 3, Hidden: 36, FFN: 50, Vocab: 101, Heads: 12, KVHeads: 12, HeadWidth: 3, Positions: 7,
			Experts: experts, Tied: family == model.GPT2,
		},
		TP: tp, PP: pp, DP: dp, Zero: zero, Datatype: model.BF16, OptimizerDatatype: model.FP32,
	}
}

func TestNames(t *testing.T) {
	for _, c := range []struct {
		layout   Format
		training model.Training
		shard    int
		want     []string // the step's folder, its marker, and the shard's files
	}{
		{Megatron, tiny(model.Llama, 0, 2, 1, 1, 0), 1, []string{"iter_0000012", "latest_checkpointed_iteration.txt", "mp_rank_01/model_optim_rng.pt"}},
		{Megatron, tiny(model.Llama, 0, 2, 2, 4, 1), 2, []string{
			"iter_0000012", "latest_checkpointed_iteration.txt", "mp_rank_00_001/model_optim_rng.pt", "mp_rank_00_001/distrib_optim.pt",
		}},
		{DeepSpeed, tiny(model.Llama, 0, 2, 1, 2, 1), 3, []string{"global_step12", "latest", "bf16_zero_pp_rank_1_mp_rank_01_optim_states.pt"}},
		{DeepSpeed, tiny(model.Llama, 0, 1, 1, 2, 3), 1, []string{
			"global_step12", "latest", "zero_pp_rank_1_mp_rank_00_model_states.pt", "bf16_zero_pp_rank_1_mp_rank_00_optim_states.pt",
		}},
		{DeepSpeed, tiny(model.Llama, 0, 2, 3, 1, 0), 3, []string{"global_step12", "latest", "layer_02-model_01-model_states.pt", "mp_rank_03_model_states.pt"}},
		{DeepSpeed, tiny(model.Mixtral, 2, 1, 3, 1, 0), 1, []string{
			"global_step12", "latest", "layer_1_expert_0_mp_rank_01_model_states.pt", "layer_1_expert_1_mp_rank_01_model_states.pt",
			"layer_02-model_00-model_states.pt", "mp_rank_01_model_states.pt",
		}},
		{DLIO, tiny(model.DLIO, 0, 2, 3, 2, 1), 1, []string{
			"global_epoch1_step12", "global_epoch1_step12/COMMITTED",
			"layer_0-model_1_model_states.pt", "layer_1-model_1_model_states.pt", "zero_pp_rank_0_mp_rank_1_optim_states.pt",
		}},
		{DCP, tiny(model.Llama, 0, 1, 1, 4, 0), 3, []string{"step-12", "step-12/.metadata", "__3_0.distcp"}},
		{Safetensors, model.OfSize(1000, 3), 1, []string{"step-12", "step-12/model.safetensors.index.json", "model-00002-of-00003.safetensors"}},
	} {
		p := mustPlan(t, c.training, c.layout, 0)
		got := []string{c.layout.Folder(12), p.Commit(12).Name}
		for _, file := range p.ShardFiles(c.shard) {
			got = append(got, file.Name)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.layout, got, c.want)
		}
	}
}

func TestDCPWritesEachValueOnce(t *testing.T) {
	training := tiny(model.GPT2, 0, 2, 3, 5, 0)
	p := mustPlan(t, training, DCP, 0)
	var state int64
	for shard := range p.Shards {
		for calls := range slices.Chunk(p.ShardFiles(shard)[0].Calls, 3) {
			if state += calls[1]; calls[0] != 704 || calls[2] != 873 {
				t.Fatalf("a tensor is written as %v", calls)
			}
		}
	}
	if want := 14 * training.Architecture.Parameters(); state != want {
		t.Errorf("%d bytes of tensors, want %d", state, want)
	}
}

func TestSources(t *testing.T) {
	p := mustPlan(t, model.OfSize(1000, 2), Files, 0)
	for reader, want := range [][2]int{{0, 1}, {0, 2}, {1, 2}} {
		if first, end := p.Sources(reader, 3); [2]int{first, end} != want {
			t.Errorf("reader %d of 3 reads shards %d to %d, want %v", reader, first, end, want)
		}
	}
}

func TestHugeJobsHaveFewGroups(t *testing.T) {
	p := mustPlan(t, model.OfSize(1<<50+5, model.MaxRanks), Shared, 0)
	last := p.ShardFiles(model.MaxRanks - 1)[0]
	if p.Bytes != 1<<50+5 || last.Offset+last.Bytes != p.Bytes || len(p.Groups) > 3 {
		t.Errorf("%d bytes in %d groups, ending with %+v", p.Bytes, len(p.Groups), last)
	}
}

func anySpec(t *rapid.T) Spec {
	training := model.OfSize(rapid.Int64Range(20, 1<<33).Draw(t, "size"), rapid.IntRange(1, 20).Draw(t, "shards"))
	family := rapid.SampledFrom([]model.Family{model.Plain, model.DLIO, model.GPT2, model.GPT3, model.Qwen2, model.Mixtral}).Draw(t, "family")
	if family != model.Plain {
		training = tiny(family, 0, rapid.IntRange(1, 4).Draw(t, "tp"), rapid.IntRange(1, 3).Draw(t, "pp"),
			rapid.IntRange(1, 9).Draw(t, "dp"), rapid.IntRange(0, 3).Draw(t, "zero"))
	}
	if family == model.Mixtral {
		training.Architecture.Experts = 3
	}
	training.WeightsOnly = rapid.Bool().Draw(t, "weights only")
	spec := Spec{
		Training: training, Format: rapid.SampledFrom(formats).Draw(t, "layout"), Scale: rapid.SampledFrom([]float64{1, 0.3, 1e-4}).Draw(t, "scale"),
		Threads: rapid.IntRange(1, 3).Draw(t, "threads"), Files: rapid.IntRange(0, 9).Draw(t, "files"), FileLimit: 9000,
	}
	if spec.Format != Safetensors {
		spec.Subset = rapid.IntRange(0, training.ModelRanks()*training.DP).Draw(t, "subset")
	}
	return spec
}

func TestTotalsEqualTheFiles(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, err := New(anySpec(t))
		if err != nil {
			t.Fatal(err)
		}
		var bytes int64
		ends := map[string]int64{}
		for shard := range p.Shards {
			for _, file := range p.ShardFiles(shard) {
				var called int64
				for _, call := range file.Calls {
					called += call
				}
				if file.Bytes < 1 || file.Offset != ends[file.Name] || (file.Calls != nil && (called != file.Bytes || slices.Min(file.Calls) < 1)) {
					t.Fatalf("shard %d: %+v follows %d bytes", shard, file, ends[file.Name])
				}
				bytes, ends[file.Name] = bytes+file.Bytes, file.Offset+file.Bytes
			}
		}
		if bytes != p.Bytes || int64(len(ends)) != p.Files {
			t.Fatalf("the plan says %d bytes in %d files; there are %d in %d", p.Bytes, p.Files, bytes, len(ends))
		}
	})
}
