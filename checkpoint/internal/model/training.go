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
func (j *Training) IsPlain() bool { return j.Architecture.Family == Plain }

// ModelRanks is how many ranks hold one copy of the model.
func (j *Training) ModelRanks() int { return j.TP * j.PP }

// Writers is how many ranks hold state that no lower rank has. They are the first ones.
func (j *Training) Writers() int {
	if j.Zero == 3 || (j.Zero > 0 && !j.WeightsOnly) {
		return j.ModelRanks() * j.DP
	}
	return j.ModelRanks()
}

// Place is a rank's position in the training run.
type Place struct{ Tensor, Stage, Data, Model int }

// PlaceOf returns the position of a rank.
func (j *Training) PlaceOf(rank int) Place {
	return Place{Tensor: rank % j.TP, Stage: rank / j.TP % j.PP, Data: rank / j.ModelRanks(), Model: rank % j.ModelRanks()}
}

// Check refuses a training run that no framework could make. It names the option and, for a
// value that may come from a file, the key.
func (j *Training) Check() error {
	if min(j.TP, j.PP, j.DP) < 1 {
		return errors.New("--tp, --pp and --dp must be 1 or more")
	}
	if ranks := float64(j.TP) * float64(j.PP) * float64(j.DP); ranks > MaxRanks {
		return fmt.Errorf("the job has %.0f ranks; the limit is %d: lower --shards, --tp, --pp or --dp", ranks, MaxRanks)
	}
	if j.Zero < 0 || j.Zero > 3 {
		return fmt.Errorf("--zero (zero_stage) is %d: use 0, 1, 2 or 3", j.Zero)
	}
	if j.Datatype.Bytes() == 0 || j.OptimizerDatatype.Bytes() == 0 {
		return fmt.Errorf("unknown data type among %q and %q", j.Datatype, j.OptimizerDatatype)
	}
	if j.IsPlain() {
		return j.checkSize()
	}
	if err := j.Architecture.check(); err != nil {
		return err
	}
	return j.checkDegrees()
}

func (j *Training) checkSize() error {
	switch {
	case j.Bytes > MaxBytes:
		return fmt.Errorf("--size %s is above the limit of %s", units.Size(j.Bytes), units.Bytes(MaxBytes))
	case j.Bytes < int64(j.TP):
		return fmt.Errorf("--size is %d bytes, too few for %d shards: give a unit, such as 172G", j.Bytes, j.TP)
	case j.PP != 1 || j.DP != 1:
		return errors.New("--pp and --dp need --model")
	}
	return nil
}

func (j *Training) checkDegrees() error {
	a := &j.Architecture
	const tensor, pipeline = "--tp (parallelism.tensor)", "--pp (parallelism.pipeline)"
	// DLIO's formulas split key and value weights without regard to heads.
	switch tp := int64(j.TP); {
	case int64(j.PP) > a.Layers:
		return fmt.Errorf("%s is %d, but the model has only %d layers: use %d or fewer", pipeline, j.PP, a.Layers, a.Layers)
	case a.Heads%tp != 0 && len(a.LayerElements) == 0:
		return fmt.Errorf("%s is %d, which does not divide num_attention_heads, %d: use a divisor", tensor, tp, a.Heads)
	case a.KVHeads%tp != 0 && a.Family != DLIO:
		return fmt.Errorf("%s is %d, which does not divide num_key_value_heads, %d: use a divisor", tensor, tp, a.KVHeads)
	case a.Parameters() < int64(j.ModelRanks()*j.DP):
		return fmt.Errorf("the model has %d parameters, too few for %d ranks: lower --dp", a.Parameters(), j.ModelRanks()*j.DP)
	}
	if len(a.OptimizerElements) > 0 {
		most := float64(slices.Max(a.OptimizerElements)) * float64(len(a.OptimizerElements)) * float64(j.Writers())
		if most > maxParameters {
			return fmt.Errorf("optimization_groups come to more than the limit of %g elements", maxParameters)
		}
	}
	return nil
}
