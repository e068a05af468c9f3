package ranks_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/result"
)

func TestThreadsThatCannotStartAreRefused(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		testenv.Skip(t, "root, to run as a user with no other process")
	}
	for limit, option := range map[string]string{"ulimit -v": "--as=2500000000", "ulimit -u": "--nproc=60"} {
		run := func(line string, code int) (dir, stderr string) {
			dir = t.TempDir()
			if os.Chmod(filepath.Dir(dir), 0o755) != nil || os.Chmod(dir, 0o777) != nil {
				t.Fatal("cannot open the folder to all")
			}
			// The binary is passed open, since the user may not reach it by its path.
			words := "--stack=8388608 setpriv --reuid 61234 --regid 61234 --clear-groups /proc/self/fd/3 " + line + " --result r.json"
			start := []string{"sh", "-c", `exec "$@" 3<"$0"`, testenv.Binary(t), testenv.Program(t, "prlimit"), option}
			return dir, testenv.Command{Words: append(start, strings.Fields(words)...), Dir: dir}.Run(t, code).Stderr
		}
		run("checkpoint --shards 4 --size 1M", 0)
		for _, line := range []string{"checkpoint --shards 300 --size 8M", "-w -F -t 4k -b 4k --np 400"} {
			dir, stderr := run(line, 2)
			if strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, limit) {
				t.Errorf("%s under %s: %s", line, limit, stderr)
			}
			for _, left := range testenv.Tree(t, dir) {
				if left != "r.json" || testenv.Result(t, filepath.Join(dir, left)).Status != result.Failed {
					t.Errorf("%s under %s left %s", line, limit, left)
				}
			}
		}
	}
}
