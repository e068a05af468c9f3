// Package backends picks a back end by name and holds the options of all of them.
package backends

import (
	"strings"

	"github.com/mlior/mlior/internal/exit"
	"github.com/mlior/mlior/internal/storage"
	"github.com/mlior/mlior/internal/suggest"
	"github.com/mlior/mlior/mpi"
)

// entry is one back end.
type entry struct {
	name string
	// describe checks the options, with no I/O.
	describe func(Options) (storage.Traits, error)
	build    func(Options, *mpi.Comm) (storage.Backend, error)
}

// Names lists the back ends, as -a spells them.
func Names() []string {
	names := make([]string, len(table))
	for i, entry := range table {
		names[i] = entry.name
	}
	return names
}

func find(name string) (entry, error) {
	for _, entry := range table {
		if strings.EqualFold(entry.name, name) {
			return entry, nil
		}
	}
	return entry{}, exit.Usagef("unknown API %q: use one of %s%s", name, strings.Join(Names(), ", "), suggest.Hint(name, Names()))
}

// Check refuses an unknown name, and options that the back end cannot honour. It does no I/O.
func Check(name string, options Options) error {
	_, err := Describe(name, options)
	return err
}

// Describe is Check that also returns the traits known before any library is loaded.
func Describe(name string, options Options) (storage.Traits, error) {
	entry, err := find(name)
	if err != nil {
		return storage.Traits{}, err
	}
	traits, err := entry.describe(options)
	return traits, exit.With(exit.Usage, err)
}

// New makes one rank's back end. Every rank of comm must call it.
func New(name string, options Options, comm *mpi.Comm) (storage.Backend, error) {
	if err := Check(name, options); err != nil {
		return nil, err
	}
	entry, _ := find(name)
	return entry.build(options, comm)
}
