package trace_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/aio"
	"github.com/mlior/mlior/internal/target/posix"
	"github.com/mlior/mlior/internal/target/queued"
	"github.com/mlior/mlior/internal/target/trace"
	"github.com/mlior/mlior/internal/testkit/targettest"
	"github.com/mlior/mlior/internal/testkit/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wrap(t *testing.T, inner target.Backend, dir, rules string) target.Backend {
	backend := must(trace.Settings{Dir: dir, Faults: must(trace.ParseFaults(rules))}.Wrap(target.Through(posix.Local(), inner), 1, "node"))
	t.Cleanup(func() {
		if err := backend.Close(); err != nil {
			t.Error(err)
		}
	})
	return backend
}

func blocking(*testing.T) target.Backend { return must(posix.New(posix.Options{})) }

func withQueue(t *testing.T) target.Backend {
	backend, err := queued.New(queued.Config{Depth: 4, Batch: 2, NewEngine: aio.NewEngine})
	if err != nil {
		testenv.Skip(t, "a kernel that allows AIO")
	}
	return backend
}

func TestATracedBackendPassesTheSharedTest(t *testing.T) {
	// A rule for another rank, since a log would allocate.
	targettest.Run(t, wrap(t, blocking(t), "", "rank=2 errno=EIO"), t.TempDir())
	targettest.Run(t, wrap(t, withQueue(t), "", "rank=2 errno=EIO"), t.TempDir())
}

func TestTraceShowsEveryCall(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a \"file\"")
	backend := wrap(t, blocking(t), dir, "op=sync errno=EDQUOT")
	file := must(backend.Open(target.OpenRequest{Path: path}))
	must(file.WriteAt([]byte("data"), 8))
	must(file.ReadAt(make([]byte, 16), 0))
	if err := errors.Join(file.Sync(), file.Close()); !errors.Is(err, syscall.EDQUOT) {
		t.Error(err)
	}
	want := []trace.Call{
		{Op: trace.Open, Flags: "O_RDWR|O_CREAT"},
		{Op: trace.Write, Offset: 8, Bytes: 4, Moved: 4},
		{Op: trace.Read, Bytes: 16, Moved: 12},
		{Op: trace.Sync, Error: "disk quota exceeded", Injected: true},
		{Op: trace.Close},
	}
	for i := range want {
		want[i].Rank, want[i].Host, want[i].Path = 1, "node", path
	}
	if diff := cmp.Diff(want, must(trace.Load(dir))); diff != "" {
		t.Error(diff)
	}
	if traits := backend.Traits(); traits.CallPath != "syscall, traced, faults injected" || len(traits.Notices) != 1 {
		t.Errorf("%+v", traits)
	}
}

func write(file target.File, data []byte, offset int64) (int, error) {
	queue, ok := file.(target.Queue)
	if !ok {
		return file.WriteAt(data, offset)
	}
	if err := queue.Enqueue(2, target.Write, data, offset); err != nil {
		return 0, err
	}
	done := must(queue.Reap(nil))
	return done[0].Bytes, done[0].Err
}

// Each case writes "aaaa", "bbbb" and "cccc" in a row.
func TestFaults(t *testing.T) {
	for _, c := range []struct{ rules, file, outcomes string }{
		{"op=write offset=5 errno=EIO", "aaaa....cccc", "4E4"},
		{"op=write, skip=1, count=1, errno=eio, after", "aaaabbbbcccc", "4E4"},
		{"short=1 skip=2; short=3", "aaa.bbb.c", "331"},
		{"op=write drop count=2", "........cccc", "444"},
		{"corrupt offset=9", "aaaabbbbc\x9ccc", "444"},
		{"op=write host=node path=file rank=1 errno=5", "", "EEE"},
		{"rank=0 errno=EIO; host=other errno=EIO; path=other errno=EIO; op=read hang; delay=1ms", "aaaabbbbcccc", "444"},
	} {
		for _, inner := range []func(*testing.T) target.Backend{blocking, withQueue} {
			path, outcomes := filepath.Join(t.TempDir(), "file"), ""
			file := must(wrap(t, inner(t), "", c.rules).Open(target.OpenRequest{Path: path}))
			for i := range 3 {
				if n, err := write(file, bytes.Repeat([]byte{'a' + byte(i)}, 4), int64(4*i)); errors.Is(err, syscall.EIO) {
					outcomes += "E"
				} else {
					outcomes += string(rune('0' + n))
				}
			}
			got := strings.ReplaceAll(string(must(os.ReadFile(path))), "\x00", ".")
			if err := file.Close(); got != c.file || outcomes != c.outcomes || err != nil {
				t.Errorf("%s: got %q, %s, %v; want %q, %s", c.rules, got, outcomes, err, c.file, c.outcomes)
			}
		}
	}
}

func TestBadRules(t *testing.T) {
	for rules, want := range map[string]string{
		"op=write erno=EIO": "did you mean errno",
		"op=write":          "does nothing",
		"op=seek errno=EIO": "use open, read",
		"errno=EBOGUS":      "not an error name",
		"op=sync short=1":   "go with op=read",
		"hang=1":            "no value",
		"rank=-1 errno=EIO": "negative",
		"op=open drop":      "drop goes with",
		"delay= op=write":   "delay=VALUE",
	} {
		if _, err := trace.ParseFaults(rules); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", rules, err, want)
		}
	}
}

func FuzzParseFaults(f *testing.F) {
	f.Add("op=write rank=1 offset=3m errno=ENOSPC after; op=sync,delay=2s")
	f.Add(";;short=1k corrupt")
	f.Fuzz(func(t *testing.T, rules string) {
		if faults, err := trace.ParseFaults(rules); err != nil && faults != nil {
			t.Error("a bad rule left others in force")
		}
	})
}
