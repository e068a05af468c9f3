package model

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/base/exit"
)

func config(modelType string, layers, hidden, ffn, heads, kvHeads, vocab int, more string) string {
	return fmt.Sprintf(`{"model_type": %q, "num_hidden_layers": %d, "hidden_size": %d, "intermediate_size": %d,
		"num_attention_heads": %d, "num_key_value_heads": %d, "vocab_size": %d%s}`, modelType, layers, hidden, ffn, heads, kvHeads, vocab, more)
}

// The counts are those of the transformers library.
var parameterCounts = map[string]int64{
	config("llama", 32, 4096, 14336, 32, 8, 128256, `, "attention_bias": false, "head_dim": null`):                                                    8_030_261_248,
	config("llama", 80, 8192, 28672, 64, 8, 128256, ""):                                                                                               70_553_706_496,
	config("llama", 16, 2048, 8192, 32, 8, 128256, `, "tie_word_embeddings": true`):                                                                   1_235_814_400,
	config("mixtral", 32, 4096, 14336, 32, 8, 32000, `, "num_local_experts": 8, "num_experts_per_tok": 2`):                                            46_702_792_704,
	config("qwen2", 28, 3584, 18944, 28, 4, 152064, ""):                                                                                               7_615_616_512,
	config("qwen3_moe", 48, 2048, 6144, 32, 4, 151936, `, "head_dim": 128, "num_experts": 128, "moe_intermediate_size": 768, "mlp_only_layers": [ ]`): 30_532_122_624,
	`{"model_type": "gpt2", "n_layer": 12, "n_embd": 768, "n_head": 12, "n_inner": null, "vocab_size": 50257, "n_positions": 1024}`:                   124_439_808,
	`{"Model_Type": "GPT2", "n_layer": "12", "n_embd": 768.0, "n_head": 12, "vocab_size": 50257}`:                                                     124_439_808,
	config("llama", 32, 4096, 14336, 32, 8, 128256, `, "limit": [NaN, -Infinity, Infinity], "from": "a//b,}",`):                                       8_030_261_248,
	config("llama", 32, 4096, 14336, 1, 8, 128256, `, "num_attention_heads": 32, "_name": "\ud83e\udd17", "name": ""`):                                8_030_261_248,
	// These two follow from the formula.
	config("mistral", 32, 4096, 14336, 32, 8, 32000, ""):                 7_241_732_096,
	config("qwen3", 36, 4096, 12288, 32, 8, 151936, `, "head_dim": 128`): 8_190_735_360,
}

func TestHuggingFaceParameters(t *testing.T) {
	for text, want := range parameterCounts {
		source, err := parseHuggingFace([]byte(text))
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		training := source.Training
		training.DP = 7
		var listed, saved int64
		names := map[string]bool{}
		for tensor := range training.Architecture.Tensors() {
			if listed += tensor.Elements(); names[tensor.Name] || strings.Contains(tensor.Name, "%") {
				t.Errorf("bad or repeated name %s", tensor.Name)
			}
			names[tensor.Name] = true
		}
		for rank := range training.Writers() {
			for _, piece := range append(training.Weights(rank), training.Optimizer(rank)...) {
				saved += piece.Bytes
			}
		}
		if got := training.Architecture.Parameters(); got != want || listed != want || saved != 14*want {
			t.Errorf("%s: %d parameters, %d in tensors, %d bytes; want %d parameters of 14 bytes", text, got, listed, saved, want)
		}
	}
}

var badFiles = []struct{ name, text, want string }{
	{"c.json", config("deepseek_v3", 2, 8, 8, 2, 2, 8, ""), `model_type "deepseek_v3" is not covered`},
	{"c.json", config("llama", 2, 8, 8, 2, 2, 8, `, "attention_bias": true`), "attention_bias is true"},
	{"c.json", config("qwen3_moe", 2, 8, 8, 2, 2, 8, `, "mlp_only_layers": [1]`), "mlp_only_layers is [1]"},
	{"c.json", config("mixtral", 2, 8, 8, 2, 2, 8, ""), "num_local_experts"},
	{"c.json", config("llama", -2, 8, 8, 2, 2, 8, ""), "num_hidden_layers is -2"},
	{"c.json", config("llama", 2, 8, 8, 0, 2, 8, ""), "num_attention_heads is 0"},
	{"c.json", config("llama", 2, 9, 8, 2, 2, 8, ""), "does not divide hidden_size"},
	{"c.json", config("llama", 2, 8, 8, 4, 3, 8, ""), "num_key_value_heads is 3"},
	{"c.json", config("llama", 2, 8, 8, 2, 2, 8, `, "torch_dtype": "int3"`), "torch_dtype"},
	{"c.json", config("llama", 9999, 1<<24, 1<<24, 2, 2, 8, ""), "parameters; the limit"},
	{"c.json", config("mixtral", 9999, 8, 8, 2, 2, 8, `, "num_experts": 1000000`), "tensors; the limit"},
	{"c.json", `{"model_type": "llama", "num_hiden_layers": 2}`, `nearest key in the file is "num_hiden_layers"`},
	{"c.json", "{\n\"a\": 1\n\"b\": 2}", "not valid JSON: line 3"},
	{"c.json", "{\n\"a\": 1, // edited\n\"b\": 2}", "not valid JSON: line 2"},
	{"c.json", config("llama", 2, 8, 8, 2, 2, 8, `, tie_word_embeddings": true`), "not valid JSON: line 2"},
	{"c.json", "[1]", "holds no keys"},
	{"c.json", "{}", "model_type is missing"},
	{"blob", `{"model_type": "llama"}`, "num_hidden_layers or n_layer is missing"},
	{"c.yaml", "model: {name: x}", "describes no checkpoint"},
	{"c.yaml", "model: {num_layers: 2, parallelism: {pipeline: 3}}", "model.parallelism.pipeline is 3"},
	{"c.yaml", "model: {num_layers: 2, parallelism: {zero_stage: 4}}", "zero_stage is 4"},
}

func TestBadFilesNameTheKey(t *testing.T) {
	for _, bad := range badFiles {
		path := filepath.Join(t.TempDir(), bad.name)
		if err := os.WriteFile(path, []byte(bad.text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Find(path); exit.Code(err) != exit.Usage || !strings.Contains(err.Error(), bad.want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want %q", bad.text, err, bad.want)
		}
	}
}

func FuzzConfigs(f *testing.F) {
	for text := range parameterCounts {
		f.Add(text)
	}
	for _, bad := range badFiles {
		f.Add(bad.text)
	}
	f.Add("model: {num_layers: 4, layer_parameters: [8, 9], optimization_groups: [5], parallelism: {tensor: 2}}")
	f.Fuzz(func(t *testing.T, text string) {
		for _, parse := range []func([]byte) (Source, error){parseHuggingFace, parseDLIO} {
			source, err := parse([]byte(text))
			training := source.Training
			if training.DP = max(1, training.DP); err != nil || training.Check() != nil {
				continue
			}
			for _, piece := range append(training.Weights(0), training.Optimizer(0)...) {
				if piece.Bytes < 0 {
					t.Fatalf("a piece of %d bytes", piece.Bytes)
				}
			}
		}
	})
}
