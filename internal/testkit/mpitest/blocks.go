package mpitest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"testing"

	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/mpi"
)

// Words returns the test data of a range of a file: each 8 bytes hold their own offset.
func Words(offset, length int64) []byte {
	data := make([]byte, 0, length)
	for at := offset; at < offset+length; at += 8 {
		data = binary.LittleEndian.AppendUint64(data, uint64(at))
	}
	return data
}

// Shared describes a shared file of five segments, whose blocks are three transfers.
// A reader takes the next rank's blocks.
func Shared(comm *mpi.Comm, path string, direction target.Direction, collective bool) target.OpenRequest {
	g := target.Geometry{Tasks: comm.Size(), Task: comm.Rank(), TransferBytes: 4104, BlockBytes: 3 * 4104, Segments: 5}
	if direction == target.Read {
		g.Task = (g.Task + 1) % g.Tasks
	}
	return target.OpenRequest{Path: path, Direction: direction, Shared: comm, Collective: collective,
		Size: int64(g.Tasks) * g.BlockBytes * g.Segments, Geometry: &g}
}

// MoveBlocks writes a task's blocks, or reads and checks them, as the timed loop would.
// It stops moving data after limit transfers or a failure, and returns how many it made.
func MoveBlocks(backend target.Backend, request target.OpenRequest, limit int64) (made int64, err error) {
	file, err := backend.Open(request)
	if err != nil {
		return 0, err
	}
	g, move := request.Geometry, file.WriteAt
	if request.Direction == target.Read {
		move = file.ReadAt
	}
	perBlock := g.BlockBytes / g.TransferBytes
	for i := range g.Segments * perBlock {
		if err != nil || i >= limit {
			if request.Collective {
				_, failure := move(nil, 0)
				err = cmp.Or(err, failure)
			}
			continue
		}
		offset := (i/perBlock*int64(g.Tasks)+int64(g.Task))*g.BlockBytes + i%perBlock*g.TransferBytes
		if err = moveOne(move, request.Direction, offset, g.TransferBytes); err == nil {
			made++
		}
	}
	return made, cmp.Or(err, file.Sync(), file.Close())
}

func moveOne(move func([]byte, int64) (int, error), direction target.Direction, offset, length int64) error {
	want := Words(offset, length)
	buffer := bytes.Clone(want)
	if direction == target.Read {
		clear(buffer)
	}
	n, err := move(buffer, offset)
	switch {
	case err != nil:
		return err
	case n != len(buffer):
		return fmt.Errorf("%w: %d bytes at offset %d", io.ErrUnexpectedEOF, n, offset)
	case !bytes.Equal(buffer, want):
		return fmt.Errorf("wrong data at offset %d", offset)
	}
	return nil
}

// LimitFileSize makes this process's writes past a size fail, until the returned function is called.
func LimitFileSize(t *testing.T, size uint64) (lift func()) {
	t.Helper()
	signal.Ignore(syscall.SIGXFSZ)
	var before syscall.Rlimit
	if err := cmp.Or(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before),
		syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: before.Max})); err != nil {
		t.Fatal(err)
	}
	return func() { _ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before) }
}

// OwnFolder makes a folder in dir for this rank alone.
func OwnFolder(t *testing.T, comm *mpi.Comm, dir string) string {
	t.Helper()
	own, err := os.MkdirTemp(dir, fmt.Sprint("rank", comm.Rank(), "-"))
	if err != nil {
		t.Fatal(err)
	}
	return own
}

// InOrder visits a map in the same order on every rank.
func InOrder[V any](cases map[string]V) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for _, name := range slices.Sorted(maps.Keys(cases)) {
			if !yield(name, cases[name]) {
				return
			}
		}
	}
}
