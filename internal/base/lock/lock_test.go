package lock

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestOnlyOneOfManyTakesALock(t *testing.T) {
	dir := t.TempDir()
	name := Beside(filepath.Join(dir, strings.Repeat("n", 255)))
	var winners atomic.Int32
	var all sync.WaitGroup
	for range 16 {
		all.Go(func() {
			if _, err := Take(name, true); err == nil {
				winners.Add(1)
			}
		})
	}
	all.Wait()
	ReleaseAll()
	if left, _ := os.ReadDir(dir); winners.Load() != 1 || len(left) > 0 {
		t.Errorf("%d took it, and %v is left", winners.Load(), left)
	}
}

// No flock is held on these locks, as when the owner's does not reach this process.
func TestAFreeFlockAloneProvesNothing(t *testing.T) {
	name := Inside(t.TempDir())
	if err := os.WriteFile(name, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	info, _ := os.Stat(name)
	const free, unknown, running = "free", "unknown", "running"
	for what, c := range map[string]struct {
		change func(*owner)
		want   string
	}{
		"a live process here":               {func(*owner) {}, running},
		"an ended process here":             {func(o *owner) { o.Started = "1" }, free},
		"before a reboot":                   {func(o *owner) { o.Boot = "earlier" }, free},
		"another host":                      {func(o *owner) { o.Host, o.Boot = "far", "its own" }, unknown},
		"another container":                 {func(o *owner) { o.Namespace = "its own" }, unknown},
		"another host within flock's reach": {func(o *owner) { o.Host, o.Reach = "far", reach(name, info) }, free},
	} {
		for _, force := range []bool{false, true} {
			who := self("")
			c.change(&who)
			text, _ := json.Marshal(who)
			if err := os.WriteFile(name, text, 0o600); err != nil {
				t.Fatal(err)
			}
			taken, err := Take(name, force)
			busy, _ := errors.AsType[*BusyError](err)
			if refused := c.want == running || c.want == unknown && !force; refused != (busy != nil) ||
				(refused && busy.Certain != (c.want == running)) {
				t.Errorf("%s, force %v: %v", what, force, err)
			}
			taken.Release()
		}
	}
}

func TestWhichMountsShareLocks(t *testing.T) {
	for mount, want := range map[string]bool{
		"nfs4 rw,local_lock=none": true, "nfs rw,nolock,local_lock=all": false, "nfs rw,local_lock=flock": false,
		"lustre rw,flock": true, "lustre rw,localflock": false, "gpfs rw": false, "fuse.s3fs rw": false,
	} {
		if kind, options, _ := strings.Cut(mount, " "); locksReachAllHosts(kind, strings.Split(options, ",")) != want {
			t.Errorf("%s: want %v", mount, want)
		}
	}
}

func TestAUsersFileIsNotALock(t *testing.T) {
	name := Inside(t.TempDir())
	if err := os.WriteFile(name, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	taken, err := Take(name, true)
	taken.Release()
	if text, _ := os.ReadFile(name); err != nil || string(text) != "mine" {
		t.Errorf("%q, %v", text, err)
	}
}
