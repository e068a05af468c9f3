package trace

import (
	"math"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/native/aligned"
	"github.com/mlior/mlior/internal/target/dummy"
)

// harmless is the fault of a call that no rule hits.
var harmless = &Fault{short: unset}

// hold does what comes before the call returns, if it ever does.
func (f *Fault) hold() {
	if f.delay > 0 {
		dummy.Pause(f.delay)
	}
	if f.kill {
		_ = unix.Kill(os.Getpid(), unix.SIGKILL) // a process may always signal itself
	}
	if f.hang || f.kill {
		time.Sleep(math.MaxInt64)
	}
}

// skipsCall reports that the back end is not to see the call.
func (f *Fault) skipsCall() bool { return f.drop || (f.errno != 0 && !f.after) }

// outcome replaces the back end's error with the fault's.
func (f *Fault) outcome(err error) error {
	if f.errno != 0 {
		return f.errno
	}
	return err
}

// transfer is a read or write under way.
type transfer struct {
	call   Call
	fault  *Fault
	buffer []byte // what the back end gets
	copied []byte // to free afterwards
}

// shape cuts the buffer short, or swaps it for a damaged copy, as the fault asks.
func (t *transfer) shape() (err error) {
	if t.fault.short != unset {
		t.buffer = t.buffer[:min(int64(len(t.buffer)), t.fault.short)]
	}
	if t.fault.corrupt && t.call.Op == Write && len(t.buffer) > 0 {
		if t.copied, err = aligned.Allocate(len(t.buffer)); err != nil {
			return err
		}
		t.buffer = append(t.copied[:0], t.buffer...)
		t.damage(len(t.buffer))
	}
	return nil
}

// damage inverts the byte at the fault's offset, or else the one in the middle.
func (t *transfer) damage(length int) {
	at := int64(length / 2)
	if t.fault.offset != unset {
		at = t.fault.offset - t.call.Offset
	}
	if at < int64(length) {
		t.buffer[at] ^= 0xff
	}
}

// settle turns what the back end returned into what the caller gets.
func (t *transfer) settle(moved int, err error) (int, error) {
	if t.copied != nil {
		aligned.Free(t.copied)
	}
	if t.fault.corrupt && t.call.Op == Read {
		t.damage(moved)
	}
	if t.fault.errno != 0 {
		return 0, t.fault.errno
	}
	return moved, err
}

// pick returns the first fault that hits a call. Every rule that matches counts it.
func (b *backend) pick(call *Call) *Fault {
	picked := harmless
	for i := range b.settings.Faults {
		fault := &b.settings.Faults[i]
		if !fault.matches(call) {
			continue
		}
		if past := b.matched[i].Add(1) - 1 - fault.skip; past >= 0 && past < fault.count && picked == harmless {
			picked, call.Injected = fault, true
		}
	}
	return picked
}
