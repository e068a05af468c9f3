// Package model knows which tensors a model has, and which part of them each rank of a
// training run holds. It does no I/O beyond reading a config.
package model

import (
	"fmt"
	"slices"
)

// Family selects the tensors that a layer has. Manifests store these names.
type Family string

// These are the families. Plain is no model, only a size.
const (
	Plain    Family = "plain"
	DLIO     Family = "dlio"
	GPT2     Family = "gpt2"
	GPT3     Family = "gpt3" // GPT2 with Megatron's padded vocabulary
	Llama    Family = "llama"
	Mixtral  Family = "mixtral"
	Qwen2    Family = "qwen2"
	Qwen3    Family = "qwen3"
	Qwen3MoE Family = "qwen3_moe"
)

var families = []Family{DLIO, GPT2, GPT3, Llama, Mixtral, Qwen2, Qwen3, Qwen3MoE}

// These limits keep every count inside 64 bits and every plan quick.
const (
	MaxLayers     = 10_000
	MaxWidth      = 1 << 24
	maxTensors    = 500_000
	maxParameters = 1e15
)

// Architecture is the shape of a transformer.
type Architecture struct {
	Family    Family `json:"family"`
	Layers    int64  `json:"layers,omitempty"`
	Hidden    int64  `json:"hidden,omitempty"`
	FFN       int64  `json:"ffn,omitempty"` // of one expert, where there are experts
	Vocab     int64  `json:"vocab,omitempty"`
	Heads     int64  `json:"heads,omitempty"`
	KVHeads   int64  `json:"kv_heads,omitempty"`
	HeadWidth int64  `json:"head_width,omitempty"`
	Experts   int64  `json:"experts,omitempty"`
	Positions int64  `json:"positions,omitempty"`
	Tied      bool   `json:"tied,omitempty"` // the output matrix is the embedding

	// These are DLIO's lists of element counts, which replace its formulas.
	LayerElements     []int64 `json:"layer_elements,omitempty"`
	OptimizerElements []int64 `json:"optimizer_elements,omitempty"`
}

// Tensor is one whole weight tensor.
type Tensor struct {
	Name   string // a format that takes the layer, then the expert, as far as it has them
	Rows   int64
	Cols   int64 // 0 for a vector
	Split  bool  // over the tensor-parallel ranks; otherwise each has all of it
	Expert bool  // a layer has one for each expert
	Copy   bool  // a tied embedding, stored again on the last pipeline stage
}

// Elements is the number of parameters in the tensor.
func (t Tensor) Elements() int64 { return t.Rows * max(1, t.Cols) }

// parts are a model's tensors in order. Every layer has the same ones.
type parts struct{ embedding, layer, output, norm []Tensor }

func split(name string, rows, cols int64) Tensor {
	return Tensor{Name: name, Rows: rows, Cols: cols, Split: true}
}

func whole(name string, rows, cols int64) Tensor { return Tensor{Name: name, Rows: rows, Cols: cols} }

func (a *Architecture) parts() parts {
	if a.Family == GPT2 || a.Family == GPT3 {
		return a.gptParts()
	}
	if len(a.LayerElements) > 0 {
		var listed parts
		for i, elements := range a.LayerElements {
			listed.layer = append(listed.layer, split(fmt.Sprintf("layers.%%d.%d", i), elements, 0))
		}
		return listed
	}
	output := split("lm_head.weight", a.Vocab, a.Hidden)
	output.Copy = a.Tied
	layer := slices.Concat(a.attention(), a.feedForward())
	if a.Family == DLIO {
		layer = a.dlioLayer()
	}
	for i := range layer {
		layer[i].Name = "model.layers.%d." + layer[i].Name
	}
	return parts{
		embedding: []Tensor{split("model.embed_tokens.weight", a.Vocab, a.Hidden)},
		layer:     layer,
		output:    []Tensor{output},
		norm:      []Tensor{whole("model.norm.weight", a.Hidden, 0)},
	}
}

func (a *Architecture) dlioLayer() []Tensor {
	return []Tensor{
		whole("input_layernorm.weight", a.Hidden, 0),
		split("self_attn.qkv_proj.weight", a.Hidden+2*a.KVHeads*a.HeadWidth, a.Hidden),
		split("self_attn.o_proj.weight", a.Hidden, a.Hidden),
		whole("post_attention_layernorm.weight", a.Hidden, 0),
		split("mlp.gate_up_proj.weight", 2*a.FFN, a.Hidden),
		split("mlp.down_proj.weight", a.Hidden, a.FFN),
	}
}

