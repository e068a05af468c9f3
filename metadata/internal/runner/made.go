package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"syscall"

	"github.com/mlior/mlior/internal/base/oserror"
)

// made knows how to remove what a rank has made in the iteration under way, should the run end
// early. It removes by name, and only names that the run made, so a user's file in a tree stays, with
// the folders above it. Ranks need not wait for each other: each tries the folders after its own
// items, and the last one finds them empty. Any goroutine may use it.
type made struct {
	mutex sync.Mutex
	steps []func() error
}

// add takes a step that will run before all earlier ones, perhaps on several goroutines at once.
func (m *made) add(step func() error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.steps = append(m.steps, step)
}

// forget ends an iteration. What is left of it was asked to stay.
func (m *made) forget() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.steps = nil
}

func (m *made) remove() (first error) {
	m.mutex.Lock()
	steps := m.steps
	m.mutex.Unlock()
	for _, step := range slices.Backward(steps) {
		first = cmp.Or(first, step())
	}
	return first
}

// removeEach removes the names below a count, last first. It passes over what is gone or not empty.
func removeEach(count int64, name func(position int64) string, remove func(string) error) (first error) {
	for position := count - 1; position >= 0; position-- {
		err := remove(name(position))
		if err != nil && first == nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTEMPTY) {
			first = fmt.Errorf("%s: %w", name(position), oserror.Cause(err))
		}
	}
	return first
}
