package maker

import (
	"encoding/binary"

	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/target"
)

// output gathers small writes into whole transfers.
type output struct {
	worker *engine.Worker
	file   *engine.File
	buffer []byte // its capacity is the transfer size
	offset int64  // of the buffer in the file
}

func (o *output) position() int64 { return o.offset + int64(len(o.buffer)) }

func (o *output) Write(p []byte) (int, error) {
	for done := 0; done < len(p); {
		n := min(len(p)-done, cap(o.buffer)-len(o.buffer))
		o.buffer = append(o.buffer, p[done:done+n]...)
		if done += n; len(o.buffer) == cap(o.buffer) {
			if err := o.flush(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

func (o *output) flush() error {
	if len(o.buffer) == 0 {
		return nil
	}
	err := o.worker.Exchange(o.file, o.buffer, o.offset)
	o.offset, o.buffer = o.position(), o.buffer[:0]
	return err
}

// numbers writes an int64 for each sample from first to end.
func (o *output) numbers(first, end int64, of func(sample int64) int64) error {
	var number [8]byte
	for sample := first; sample < end; sample++ {
		binary.LittleEndian.PutUint64(number[:], uint64(of(sample)))
		if _, err := o.Write(number[:]); err != nil {
			return err
		}
	}
	return nil
}

// writeFile opens a file, lets fill write from an offset, and flushes and closes it.
func (p *partWriter) writeFile(path string, offset int64, fill func(*output) error) error {
	file, err := p.worker.Open(target.OpenRequest{Path: path, Direction: target.Write})
	if err != nil {
		return err
	}
	out := output{worker: p.worker, file: file, buffer: p.transfer[:0], offset: offset}
	if err = fill(&out); err == nil {
		err = out.flush()
	}
	if p.from != nil {
		p.lengths = append(p.lengths, engine.Extent{Path: path, Length: out.position()})
	}
	return p.worker.Finish(file, true, err)
}
