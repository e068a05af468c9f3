package model

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/mlior/mlior/internal/input/dlio"
)

func parseDLIO(data []byte) (Source, error) {
	config, err := dlio.Parse(data)
	if err != nil {
		return Source{}, err
	}
	source := Source{
		File: config, Saves: int(config.Checkpoint.Writes), Loads: int(config.Checkpoint.Reads),
		IntervalSeconds: config.Checkpoint.TimeBetween, Subset: config.Checkpoint.Mode == "subset",
	}
	source.OnlySaves = source.Saves > 0 && source.Loads == 0 && config.Has("checkpoint.num_checkpoints_read")
	source.OnlyLoads = source.Loads > 0 && source.Saves == 0 && config.Has("checkpoint.num_checkpoints_write")
	if len(config.Unknown) > 0 {
		source.Notes = append(source.Notes, fmt.Sprintf("the DLIO file's keys %q have no effect", config.Unknown))
	}
	switch m := &config.Model; {
	case m.Layers > 0:
		source.Training, err = dlioTraining(m)
		if len(m.LayerParameters)+len(m.OptimizationGroups) > 0 {
			source.Notes = append(source.Notes, "layer_parameters and optimization_groups are read as counts of elements; "+
				"if they are bytes, as in early DLIO releases, add --dtype int8 --optimizer-dtype int8")
		}
	case config.Has("model.model_size_bytes") && m.SizeBytes > 0:
		source.Training = OfSize(m.SizeBytes, 1)
	default:
		err = errors.New("it describes no checkpoint: set model.num_layers or model.model_size_bytes")
	}
	source.Training.Name = cmp.Or(strings.Join(strings.Fields(config.Model.Name), " "), "dlio")
	return source, err
}

func dlioTraining(m *dlio.Model) (Training, error) {
	for _, value := range []struct {
		key          string
		value, limit int64
	}{
		{"num_layers", m.Layers, MaxLayers},
		{"transformer.hidden_size", m.Hidden, MaxWidth},
		{"transformer.ffn_hidden_size", m.FFN, MaxWidth},
		{"transformer.vocab_size", m.Vocab, MaxWidth},
		{"transformer.num_attention_heads", m.Heads, m.Hidden},
		{"transformer.num_kv_heads", m.KVHeads, m.Heads},
		{"parallelism.tensor", m.TensorParallel, MaxRanks},
		{"parallelism.pipeline", m.PipelineParallel, m.Layers},
		{"parallelism.data", m.DataParallel, MaxRanks},
		{"parallelism.zero_stage", m.ZeroStage, 3},
	} {
		if value.value > value.limit {
			return Training{}, fmt.Errorf("model.%s is %d; for this model it can be %d at most", value.key, value.value, value.limit)
		}
	}
	return Training{
		Architecture: Architecture{
			Family: DLIO, Layers: m.Layers, Hidden: m.Hidden, FFN: m.FFN, Vocab: m.Vocab,
			Heads: m.Heads, KVHeads: m.KVHeads, HeadWidth: m.Hidden / m.Heads,
			LayerElements: m.LayerParameters, OptimizerElements: m.OptimizationGroups,
		},
		TP: int(m.TensorParallel), PP: int(m.PipelineParallel), DP: int(m.DataParallel), Zero: int(m.ZeroStage),
		Datatype: Datatype(m.Datatype), OptimizerDatatype: Datatype(m.OptimizerDatatype),
	}, nil
}
