package loader

import (
	"fmt"
	"io"

	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/training/internal/dataset"
	"github.com/mlior/mlior/training/internal/format"
)

// batch takes samples into one of a reader's slots, and checks them. A batch that is
// larger than its slot wraps around, as real loaders shrink large samples on arrival.
type batch struct {
	worker   *engine.Worker
	set      *dataset.Set
	verify   bool
	transfer int64

	slot   []byte
	used   int64
	sample int64
}

// Take implements format.Sink.
func (b *batch) Take(body io.Reader, record format.Record) error {
	var pattern payload.Pattern
	if b.verify && b.set.Origin == dataset.Generated {
		pattern = b.set.Pattern(b.sample)
	}
	summed := b.verify && b.set.Origin == dataset.Packed
	var checksum uint32
	for done := int64(0); done < record.Size; {
		chunk := b.room(min(record.Size-done, b.transfer))
		if _, err := io.ReadFull(body, chunk); err != nil {
			return err
		}
		wrong := -1
		if pattern != nil {
			b.worker.Data(func() { wrong = pattern.Check(chunk, done) })
		} else if summed {
			b.worker.Data(func() { checksum = format.Checksum(checksum, chunk) })
		}
		if wrong >= 0 {
			return b.corrupt(record, fmt.Sprintf("has %s at offset %d", pattern.Explain(chunk, done, wrong), record.Offset+done+int64(wrong)))
		}
		done += int64(len(chunk))
	}
	if summed && int64(checksum) != b.set.Table.Checksums.At(b.sample) {
		return b.corrupt(record, "does not match the CRC-32C that it was packed with")
	}
	return nil
}

func (b *batch) corrupt(record format.Record, finding string) error {
	return &format.CorruptError{Offset: record.Offset, Reason: fmt.Sprintf("sample %d %s", b.sample, finding)}
}

func (b *batch) room(bytes int64) []byte {
	if b.used+bytes > int64(len(b.slot)) {
		b.used = 0
	}
	b.used += bytes
	return b.slot[b.used-bytes : b.used]
}
