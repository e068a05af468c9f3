package plan

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/mlior/mlior/checkpoint/internal/model"
	"github.com/mlior/mlior/internal/base/lists"
)

const (
	maxTensorFiles = 99_999 // the names have five digits
	// plainTensors bounds the tensors that a plain size is cut into, and so the headers.
	plainTensors    = 100_000
	headerAlignment = 8
)

// tensorFiles is a model as safetensors: whole weights only, none across two files.
type tensorFiles struct {
	files []File
	index []byte
}

func cutTensors(spec *Spec) (*tensorFiles, error) {
	var cuts [][]model.Tensor
	training := &spec.Training
	switch {
	case training.IsPlain() && training.TP <= maxTensorFiles:
		cuts = plainCuts(training)
	case training.IsPlain():
	case spec.Files > 0:
		tensors := slices.Collect(training.Architecture.Tensors())
		if spec.Files > len(tensors) {
			return nil, fmt.Errorf("--shards is %d, but the model has %d tensors and safetensors splits none: use fewer", spec.Files, len(tensors))
		}
		cuts = cutEvenly(tensors, training.Architecture.Parameters(), spec.Files)
	default:
		cuts = cutAtLimit(slices.Collect(training.Architecture.Tensors()), spec.FileLimit/training.Datatype.Bytes())
	}
	if len(cuts) == 0 || len(cuts) > maxTensorFiles {
		return nil, fmt.Errorf("safetensors has at most %d files: lower --shards or raise --max-shard-size", maxTensorFiles)
	}
	if spec.Shrunk {
		shrinkTensors(cuts, spec.Scale)
	} else {
		for i := range cuts {
			cuts[i] = thinTensors(cuts[i], spec.Scale)
		}
	}
	return encode(training.Datatype, cuts), nil
}

// thinTensors returns the tensors that a scale leaves in a file. One that is cut has one dimension.
func thinTensors(tensors []model.Tensor, scale float64) []model.Tensor {
	sizes := lists.Map(tensors, func(tensor model.Tensor) int64 { return tensor.Elements() })
	var left []model.Tensor
	for _, k := range thin(sizes, scale) {
		tensor := tensors[k.index]
		if k.size != tensor.Elements() {
			tensor.Rows, tensor.Cols = k.size, 0
		}
		left = append(left, tensor)
	}
	return left
}

// shrinkTensors scales as version 1 of the manifest did: every tensor keeps an element at least.
func shrinkTensors(cuts [][]model.Tensor, scale float64) {
	var passed, taken int64
	for _, tensors := range cuts {
		for i := range tensors {
			passed += tensors[i].Elements()
			tensors[i].Rows, tensors[i].Cols = max(1, scaled(passed, scale)-taken), 0
			taken += tensors[i].Rows
		}
	}
}

func plainCuts(training *model.Training) [][]model.Tensor {
	cuts := make([][]model.Tensor, training.TP)
	for shard := range cuts {
		pieces := slices.Concat(training.Weights(shard), training.Optimizer(shard))
		tensors := make([]model.Tensor, min(len(pieces), max(1, plainTensors/training.TP)))
		for i, piece := range pieces {
			tensors[i%len(tensors)].Rows += piece.Bytes
		}
		for i := range tensors {
			tensors[i].Name = fmt.Sprintf("shards.%d.%d", shard, i)
		}
		cuts[shard] = slices.DeleteFunc(tensors, func(t model.Tensor) bool { return t.Rows == 0 })
	}
	return cuts
}

// cutAtLimit begins a new file when the next tensor would pass the limit, as transformers does.
func cutAtLimit(tensors []model.Tensor, elements int64) (cuts [][]model.Tensor) {
	for len(tensors) > 0 {
		count, held := 1, tensors[0].Elements()
		for ; count < len(tensors) && held+tensors[count].Elements() <= elements; count++ {
			held += tensors[count].Elements()
		}
		cuts, tensors = append(cuts, tensors[:count]), tensors[count:]
	}
	return cuts
}

// cutEvenly gives each file the tensors that come nearest to its share of what is left.
func cutEvenly(tensors []model.Tensor, elements int64, files int) (cuts [][]model.Tensor) {
	for ; files > 1; files-- {
		count, held := 1, tensors[0].Elements()
		for ; len(tensors)-count >= files && held+tensors[count].Elements()/2 <= elements/int64(files); count++ {
			held += tensors[count].Elements()
		}
		cuts, tensors, elements = append(cuts, tensors[:count]), tensors[count:], elements-held
	}
	return append(cuts, tensors)
}

// encode writes the JSON itself, to keep tensors in order. Every name is mlior's own and plain ASCII.
func encode(datatype model.Datatype, cuts [][]model.Tensor) *tensorFiles {
	var weightMap []byte
	var total int64
	files := make([]File, len(cuts))
	for i, tensors := range cuts {
		file := File{Name: fmt.Sprintf("model-%05d-of-%05d.safetensors", i+1, len(cuts)), Calls: []int64{0}}
		if len(cuts) == 1 {
			file.Name = "model.safetensors"
		}
		header := append(make([]byte, 8), `{"__metadata__":{"format":"pt"}`...)
		for _, tensor := range tensors {
			bytes, shape := tensor.Elements()*datatype.Bytes(), fmt.Sprint(tensor.Rows)
			if tensor.Cols > 0 {
				shape = fmt.Sprintf("%d,%d", tensor.Rows, tensor.Cols)
			}
			header = fmt.Appendf(header, `,%q:{"dtype":%q,"shape":[%s],"data_offsets":[%d,%d]}`,
				tensor.Name, datatype.Safetensors(), shape, file.Bytes, file.Bytes+bytes)
			weightMap = fmt.Appendf(weightMap, ",\n    %q: %q", tensor.Name, file.Name)
			file.Calls, file.Bytes = append(file.Calls, bytes), file.Bytes+bytes
		}
		for header = append(header, '}'); len(header)%headerAlignment != 0; {
			header = append(header, ' ')
		}
		binary.LittleEndian.PutUint64(header, uint64(len(header)-8))
		total += file.Bytes
		file.Header, file.Calls[0] = header, int64(len(header))
		file.Bytes += file.Calls[0]
		files[i] = file
	}
	index := fmt.Appendf(nil, "{\n  \"metadata\": {\n    \"total_size\": %d\n  },\n  \"weight_map\": {%s\n  }\n}\n", total, weightMap[1:])
	return &tensorFiles{files, index}
}
