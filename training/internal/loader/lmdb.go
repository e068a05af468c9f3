package loader

import (
	"errors"
	"fmt"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/native/liblmdb"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/training/internal/format"
)

// lmdbReader copies values out of the library's map of the file.
type lmdbReader struct {
	worker *engine.Worker
	batch  *batch
	path   string
	db     *liblmdb.DB
	key    []byte
	rest   []byte // of the value
	offset int64  // of rest in the file
}

func (r *lmdbReader) read(sample int64) error {
	err := r.find(sample)
	if size := r.batch.set.Size(sample); err == nil && int64(len(r.rest)) != size {
		err = &format.CorruptError{Offset: r.offset, Reason: fmt.Sprintf("key %s holds %d bytes, not %d", r.key, len(r.rest), size)}
	} else if err == nil {
		err = r.batch.Take(r, format.Record{Offset: r.offset, Size: size})
	}
	if _, corrupt := errors.AsType[*format.CorruptError](err); corrupt {
		return exit.Corruptf("%s: %w", r.path, err)
	} else if errors.Is(err, liblmdb.ErrDamaged) {
		return exit.With(exit.Corrupt, err)
	}
	if err == nil && r.batch.verify {
		r.worker.NoteCompared(r.path, r.offset, "")
	}
	return err
}

func (r *lmdbReader) find(sample int64) error {
	if r.db == nil {
		err := r.worker.Do(engine.Open, r.path, func() (err error) {
			r.db, err = liblmdb.Open(r.path)
			return err
		})
		if err != nil {
			return err
		}
	}
	r.key = format.AppendLMDBKey(r.key[:0], sample)
	return r.worker.Do(engine.Read, r.path, func() (err error) {
		r.rest, r.offset, err = r.db.Get(r.key)
		return err
	})
}

// Read is where the storage is read, by page faults.
func (r *lmdbReader) Read(p []byte) (n int, err error) {
	err = r.worker.Move(target.Read, &r.path, r.offset, func() (int64, error) {
		n, err = liblmdb.Copy(p, r.rest)
		return int64(n), err
	})
	r.rest, r.offset = r.rest[n:], r.offset+int64(n)
	return n, err
}

func (r *lmdbReader) close(cause error) error {
	if r.db != nil {
		r.db.Close()
	}
	return cause
}
