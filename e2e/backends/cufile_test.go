package backends_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/targettest"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/result"
)

func TestCUFILE(t *testing.T) {
	t.Parallel()
	library := targettest.CompileLibrary(t, "../../internal/target/cufile/testdata/fake.c", "libcuda.so.1")
	if err := os.Symlink(library, filepath.Join(filepath.Dir(library), "libcufile.so.0")); err != nil {
		t.Fatal(err)
	}
	found := "LD_LIBRARY_PATH=" + filepath.Dir(library)
	const args = "-w -R -t 64k -b 256k "

	testenv.EachLauncher(t, func(t *testing.T, launcher testenv.Launcher) {
		log := filepath.Join(t.TempDir(), "log")
		done := launch(t, launcher, 0, args+"--gpuDirect -l unique", found, "FAKE_LOG="+log)
		calls, err := os.ReadFile(log)
		for call, want := range map[string]int{"cuDeviceGet 0": 1, "cuDeviceGet 1": 1, "cuFileWrite 65536": 8, "cuFileRead 65536": 8} {
			if got := strings.Count(string(calls), call+"\n"); got != want || err != nil {
				t.Errorf("%s: %d calls, want %d; %v", call, got, want, err)
			}
		}
		done.leftNothing(t) // not cufile.log either
	})
	for _, workload := range []string{args + "-a CUFILE", args + "-a CUFILE -l offset", "checkpoint --shards 2 --size 3000001 --api cufile"} {
		t.Run(workload, func(t *testing.T) {
			done := launch(t, testenv.InProcess, 0, workload, found, "FAKE_DRIVER=0,0,2")
			if read := done.Phases[1]; !read.Verified || !read.Has(result.CompatMode) || !strings.Contains(done.Access.CallPath, "compatibility") {
				t.Errorf("%q: %+v", done.Access.CallPath, read.Warnings)
			}
			done = launch(t, testenv.InProcess, 0, workload+" --cufile.through-host", found, "FAKE_FAIL=cuFileDriverOpen:5001")
			if read := done.Phases[1]; !read.Verified || read.Has(result.CompatMode) || done.Access.CallPath != "copied through host memory" {
				t.Errorf("%q: %+v", done.Access.CallPath, read.Warnings)
			}
		})
	}
	t.Run("a read that delivers nothing does not verify", func(t *testing.T) {
		launch(t, testenv.InProcess, 3, args+"-a CUFILE", found, "MLIOR_FAULT=op=read skip=2 drop")
	})
	t.Run("no GPU", func(t *testing.T) {
		done := launch(t, testenv.InProcess, 2, args+"-a CUFILE", found, "FAKE_GPUS=0", "FAKE_FAIL=cuFileDriverOpen:0")
		if strings.Count(done.Stderr, "no GPU") != 1 {
			t.Error(done.Stderr)
		}
		done.leftNothing(t)
	})
}
