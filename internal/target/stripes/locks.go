package stripes

import (
	"errors"
	"fmt"
	"os"

	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/striping"
)

// lockGroup is the group that all ranks give. Any number but 0 would do.
const lockGroup = 0x6d6c696f

// allowIgnoreLocks is the variable by which a user accepts the risk of ignoring locks.
const allowIgnoreLocks = "MLIOR_ALLOW_IGNORE_LOCKS"

// checkLockRisk keeps a line in an old IOR script from taking down every host of a run.
func (r *Request) checkLockRisk() error {
	if r.locks() != ignoreLocks || os.Getenv(allowIgnoreLocks) == "1" {
		return nil
	}
	return r.blame(errors.New("ignoring locks can crash the host, by a failed assertion in Lustre's client: " +
		"use --stripe-locks group, or set " + allowIgnoreLocks + "=1 if your client is known to bear it"))
}

// CheckBackend refuses, as bad input, what the back end cannot honour.
func (r *Request) CheckBackend(traits target.Traits) error {
	switch mode := r.locks(); {
	case r.Asked() && traits.NoFiles:
		return r.blame(fmt.Errorf("back end %s makes no files: remove the striping options", traits.Name))
	case mode != defaultLocks && traits.UsesMPI:
		return r.blame(fmt.Errorf("back end %s keeps its file descriptors to itself, so no lock can be set: use POSIX", traits.Name))
	case mode == groupLock && traits.CallPath == "mmap":
		return r.blame(fmt.Errorf("back end %s sizes the file as it opens it, which blocks on another host's group lock: use POSIX", traits.Name))
	case mode == ignoreLocks && !traits.Direct:
		return r.blame(errors.New("ignoring locks needs direct I/O: add --direct, or --posix.odirect among IOR's options"))
	}
	return nil
}

// Wrap returns a target whose Stripe sets the layout, which is parsed here, and whose Open
// sets the locking mode. The files are the back end's own, so transfers cost nothing more.
func (r *Request) Wrap(inner target.Target) (target.Target, error) {
	if !r.Asked() || inner.Traits().NoFiles {
		return inner, nil
	}
	if !inner.Has(target.LocalPaths) {
		return nil, r.blame(errors.New("only a mounted file system has striping: remove the striping options"))
	}
	layout, err := r.layout()
	return striped{inner, *r, layout}, err
}

type striped struct {
	target.Target
	request Request
	layout  *striping.Layout // nil if only a locking mode is asked for
}

func (s striped) Open(open target.OpenRequest) (target.File, error) {
	if s.request.locks() == defaultLocks {
		return s.Target.Open(open)
	}
	if err := s.request.CheckBackend(s.Traits()); err != nil {
		return nil, err
	}
	file, err := s.Target.Open(open)
	if err != nil {
		return nil, err
	}
	if err := s.lock(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (s striped) lock(file target.File) error {
	descriptor, ok := target.Descriptor(file)
	if !ok {
		return fmt.Errorf("back end %s has no file descriptor to set locks on: use POSIX", s.Traits().Name)
	}
	if s.request.locks() == ignoreLocks {
		return striping.IgnoreLocks(descriptor)
	}
	return striping.GroupLock(descriptor, lockGroup) // closing releases it
}
