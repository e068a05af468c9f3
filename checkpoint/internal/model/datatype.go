package model

import (
	"errors"
	"strings"
)

// Datatype is how one element of a tensor is stored. It is also a flag.
type Datatype string

// These data types are the defaults.
const (
	Byte Datatype = "uint8"
	FP16 Datatype = "fp16"
	BF16 Datatype = "bf16"
	FP32 Datatype = "fp32"
)

var datatypes = map[Datatype]struct {
	bytes       int64
	torch       string
	safetensors string
}{
	Byte: {1, "uint8", "U8"}, "int8": {1, "int8", "I8"}, "fp8": {1, "float8_e4m3fn", "F8_E4M3"},
	FP16: {2, "float16", "F16"}, BF16: {2, "bfloat16", "BF16"}, FP32: {4, "float32", "F32"}, "fp64": {8, "float64", "F64"},
}

// Bytes is the size of one element; 0 for an unknown type.
func (d Datatype) Bytes() int64 { return datatypes[d].bytes }

// Safetensors is the type's name in a safetensors header.
func (d Datatype) Safetensors() string { return datatypes[d].safetensors }

// Set takes mlior's, PyTorch's and safetensors' spellings.
func (d *Datatype) Set(text string) error {
	text = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "torch.")
	for datatype, names := range datatypes {
		if text == string(datatype) || text == names.torch || strings.EqualFold(text, names.safetensors) {
			*d = datatype
			return nil
		}
	}
	return errors.New("use one of bf16, fp16, fp32, fp64, fp8, int8, uint8")
}

func (d Datatype) String() string { return string(d) }

// Type implements pflag.Value.
func (Datatype) Type() string { return "type" }
