package model

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/viper"

	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/internal/input/tree"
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
	config, err := tree.ReadConfig(data)
	if err != nil {
		return Source{}, err
	}
	modelType := strings.ToLower(config.GetString("model_type"))
	if modelType == "" {
		return Source{}, errors.New(`model_type is missing: a Hugging Face config.json has a line such as "model_type": "llama"`)
	}
	family, covered := architectures[modelType]
	if !covered {
		return Source{}, fmt.Errorf("model_type %.60q is not covered: mlior knows the tensors of %s; for another model give --size",
			modelType, strings.Join(slices.Sorted(maps.Keys(architectures)), ", "))
	}
	for _, feature := range uncovered {
		if value := strings.ToLower(config.GetString(feature.key)); value != "" && value != feature.harmless {
			return Source{}, fmt.Errorf("%s is %.60s, which the formulas for %s do not cover; give --size instead", feature.key, value, modelType)
		}
	}
	architecture, err := readArchitecture(config, family)
	if err != nil {
		return Source{}, err
	}
	// As under FSDP, every rank holds a part of everything.
	source := Source{Training: Training{Name: modelType, Architecture: architecture, TP: 1, PP: 1, Zero: 3, OptimizerDatatype: FP32}}
	config.SetDefault("torch_dtype", string(BF16))
	key := firstSet(config, "dtype", "torch_dtype")
	if err := source.Training.Datatype.Set(config.GetString(key)); err != nil {
		return Source{}, fmt.Errorf("%s is %.60q: %w", key, config.GetString(key), err)
	}
	if config.IsSet("quantization_config") {
		source.Notes = []string{fmt.Sprintf("quantization_config is not applied: weights are sized as %s unless --dtype is given", source.Training.Datatype)}
	}
	return source, architecture.check()
}

// firstSet returns the first of the keys that has a value, or else the first key.
func firstSet(config *viper.Viper, keys ...string) string {
	return keys[max(0, slices.IndexFunc(keys, config.IsSet))]
}

// readCount reads a whole number from 1 to limit, under any of a setting's names. With an
// error it returns 1, which is safe to divide by.
func readCount(config *viper.Viper, limit int64, keys ...string) (int64, error) {
	key := firstSet(config, keys...)
	if !config.IsSet(key) {
		message := strings.Join(keys, " or ") + " is missing"
		if near := suggest.Nearest(key, slices.Sorted(slices.Values(config.AllKeys()))); config.InConfig(near) {
			message += fmt.Sprintf("; the nearest key in the file is %q", near)
		}
		return 1, errors.New(message)
	}
	number := config.GetFloat64(key) // What is not a number reads as 0.
	if number != math.Trunc(number) || number < 1 || number > float64(limit) {
		return 1, fmt.Errorf("%s is %.60s: it must be a whole number from 1 to %d", key, config.GetString(key), limit)
	}
	return int64(number), nil
}

func readArchitecture(config *viper.Viper, family Family) (Architecture, error) {
	var firstErr error
	count := func(limit int64, keys ...string) int64 {
		number, err := readCount(config, limit, keys...)
		firstErr = cmp.Or(firstErr, err)
		return number
	}
	a := Architecture{
		Family: family,
		Layers: count(MaxLayers, "num_hidden_layers", "n_layer"),
		Hidden: count(MaxWidth, "hidden_size", "n_embd"),
		Heads:  count(MaxWidth, "num_attention_heads", "n_head"),
		Vocab:  count(MaxWidth, "vocab_size"),
	}
	// These are the defaults of the transformers library.
	config.SetDefault("num_key_value_heads", a.Heads)
	config.SetDefault("head_dim", max(1, a.Hidden/a.Heads))
	config.SetDefault("n_inner", 4*a.Hidden)
	config.SetDefault("max_position_embeddings", 1024)
	config.SetDefault("tie_word_embeddings", family == GPT2)
	a.KVHeads, a.HeadWidth = count(MaxWidth, "num_key_value_heads"), count(MaxWidth, "head_dim")
	switch family {
	case GPT2:
		a.FFN, a.Positions = count(MaxWidth, "n_inner"), count(MaxWidth, "n_positions", "max_position_embeddings")
	case Mixtral, Qwen3MoE:
		a.FFN = count(MaxWidth, "moe_intermediate_size", "intermediate_size")
		a.Experts = count(MaxWidth, "num_local_experts", "num_experts", "n_routed_experts")
	default:
		a.FFN = count(MaxWidth, "intermediate_size")
	}
	var err error
	a.Tied, err = strconv.ParseBool(config.GetString("tie_word_embeddings"))
	switch {
	case firstErr != nil:
		return a, firstErr
	case err != nil:
		return a, fmt.Errorf("tie_word_embeddings is %.60s: use true or false", config.GetString("tie_word_embeddings"))
	case a.Hidden%a.Heads != 0 && !config.InConfig("head_dim"):
		return a, fmt.Errorf("num_attention_heads is %d, which does not divide hidden_size, %d: correct it, or set head_dim", a.Heads, a.Hidden)
	case a.Heads%a.KVHeads != 0:
		return a, fmt.Errorf("num_key_value_heads is %d, which does not divide num_attention_heads, %d", a.KVHeads, a.Heads)
	}
	return a, nil
}
