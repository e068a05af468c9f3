package mpiio

import (
	"cmp"
	"fmt"
	"io"

	"github.com/mlior/mlior/internal/native/aligned"
	"github.com/mlior/mlior/internal/native/libmpi"
	"github.com/mlior/mlior/internal/target"
)

// batchBytes bounds what one strided call carries, and so a rank's memory.
const batchBytes = 16 << 20

// strided joins consecutive transfers into one call, which the view spreads over
// segments. IOR sends one buffer to every segment, so its data does not verify; here
// each transfer keeps its own, at the price of a copy.
//
// Batches end by count, so that all ranks make their collective calls together.
type strided struct {
	*file
	perBatch, calls int64
	viewBytes       int64

	batch []byte // written but not sent; off the Go heap, as MPI may register it
	ahead []byte // fetched but not read, in batch's memory
	start int64  // the position of either in the view
}

func newStrided(f *file, g target.Geometry) (target.File, error) {
	viewBytes := g.BlockBytes * g.Segments
	perBatch := min(batchBytes, viewBytes) / g.TransferBytes
	if perBatch < 2 {
		return f, nil
	}
	memory, err := aligned.AllocateResident(int(perBatch * g.TransferBytes))
	return &strided{file: f, perBatch: perBatch, viewBytes: viewBytes, batch: memory[:0]}, err
}

func (s *strided) WriteAt(buffer []byte, offset int64) (int, error) {
	position, err := s.view.position(offset, len(buffer))
	if err == nil && len(buffer) > 0 {
		if position != s.start+int64(len(s.batch)) || len(buffer) > cap(s.batch)-len(s.batch) {
			err = s.send(0)
			s.start = position
		}
		if len(buffer) > cap(s.batch) {
			err = cmp.Or(err, fmt.Errorf("a transfer of %d bytes is longer than a strided call", len(buffer)))
		} else {
			s.batch = append(s.batch, buffer...)
		}
	}
	if s.calls++; s.calls == s.perBatch {
		err = cmp.Or(err, s.flush())
	}
	if err != nil {
		return 0, err
	}
	return len(buffer), nil
}

func (s *strided) flush() error {
	if !s.writable {
		return nil
	}
	s.calls = 0
	return s.send(s.collectiveCalls)
}

func (s *strided) send(collectiveCalls int) error {
	rest := s.batch
	s.batch = s.batch[:0]
	for {
		n, err := s.move(libmpi.Write, collectiveCalls, rest, s.start)
		rest, s.start, collectiveCalls = rest[n:], s.start+int64(n), 0
		if err != nil || len(rest) == 0 {
			return err
		} else if n == 0 {
			return io.ErrShortWrite
		}
	}
}

func (s *strided) ReadAt(buffer []byte, offset int64) (int, error) {
	if s.writable { // the batch is in use for writing
		if err := s.send(0); err != nil {
			return s.abstain(libmpi.Read, err)
		}
		return s.file.ReadAt(buffer, offset)
	}
	position, err := s.view.position(offset, len(buffer))
	if s.calls%s.perBatch == 0 {
		length := min(int64(cap(s.batch)), s.viewBytes-position)
		if err != nil || len(buffer) == 0 || length < 0 {
			length = 0
		}
		n, failure := s.read(s.collectiveCalls, s.batch[:length], position)
		s.ahead, s.start, err = s.batch[:n], position, cmp.Or(err, failure)
	}
	s.calls++
	if err != nil || len(buffer) == 0 {
		return 0, err
	}
	// Each byte is handed out once, so that a second pass reads storage again.
	if position == s.start && len(s.ahead) >= len(buffer) {
		n := copy(buffer, s.ahead)
		s.ahead, s.start = s.ahead[n:], s.start+int64(n)
		return n, nil
	}
	return s.read(0, buffer, position)
}

func (s *strided) Sync() error { return cmp.Or(s.flush(), s.file.Sync()) }

func (s *strided) Close() error {
	err := cmp.Or(s.flush(), s.file.Close())
	aligned.Free(s.batch)
	s.batch, s.ahead = nil, nil
	return err
}
