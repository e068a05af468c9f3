// Package cluster_test runs mlior on several hosts and under Slurm, all inside
// namespaces that end with the command.
package cluster_test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

func script(name string) string {
	return filepath.Join(testenv.Root(), "e2e", "cluster", "testdata", name)
}

// inside returns a command that runs words in the cluster that a script sets up.
func inside(t *testing.T, cluster, dir string, words ...string) testenv.Command {
	t.Helper()
	testenv.Program(t, "ip")
	testenv.Program(t, "nsenter")
	isolate := []string{testenv.Program(t, "unshare"), "--net", "--uts", "--mount", "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc"}
	if exec.CommandContext(t.Context(), isolate[0], append(slices.Clone(isolate[1:]), "ip", "link", "add", "bridge0", "type", "bridge")...).Run() != nil {
		testenv.Skip(t, "root, for network namespaces")
	}
	return testenv.Command{Words: slices.Concat(isolate, []string{script(cluster)}, words), Dir: dir}
}
