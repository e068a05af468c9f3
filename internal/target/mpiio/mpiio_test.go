package mpiio_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/hints"
	"github.com/mlior/mlior/internal/target/mpiio"
	"github.com/mlior/mlior/internal/testkit/mpitest"
	"github.com/mlior/mlior/internal/testkit/targettest"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/mpi"
)

const all = math.MaxInt64

// mode is one way of using the back end, on one rank.
type mode struct {
	*testing.T
	comm       *mpi.Comm
	backend    target.Backend
	path       string
	collective bool
}

func (m mode) move(direction target.Direction, limit int64) (int64, error) {
	defer m.comm.Barrier()
	return mpitest.MoveBlocks(m.backend, mpitest.Shared(m.comm, m.path, direction, m.collective), limit)
}

func (m mode) alone(change func() error) {
	if m.comm.Rank() == 0 {
		if err := change(); err != nil {
			m.Fatal(err)
		}
	}
	m.comm.Barrier()
}

func newBackend(t *testing.T, options mpiio.Options, comm *mpi.Comm) target.Backend {
	backend, err := mpiio.New(options, comm)
	if err != nil {
		t.Fatal(err)
	}
	return backend
}

func TestEveryMode(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		mpitest.Launch{Launcher: launcher, Ranks: 2, Env: []string{"IOR_HINT__MPI__cb_buffer_size=65536"}}.Run(t, func(comm *mpi.Comm, dir string) {
			for name, options := range mpitest.InOrder(map[string]mpiio.Options{
				"offsets": {}, "preallocated": {Preallocate: true}, "view": {FileView: true}, "strided": {FileView: true, Strided: true},
			}) {
				for _, collective := range []bool{false, true} {
					m := mode{t, comm, newBackend(t, options, comm), filepath.Join(dir, fmt.Sprint(name, "-collective-", collective)), collective}
					m.checkBytesOnDisk()
					m.checkTruncatedFile()
					m.checkUnequalRanks(options.Preallocate)
					// With the rest the library leaves a rank stuck, on a lock or in a collective call.
					if !options.Preallocate && (collective || !options.FileView) {
						m.checkRefusedWrite()
					}
				}
			}
			targettest.Run(t, newBackend(t, mpiio.Options{}, comm), mpitest.OwnFolder(t, comm, dir))
			checkOpenErrors(t, comm, dir)
			checkHints(t, comm, dir)
		})
	})
}

func (m mode) checkBytesOnDisk() {
	for _, direction := range []target.Direction{target.Write, target.Read} {
		if _, err := m.move(direction, all); err != nil {
			m.Fatalf("%s %s: %v", direction, m.path, err)
		}
	}
	data, _ := os.ReadFile(m.path)
	if !bytes.Equal(data, mpitest.Words(0, 2*15*4104)) {
		m.Errorf("%s does not hold the flat layout", m.path)
	}
	m.comm.Barrier()
}

// checkTruncatedFile cuts into the last transfer of task 1, which rank 0 reads.
func (m mode) checkTruncatedFile() {
	m.alone(func() error { return os.Truncate(m.path, 2*15*4104-8) })
	made, err := m.move(target.Read, all)
	if made != 14+int64(m.comm.Rank()) || errors.Is(err, io.ErrUnexpectedEOF) != (m.comm.Rank() == 0) {
		m.Errorf("%s: rank %d read %d transfers of a short file: %v", m.path, m.comm.Rank(), made, err)
	}
}

func (m mode) checkUnequalRanks(preallocated bool) {
	m.alone(func() error { return os.Remove(m.path) })
	limits := []int64{7, 2}
	if _, err := m.move(target.Write, limits[m.comm.Rank()]); err != nil {
		m.Fatalf("%s: %v", m.path, err)
	}
	if _, err := m.move(target.Read, limits[1-m.comm.Rank()]); err != nil {
		m.Errorf("%s: %v", m.path, err)
	}
	if info, err := os.Stat(m.path); err != nil || preallocated != (info.Size() == 2*15*4104) {
		m.Errorf("%s: %+v, %v", m.path, info, err)
	}
	m.comm.Barrier()
}

// checkRefusedWrite meets the error that Open MPI returns as success.
func (m mode) checkRefusedWrite() {
	m.alone(func() error { return os.Remove(m.path) })
	defer mpitest.LimitFileSize(m.T, 3*2*3*4104)()
	if _, err := m.move(target.Write, all); !cluster.Any(m.comm, errors.Is(err, syscall.EFBIG)) {
		m.Errorf("%s: writing past the size limit gave %v", m.path, err)
	}
}

func checkOpenErrors(t *testing.T, comm *mpi.Comm, dir string) {
	backend := newBackend(t, mpiio.Options{}, comm)
	for path, want := range map[string]string{
		filepath.Join(dir, "missing", "file"): syscall.ENOENT.Error(), dir: syscall.EISDIR.Error(), "ufs:file": "colon",
	} {
		if _, err := backend.Open(target.OpenRequest{Path: path}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("opening %s gave %v, want %q", path, err, want)
		}
	}
}

func checkHints(t *testing.T, comm *mpi.Comm, dir string) {
	var shown strings.Builder
	m := mode{T: t, comm: comm, path: filepath.Join(dir, "hinted")}
	m.alone(func() error { return os.WriteFile(m.path+".txt", []byte("IOR_HINT__MPI__cb_nodes = 1\n"), 0o600) })
	m.backend = newBackend(t, mpiio.Options{Hints: hints.Options{File: m.path + ".txt", Show: &shown}}, comm)
	if _, err := m.move(target.Write, 1); err != nil {
		t.Fatal(err)
	}
	passed, returned, _ := strings.Cut(shown.String(), "\nhints returned from opened file {\n")
	right := passed == "\nhints passed to MPI_File_open() {\n\tcb_buffer_size = 65536\n\tcb_nodes = 1\n}\n" &&
		strings.Contains(returned, "\tcb_buffer_size = 65536\n")
	if comm.Rank() == 0 && !right || comm.Rank() != 0 && shown.Len() > 0 {
		t.Errorf("rank %d showed %q", comm.Rank(), shown.String())
	}
}

func TestSeveralGoroutineRanksAreToldWhatTheyNeed(t *testing.T) {
	err := mpi.Run(mpi.Options{Ranks: 2}, func(comm *mpi.Comm) error {
		_, err := mpiio.New(mpiio.Options{}, comm)
		return err
	})
	if exit.Code(err) != exit.Usage || !strings.Contains(err.Error(), "mpirun -np 2") {
		t.Errorf("got %v", err)
	}
}

func TestLongTransfersMakeTheSameCallsOnEveryRank(t *testing.T) {
	for bytes, want := range map[int64]int{8: 1, 1 << 30: 1, 1<<30 + 8: 2, 2200 << 20: 3} {
		if got := mpiio.CollectiveCalls(target.OpenRequest{Collective: true, Geometry: &target.Geometry{TransferBytes: bytes}}); got != want {
			t.Errorf("%d bytes take %d calls, want %d", bytes, got, want)
		}
	}
}
