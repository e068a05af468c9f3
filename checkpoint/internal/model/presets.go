package model

// Preset is a built-in model.
type Preset struct {
	Training Training
	About    string
}

// Presets returns the built-in models, smallest family first.
func Presets() []Preset {
	gpt3 := Training{
		Name: "gpt3-13b", TP: 4, PP: 2, DP: 1, Datatype: FP16, OptimizerDatatype: FP32,
		Architecture: Architecture{
			Family: GPT3, Layers: 40, Hidden: 5120, FFN: 4 * 5120, Vocab: 50257,
			Heads: 40, KVHeads: 40, HeadWidth: 128, Positions: 2048, Tied: true,
		},
	}
	return []Preset{
		{gpt3, "GPT-3 13B as Megatron holds it"},
		{mlperf("mlperf-8b", llamaShape(32, 4096, 14336, 32, 8), 1, 1, 8, 3), "MLPerf Storage's Llama 3 8B"},
		{mlperf("mlperf-70b", llamaShape(80, 8192, 28672, 128, 8), 8, 1, 8, 3), "MLPerf Storage's Llama 3 70B"},
		{mlperf("mlperf-405b", llamaShape(126, 16384, 53248, 128, 8), 8, 32, 2, 1), "MLPerf Storage's Llama 3 405B"},
		{mlperf("mlperf-1t", llamaShape(128, 25872, 98304, 192, 32), 8, 64, 2, 1), "MLPerf Storage's 1T model"},
	}
}

func llamaShape(layers, hidden, ffn, heads, kvHeads int64) Architecture {
	return Architecture{
		Family: DLIO, Layers: layers, Hidden: hidden, FFN: ffn, Vocab: 128256,
		Heads: heads, KVHeads: kvHeads, HeadWidth: hidden / heads,
	}
}

func mlperf(name string, shape Architecture, tp, pp, dp, zero int) Training {
	return Training{Name: name, Architecture: shape, TP: tp, PP: pp, DP: dp, Zero: zero, Datatype: FP16, OptimizerDatatype: FP32}
}
