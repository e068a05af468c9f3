package stripes

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/target/workdir"
	"github.com/mlior/mlior/striping"
)

// Check refuses, as bad input, what the file system of dir cannot honour. If dir does
// not exist yet, its nearest parent answers. Nothing is left on disk.
func (r *Request) Check(dir string) error {
	if !r.Asked() {
		return nil
	}
	if err := r.Validate(); err != nil {
		return err
	}
	dir = workdir.Nearest(dir)
	system, err := probe(dir)
	if errors.Is(err, striping.ErrNoStriping) {
		return r.blame(fmt.Errorf("%w: remove the striping options, or test another folder", err))
	}
	if err != nil {
		return err
	}
	for id, o := range options {
		if r.values[id] != "" && o.needs != "" && o.needs != system.Kind {
			return r.blame(fmt.Errorf("--%s is for %s, but %s is on %s: use --stripe-count and --stripe-size, which suit both",
				o.name, o.needs, dir, system.Kind))
		}
	}
	if err := r.checkLockRisk(); err != nil {
		return err
	}
	layout, err := r.layout()
	if layout == nil {
		return err
	}
	if err = system.Try(dir, *layout); exit.Code(err) == exit.Usage {
		return r.blame(err)
	}
	return err
}

// Prepare asks the file system of dir about itself, which the first Stripe of a process
// would otherwise do while the clock runs. Every rank that creates files calls it.
func (r *Request) Prepare(dir string) {
	if r.Asked() {
		_, _ = probe(workdir.Nearest(dir)) // Stripe meets the same error, and reports it
	}
}

// Stripe makes an empty file with the layout, for a back end to open. One rank calls it, before
// any rank opens the file. A file that exists is left as it is; Inspect tells if its layout differs.
func (s striped) Stripe(path string) error {
	if s.layout == nil {
		return nil
	}
	dir, _ := filepath.Split(path)
	system, err := probe(dir + ".")
	if err == nil {
		err = system.Create(path, *s.layout)
	}
	if err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return exit.With(exit.Failed, err) // the run is under way
}

// probed holds a *striping.FileSystem for each device, since a probe asks every OST
// for its free space and Stripe runs inside the timed phase.
var probed sync.Map

func probe(path string) (*striping.FileSystem, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	device := info.Sys().(*syscall.Stat_t).Dev
	if system, found := probed.Load(device); found {
		return system.(*striping.FileSystem), nil
	}
	system, err := striping.Probe(path)
	if err == nil {
		probed.Store(device, system)
	}
	return system, err
}
