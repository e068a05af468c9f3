// Package backends lists the targets and the back ends, holds their options, and opens them.
package backends

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/suggest"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/internal/target/trace"
	"github.com/mlior/mlior/mpi"
)

// entry is one back end. Its choose function checks the options, with no I/O.
type entry struct {
	name   string
	choose func(Options) (choice, error)
	caveat string // follows the name in help
	probe  string // what mlior doctor calls its trial of the back end; empty for none
}

// choice is a back end with its options settled.
type choice struct {
	traits  target.Traits
	notices []string // beside the back end's own
	build   func(*mpi.Comm) (target.Backend, error)
	tracing trace.Settings
}

// names lists the back ends, as -a spells them.
func names() []string {
	return lists.Map(table, func(entry entry) string { return entry.name })
}

func choose(name string, options Options) (choice, error) {
	i := slices.IndexFunc(table, func(e entry) bool { return strings.EqualFold(e.name, name) })
	if i < 0 {
		return choice{}, exit.Usagef("unknown API %q: use one of %s%s", name, strings.Join(names(), ", "), suggest.Hint(name, names()))
	}
	c, err := table[i].choose(options)
	if err == nil {
		err = cmp.Or(options.honouredBy(c.traits), options.checkIdle(c.traits.Name))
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

// Request says how a run reaches the storage under test.
type Request struct {
	Location string // any name on the storage, such as --dir
	API      string // empty for POSIX
	Options  Options
	Stripe   stripes.Request
}

// Open makes one rank's target, with its striping and tracing. It is collective, and fails on
// all ranks or none. It touches no data file, so what it refuses, such as CUFILE with no GPU,
// counts as bad input.
func Open(comm *mpi.Comm, request Request) (target.Target, error) {
	opened, err := request.open(comm)
	if agreed := cluster.Agree(comm, exit.With(exit.Usage, err)); agreed != nil {
		if err == nil {
			_ = opened.Close() // No file was opened.
		}
		return nil, agreed
	}
	return opened, nil
}

func (r Request) open(comm *mpi.Comm) (target.Target, error) {
	c, err := choose(cmp.Or(r.API, table[0].name), r.Options)
	if err != nil {
		return nil, err
	}
	opened := At(r.Location)
	if opened.Has(target.LocalPaths) || c.traits.NoFiles {
		backend, err := c.build(comm)
		if err != nil {
			return nil, err
		}
		if whole, ok := backend.(target.Target); ok { // DUMMY stands in for the storage too.
			opened = whole
		}
		if len(c.notices) > 0 {
			backend = noticed{backend, c.notices}
		}
		opened = target.Through(opened, backend)
	} else if c.traits.Name != table[0].name {
		return nil, fmt.Errorf("%s opens files by path, and %s is not a mounted file system: leave out the API", c.traits.Name, r.Location)
	}
	if opened, err = c.tracing.Wrap(opened, comm.Rank(), comm.Host()); err != nil {
		return nil, err
	}
	if opened.Has(target.LocalPaths) {
		r.Stripe.Prepare(r.Location)
	}
	return r.Stripe.Wrap(opened)
}

// At returns the target that holds a location, for looks that precede a run. It does no I/O,
// is not traced, and needs no Close.
func At(location string) target.Target {
	i := slices.IndexFunc(targets, func(t targetEntry) bool { return strings.HasPrefix(location, t.prefix) })
	return targets[i].open()
}

// Choices lists the back ends for a help text.
func Choices() string {
	words := lists.Map(table, func(entry entry) string { return entry.name + entry.caveat })
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// Probes yields, by name, the back ends that mlior doctor tries on a file beside POSIX.
func Probes(yield func(name string, start func() (target.Backend, error)) bool) {
	for _, entry := range table {
		start := func() (target.Backend, error) {
			c, err := entry.choose(Defaults())
			if err != nil {
				return nil, err
			}
			return c.build(nil)
		}
		if entry.probe != "" && !yield(entry.probe, start) {
			return
		}
	}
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
