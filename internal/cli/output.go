package cli

import (
	"fmt"
	"io"
	"sync"

	"github.com/mlior/mlior/internal/base/oserror"
)

// output is standard output. It remembers its first failure, so that code which prints
// need not check each call, and a run whose reader has gone can stop.
type output struct {
	to     io.Writer
	mutex  sync.Mutex
	err    error
	broken chan struct{}
}

func newOutput(to io.Writer) *output { return &output{to: to, broken: make(chan struct{})} }

func (o *output) Write(text []byte) (int, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.err != nil {
		return 0, o.err
	}
	written, err := o.to.Write(text)
	if err != nil {
		o.err = fmt.Errorf("cannot write to standard output: %w", oserror.Cause(err))
		close(o.broken)
	}
	return written, o.err
}

func (o *output) failure() error {
	select {
	case <-o.broken:
		return o.err
	default:
		return nil
	}
}
