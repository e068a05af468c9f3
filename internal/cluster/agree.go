package cluster

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/mpi"
)

// ErrStalled marks a call that hung past the stall limit. It keeps its identity on other ranks.
var ErrStalled = errors.New("--stall-limit")

// placed is an error that already says where it happened, or has no need to.
type placed struct {
	Text    string
	Errno   syscall.Errno
	NoRoom  bool // it stands for exit.ErrNoRoom
	Stalled bool // it stands for ErrStalled
	Agreed  bool // every rank holds this error
}

func (p *placed) Error() string { return p.Text }

func (p *placed) Unwrap() error {
	if p.Stalled {
		return ErrStalled
	}
	if p.NoRoom {
		return exit.ErrNoRoom
	}
	if p.Errno == 0 {
		return nil
	}
	return p.Errno
}

// Place adds this rank and its host to an error, once. It is not collective.
func Place(comm *mpi.Comm, err error) error {
	if _, done := errors.AsType[*placed](err); done || err == nil || exit.Interrupted(err) {
		return err
	}
	return exit.With(exit.Code(err), new(portable(err, fmt.Sprintf("rank %d on %s: %v", comm.Rank(), comm.Host(), err), false)))
}

// portable keeps what callers ask of an error, in a form that can be sent to other ranks.
func portable(err error, text string, agreed bool) placed {
	errno, _ := errors.AsType[syscall.Errno](err)
	return placed{Text: text, Errno: errno, NoRoom: errors.Is(err, exit.ErrNoRoom), Stalled: errors.Is(err, ErrStalled), Agreed: agreed}
}

// Agree returns the same error on every rank: that of the first rank which has one,
// with its exit code and errno, or nil. It names the rank and host, unless rank 0
// found the input bad or a requirement unmet. Ranks that wait here sleep.
func Agree(comm *mpi.Comm, err error) error {
	var failed int64
	if err != nil {
		failed = 1
	}
	if failed = Sum(comm, failed); failed == 0 {
		return nil
	}
	// A real failure outranks a signal, which is how a launcher passes a failure on.
	size, rank := int64(comm.Size()), int64(comm.Rank())
	claim := 2 * size
	if exit.Interrupted(err) {
		claim = size + rank
	} else if err != nil {
		claim = rank
	}
	speaker := Min(comm, claim) % size

	var own *verdict
	if rank == speaker {
		own = newVerdict(comm, err, failed-1)
	}
	if all := Gather(comm, own); rank == 0 {
		own = all[speaker]
	}
	agreed := Broadcast(comm, own)
	return exit.With(agreed.Code, &agreed.Error)
}

type verdict struct {
	Code  int
	Error placed
}

func newVerdict(comm *mpi.Comm, err error, others int64) *verdict {
	code := exit.Code(err)
	earlier, _ := errors.AsType[*placed](err)
	general := exit.Interrupted(err) || (earlier != nil && earlier.Agreed) ||
		(comm.Rank() == 0 && (code == exit.Usage || code == exit.Unmet))
	text := err.Error()
	if !general {
		text = Place(comm, err).Error()
		if others == 1 {
			text += " (1 more rank failed)"
		} else if others > 1 {
			text += fmt.Sprintf(" (%d more ranks failed)", others)
		}
	}
	return &verdict{code, portable(err, text, true)}
}
