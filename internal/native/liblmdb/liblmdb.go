// Package liblmdb calls the system's LMDB library, loaded at run time.
//
// Environments are opened without LMDB's lock file, which parallel file systems serve
// badly. So a database has either one writer or any number of readers.
package liblmdb

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"syscall"
	"unsafe"

	"github.com/mlior/mlior/internal/native/dl"
)

// These constants come from lmdb.h.
const (
	flagNoSubdir    = 0x4000
	flagReadOnly    = 0x20000
	flagNoLock      = 0x400000
	flagNoReadAhead = 0x800000
	flagReserve     = 0x10000

	codeVersionMismatch, codeInvalid = -30794, -30793
)

var lib struct {
	strerror, envCreate, envOpen, envClose, envSetMapSize dl.Func
	txnBegin, txnCommit, txnAbort, dbiOpen, get, put      dl.Func
}

// Load finds the library, once.
var Load = sync.OnceValue(func() error {
	library, err := dl.Open("liblmdb.so.0", "liblmdb.so.1", "liblmdb.so", "liblmdb.so.0.0.0")
	if err == nil {
		err = library.Bind(map[string]*dl.Func{
			"mdb_strerror": &lib.strerror, "mdb_env_create": &lib.envCreate, "mdb_env_open": &lib.envOpen,
			"mdb_env_close": &lib.envClose, "mdb_env_set_mapsize": &lib.envSetMapSize,
			"mdb_txn_begin": &lib.txnBegin, "mdb_txn_commit": &lib.txnCommit,
			"mdb_txn_abort": &lib.txnAbort, "mdb_dbi_open": &lib.dbiOpen, "mdb_get": &lib.get, "mdb_put": &lib.put,
		})
	}
	if err != nil {
		return fmt.Errorf("format lmdb needs the LMDB library (Debian's liblmdb0): %w", err)
	}
	return nil
})

// ErrDamaged is wrapped by errors that lie in the database, as opposed to the system.
var ErrDamaged = errors.New("damaged database")

var errOtherFormat = errors.New("LMDB 0.9 and 1.0 cannot read each other's files, and this host's library is not the kind that made this one; make the data set again")

func check(status uintptr) error {
	switch code := int32(status); {
	case code == 0:
		return nil
	case code > 0:
		return syscall.Errno(code)
	case code == codeInvalid || code == codeVersionMismatch: // Open has found a damaged header before this.
		return errOtherFormat
	default:
		return fmt.Errorf("%w: %s", ErrDamaged, dl.GoString(lib.strerror.Call(status)))
	}
}

// value is MDB_val.
type value struct{ size, data uintptr }

func (v *value) bytes() []byte { return unsafe.Slice(dl.Pointer[byte](v.data), v.size) }

// DB is one transaction on the unnamed database in a file, for one goroutine at a time.
type DB struct {
	path      string
	env, txn  uintptr
	tree      tree // only when reading
	dbi       uint32
	key, data value
	keyBytes  []byte
	args      [5]uintptr
}

// Open begins reading, with the kernel's read-ahead off, as for data larger than memory.
func Open(path string) (*DB, error) {
	tree, err := mapTree(path)
	if err != nil {
		return nil, err
	}
	db, err := begin(path, flagReadOnly|flagNoReadAhead, 0)
	if err != nil {
		tree.unmap()
		return nil, err
	}
	db.tree = tree
	return db, nil
}

// Update begins a change that may grow the file, which it creates if need be, to a size.
func Update(path string, maxBytes int64) (*DB, error) { return begin(path, 0, maxBytes) }

func begin(path string, flags uintptr, mapBytes int64) (*DB, error) {
	if err := Load(); err != nil {
		return nil, err
	}
	db := &DB{path: path}
	err := check(lib.envCreate.Call(uintptr(unsafe.Pointer(&db.env))))
	if err == nil && mapBytes > 0 {
		err = check(lib.envSetMapSize.Call(db.env, uintptr(mapBytes)))
	}
	if err == nil {
		err = check(lib.envOpen.Call(db.env, uintptr(dl.CString(path)), flags|flagNoSubdir|flagNoLock, 0o664))
	}
	if err == nil {
		err = check(lib.txnBegin.Call(db.env, 0, flags&flagReadOnly, uintptr(unsafe.Pointer(&db.txn))))
	}
	if err == nil {
		err = check(lib.dbiOpen.Call(db.txn, 0, 0, uintptr(unsafe.Pointer(&db.dbi))))
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

func (db *DB) call(function dl.Func, key []byte, flags uintptr) ([]byte, error) {
	db.keyBytes = append(db.keyBytes[:0], key...)
	db.key = value{uintptr(len(key)), uintptr(unsafe.Pointer(unsafe.SliceData(db.keyBytes)))}
	db.args = [...]uintptr{db.txn, uintptr(db.dbi), uintptr(unsafe.Pointer(&db.key)), uintptr(unsafe.Pointer(&db.data)), flags}
	err := check(function.Apply(db.args[:]))
	runtime.KeepAlive(db)
	if err != nil {
		return nil, err
	}
	return db.data.bytes(), nil
}

// Get returns a value where it lies in the mapped file, until Close, and its offset.
// Touching it is what reads it, so a failing device raises a fault there.
func (db *DB) Get(key []byte) (value []byte, offset int64, err error) {
	if offset, err = db.tree.check(key); err == nil {
		value, err = db.call(lib.get, key, 0)
	}
	return value, offset, err
}

// Reserve stores a value and returns it, for the caller to fill before the next call.
func (db *DB) Reserve(key []byte, size int64) ([]byte, error) {
	db.data = value{size: uintptr(size)}
	return db.call(lib.put, key, flagReserve)
}

// Commit writes and flushes the change.
func (db *DB) Commit() error {
	txn := db.txn
	db.txn = 0
	err := check(lib.txnCommit.Call(txn))
	// LMDB reports a short write as EIO, and a full disk gives short writes.
	var disk syscall.Statfs_t
	if errors.Is(err, syscall.EIO) && syscall.Statfs(db.path, &disk) == nil && disk.Bavail == 0 {
		return syscall.ENOSPC
	}
	return err
}

// Close drops what was not committed.
func (db *DB) Close() {
	if db.txn != 0 {
		lib.txnAbort.Call(db.txn)
	}
	lib.envClose.Call(db.env)
	db.tree.unmap()
}
