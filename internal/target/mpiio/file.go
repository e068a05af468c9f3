package mpiio

import (
	"cmp"
	"fmt"

	"github.com/mlior/mlior/internal/native/libmpi"
	"github.com/mlior/mlior/internal/target"
)

// PieceBytes is the most that one call moves: MPI counts in 32 bits.
const PieceBytes = 1 << 30

type file struct {
	native   *libmpi.File
	view     *view // nil when MPI sees the whole file
	writable bool
	size     int64 // as last seen

	collectiveCalls int
}

// CollectiveCalls returns how many collective calls each transfer makes, whatever its
// length on this rank; 0 if transfers are independent.
func CollectiveCalls(request target.OpenRequest) int {
	switch {
	case !request.Collective:
		return 0
	case request.Geometry == nil:
		return 1
	}
	return max(1, int((request.Geometry.TransferBytes+PieceBytes-1)/PieceBytes))
}

func (f *file) WriteAt(buffer []byte, offset int64) (int, error) {
	position, err := f.view.position(offset, len(buffer))
	if err != nil {
		return f.abstain(libmpi.Write, err)
	}
	return f.move(libmpi.Write, f.collectiveCalls, buffer, position)
}

func (f *file) ReadAt(buffer []byte, offset int64) (int, error) {
	position, err := f.view.position(offset, len(buffer))
	if err != nil {
		return f.abstain(libmpi.Read, err)
	}
	return f.read(f.collectiveCalls, buffer, position)
}

// abstain keeps the other ranks company in a call that this one cannot make.
func (f *file) abstain(transfer libmpi.Transfer, why error) (int, error) {
	_, err := f.move(transfer, f.collectiveCalls, nil, 0)
	return 0, cmp.Or(why, err)
}

// read stops at the end of the file by itself, because both families count bytes past
// it as read when the call is collective or has a view.
func (f *file) read(collectiveCalls int, buffer []byte, position int64) (int, error) {
	if end := position + int64(len(buffer)); len(buffer) > 0 && end > f.view.visible(f.size) {
		var err error
		if f.size, err = f.native.Size(); err != nil {
			_, _ = f.move(libmpi.Read, collectiveCalls, nil, 0) // only to keep step
			return 0, err
		}
		buffer = buffer[:max(0, min(end, f.view.visible(f.size))-position)]
	}
	return f.move(libmpi.Read, collectiveCalls, buffer, position)
}

// move makes exactly the given number of collective calls, failure or not, and then
// independent ones for what is left. A short collective call is finished here, since
// the caller's retry would be a collective call that no other rank makes.
func (f *file) move(transfer libmpi.Transfer, collectiveCalls int, buffer []byte, position int64) (moved int, err error) {
	for range collectiveCalls {
		piece := buffer[moved:min(moved+PieceBytes, len(buffer))]
		if err != nil {
			piece = nil
		}
		n, failure := f.native.Move(transfer+libmpi.Collective, piece, position+int64(moved))
		moved, err = moved+n, cmp.Or(err, failure)
	}
	for err == nil && moved < len(buffer) {
		piece := buffer[moved:min(moved+PieceBytes, len(buffer))]
		var n int
		n, err = f.native.Move(transfer, piece, position+int64(moved))
		moved += n
		if n == 0 || n < len(piece) && f.collectiveCalls == 0 {
			break
		}
	}
	return moved, err
}

func (f *file) Sync() error {
	if !f.writable { // MPI refuses, where fsync has nothing to do
		return nil
	}
	return f.native.Sync()
}

func (f *file) Close() error { return f.native.Close() }

// view maps file offsets to positions among the bytes that a rank sees. A nil view sees all.
type view libmpi.View

func (v *view) position(offset int64, length int) (int64, error) {
	if length == 0 {
		return 0, nil
	}
	position := v.visible(offset)
	if v.visible(offset+int64(length))-position != int64(length) {
		return 0, fmt.Errorf("%d bytes at offset %d lie outside this task's file view", length, offset)
	}
	return position, nil
}

// visible counts the bytes that the view shows before an offset.
func (v *view) visible(offset int64) int64 {
	if v == nil {
		return offset
	}
	offset = max(0, offset-v.Start)
	return offset/v.Stride*v.BlockBytes + min(offset%v.Stride, v.BlockBytes)
}
