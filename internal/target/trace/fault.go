package trace

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/internal/base/units"
)

const (
	unset     = -1
	lastErrno = 200
)

var faultWords = []string{"op", "rank", "host", "path", "offset", "skip", "count",
	"errno", "after", "short", "delay", "hang", "kill", "corrupt", "drop"}

// Fault is one rule of MLIOR_FAULT: which calls it hits, and what happens to them.
type Fault struct {
	op         Op
	rank       int64
	host, path string
	offset     int64 // a byte that the transfer covers
	skip       int64 // matching calls to let pass first, on each rank
	count      int64 // calls to hit after those

	errno                            syscall.Errno
	short                            int64 // bytes to move at most
	delay                            time.Duration
	after, hang, kill, corrupt, drop bool
}

// ParseFaults reads rules such as "op=write rank=1 errno=ENOSPC; op=sync delay=2s".
func ParseFaults(text string) ([]Fault, error) {
	var faults []Fault
	for rule := range strings.SplitSeq(text, ";") {
		words := strings.Fields(strings.ReplaceAll(rule, ",", " "))
		if len(words) == 0 {
			continue
		}
		fault := Fault{rank: unset, offset: unset, short: unset, count: math.MaxInt64}
		for _, word := range words {
			if err := fault.set(word); err != nil {
				return nil, fmt.Errorf("%q: %w", word, err)
			}
		}
		if err := fault.check(); err != nil {
			return nil, fmt.Errorf("%q: %w", strings.TrimSpace(rule), err)
		}
		faults = append(faults, fault)
	}
	return faults, nil
}

func (f *Fault) set(word string) (err error) {
	key, value, hasValue := strings.Cut(word, "=")
	switches := map[string]*bool{"after": &f.after, "hang": &f.hang, "kill": &f.kill, "corrupt": &f.corrupt, "drop": &f.drop}
	numbers := map[string]*int64{"rank": &f.rank, "offset": &f.offset, "skip": &f.skip, "count": &f.count, "short": &f.short}
	switch {
	case !slices.Contains(faultWords, key):
		return fmt.Errorf("unknown word: use %s%s", strings.Join(faultWords, ", "), suggest.Hint(key, faultWords))
	case switches[key] != nil && hasValue:
		return fmt.Errorf("write %s with no value", key)
	case switches[key] != nil:
		*switches[key] = true
	case value == "":
		return fmt.Errorf("write %s=VALUE", key)
	case numbers[key] != nil:
		*numbers[key], err = units.ParseBinarySize(value)
	case key == "op":
		if f.op = Op(value); !slices.Contains(slices.Concat(fileOps, nameOps), f.op) {
			return errors.New("use open, read, write, sync or close, or stat, create, put, rename, remove, mkdir, rmdir or flush")
		}
	case key == "host":
		f.host = value
	case key == "path":
		f.path = value
	case key == "delay":
		f.delay, err = units.ParseDuration(value)
	case key == "errno":
		f.errno, err = parseErrno(value)
	}
	return err
}

func parseErrno(text string) (syscall.Errno, error) {
	for errno := syscall.Errno(1); errno < lastErrno; errno++ {
		if strings.EqualFold(unix.ErrnoName(errno), text) || strconv.Itoa(int(errno)) == text {
			return errno, nil
		}
	}
	return 0, errors.New("not an error name, such as EIO or ENOSPC")
}

func (f *Fault) transfersOnly() bool {
	return f.short != unset || f.corrupt || f.offset != unset
}

func (f *Fault) check() error {
	switch {
	case f.errno == 0 && f.short == unset && f.delay == 0 && !f.hang && !f.kill && !f.corrupt && !f.drop:
		return errors.New("the rule does nothing: add errno=, short=, delay=, hang, kill, corrupt or drop")
	case f.transfersOnly() && f.op != "" && f.op != Read && f.op != Write:
		return errors.New("offset=, short= and corrupt go with op=read or op=write")
	case f.drop && f.op != Read && f.op != Write && f.op != Sync:
		return errors.New("drop goes with op=read, op=write or op=sync")
	}
	return nil
}

func (f *Fault) matches(call *Call) bool {
	return (f.op == call.Op || (f.op == "" && slices.Contains(fileOps, call.Op))) &&
		(f.rank == unset || f.rank == int64(call.Rank)) &&
		(f.host == "" || f.host == call.Host) &&
		strings.Contains(call.Path, f.path) &&
		(!f.transfersOnly() || call.Op == Read || call.Op == Write) &&
		(f.offset == unset || (call.Offset <= f.offset && f.offset-call.Offset < int64(call.Bytes)))
}
