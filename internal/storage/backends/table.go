package backends

import (
	"time"

	"github.com/mlior/mlior/internal/storage"
	"github.com/mlior/mlior/internal/storage/dummy"
	"github.com/mlior/mlior/internal/storage/posix"
	"github.com/mlior/mlior/mpi"
)

var table = []entry{
	{"POSIX", describePOSIX, buildPOSIX},
	{"DUMMY", describeDummy, buildDummy},
}

func (o Options) posix() posix.Options {
	return posix.Options{Direct: o.Direct || o.POSIX.Direct, RangeLocks: o.POSIX.RangeLocks}
}

func describePOSIX(o Options) (storage.Traits, error) { return o.posix().Traits(), nil }

func buildPOSIX(o Options, _ *mpi.Comm) (storage.Backend, error) { return posix.New(o.posix()) }

func describeDummy(Options) (storage.Traits, error) { return dummy.Traits(), nil }

func buildDummy(o Options, comm *mpi.Comm) (storage.Backend, error) {
	if o.DUMMY.OnlyRank0 && comm.Rank() != 0 {
		return dummy.New(dummy.Delays{}), nil
	}
	return dummy.New(dummy.Delays{
		Create:   time.Duration(o.DUMMY.Create) * time.Microsecond,
		Transfer: time.Duration(o.DUMMY.Transfer) * time.Microsecond,
		Sync:     time.Duration(o.DUMMY.Sync) * time.Microsecond,
		Close:    time.Duration(o.DUMMY.Close) * time.Microsecond,
	}), nil
}
