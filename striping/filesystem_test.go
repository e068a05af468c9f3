package striping_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mlior/mlior/internal/testkit/standin"
	"github.com/mlior/mlior/striping"
)

func TestProbe(t *testing.T) {
	mount := standin.Replay(t)
	path := filepath.Join(mount.Dir, "file")
	must(path, os.WriteFile(path, nil, 0o644))(t)
	mount.Set(t, "/sys/fs/lustre/lov/"+standin.Device+"/activeobd", "3")
	want := &striping.FileSystem{
		Kind: striping.Lustre, Name: "lustre", ClientVersion: "2.17.57", Targets: 3,
		Pools:    map[string][]int{"flash": {2, 3}, "capacity_pool15": {0, 1, 2}},
		HybridIO: &striping.HybridIO{Enabled: true, ReadThresholdBytes: 8 << 20, WriteThresholdBytes: 2 << 20},
	}
	if diff := cmp.Diff(want, must(striping.Probe(path))(t)); diff != "" {
		t.Error(diff)
	}
}

func TestProbeNamesOtherFileSystems(t *testing.T) {
	_, err := striping.Probe("/proc")
	refused(t, err, "/proc is on proc,")
	if !errors.Is(err, striping.ErrNoStriping) {
		t.Errorf("%v is not ErrNoStriping", err)
	}
}

func TestOldClientIsSentATotalForOverstriping(t *testing.T) {
	mount := standin.Replay(t)
	mount.Set(t, "/sys/fs/lustre/version", "2.15.6")
	system := must(striping.Probe(mount.Dir))(t)
	for asked, want := range map[string]string{"-C -2": "-C 8", "-C -1": "-C 4", "-C -3 -p flash": "-C 6 -p flash", "-c -1": "-c -1"} {
		if got := must(system.Resolve(must(striping.Parse(asked))(t)))(t); got.String() != want {
			t.Errorf("%s became %s, want %s", asked, got, want)
		}
	}
}

func TestPoolsThatCannotBeHonoured(t *testing.T) {
	mount := standin.Replay(t)
	resolve := func(options string) error {
		_, err := must(striping.Probe(mount.Dir))(t).Resolve(must(striping.Parse(options))(t))
		return err
	}
	refused(t, resolve("-p flsh"), "did you mean flash?")
	refused(t, resolve("-p other.flash"), "belongs to file system other")
	refused(t, resolve("-E 1M -E -1 -p flash -o 2,1"), "OST 1 is not in pool flash")
	must(0, resolve("-p ignore"))(t)
	mount.Set(t, "/proc/fs/lustre", "")
	refused(t, resolve("-p flash"), "cannot be checked")
}

func TestClearDefault(t *testing.T) {
	dir := standin.Lustre(t).Dir
	system := must(striping.Probe(dir))(t)
	layout := must(striping.Parse("-c -1 -S 2M"))(t)
	must(dir, errors.Join(system.SetDefault(dir, layout), system.ClearDefault(dir)))(t)
	// A real file system may answer with the default of its root.
	if got, err := system.Get(dir); !errors.Is(err, striping.ErrNoLayout) && (err != nil || got.String() == layout.String()) {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestDifferences(t *testing.T) {
	system := &striping.FileSystem{Kind: striping.Lustre, Targets: 4, Pools: map[string][]int{"flash": {2, 3}}}
	for _, test := range []struct{ asked, got, want string }{
		{"-c -1", "-o 0,1,2", "the stripe count is 3, not 4"},
		{"-c -1 -p flash", "-p flash -o 3,2", ""},
		{"-C -2", "-o 0,1,2,3", "the stripe count is 4, not 8"},
		{"-S 1M", "-S 4M -o 1", "the stripe size is 4M, not 1M"},
		{"-p flash", "-o 2", "the pool is none, not flash"},
		{"-p flash", "-p flash -o 3,0", "OST 0 is not in pool flash"},
		{"-i 2", "-o 3", "the first OST is 3, not 2"},
		{"-o 1,2", "-o 2,1", "the OSTs are 2,1, not 1,2"},
		{"-c 2", "-E 1M -c 2 -E -1", "the number of components is 2, not 1"},
		{"-E 2M -E -1", "-E 1M -E -1", "the end is 1M, not 2M in component -E 2M"},
		{"-E 1M -L mdt -E -1", "-E 1M -S 1M -E -1", "the data is on OSTs, not the MDT in component -E 1M"},
		{"-E 1M -E -1 -c -1 -i 1", "-E 1M -o 2 -E -1 -c -1", ""},
	} {
		got := system.Differences(must(striping.Parse(test.asked))(t), must(striping.Parse(test.got))(t))
		if want := slices.DeleteFunc([]string{test.want}, func(s string) bool { return s == "" }); !slices.Equal(got, want) {
			t.Errorf("asked %s, got %s: %q, want %q", test.asked, test.got, got, want)
		}
	}
}

func TestBeeGFS(t *testing.T) {
	mount := standin.BeeGFS(t)
	system := must(striping.Probe(mount.Dir))(t)
	create := func(options string) (asked, got striping.Layout) {
		asked, path := must(striping.Parse(options))(t), filepath.Join(mount.Dir, options)
		must(path, system.Create(path, asked))(t)
		return asked, must(system.Get(path))(t)
	}
	_, all := create("-c -1")
	targets := all.Components[0].Count
	asked, got := create("-c 2 -S 1M")
	if c := got.Components[0]; c.Count != min(2, targets) || c.StripeBytes != 1<<20 || len(c.Targets) != c.Count {
		t.Errorf("asked for %s, got %s", asked, got)
	}
	if !mount.Real && (targets != 4 || got.String() != "-S 1M -o 101,102") {
		t.Errorf("%d targets, and %s", targets, got)
	}
	if asked, got = create("-c 300"); got.Components[0].Count != targets || len(system.Differences(asked, got)) != 1 {
		t.Errorf("asked for %s, got %s: %q", asked, got, system.Differences(asked, got))
	}
	for options, words := range map[string]string{
		"-S 192K": "power of two, as BeeGFS requires: try 128K", "-p flash": "takes only", "-i 0": "takes only",
		"-o 1": "takes only", "-C 8": "takes only", "-E -1 -c 1": "takes only",
	} {
		refused(t, system.Create(filepath.Join(mount.Dir, "refused"), must(striping.Parse(options))(t)), words)
	}
	refused(t, system.SetDefault(mount.Dir, asked), "BeeGFS directory")
	_, err := system.Get(mount.Dir)
	refused(t, err, "BeeGFS directory")
}
