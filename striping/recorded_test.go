package striping_test

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/testkit/standin"
	"github.com/mlior/mlior/striping"
)

// expected turns the recording's own decoding into a Layout.
func expected(d standin.Decoded) striping.Layout {
	layout := striping.Layout{Progressive: d.Components != nil}
	if !layout.Progressive {
		d.End = striping.EOF
		d.Components = []standin.Decoded{d}
	}
	for _, c := range d.Components {
		component := striping.Component{
			Start: c.Start, End: c.End, Count: c.Count, StripeBytes: c.StripeBytes, Pool: c.Pool, Targets: c.OSTs,
			Overstriped: c.Pattern == "0x201", OnMDT: c.Pattern == "0x100",
		}
		if c.StartOST != nil && *c.StartOST >= 0 && len(c.OSTs) == 0 {
			component.FirstTarget = c.StartOST
		}
		layout.Components = append(layout.Components, component)
	}
	return layout
}

func same(t *testing.T, want, got striping.Layout) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("layout (-want +got):\n%s", diff)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func refused(t *testing.T, err error, words string) {
	t.Helper()
	if exit.Code(err) != exit.Usage || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v (exit %d), want a refusal that says %q", err, exit.Code(err), words)
	}
}

func empty(t *testing.T, dir string) {
	t.Helper()
	if entries := must(os.ReadDir(dir))(t); len(entries) > 0 {
		t.Errorf("%s was left behind", entries[0].Name())
	}
}

func TestRecordedBytes(t *testing.T) {
	recording := standin.Recorded()
	if len(recording.Layouts) != 13 || len(recording.EdgeCases) != 31 {
		t.Fatalf("%d layouts and %d edge cases", len(recording.Layouts), len(recording.EdgeCases))
	}
	for _, capture := range recording.Layouts {
		layout := must(striping.Parse(capture.Options))(t)
		same(t, expected(*capture.Request), layout)
		same(t, layout, must(striping.Decode(capture.Bytes))(t))
		if got := must(layout.Encode())(t); !bytes.Equal(got, capture.Bytes) {
			t.Errorf("%s:\n got %x\nwant %x", capture.Name, got, []byte(capture.Bytes))
		}
	}
	for _, capture := range slices.Concat(recording.Layouts, recording.EdgeCases) {
		for _, reading := range []*standin.Reading{capture.ReadBack, capture.AfterWrite, capture.NewFileInside} {
			if reading != nil {
				same(t, expected(reading.Decoded), must(striping.Decode(reading.Bytes))(t))
			}
		}
	}
}

// localised replaces recorded pools that a mount lacks by one that it has. It reports
// whether the mount then has all that the layout names.
func localised(system *striping.FileSystem, layout striping.Layout) (striping.Layout, bool) {
	possible := true
	for i := range layout.Components {
		c := &layout.Components[i]
		if name := strings.TrimPrefix(c.Pool, "lustre."); standin.Recorded().FileSystem.Pools[name] != nil && system.Pools[name] == nil {
			if pools := slices.Sorted(maps.Keys(system.Pools)); len(pools) > 0 {
				c.Pool = pools[0]
			}
		}
		c.Pool = strings.Replace(c.Pool, "lustre.", system.Name+".", 1)
		members := system.Pools[strings.TrimPrefix(c.Pool, system.Name+".")]
		possible = possible && (c.Pool == "" || len(members) > 0)
		named := c.Targets
		if c.FirstTarget != nil {
			named = []int{*c.FirstTarget}
		}
		for _, target := range named {
			possible = possible && target < system.Targets && (c.Pool == "" || slices.Contains(members, target))
		}
	}
	return layout, possible
}

// checkFile holds a new file to what any Lustre must do, and returns its layout.
func checkFile(t *testing.T, system *striping.FileSystem, path string, asked striping.Layout) striping.Layout {
	t.Helper()
	got := must(system.Get(path))(t)
	if len(got.Components) != len(asked.Components) {
		t.Fatalf("asked for %s, got %s", asked, got)
	}
	for _, difference := range system.Differences(asked, got) {
		if !strings.Contains(difference, "stripe count") { // which servers may lower
			t.Errorf("asked for %s, got %s: %s", asked, got, difference)
		}
	}
	if first := got.Components[0]; len(first.Targets) != first.Count || (first.Count == 0) != first.OnMDT {
		t.Errorf("the first component has no objects: %s", got)
	}
	return got
}

func TestRecordedLayouts(t *testing.T) {
	for _, capture := range standin.Recorded().Layouts {
		t.Run(capture.Name, func(t *testing.T) {
			mount := standin.Lustre(t)
			system := must(striping.Probe(mount.Dir))(t)
			asked, possible := localised(system, must(striping.Parse(capture.Options))(t))
			path, reading := filepath.Join(mount.Dir, "file"), capture.ReadBack
			var err error
			if capture.Target == "directory" {
				err = errors.Join(system.SetDefault(mount.Dir, asked), os.WriteFile(path, nil, 0o644))
				same(t, expected(capture.ReadBack.Decoded), must(system.Get(mount.Dir))(t))
				reading = capture.NewFileInside
			} else {
				err = system.Create(path, asked)
			}
			if !possible {
				refused(t, err, "")
				return
			}
			must(path, err)(t)
			got := checkFile(t, system, path, asked)
			if !mount.Real {
				same(t, expected(reading.Decoded), got)
				if diff := cmp.Diff([][]byte{capture.Bytes}, mount.Requests()); diff != "" {
					t.Errorf("requests:\n%s", diff)
				}
				if differs := len(system.Differences(asked, got)) > 0; differs != (capture.Name == "plain-count-clamped") {
					t.Errorf("differences: %q", system.Differences(asked, got))
				}
			}
			if after := capture.AfterWrite; after != nil {
				file := must(os.OpenFile(path, os.O_WRONLY, 0))(t)
				must(file.WriteAt([]byte{1}, after.WriteOffset))(t)
				must(path, file.Close())(t)
				if got = checkFile(t, system, path, asked); len(got.Components[1].Targets) == 0 {
					t.Errorf("the write gave the second component no objects: %s", got)
				}
				if !mount.Real {
					same(t, expected(after.Decoded), got)
				}
			}
		})
	}
}

