package hdf5_test

import (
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
	"github.com/mlior/mlior/internal/target/hdf5"
	"github.com/mlior/mlior/internal/testkit/mpitest"
	"github.com/mlior/mlior/internal/testkit/targettest"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/mpi"
)

const all = math.MaxInt64

var modes = map[string]hdf5.Options{
	"plain": {}, "metadata": {CollectiveMetadata: true, Alignment: 4096}, "chunked": {ChunkElements: 1000, NoFill: true},
	"both": {CollectiveMetadata: true, ChunkElements: 1 << 20},
}

// flatLayout has h5py check that each file's datasets, end to end, count up in eights.
const flatLayout = `
import glob, sys, h5py, numpy
paths = glob.glob(sys.argv[1] + "/*.h5")
assert len(paths) == 8, paths
for path in paths:
    with h5py.File(path) as file:
        assert list(file) == ["Dataset-0000.%04d" % i for i in range(5)], list(file)
        for dataset in file.values():
            assert dataset.dtype == numpy.int64 and dataset.shape == (3078,), dataset
            assert dataset.chunks == ((1000,) if "chunked" in path else (3078,) if "both" in path else None), path
            assert "metadata" not in path or dataset.id.get_offset() % 4096 == 0, path
        assert (numpy.concatenate(list(file.values())) == numpy.arange(5 * 3078) * 8).all(), path
`

func newBackend(t *testing.T, options hdf5.Options, comm *mpi.Comm) target.Backend {
	backend, err := hdf5.New(options, comm)
	if err != nil {
		t.Fatal(err)
	}
	return backend
}

func TestEveryMode(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		mpitest.ParallelHDF5(t, launcher)
		job := mpitest.Launch{Launcher: launcher, Ranks: 2}
		if !mpitest.IsRank() {
			job.Dir = t.TempDir()
		}
		outcome := job.Try(t, func(comm *mpi.Comm, dir string) error {
			for name, options := range mpitest.InOrder(modes) {
				for _, collective := range []bool{false, true} {
					checkRoundTrips(t, newBackend(t, options, comm), comm, filepath.Join(dir, fmt.Sprint(name, collective, ".h5")), collective)
				}
			}
			backend := newBackend(t, hdf5.Options{}, comm)
			targettest.Run(t, backend, mpitest.OwnFolder(t, comm, dir))
			checkPlainBytes(t, backend, filepath.Join(dir, fmt.Sprint("bytes", comm.Rank())))
			checkDamage(t, backend, comm, filepath.Join(dir, "damaged"))
			return exit.Unmetf("a run whose file did not close ends with its own code, not with a crash in MPI_Finalize")
		})
		if outcome.Code != exit.Unmet || strings.Contains(outcome.Stdout, "exit 1") {
			t.Fatalf("exit %d\n%s%s", outcome.Code, outcome.Stdout, outcome.Stderr)
		}
		testenv.Command{Words: []string{testenv.Python(t, "h5py"), "-c", flatLayout, job.Dir}}.Run(t, 0)
	})
}

func checkRoundTrips(t *testing.T, backend target.Backend, comm *mpi.Comm, path string, collective bool) {
	for _, limits := range [][2]int64{{2, 11}, {all, all}} { // as when ranks stop at a time limit
		for _, direction := range []target.Direction{target.Write, target.Read} {
			request := mpitest.Shared(comm, path, direction, collective)
			if _, err := mpitest.MoveBlocks(backend, request, limits[request.Geometry.Task]); err != nil {
				t.Fatalf("%s %s, limits %v: %v", direction, path, limits, err)
			}
			comm.Barrier()
		}
	}
	request := mpitest.Shared(comm, path, target.Read, collective)
	request.Geometry.Segments++
	if made, err := mpitest.MoveBlocks(backend, request, all); made != 15 || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("%s: read %d transfers with a segment too many: %v", path, made, err)
	}
}

func checkPlainBytes(t *testing.T, backend target.Backend, path string) {
	file, err := backend.Open(target.OpenRequest{Path: path, Size: 5001})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := file.WriteAt([]byte("end"), 4998); errors.Join(err, file.Close()) != nil {
		t.Fatal(err)
	}
	if file, err = backend.Open(target.OpenRequest{Path: path, Direction: target.Read}); err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	buffer := make([]byte, 8)
	if n, err := file.ReadAt(buffer, 4998); string(buffer[:n]) != "end" || err != nil {
		t.Errorf("read %q, %v", buffer[:n], err)
	}
}

func checkDamage(t *testing.T, backend target.Backend, comm *mpi.Comm, path string) {
	if _, err := mpitest.MoveBlocks(backend, mpitest.Shared(comm, path, target.Write, false), all); err != nil {
		t.Fatal(err)
	}
	comm.Barrier()
	_ = os.Truncate(path, 50_000)
	comm.Barrier()
	if _, err := backend.Open(target.OpenRequest{Path: path, Direction: target.Read}); err == nil || !strings.Contains(err.Error(), "truncated") {
		t.Errorf("a truncated file gave %v", err)
	}
	defer mpitest.LimitFileSize(t, 60_000)()
	request := mpitest.Shared(comm, fmt.Sprint(path, comm.Rank()), target.Write, false)
	request.Shared = nil
	if _, err := mpitest.MoveBlocks(backend, request, all); !cluster.Any(comm, errors.Is(err, syscall.EFBIG)) {
		t.Errorf("writing past the size limit gave %v", err)
	}
}