func (a *Architecture) attention() []Tensor {
	queries, keys := a.Heads*a.HeadWidth, a.KVHeads*a.HeadWidth
	tensors := []Tensor{
		whole("input_layernorm.weight", a.Hidden, 0),
		split("self_attn.q_proj.weight", queries, a.Hidden),
		split("self_attn.k_proj.weight", keys, a.Hidden),
		split("self_attn.v_proj.weight", keys, a.Hidden),
		split("self_attn.o_proj.weight", a.Hidden, queries),
	}
	switch a.Family {
	case Qwen2:
		tensors = append(tensors, split("self_attn.q_proj.bias", queries, 0),
			split("self_attn.k_proj.bias", keys, 0), split("self_attn.v_proj.bias", keys, 0))
	case Qwen3, Qwen3MoE:
		tensors = append(tensors, whole("self_attn.q_norm.weight", a.HeadWidth, 0), whole("self_attn.k_norm.weight", a.HeadWidth, 0))
	}
	return append(tensors, whole("post_attention_layernorm.weight", a.Hidden, 0))
}

func (a *Architecture) feedForward() []Tensor {
	block, gate, up, down := "mlp.", "gate_proj", "up_proj", "down_proj"
	if a.Family == Mixtral {
		block, gate, up, down = "block_sparse_moe.", "w1", "w3", "w2"
	}
	tensors := []Tensor{split(gate, a.FFN, a.Hidden), split(up, a.FFN, a.Hidden), split(down, a.Hidden, a.FFN)}
	prefix := block
	if a.Experts > 0 {
		prefix += "experts.%d."
	}
	for i := range tensors {
		tensors[i].Name, tensors[i].Expert = prefix+tensors[i].Name+".weight", a.Experts > 0
	}
	if a.Experts > 0 {
		tensors = append(tensors, whole(block+"gate.weight", a.Experts, a.Hidden))
	}
	return tensors
}

func (a *Architecture) gptParts() parts {
	const layer = "transformer.h.%d."
	hidden := a.Hidden
	output := split("lm_head.weight", a.Vocab, hidden)
	output.Copy = a.Tied
	return parts{
		embedding: []Tensor{split("transformer.wte.weight", a.Vocab, hidden), whole("transformer.wpe.weight", a.Positions, hidden)},
		layer: []Tensor{
			whole(layer+"ln_1.weight", hidden, 0), whole(layer+"ln_1.bias", hidden, 0),
			split(layer+"attn.c_attn.weight", hidden, 3*hidden), split(layer+"attn.c_attn.bias", 3*hidden, 0),
			split(layer+"attn.c_proj.weight", hidden, hidden), whole(layer+"attn.c_proj.bias", hidden, 0),
			whole(layer+"ln_2.weight", hidden, 0), whole(layer+"ln_2.bias", hidden, 0),
			split(layer+"mlp.c_fc.weight", hidden, a.FFN), split(layer+"mlp.c_fc.bias", a.FFN, 0),
			split(layer+"mlp.c_proj.weight", a.FFN, hidden), whole(layer+"mlp.c_proj.bias", hidden, 0),
		},
		output: []Tensor{output},
		norm:   []Tensor{whole("transformer.ln_f.weight", hidden, 0), whole("transformer.ln_f.bias", hidden, 0)},
	}
}

// sum adds a figure up over all the model's tensors.
func sum[N int64 | float64](a *Architecture, figure func(Tensor) N) N {
	var total N
	p := a.parts()
	for _, tensor := range slices.Concat(p.embedding, p.output, p.norm) {
		if !tensor.Copy {
			total += figure(tensor)
		}
	}
	for _, tensor := range p.layer {
		if tensor.Expert {
			total += N(a.Layers*a.Experts) * figure(tensor)
		} else {
			total += N(a.Layers) * figure(tensor)
		}
	}
	return total
}

// Parameters counts the model's weights, tied ones once.
func (a *Architecture) Parameters() int64 { return sum(a, Tensor.Elements) }

// check holds a shape from any source to the limits. Readers of configs check single
// values first, since they can name the key.
func (a *Architecture) check() error {
	if !slices.Contains(families, a.Family) {
		return fmt.Errorf("unknown model family %q", a.Family)
	}
	widths := []int64{a.Hidden, a.FFN, a.Vocab, a.Heads, a.KVHeads, a.HeadWidth}
	optional := slices.Concat([]int64{a.Experts, a.Positions}, a.LayerElements, a.OptimizerElements)
	if a.Layers < 1 || a.Layers > MaxLayers || slices.Min(widths) < 1 || slices.Min(optional) < 0 ||
		max(slices.Max(widths), a.Experts, a.Positions) > MaxWidth {
		return fmt.Errorf("a model may have 1 to %d layers and widths of 1 to %d", MaxLayers, MaxWidth)
	}
	if tensors := sum(a, func(Tensor) int64 { return 1 }); tensors > maxTensors {
		return fmt.Errorf("the model has %d tensors; the limit is %d", tensors, maxTensors)
	}
	if count := sum(a, func(t Tensor) float64 { return float64(t.Rows) * float64(max(1, t.Cols)) }); count > maxParameters {
		return fmt.Errorf("the model has %.3g parameters; the limit is %g", count, maxParameters)
	}
	return nil
}
