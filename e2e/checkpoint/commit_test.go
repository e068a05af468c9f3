package checkpoint_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/target/trace"
	"github.com/mlior/mlior/internal/testkit/testenv"
)

func TestACheckpointIsCommittedInOrder(t *testing.T) {
	command, out := newBench(t).command("--size 64K --shards 1 --save-only")
	command.Run(t, 0)
	calls, err := trace.LoadAll(out)
	must(t, err)
	var got []string
	for _, call := range calls {
		name := filepath.Base(call.Path)
		if strings.HasPrefix(name, "mlior-checkpoint-") {
			name = "run"
		}
		if name, _, _ = strings.Cut(name, "-0"); call.Op == trace.Sync || len(got) > 0 {
			got = append(got, strings.TrimSpace(fmt.Sprint(call.Op, " ", name)))
		}
	}
	want := []string{"sync shard", "close shard", "flush step-1", "flush run", "put COMMITTED.tmp", "rename COMMITTED.tmp", "flush step-1"}
	if len(got) < len(want) || !slices.Equal(got[:len(want)], want) {
		t.Errorf("calls are %q, want %q first", got, want)
	}
}

func TestAFailedRenameCommitsNothing(t *testing.T) {
	b := newBench(t)
	wantText(t, b.with("op=rename path=COMMITTED errno=EIO").run(1, "--size 64K --keep").Stderr, "rename", "input/output error")
	wantText(t, b.run(3, "--load-only").Stderr, "incomplete")
}

func TestAFailedRemovalFailsTheRun(t *testing.T) {
	b := newBench(t)
	wantText(t, b.with("op=remove path=step-1/shard errno=EIO").run(1, "--size 64K --count 2").Stderr, "cannot remove", "input/output error")
	b.wantEmpty()
}

func TestADryRunGivesALaunchedRunsCalls(t *testing.T) {
	b := newBench(t).on(testenv.InProcess, 1024)
	if got := b.run(0, "--model mlperf-70b --tp 8 --pp 1 --dp 128 --layout dcp --dry-run").Access.TransferBytes; got != 16<<20 {
		t.Errorf("calls have %d bytes, where a launched rank's have 16 MiB", got)
	}
}
