// Package liblmdb calls the system's LMDB library, loaded at run time.
//
// Environments are opened without LMDB's lock file, which parallel file systems serve
// badly. So a database has either one writer or any number of readers.
package liblmdb

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"unsafe"

	"github.com/mlior/mlior/internal/dl"
)

// From lmdb.h.
const (
	flagNoSubdir    = 0x4000
	flagReadOnly    = 0x20000
	flagNoLock      = 0x400000
	flagNoReadAhead = 0x800000
	flagReserve     = 0x10000
)

var lib struct {
	strerror, envCreate, envOpen, envClose, envSetMapSize, envInfo, envStat dl.Func
	txnBegin, txnCommit, txnAbort, dbiOpen, get, put                        dl.Func
}

// Load finds the library, once.
var Load = sync.OnceValue(func() error {
	library, err := dl.Open("liblmdb.so.0", "liblmdb.so", "liblmdb.so.0.0.0")
	if err == nil {
		err = library.Bind(map[string]*dl.Func{
			"mdb_strerror": &lib.strerror, "mdb_env_create": &lib.envCreate, "mdb_env_open": &lib.envOpen,
			"mdb_env_close": &lib.envClose, "mdb_env_set_mapsize": &lib.envSetMapSize, "mdb_env_info": &lib.envInfo,
			"mdb_env_stat": &lib.envStat, "mdb_txn_begin": &lib.txnBegin, "mdb_txn_commit": &lib.txnCommit,
			"mdb_txn_abort": &lib.txnAbort, "mdb_dbi_open": &lib.dbiOpen, "mdb_get": &lib.get, "mdb_put": &lib.put,
		})
	}
	if err != nil {
		return fmt.Errorf("format lmdb needs the LMDB library (Debian's liblmdb0): %w", err)
	}
	return nil
})

// ErrDamaged is wrapped by the library's own errors, as opposed to the system's.
var ErrDamaged = errors.New("LMDB")

func check(status uintptr) error {
	switch code := int32(status); {
	case code == 0:
		return nil
	case code > 0:
		return syscall.Errno(code)
	default:
		return fmt.Errorf("%w: %s", ErrDamaged, dl.GoString(lib.strerror.Call(status)))
	}
}

// value is MDB_val.
type value struct{ size, data uintptr }

func (v *value) bytes() []byte { return unsafe.Slice(dl.Pointer[byte](v.data), v.size) }

// DB is one transaction on the unnamed database in a file, for one goroutine at a time.
type DB struct {
	env, txn  uintptr
	mapStart  uintptr
	dbi       uint32
	key, data value
	keyBytes  []byte
	args      [5]uintptr
}

// Open begins reading, with the kernel's read-ahead off, as for data larger than memory.
func Open(path string) (*DB, error) { return begin(path, flagReadOnly|flagNoReadAhead, 0) }

// Update begins a change that may grow the file, which it creates if need be, to a size.
func Update(path string, mostBytes int64) (*DB, error) { return begin(path, 0, mostBytes) }

func begin(path string, flags uintptr, mapBytes int64) (*DB, error) {
	if err := Load(); err != nil {
		return nil, err
	}
	db := &DB{}
	err := check(lib.envCreate.Call(uintptr(unsafe.Pointer(&db.env))))
	if err == nil && mapBytes > 0 {
		err = check(lib.envSetMapSize.Call(db.env, uintptr(mapBytes)))
	}
	if err == nil {
		err = check(lib.envOpen.Call(db.env, uintptr(dl.CString(path)), flags|flagNoSubdir|flagNoLock, 0o664))
	}
	if err == nil {
		err = db.checkLength(path)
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

// checkLength refuses a truncated file, whose missing pages would crash the library.
func (db *DB) checkLength(path string) error {
	var info struct{ address, mapSize, lastPage, lastTxn, readers uintptr }
	var stat struct {
		pageBytes, depth uint32
		counts           [4]uintptr
	}
	lib.envInfo.Call(db.env, uintptr(unsafe.Pointer(&info)))
	lib.envStat.Call(db.env, uintptr(unsafe.Pointer(&stat)))
	var file syscall.Stat_t
	if err := syscall.Stat(path, &file); err != nil {
		return err
	}
	if want := int64(info.lastPage+1) * int64(stat.pageBytes); file.Size < want {
		return fmt.Errorf("the file is truncated: there is no data at offset %d of %d", file.Size, want)
	}
	return nil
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
	if value, err = db.call(lib.get, key, 0); err != nil {
		return nil, 0, err
	}
	if db.mapStart == 0 {
		db.mapStart = mappingOf(db.data.data)
	}
	return value, int64(db.data.data - db.mapStart), nil
}

// mappingOf returns the address at which a mapped file starts, which LMDB does not tell.
func mappingOf(address uintptr) uintptr {
	maps, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(maps)) {
		var start, end, offset uintptr
		var access string
		if _, err := fmt.Sscanf(line, "%x-%x %s %x", &start, &end, &access, &offset); err == nil && start <= address && address < end {
			return start - offset
		}
	}
	return address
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
	return check(lib.txnCommit.Call(txn))
}

// Close drops what was not committed.
func (db *DB) Close() {
	if db.txn != 0 {
		lib.txnAbort.Call(db.txn)
	}
	lib.envClose.Call(db.env)
}
