package backends_test

import (
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/targettest"
	"github.com/mlior/mlior/internal/testkit/testenv"
)

// counted runs two ranks under the counting library, and returns its totals.
func counted(t *testing.T, library string, launcher testenv.Launcher, code int, args string, env ...string) (map[string]int64, run) {
	t.Helper()
	log := filepath.Join(t.TempDir(), "counts")
	done := launch(t, launcher, code, args, append(env, "LD_PRELOAD="+library, "COUNT_LOG="+log)...)
	text, err := os.ReadFile(log)
	if err != nil {
		t.Fatal(err)
	}
	counts := map[string]int64{}
	for line := range strings.Lines(string(text)) {
		name, number, _ := strings.Cut(strings.TrimSpace(line), " ")
		if n, _ := strconv.ParseInt(number, 10, 64); n > 0 {
			counts[name] += n
		}
	}
	return counts, done
}

func TestAPreloadedLibrary(t *testing.T) {
	t.Parallel()
	library := targettest.CompileLibrary(t, "testdata/count.c", "libcount.so")
	const args = "-w -r -e -t 64k -b 512k "

	testenv.EachLauncher(t, func(t *testing.T, launcher testenv.Launcher) {
		got, done := counted(t, library, launcher, 0, args)
		write, read := done.Phases[0], done.Phases[1]
		want := map[string]int64{"open": write.Opens + read.Opens, "close": 4, "write": write.Transfers, "read": read.Transfers,
			"fsync": 2, "bytes": write.Bytes + read.Bytes}
		if launcher != testenv.InProcess {
			want["finalize"] = 2
		}
		if !maps.Equal(got, want) || got["write"] != 16 || done.Access.CallPath != "libc" {
			t.Errorf("counted %v, want %v; call path %q", got, want, done.Access.CallPath)
		}
	})
	t.Run("MPI-IO", func(t *testing.T) {
		testenv.EachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
			got, done := counted(t, library, launcher, 0, args+"-a MPIIO")
			if got["mpi-write"] != done.Phases[0].Transfers || got["mpi-read"] != 16 || got["finalize"] != 2 {
				t.Errorf("counted %v", got)
			}
		})
	})
	t.Run("a failed run still finalises MPI", func(t *testing.T) {
		if got, _ := counted(t, library, testenv.MPICH, 1, args, "MLIOR_FAULT=op=read rank=1 errno=EIO"); got["finalize"] != 2 {
			t.Errorf("counted %v", got)
		}
	})
	t.Run("is said to be blind to MMAP", func(t *testing.T) {
		got, done := counted(t, library, testenv.InProcess, 0, args+"-a MMAP -i 2")
		if n := strings.Count(done.Stderr, "not its reads and writes"); n != 1 || got["write"] != 0 || got["open"] != 8 {
			t.Errorf("counted %v, and said so %d times:\n%s", got, n, done.Stderr)
		}
	})
}
