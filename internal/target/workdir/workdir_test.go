package workdir

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// tree holds a file, the folder far/in, and a link to that.
func tree(t *testing.T) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		err = errors.Join(os.MkdirAll(root+"/far/in", 0o700), os.Symlink("far/in", root+"/link"), os.WriteFile(root+"/file", nil, 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	return root + "/"
}

func TestCheck(t *testing.T) {
	root := tree(t)
	for dir, want := range map[string]string{
		"far": "", "new/": "", "link/../in/new": "", "new/deeper": "mount the file system", "file": "it is a file", "file/x": "not a directory",
	} {
		if err := Check(root + dir); (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: %v, want %q", dir, err, want)
		}
	}
}

func TestPathsLeadWhereTheKernelTakesThem(t *testing.T) {
	root := tree(t)
	for path, want := range map[string]string{"link/new/": "link/new", "far/in/../new": "far/new", "link/../new": "far/new"} {
		if got := Clean(root + path); got != root+want {
			t.Errorf("%s is cleaned to %s, want %s", path, got, want)
		}
	}
	if !Holds(root+"far", root+"link/../new/deeper") || Holds(root+"far", root+"farther") || Holds(".", "") {
		t.Error("Holds is wrong")
	}
	if got := Nearest(root + "far/new/deeper"); got != root+"far" {
		t.Errorf("the nearest folder is %s", got)
	}
}

func TestScaleThatFitsRoundsDown(t *testing.T) {
	for fits, want := range map[float64]string{0.333: "0.59", 0.0111: "0.019", 0: ""} {
		if got := ScaleThatFits(2, fits); got != want {
			t.Errorf("%v of scale 2 gives %q, want %q", fits, got, want)
		}
	}
}
