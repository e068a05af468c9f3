package model

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mlior/mlior/internal/base/units"
)

// These limits are far above any real training run.
const (
	MaxRanks = 1 << 24
	MaxBytes = 1024 * units.PiB
)

// Training is a model, and how its state is divided among ranks.
// Rank r has tensor index r%TP, pipeline stage r/TP%PP and data index r/(TP*PP).
type Training struct {
	Name         string       `json:"name"`
	Architecture Architecture `json:"architecture"`
	// Bytes is the state of a Plain model, which is split evenly over TP ranks.
	Bytes int64 `json:"bytes,omitempty"`

	TP   int `json:"tp"`
	PP   int `json:"pp"`
	DP   int `json:"dp"`
	Zero int `json:"zero"` // stage 1 and 2 split the optimizer over DP; 3 the weights too

	Datatype          Datatype `json:"dtype"`
	OptimizerDatatype Datatype `json:"optimizer_dtype"`
	WeightsOnly       bool     `json:"weights_only"`
}

// OfSize returns a Plain model that holds so many bytes on so many ranks.
func OfSize(bytes int64, ranks int) Training {
	return Training{
		Architecture: Architecture{Family: Plain}, Bytes: bytes,
		TP: ranks, PP: 1, DP: 1, Zero: 1, Datatype: Byte, OptimizerDatatype: Byte,
	}
}

// IsPlain reports whether the model is only a size.
func (t *Training) IsPlain() bool { return t.Architecture.Family == Plain }

// ModelRanks is how many ranks hold one copy of the model.
func (t *Training) ModelRanks() int { return t.TP * t.PP }

// Writers is how many ranks hold state that no lower rank has. They are the first ones.
func (t *Training) Writers() int {
	if t.Zero == 3 || (t.Zero > 0 && !t.WeightsOnly) {
		return t.ModelRanks() * t.DP
	}
	return t.ModelRanks()
}

// Place is a rank's position in the training run.
type Place struct{ Tensor, Stage, Data, Model int }

// PlaceOf returns the position of a rank.
func (t *Training) PlaceOf(rank int) Place {
	return Place{Tensor: rank % t.TP, Stage: rank / t.TP % t.PP, Data: rank / t.ModelRanks(), Model: rank % t.ModelRanks()}
}

// Check refuses a training run that no framework could make. It names the option and, for a
// value that may come from a file, the key.
func (t *Training) Check() error {
	if min(t.TP, t.PP, t.DP) < 1 {
		return errors.New("--tp, --pp and --dp must be 1 or more")
	}
	if ranks := float64(t.TP) * float64(t.PP) * float64(t.DP); ranks > MaxRanks {
		return fmt.Errorf("the job has %.0f ranks; the limit is %d: lower --shards, --tp, --pp or --dp", ranks, MaxRanks)
	}
	if t.Zero < 0 || t.Zero > 3 {
		return fmt.Errorf("--zero (zero_stage) is %d: use 0, 1, 2 or 3", t.Zero)
	}
	if t.Datatype.Bytes() == 0 || t.OptimizerDatatype.Bytes() == 0 {
		return fmt.Errorf("unknown data type among %q and %q", t.Datatype, t.OptimizerDatatype)
	}
	if t.IsPlain() {
		return t.checkSize()
	}
	if err := t.Architecture.check(); err != nil {
		return err
	}
	return t.checkDegrees()
}

func (t *Training) checkSize() error {
	switch {
	case t.Bytes > MaxBytes:
		return fmt.Errorf("--size %s is above the limit of %s", units.Size(t.Bytes), units.Bytes(MaxBytes))
	case t.Bytes < int64(t.TP):
		return fmt.Errorf("--size is %d bytes, too few for %d shards: give a unit, such as 172G", t.Bytes, t.TP)
	case t.PP != 1 || t.DP != 1:
		return errors.New("--pp and --dp need --model")
	}
	return nil
}

func (t *Training) checkDegrees() error {
	a := &t.Architecture
	const tensor, pipeline = "--tp (parallelism.tensor)", "--pp (parallelism.pipeline)"
	// DLIO's formulas split key and value weights without regard to heads.
	switch tp := int64(t.TP); {
	case int64(t.PP) > a.Layers:
		return fmt.Errorf("%s is %d, but the model has only %d layers: use %d or fewer", pipeline, t.PP, a.Layers, a.Layers)
	case a.Heads%tp != 0 && len(a.LayerElements) == 0:
		return fmt.Errorf("%s is %d, which does not divide num_attention_heads, %d: use a divisor", tensor, tp, a.Heads)
	case a.KVHeads%tp != 0 && a.Family != DLIO:
		return fmt.Errorf("%s is %d, which does not divide num_key_value_heads, %d: use a divisor", tensor, tp, a.KVHeads)
	case a.Parameters() < int64(t.ModelRanks()*t.DP):
		return fmt.Errorf("the model has %d parameters, too few for %d ranks: lower --dp", a.Parameters(), t.ModelRanks()*t.DP)
	}
	if len(a.OptimizerElements) > 0 {
		most := float64(slices.Max(a.OptimizerElements)) * float64(len(a.OptimizerElements)) * float64(t.Writers())
		if most > maxParameters {
			return fmt.Errorf("optimization_groups come to more than the limit of %g elements", maxParameters)
		}
	}
	return nil
}
