package model

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
)

const (
	// optimizerCopies are the master weights and Adam's two moments.
	optimizerCopies = 3
	// vocabMultiple is what Megatron pads each tensor-parallel rank's vocabulary to.
	vocabMultiple = 128
	// dlioOptimizerRows sizes the small tensor that DLIO puts beside each optimizer copy.
	dlioOptimizerRows = 5

	// A plain size is cut up like mixed-precision state: 2 of 14 bytes are weights.
	plainWeightsShare = 7
	plainTensorBytes  = 64 * units.MiB
	plainFewest       = 8
	plainMost         = 1024
)

// Piece is the part of a tensor that one rank holds.
type Piece struct {
	Bytes int64
	// Layer counts as DLIO does: 0 is the embedding, 1 to L the layers, L+1 the output
	// matrix and L+2 the last norm.
	Layer  int
	Expert int  // -1 outside the experts
	Repeat bool // a lower rank of the same model copy holds the same values
}

// placed is a tensor at its position in the model.
type placed struct {
	Tensor
	layer, expert int
}

// stage yields the tensors of one of so many pipeline stages.
func (a *Architecture) stage(stage, stages int) iter.Seq[placed] {
	p, layers := a.parts(), int(a.Layers)
	first := stage*(layers/stages) + min(stage, layers%stages)
	count := int(share(a.Layers, stages, stage))
	return func(yield func(placed) bool) {
		emit := func(tensors []Tensor, layer, expert int) bool {
			for _, tensor := range tensors {
				wanted := tensor.Expert == (expert >= 0) && (!tensor.Copy || stages > 1)
				if wanted && !yield(placed{tensor, layer, expert}) {
					return false
				}
			}
			return true
		}
		if stage == 0 && !emit(p.embedding, 0, -1) {
			return
		}
		for layer := first + 1; layer <= first+count; layer++ {
			for expert := -1; expert < int(a.Experts); expert++ {
				if !emit(p.layer, layer, expert) {
					return
				}
			}
		}
		if stage == stages-1 && emit(p.output, layers+1, -1) {
			emit(p.norm, layers+2, -1)
		}
	}
}

// Tensors yields the whole model's tensors under the names that Hugging Face gives them.
func (a *Architecture) Tensors() iter.Seq[Tensor] {
	return func(yield func(Tensor) bool) {
		for t := range a.stage(0, 1) {
			numbers := []any{t.layer - 1, t.expert}
			t.Name = fmt.Sprintf(t.Name, numbers[:strings.Count(t.Name, "%d")]...)
			if !yield(t.Tensor) {
				return
			}
		}
	}
}

// share deals total out as evenly as can be; the first parts get one more.
func share(total int64, parts, part int) int64 {
	if int64(part) < total%int64(parts) {
		return total/int64(parts) + 1
	}
	return total / int64(parts)
}

// divide is share, except that DLIO drops remainders.
func (t *Training) divide(total int64, parts, part int) int64 {
	if t.Architecture.Family == DLIO {
		return total / int64(parts)
	}
	return share(total, parts, part)
}

func (t *Training) padded() *Architecture {
	a := t.Architecture
	if multiple := int64(vocabMultiple * t.TP); a.Family == GPT3 {
		a.Vocab = (a.Vocab + multiple - 1) / multiple * multiple
	}
	return &a
}

// pieces returns a rank's part of each tensor of its stage, cut over so many data ranks.
func (t *Training) pieces(at Place, dataRanks int, datatype Datatype) []Piece {
	if at.Data >= dataRanks {
		return nil
	}
	var pieces []Piece
	for weight := range t.padded().stage(at.Stage, t.PP) {
		elements := weight.Elements()
		if weight.Split {
			elements = t.divide(elements, t.TP, at.Tensor)
		}
		pieces = append(pieces, Piece{
			Bytes: t.divide(elements, dataRanks, at.Data) * datatype.Bytes(),
			Layer: weight.layer, Expert: weight.expert, Repeat: weight.Copy || (!weight.Split && at.Tensor > 0),
		})
	}
	return pieces
}

// Weights returns the weights that a rank saves. Pieces may be empty.
func (t *Training) Weights(rank int) []Piece {
	if t.IsPlain() {
		return plainPieces(t.plainWeights(rank))
	}
	if t.Zero == 3 {
		return t.pieces(t.PlaceOf(rank), t.DP, t.Datatype)
	}
	return t.pieces(t.PlaceOf(rank), 1, t.Datatype)
}

// Optimizer returns the optimizer state that a rank saves.
func (t *Training) Optimizer(rank int) []Piece {
	at, dataRanks := t.PlaceOf(rank), t.DP
	if t.Zero == 0 {
		dataRanks = 1
	}
	switch a := &t.Architecture; {
	case t.WeightsOnly || at.Data >= dataRanks:
		return nil
	case t.IsPlain():
		return plainPieces(share(t.Bytes, t.TP, rank) - t.plainWeights(rank))
	case a.Family != DLIO:
		return slices.Repeat(t.pieces(at, dataRanks, t.OptimizerDatatype), optimizerCopies)
	default:
		groups := a.OptimizerElements
		if len(groups) == 0 {
			pair := []int64{a.Parameters() / int64(dataRanks*t.ModelRanks()), dlioOptimizerRows * a.Hidden}
			groups = slices.Repeat(pair, optimizerCopies)
		}
		return lists.Map(groups, func(elements int64) Piece { return Piece{Bytes: elements * t.OptimizerDatatype.Bytes(), Expert: -1} })
	}
}

func (t *Training) plainWeights(rank int) int64 {
	if t.WeightsOnly {
		return share(t.Bytes, t.TP, rank)
	}
	return share(t.Bytes, t.TP, rank) / plainWeightsShare
}

func plainPieces(bytes int64) []Piece {
	pieces := make([]Piece, min(max(bytes/plainTensorBytes, plainFewest), plainMost))
	for i := range pieces {
		pieces[i] = Piece{Bytes: share(bytes, len(pieces), i), Expert: -1}
	}
	return pieces
}

// Steps returns the tensor indexes and the data indexes at which a rank's state may
// differ in size from the rank's before it. Both begin with 0 and end with the degree.
// They are few, whatever the number of ranks.
func (t *Training) Steps() (tensor, data []int) {
	tensor, data = []int{0, 1, t.TP}, []int{0, 1, t.DP}
	tp, dp := int64(t.TP), int64(t.DP)
	if t.IsPlain() {
		tensor = append(tensor, int(t.Bytes%tp))
	} else if t.Architecture.Family != DLIO {
		p := t.padded().parts()
		for _, weight := range slices.Concat(p.embedding, p.layer, p.output, p.norm) {
			elements := weight.Elements()
			if weight.Split {
				tensor = append(tensor, int(elements%tp))
				data = append(data, int(share(elements, t.TP, 0)%dp))
				elements /= tp
			}
			data = append(data, int(elements%dp))
		}
	}
	slices.Sort(tensor)
	slices.Sort(data)
	return slices.Compact(tensor), slices.Compact(data)
}
