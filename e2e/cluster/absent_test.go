package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

// mountClient shows a store as an NFS client does: it remembers that a name was missing.
func mountClient(t *testing.T, store, point string) {
	t.Helper()
	root, err := fs.NewLoopbackRoot(store)
	if err != nil || os.Mkdir(point, 0o700) != nil {
		t.Fatal("cannot prepare", point, err)
	}
	server, err := fs.Mount(point, root, &fs.Options{NegativeTimeout: new(time.Hour), MountOptions: fuse.MountOptions{DirectMount: true, DisableReadDirPlus: true}})
	if err != nil {
		testenv.Skip(t, "FUSE ("+err.Error()+")")
	}
	t.Cleanup(func() {
		if err := server.Unmount(); err != nil {
			t.Error(err)
		}
	})
}

// onClients runs mlior on two hosts, which see the two stores as the folder m.
func onClients(t *testing.T, line string, stores ...string) testenv.Command {
	t.Helper()
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "m"), 0o700); err != nil {
		t.Fatal(err)
	}
	for rank, store := range stores {
		mountClient(t, store, filepath.Join(dir, fmt.Sprint("client", rank)))
	}
	words := append(testenv.MPICH.Prefix(t, len(stores)), testenv.Program(t, "unshare"), "--uts", "--mount", "sh", "-c",
		`hostname "host$PMI_RANK" && mount --bind "client$PMI_RANK" m && exec "$@"`, "sh", testenv.Binary(t))
	return testenv.Command{Words: append(words, strings.Fields(line)...), Dir: dir}
}

func TestANewFolderIsSharedThoughClientsRememberItsAbsence(t *testing.T) {
	for _, line := range []string{
		"checkpoint --size 2M --dir m/new/",
		"mdtest -n 4 -i 2 -w 8 -X -f 1 -l 2 -d m/new",
		"dataset --samples 4 --sample-size 4K --dir m/new",
		"train --generate --samples 8 --sample-size 4K --epochs 1 --dir m/new",
	} {
		store := t.TempDir()
		onClients(t, line, store, store).Run(t, 0)
	}
}

func TestLookingAgainLeavesNothingOnAHostApart(t *testing.T) {
	apart := t.TempDir()
	outcome := onClients(t, "checkpoint --size 2M --dir m/new", t.TempDir(), apart).Run(t, 2)
	if left := testenv.Tree(t, apart); len(left) > 0 || !strings.Contains(outcome.Stderr, "is not shared") {
		t.Errorf("left %v, and said %s", left, outcome.Stderr)
	}
}
