package posix

import (
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

// The collector walks the stack of a goroutine that is inside the kernel, and must not move it.
func TestTransfersFromTheStackSurviveTheCollector(t *testing.T) {
	var group sync.WaitGroup
	for range 4 {
		file, err := os.Create(filepath.Join(t.TempDir(), "file"))
		if err != nil {
			t.Fatal(err)
		}
		group.Go(func() {
			defer file.Close()
			for i, fd := 0, int(file.Fd()); i < 2000; i++ {
				var out, in [4096]byte
				out[i%len(out)] = 1
				if transfer(unix.SYS_PWRITE64, fd, out[:], 1<<32) != len(out) || transfer(unix.SYS_PREAD64, fd, in[:], 1<<32) != len(in) || in != out {
					t.Errorf("transfer %d did not come back", i)
					return
				}
			}
		})
	}
	group.Go(func() {
		for range 20 {
			runtime.GC()
		}
	})
	group.Wait()
	if got := transfer(unix.SYS_PREAD64, -1, nil, 0); got != -int(unix.EBADF) {
		t.Errorf("a bad descriptor gave %d", got)
	}
}
