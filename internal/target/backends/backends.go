// Package backends picks a back end by name and holds the options of all of them.
package backends

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/trace"
	"github.com/mlior/mlior/mpi"
)

// entry is one back end. Its choose function checks the options, with no I/O.
type entry struct {
	name   string
	choose func(Options) (choice, error)
}

// choice is a back end with its options settled.
type choice struct {
	traits  target.Traits
	notices []string // beside the back end's own
	build   func(*mpi.Comm) (target.Backend, error)
	tracing trace.Settings
}

// names lists the back ends, as -a spells them.
func names() (all []string) {
	for _, entry := range table {
		all = append(all, entry.name)
	}
	return all
}

func choose(name string, options Options) (choice, error) {
	i := slices.IndexFunc(table, func(e entry) bool { return strings.EqualFold(e.name, name) })
	if i < 0 {
		return choice{}, exit.Usagef("unknown API %q: use one of %s%s", name, strings.Join(names(), ", "), suggest.Hint(name, names()))
	}
	c, err := table[i].choose(options)
	if err == nil {
		err = options.honouredBy(c.traits)
	}
	if err == nil {
		c.tracing, err = trace.FromEnvironment()
	}
	return c, exit.With(exit.Usage, err)
}

// honouredBy refuses demands that would otherwise be dropped in silence.
func (o Options) honouredBy(traits target.Traits) error {
	switch {
	case traits.NoFiles: // DUMMY stands in for any back end
	case o.Direct && !traits.Direct:
		return fmt.Errorf("--direct: %s has no direct I/O; drop the option, or use POSIX, AIO or URING", traits.Name)
	case o.QueueDepth > 1 && traits.QueueDepth == 0:
		return fmt.Errorf("--iodepth %d: %s makes one call at a time; drop the option, or use URING or AIO", o.QueueDepth, traits.Name)
	case o.CUFILE.ThroughHost && traits.Name != "CUFILE":
		return fmt.Errorf("--cufile.through-host: %s does not use a GPU; drop the option, or use CUFILE", traits.Name)
	}
	return nil
}

// Describe returns the traits known before any library is loaded. It refuses an unknown
// name, and options that the back end cannot honour. It does no I/O.
func Describe(name string, options Options) (target.Traits, error) {
	c, err := choose(name, options)
	if err != nil {
		return target.Traits{}, err
	}
	return c.tracing.Mark(withNotices(c.traits, c.notices)), nil
}

// New makes one rank's back end. Every rank of comm must call it. It touches no data
// file, so what it refuses, such as CUFILE with no GPU, counts as bad input.
func New(name string, options Options, comm *mpi.Comm) (target.Backend, error) {
	c, err := choose(name, options)
	if err != nil {
		return nil, err
	}
	backend, err := c.build(comm)
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	backend, err = c.tracing.Wrap(noticed{backend, c.notices}, comm.Rank(), comm.Host())
	return backend, exit.With(exit.Usage, err)
}

type noticed struct {
	target.Backend
	notices []string
}

func (n noticed) Traits() target.Traits { return withNotices(n.Backend.Traits(), n.notices) }

func withNotices(traits target.Traits, notices []string) target.Traits {
	traits.Notices = slices.Concat(traits.Notices, notices)
	return traits
}
