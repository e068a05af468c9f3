package dataset

import (
	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/native/libhdf5"
	"github.com/mlior/mlior/internal/native/liblmdb"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/result"
	"github.com/mlior/mlior/training/internal/format"
)

// layoutsInspected is how many files each rank reads the layout of.
const layoutsInspected = 256

// Summary describes the data set for a result.
func (s *Set) Summary() *result.Dataset {
	return &result.Dataset{Workload: s.Workload, Format: string(s.Format), Source: string(s.Origin), Files: s.Files(), Samples: s.Samples, Bytes: s.Bytes}
}

// CheckLibrary says what to install if the format needs a library that this host lacks.
func (s *Set) CheckLibrary() (err error) {
	byPath := s.Format == format.HDF5 || s.Format == format.LMDB || s.Format == format.SquashFS || s.Format == format.NPZ || !s.Audience().Everyone
	if byPath && !s.Target().Has(target.LocalPaths) {
		return exit.Usagef("--dir %s: this data set needs a mounted file system, for its format or its permissions", s.Dir)
	}
	switch s.Format {
	case format.HDF5:
		_, err = libhdf5.Serial()
	case format.LMDB:
		err = liblmdb.Load()
	default:
	}
	return exit.With(exit.Usage, err)
}

// DataName is what a result calls the data set's bytes.
func (s *Spec) DataName() string {
	if s.Origin == Generated {
		return "unique"
	}
	return "user"
}

// InspectLayout reads back the files' striping. It is collective, and answers on rank 0.
func (s *Set) InspectLayout(session *engine.Session, asked *stripes.Request) []result.Warning {
	comm := session.Comm
	var paths []string
	for file := int64(comm.Rank()); file < s.Files() && len(paths) < layoutsInspected; file += int64(comm.Size()) {
		paths = append(paths, s.Path(file))
	}
	return session.InspectLayout(asked, paths, stripes.Use{SharedFile: s.Format.OneFile()})
}
