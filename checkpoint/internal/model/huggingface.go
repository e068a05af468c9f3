package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// architectures maps each model_type that the formulas cover to its family.
var architectures = map[string]Family{
	"gpt2": GPT2, "llama": Llama, "mistral": Llama, "mixtral": Mixtral, "qwen2": Qwen2, "qwen3": Qwen3, "qwen3_moe": Qwen3MoE,
}

// uncovered are keys that add or change tensors, with the one value that does not.
var uncovered = []struct{ key, harmless string }{
	{"kv_lora_rank", "0"}, {"n_shared_experts", "0"}, {"shared_expert_intermediate_size", "0"}, {"first_k_dense_replace", "0"},
	{"mlp_only_layers", "[]"}, {"decoder_sparse_step", "1"}, {"attention_bias", "false"}, {"mlp_bias", "false"},
	{"add_cross_attention", "false"},
}

func parseHuggingFace(data []byte) (Source, error) {
	config, err := parseObject(data)
	if err != nil {
		return Source{}, err
	}
	modelType := strings.ToLower(config.text("model_type"))
	family, covered := architectures[modelType]
	if !covered {
		return Source{}, fmt.Errorf("model_type %.60q is not covered: mlior knows the tensors of %s; for another model give --size",
			modelType, strings.Join(slices.Sorted(maps.Keys(architectures)), ", "))
	}
	for _, feature := range uncovered {
		if value := strings.ToLower(config.text(feature.key)); value != "" && value != feature.harmless {
			return Source{}, fmt.Errorf("%s is %.60s, which the formulas for %s do not cover; give --size instead", feature.key, value, modelType)
		}
	}
	// As under FSDP, every rank holds a part of everything.
	job := Training{Name: modelType, Architecture: config.architecture(family), TP: 1, PP: 1, Zero: 3, Datatype: BF16, OptimizerDatatype: FP32}
	if key := config.first("dtype", "torch_dtype"); config.text(key) != "" {
		if err := job.Datatype.Set(config.text(key)); err != nil {
			return Source{}, fmt.Errorf("%s is %.60q: %w", key, config.text(key), err)
		}
	}
	source := Source{Training: job}
	if config.text("quantization_config") != "" {
		source.Notes = append(source.Notes, fmt.Sprintf("quantization_config is not applied: weights are sized as %s unless --dtype is given", job.Datatype))
	}
	if config.err != nil {
		return Source{}, config.err
	}
	return source, job.Architecture.check()
}

func (o *object) architecture(family Family) Architecture {
	const required = 0
	a := Architecture{
		Family: family,
		Layers: o.count(required, MaxLayers, "num_hidden_layers", "n_layer"),
		Hidden: o.count(required, MaxWidth, "hidden_size", "n_embd"),
		Heads:  o.count(required, MaxWidth, "num_attention_heads", "n_head"),
		Vocab:  o.count(required, MaxWidth, "vocab_size"),
		Tied:   o.truth(family == GPT2, "tie_word_embeddings"),
	}
	if o.err != nil {
		return a
	}
	a.KVHeads = o.count(a.Heads, MaxWidth, "num_key_value_heads")
	a.HeadWidth = o.count(max(1, a.Hidden/a.Heads), MaxWidth, "head_dim")
	switch family {
	case GPT2:
		a.FFN = o.count(4*a.Hidden, MaxWidth, "n_inner")
		a.Positions = o.count(1024, MaxWidth, "n_positions", "max_position_embeddings")
	case Mixtral, Qwen3MoE:
		a.FFN = o.count(required, MaxWidth, "moe_intermediate_size", "intermediate_size")
		a.Experts = o.count(required, MaxWidth, "num_local_experts", "num_experts", "n_routed_experts")
	default:
		a.FFN = o.count(required, MaxWidth, "intermediate_size")
	}
	if a.Hidden%a.Heads != 0 && o.text("head_dim") == "" {
		o.err = cmp.Or(o.err, fmt.Errorf("num_attention_heads is %d, which does not divide hidden_size, %d: correct it, or set head_dim", a.Heads, a.Hidden))
	}
	if o.err == nil && a.Heads%a.KVHeads != 0 {
		o.err = fmt.Errorf("num_key_value_heads is %d, which does not divide num_attention_heads, %d", a.KVHeads, a.Heads)
	}
	return a
}
