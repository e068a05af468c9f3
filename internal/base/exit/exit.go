// Package exit ties errors to mlior's exit codes.
package exit

import (
	"errors"
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

// These are the exit codes. A signal n gives 128+n.
const (
	OK      = 0
	Failed  = 1 // I/O, MPI, no space, a stall
	Usage   = 2 // bad flags or input; nothing was touched
	Corrupt = 3 // data did not verify
	Unmet   = 4 // a rule or requirement that was asked for is not met

	signalBase = 128
)

type coded struct {
	code int
	err  error
}

func (c coded) Error() string { return c.err.Error() }
func (c coded) Unwrap() error { return c.err }

// ExitCode is how programs outside this module tell the kinds of error apart.
func (c coded) ExitCode() int { return c.code }

// With gives err an exit code. A nil error stays nil.
func With(code int, err error) error {
	if err == nil {
		return nil
	}
	return coded{code, err}
}

// Usagef reports bad input. The text names the option, the value and the fix.
func Usagef(format string, args ...any) error { return coded{Usage, fmt.Errorf(format, args...)} }

// Corruptf reports data that did not verify.
func Corruptf(format string, args ...any) error { return coded{Corrupt, fmt.Errorf(format, args...)} }

// Unmetf reports a finished run that misses a requirement.
func Unmetf(format string, args ...any) error { return coded{Unmet, fmt.Errorf(format, args...)} }

// ErrNoRoom is in the error of a run that was refused for lack of space, before it wrote.
var ErrNoRoom = errors.New("not enough space")

// Refused reports whether err kept a run from starting, as opposed to ending one.
func Refused(err error) bool { return Code(err) == Usage || errors.Is(err, ErrNoRoom) }

// Signal reports a run stopped from outside.
func Signal(signal syscall.Signal) error {
	return coded{signalBase + int(signal), fmt.Errorf("stopped by %s", unix.SignalName(signal))}
}

// Code returns the exit code for err: Failed unless err says otherwise.
func Code(err error) int {
	if err == nil {
		return OK
	}
	if c, ok := errors.AsType[coded](err); ok {
		return c.code
	}
	return Failed
}

// Interrupted reports whether err comes from a signal.
func Interrupted(err error) bool { return Code(err) > signalBase }
