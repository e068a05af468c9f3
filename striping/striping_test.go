package striping_test

import (
	"errors"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mlior/mlior/internal/testkit/standin"
	"github.com/mlior/mlior/striping"
)

func TestCreateAndGet(t *testing.T) {
	path := filepath.Join(standin.Replay(t).Dir, "file")
	asked := striping.Layout{Components: []striping.Component{{Count: striping.AllTargets, StripeBytes: 128 << 10, FirstTarget: new(1)}}}
	if err := striping.Create(path, asked); err != nil {
		t.Fatal(err)
	}
	if err := striping.Create(path, asked); !errors.Is(err, fs.ErrExist) {
		t.Errorf("creating it again gave %v", err)
	}
	got, err := striping.Get(path)
	want := striping.Layout{Components: []striping.Component{{End: striping.EOF, Count: 4, StripeBytes: 128 << 10, Targets: []int{1, 2, 3, 0}}}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestDirectoryDefault(t *testing.T) {
	const options = "-E 8M -c 1 -S 1M -E -1 -c 4 -S 4M"
	dir := standin.Replay(t).Dir
	asked, err := striping.Parse(options)
	if err := errors.Join(err, striping.SetDefault(dir, asked)); err != nil {
		t.Fatal(err)
	}
	if got, err := striping.Get(dir); err != nil || got.String() != options {
		t.Errorf("got %s, %v", got, err)
	}
	if err := striping.ClearDefault(dir); err != nil {
		t.Fatal(err)
	}
	if got, err := striping.Get(dir); !errors.Is(err, striping.ErrNoLayout) {
		t.Errorf("once cleared: %s, %v", got, err)
	}
}
