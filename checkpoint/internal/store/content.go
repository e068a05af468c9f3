package store

import (
	"hash/fnv"

	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/internal/engine/payload"
)

// Pattern returns the content of a file. It depends on the run, the step and the file's
// name, so that a shard from anywhere else does not verify.
func (m *Manifest) Pattern(step int, file *plan.File) payload.Pattern {
	name := fnv.New64a()
	name.Write([]byte(file.Name))
	data := payload.NewUnique(m.Seed+uint64(step), name.Sum64())
	if file.Header == nil {
		return data
	}
	return &headed{data, file.Header}
}

// headed is a pattern that begins with fixed bytes.
type headed struct {
	payload.Pattern
	header []byte
}

// overlap returns the part of the header that a transfer covers.
func (h *headed) overlap(buffer []byte, offset int64) []byte {
	rest := h.header[min(offset, int64(len(h.header))):]
	return rest[:min(len(rest), len(buffer))]
}

func (h *headed) Fill(buffer []byte, offset int64) {
	copied := copy(buffer, h.overlap(buffer, offset))
	h.Pattern.Fill(buffer[copied:], offset+int64(copied))
}

func (h *headed) Check(buffer []byte, offset int64) int {
	header := h.overlap(buffer, offset)
	for i, want := range header {
		if buffer[i] != want {
			return i
		}
	}
	if i := h.Pattern.Check(buffer[len(header):], offset+int64(len(header))); i >= 0 {
		return len(header) + i
	}
	return -1
}

func (h *headed) Explain(buffer []byte, offset int64, index int) string {
	if index < len(h.overlap(buffer, offset)) {
		return "a damaged header, or that of another file"
	}
	return h.Pattern.Explain(buffer, offset, index)
}
