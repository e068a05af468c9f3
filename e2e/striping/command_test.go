package striping_test

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mlior/mlior/internal/testkit/standin"
	"github.com/mlior/mlior/internal/testkit/testenv"
)

// mounted builds the binary first, since a compiler under the stand-in would crawl.
func mounted(t *testing.T, mount func(*testing.T) *standin.Mount) *standin.Mount {
	t.Helper()
	testenv.Binary(t)
	return mount(t)
}

// contains ignores how text is wrapped and aligned.
func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func empty(t *testing.T, dir string) {
	t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Errorf("left behind: %v %v", entries, err)
	}
}

func stripe(t *testing.T, dir string, code int, args string) testenv.Outcome {
	t.Helper()
	return testenv.Mlior(t, dir, code, strings.Fields("stripe "+args)...)
}

func TestHexOnAnyFileSystem(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, capture := range standin.Recorded().Layouts {
		if got := stripe(t, dir, 0, "set --dry-run --hex "+capture.Options+" file").Stdout; got != hex.EncodeToString(capture.Bytes)+"\n" {
			t.Errorf("%s: %s", capture.Name, got)
		}
	}
	empty(t, dir)
}

func TestNoStriping(t *testing.T) {
	t.Parallel()
	for _, args := range []string{"set -c 2 /proc/file", "set --dry-run -c 2 /proc", "get /proc/version"} {
		contains(t, stripe(t, "", 2, args).Stderr, "is on proc, and only Lustre and BeeGFS")
	}
}

func TestSetAndGet(t *testing.T) {
	t.Parallel()
	for name, mount := range map[string]func(*testing.T) *standin.Mount{"Lustre": standin.Lustre, "BeeGFS": standin.BeeGFS} {
		t.Run(name, func(t *testing.T) {
			dir := mounted(t, mount).Dir
			contains(t, stripe(t, dir, 0, "set --dry-run -c 1 -S 1M file").Stdout, "would be given -c 1 -S 1M")
			empty(t, dir)
			set := stripe(t, dir, 0, "set -c 1 -S 1M file")
			contains(t, set.Stdout, name, "Layout: -c 1 -S 1M")
			if get := stripe(t, dir, 0, "get file"); get.Stdout != set.Stdout || set.Stderr != "" {
				t.Errorf("set gave %+v, get gave %+v", set, get)
			}
			contains(t, stripe(t, dir, 0, "set -c 2000 wide").Stderr, "layout-differs", "not 2000")

			path := filepath.Join(dir, "thesis.tex")
			if err := os.WriteFile(path, []byte("precious"), 0o644); err != nil {
				t.Fatal(err)
			}
			contains(t, stripe(t, dir, 2, "set -c 2 thesis.tex").Stderr, "thesis.tex exists")
			if text, _ := os.ReadFile(path); string(text) != "precious" {
				t.Errorf("the file now holds %q", text)
			}
		})
	}
}

func TestDirectoryDefault(t *testing.T) {
	t.Parallel()
	dir := mounted(t, standin.Replay).Dir
	contains(t, stripe(t, dir, 0, "set -E 8M -c 1 -S 1M -E -1 -c 4 -S 4M .").Stdout, "Layout of new files: -E 8M -c 1 -S 1M -E -1 -c 4 -S 4M")
	if err := os.WriteFile(filepath.Join(dir, "file"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	contains(t, stripe(t, dir, 0, "get file").Stdout, "0 B 8 MiB 1 1 MiB - 0 8 MiB end 4 4 MiB - not chosen yet")

	var got, want any
	stored, _ := os.ReadFile(filepath.Join("testdata", "layout-v1.json"))
	if json.Unmarshal([]byte(stripe(t, dir, 0, "get --json file").Stdout), &got) != nil || json.Unmarshal(stored, &want) != nil {
		t.Fatal("not JSON")
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	contains(t, stripe(t, dir, 0, "set -d .").Stdout, "none of its own")
}

func TestDirectoryShowsItsOSTs(t *testing.T) {
	t.Parallel()
	dir := mounted(t, standin.Lustre).Dir
	contains(t, stripe(t, dir, 0, "set -c 1 -S 1M -i 0 .").Stdout, "Layout of new files: -c 1 -S 1M -i 0")
	contains(t, stripe(t, dir, 0, "get --json .").Stdout, `"first_target": 0`)
}

func TestRefusalsTouchNothing(t *testing.T) {
	t.Parallel()
	mount := mounted(t, standin.Replay)
	for args, words := range map[string]string{
		"set -c 4 -S 1M -p nosuch file": "unknown pool nosuch: file system lustre has capacity_pool15, flash",
		"set -o 0,9 -S 1M .":            "name only OSTs",
		"set -c 1 -S 1M -i 4 file":      "name only OSTs",
		"set -S 100000 file":            "not a multiple of 64K",
		"set -N2 file":                  "read but not set",
		"set -c 2 no/file":              "folder no does not exist",
		"set -c 2 new/":                 "folder new does not exist",
		"set -c 2":                      "one PATH",
		"set file":                      "no layout is given",
		"set --hex -c 2 file":           "add --dry-run",
		"set -d -c 2 .":                 "no other option",
		"get file":                      "file does not exist",
		"gte file":                      "did you mean get?",
	} {
		contains(t, stripe(t, mount.Dir, 2, args).Stderr, words)
	}
	empty(t, mount.Dir)
	contains(t, stripe(t, mount.Dir, 0, "get .").Stdout, "none of its own")
	if slices.ContainsFunc(mount.Requests(), func(request []byte) bool { return strings.Contains(string(request), "nosuch") }) {
		t.Error("the unknown pool was sent")
	}
}
