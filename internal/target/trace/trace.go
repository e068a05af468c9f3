// Package trace wraps a target to log its calls and to inject faults into them.
// A benchmark's product is its sequence of calls, and this is how tests see it.
package trace

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/target"
)

// Settings say what to do with a back end's calls.
type Settings struct {
	Dir    string // where traces go; "" for none
	Faults []Fault
}

// FromEnvironment reads MLIOR_TRACE and MLIOR_FAULT.
func FromEnvironment() (Settings, error) {
	faults, err := ParseFaults(os.Getenv("MLIOR_FAULT"))
	if err != nil {
		return Settings{}, fmt.Errorf("MLIOR_FAULT: %w", err)
	}
	return Settings{os.Getenv("MLIOR_TRACE"), faults}, nil
}

// Mark makes traits show that the run is not a plain one.
func (s Settings) Mark(traits target.Traits) target.Traits {
	if s.Dir != "" {
		traits.CallPath += ", traced"
	}
	if len(s.Faults) > 0 {
		traits.CallPath += ", faults injected"
		traits.Injected = true
		traits.Notices = append(slices.Clip(traits.Notices), "MLIOR_FAULT is set, so these figures do not describe the storage.")
	}
	return traits
}

// Wrap returns one rank's target with the settings applied; with none, inner itself.
func (s Settings) Wrap(inner target.Target, rank int, host string) (target.Target, error) {
	if s.Dir == "" && len(s.Faults) == 0 {
		return inner, nil
	}
	b := &backend{Target: inner, settings: s, rank: rank, host: host, matched: make([]atomic.Int64, len(s.Faults))}
	if s.Dir != "" {
		var err error
		if b.log, err = openLog(s.Dir, rank); err != nil {
			return nil, errors.Join(fmt.Errorf("MLIOR_TRACE: %w", err), inner.Close())
		}
	}
	return b, nil
}

type backend struct {
	target.Target
	settings Settings
	rank     int
	host     string
	matched  []atomic.Int64 // calls that each fault has matched
	log      *os.File
}

func (b *backend) Traits() target.Traits { return b.settings.Mark(b.Target.Traits()) }

func (b *backend) Close() error {
	if b.log == nil {
		return b.Target.Close()
	}
	return errors.Join(b.Target.Close(), b.log.Close())
}

// attempt makes a call, unless a fault takes its place. It returns the fault that hit the call.
func (b *backend) attempt(call *Call, inner func() error) (*Fault, error) {
	fault := b.pick(call)
	fault.hold()
	if fault.skipsCall() {
		return fault, nil
	}
	return fault, inner()
}

// record logs a call that ended with err. A trace with gaps would mislead, so a
// failure to log fails the call.
func (b *backend) record(call Call, err error) error {
	if b.log == nil {
		return err
	}
	if err != nil {
		call.Error = err.Error()
	}
	if logErr := json.NewEncoder(b.log).Encode(call); logErr != nil && err == nil {
		return fmt.Errorf("MLIOR_TRACE: %w", logErr)
	}
	return err
}

func (b *backend) Open(request target.OpenRequest) (target.File, error) {
	f := &file{backend: b, template: Call{Rank: b.rank, Host: b.host, Path: request.Path, Collective: request.Collective}}
	call := f.call(Open)
	if request.Shared != nil {
		call.Sharers = request.Shared.Size()
	}
	fault, err := b.attempt(&call, func() (err error) { f.inner, err = b.Target.Open(request); return err })
	call.Flags = openFlags(request.Direction, f.inner)
	if err = b.record(call, fault.outcome(err)); err != nil {
		if f.inner != nil && !b.Target.Traits().UsesMPI { // a collective close would wait for the others
			_ = f.inner.Close() // the open's error is the one to report
		}
		return nil, err
	}
	if inner, ok := f.inner.(target.Queue); ok {
		return &queue{file: f, inner: inner, slots: make([]transfer, b.Target.Traits().QueueDepth)}, nil
	}
	return f, nil
}

// openFlags asks the kernel about O_DIRECT, so that the trace shows what happened.
func openFlags(direction target.Direction, opened target.File) string {
	flags := "O_RDONLY"
	if direction == target.Write {
		flags = "O_RDWR|O_CREAT"
	}
	if fd, ok := target.Descriptor(opened); ok {
		if status, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); err == nil && status&unix.O_DIRECT != 0 {
			flags += "|O_DIRECT"
		}
	}
	return flags
}