// edgeRefusals holds the edge cases that are refused, and a part of each message. Lustre
// itself takes the first three without a word, and then does something else.
var edgeRefusals = map[string]string{
	"unknown-pool":                "unknown pool nosuch",
	"count-2001":                  "above the limit of 2000",
	"count-minus2-no-over":        "stripe count -2 is out of range",
	"size-100000":                 "not a multiple of 64K: try 128K",
	"size-4K":                     "not a multiple of 64K: try 64K",
	"pool-start-outside":          "OST 0 is not in pool flash",
	"start-4":                     "name only OSTs that lfs osts lists; there are 4",
	"start-999":                   "name only OSTs",
	"ostlist-9":                   "name only OSTs",
	"pfl-gap":                     "no gap or overlap",
	"pfl-overlap":                 "no gap or overlap",
	"pfl-first-not-0":             "must start at 0",
	"pfl-descending":              "rising order",
	"pfl-end-not-64K":             "not a multiple of 64K",
	"pfl-end-not-stripe-multiple": "not a multiple of the stripe size 2M: try 4M",
}

var edgeDifferences = map[string][]string{
	"count-16":              {"the stripe count is 4, not 16"},
	"pool-count-4":          {"the stripe count is 2, not 4"},
	"pool-with-fsname":      {"the stripe count is 2, not 4"},
	"pfl-count-over-extent": {"the stripe count is 2, not 4 in component -E 2M"},
}

func TestRecordedEdgeCases(t *testing.T) {
	for _, capture := range standin.Recorded().EdgeCases {
		t.Run(capture.Name, func(t *testing.T) {
			request, err := striping.Decode(capture.Bytes)
			if capture.Name == "bad-magic" || capture.Name == "pattern-raid1" {
				if err == nil || !strings.Contains(err.Error(), "unknown") {
					t.Errorf("a request that no Layout can make was read as %s, %v", request, err)
				}
				return
			}
			same(t, expected(*capture.Request), must(request, err)(t))
			mount := standin.Lustre(t)
			system := must(striping.Probe(mount.Dir))(t)
			asked, possible := localised(system, request)
			words, isRefused := edgeRefusals[capture.Name]
			if !isRefused && capture.Results.File != "ok" {
				t.Fatal("Lustre refused this, so the test must expect a refusal")
			}
			if namesOST := strings.Contains(words, "OST"); mount.Real && (namesOST || !possible) {
				words, isRefused = "", !possible // it depends on the mount's OSTs and pools
			}
			path := filepath.Join(mount.Dir, "file")
			err = system.Create(path, asked)
			if isRefused {
				refused(t, err, words)
				refused(t, system.SetDefault(mount.Dir, asked), words)
				empty(t, mount.Dir)
				return
			}
			got := checkFile(t, system, must(path, err)(t), asked)
			must(path, system.SetDefault(mount.Dir, asked))(t)
			if !mount.Real {
				checkEdgeOutcome(t, capture, got, system.Differences(asked, got))
			}
		})
	}
}

func checkEdgeOutcome(t *testing.T, capture standin.Capture, got striping.Layout, differences []string) {
	want := expected(capture.ReadBack.Decoded)
	switch capture.Name {
	case "pool-with-fsname": // sent as it stands, the name would put stripes on any OST
		want.Components[0].Pool, want.Components[0].Count, want.Components[0].Targets = "flash", 2, []int{3, 2}
	case "pattern-0": // sent as RAID0, which has a capture of its own
		want, got = want.Shape(), got.Shape()
	}
	same(t, want, got)
	if !slices.Equal(differences, edgeDifferences[capture.Name]) {
		t.Errorf("differences: %q", differences)
	}
}

func TestCreateLeavesExistingFileAlone(t *testing.T) {
	for name, mount := range map[string]func(*testing.T) *standin.Mount{"Lustre": standin.Lustre, "BeeGFS": standin.BeeGFS} {
		t.Run(name, func(t *testing.T) {
			dir := mount(t).Dir
			path := filepath.Join(dir, "thesis.tex")
			must(path, os.WriteFile(path, []byte("precious"), 0o644))(t)
			err := must(striping.Probe(dir))(t).Create(path, must(striping.Parse("-c 2 -S 1M"))(t))
			if text := must(os.ReadFile(path))(t); !errors.Is(err, fs.ErrExist) || string(text) != "precious" {
				t.Errorf("error %v, and the file holds %q", err, text)
			}
		})
	}
}
