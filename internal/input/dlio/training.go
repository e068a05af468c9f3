package dlio

import "fmt"

// elementBytes holds the sizes of NumPy's types.
var elementBytes = map[string]float64{
	"bool": 1, "int8": 1, "uint8": 1, "int16": 2, "uint16": 2, "float16": 2, "int32": 4, "uint32": 4, "float32": 4,
	"int64": 8, "uint64": 8, "float64": 8, "complex64": 8, "complex128": 16,
}

// sizeRecords works out a sample's bytes as DLIO's generators do: record_dims overrides
// record_length_bytes, and either counts elements, which in an image are always bytes.
func (c *Config) sizeRecords() error {
	data := &c.Dataset
	if len(data.dims) > 0 {
		if data.RecordStdDev > 0 {
			return fmt.Errorf("line %d: dataset.record_dims fixes the size that record_length_bytes_stdev varies; give one", c.lines["dataset.record_dims"])
		}
		data.RecordBytes = 1
	}
	for _, length := range data.dims {
		if data.RecordBytes *= float64(length); length == 0 || data.RecordBytes >= maxNumber {
			return fmt.Errorf("line %d: dataset.record_dims must give 1 to %d elements", c.lines["dataset.record_dims"], maxNumber)
		}
	}
	if data.Format != "jpeg" && data.Format != "png" {
		data.RecordBytes *= elementBytes[data.elementType]
		data.RecordStdDev *= elementBytes[data.elementType]
	}
	return nil
}
