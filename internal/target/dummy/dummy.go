// Package dummy is the null target, which touches no file. It measures mlior itself, and
// with delays it is storage of known speed.
package dummy

import (
	"io/fs"
	"iter"
	"time"

	"github.com/mlior/mlior/internal/base/clock"
	"github.com/mlior/mlior/internal/target"
)

// Delays are how long calls take. Opening to read takes no time, as in IOR.
type Delays struct{ Create, Transfer, Sync, Close time.Duration }

// Traits returns what the back end declares.
func Traits() target.Traits {
	return target.Traits{Name: "DUMMY", Version: "0.5", CallPath: "none", NoFiles: true}
}

// New makes the target. It accepts every change, and never holds a file.
func New(delays Delays) target.Target { return &backend{file: file{delays}} }

type backend struct {
	target.Basic
	file file
}

func (*backend) Stat(string) (target.Info, error)   { return target.Info{}, fs.ErrNotExist }
func (*backend) Lstat(string) (target.Info, error)  { return target.Info{}, fs.ErrNotExist }
func (*backend) Peek(string) (target.Reader, error) { return nil, fs.ErrNotExist }
func (*backend) Create(string, fs.FileMode) error   { return nil }
func (*backend) Put(string, []byte) error           { return nil }
func (*backend) Lookup(string, bool) error          { return nil }
func (*backend) MakeNode(string, fs.FileMode) error { return nil }
func (*backend) Rename(_, _ string) error           { return nil }
func (*backend) Remove(string) error                { return nil }
func (*backend) RemoveTree(string) error            { return nil }
func (*backend) RemoveBelow(_, _ string) error      { return nil }

func (*backend) List(string) iter.Seq2[fs.DirEntry, error] {
	return func(func(fs.DirEntry, error) bool) {}
}

func (*backend) Traits() target.Traits { return Traits() }
func (*backend) Close() error          { return nil }

func (b *backend) Open(request target.OpenRequest) (target.File, error) {
	if request.Direction == target.Write {
		Pause(b.file.delays.Create)
	}
	return &b.file, nil
}

type file struct{ delays Delays }

func (f *file) ReadAt(buffer []byte, offset int64) (int, error) { return f.WriteAt(buffer, offset) }

func (f *file) WriteAt(buffer []byte, _ int64) (int, error) {
	if f.delays.Transfer > 0 {
		Pause(f.delays.Transfer)
	}
	return len(buffer), nil
}

func (f *file) Sync() error {
	Pause(f.delays.Sync)
	return nil
}

func (f *file) Close() error {
	Pause(f.delays.Close)
	return nil
}

// How late each way of sleeping usually wakes.
const (
	runtimeLateness = 2 * time.Millisecond
	kernelLateness  = 100 * time.Microsecond
)

// Pause returns after the delay, never sooner and, given a free core, within a
// microsecond or so. It sleeps for most of the time and spins for the rest.
func Pause(delay time.Duration) {
	start := time.Now()
	if delay > 2*runtimeLateness {
		time.Sleep(delay - runtimeLateness) // holds no thread, so thousands of ranks can wait
	}
	for left := delay - time.Since(start); left > 0; left = delay - time.Since(start) {
		if left > kernelLateness {
			clock.Nap(left - kernelLateness)
		}
	}
}
