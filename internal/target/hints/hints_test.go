package hints

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/native/libmpi"
)

func gatherText(t *testing.T, text string) findings {
	t.Helper()
	path := filepath.Join(t.TempDir(), "hints")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return decode(gather(path).encode())
}

var spellings = []string{
	"IOR_HINT__MPI__cb_nodes=4\nIOR_HINT__GPFS__list=*:1\n",
	"\ufeff# tuned\r\n  IOR_HINT__MPI__cb_nodes\t= 4  # one each\r\n\r\nior_hint__mpi__list = *:1",
	"IOR_HINT__MPI__cb_nodes=3\nexport IOR_HINT__MPI__cb_nodes=4\nexport IOR_HINT__MPI__list='*:1'\n",
}

func TestTheFileOverridesTheEnvironment(t *testing.T) {
	t.Setenv("IOR_HINT__MPI__cb_nodes", "2")
	t.Setenv("IOR_HINT__MPI__a", "b=c")
	want := findings{hints: []libmpi.Hint{{Key: "a", Value: "b=c"}, {Key: "cb_nodes", Value: "4"}, {Key: "list", Value: "*:1"}}}
	for _, text := range spellings {
		if got := gatherText(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v", text, got)
		}
	}
}

func TestABadHintIsRefusedWithItsLine(t *testing.T) {
	for _, line := range []string{"IOR_HINT__MPI__key", "IOR_HINT__MPI__=1", "IOR_HINT_MPI_key=1"} {
		if got := gatherText(t, "# first\n"+line); !strings.Contains(got.problem, "hints:2: \""+line) {
			t.Errorf("%q gave %+v", line, got)
		}
	}
}

func TestLinesThatAreNoHintsAreNoticed(t *testing.T) {
	got := gatherText(t, "# tuned\nromio_cb_write enable\nIOR_HINT__MPI__cb_nodes=4\nstriping_factor=8\n")
	if len(got.hints) != 1 || !strings.Contains(got.notice, "hints, 2 lines had no effect, from line 2 on") {
		t.Errorf("%+v", got)
	}
}

func TestAMissingFileIsOnlyANotice(t *testing.T) {
	if got := gather(filepath.Join(t.TempDir(), "absent")); got.problem != "" || !strings.Contains(got.notice, "absent") {
		t.Errorf("%+v", got)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range spellings {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var found findings
		err := found.parse("hints", strings.ReplaceAll(text, "\x00", "")) // textfile refuses those
		if err == nil && !reflect.DeepEqual(decode(found.encode()), found) {
			t.Errorf("%+v does not reach the other ranks", found)
		}
	})
}
