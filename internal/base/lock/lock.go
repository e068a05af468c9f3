// Package lock keeps two runs from using one file or folder.
//
// A lock is a small file that names its owner and is held with flock. Since flock need not
// reach other hosts, a free flock alone never shows that the owner has ended.
package lock

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/clock"
)

const (
	suffix = ".mlior-lock"
	// releaseLimit bounds the wait for storage that may have hung.
	releaseLimit = 3 * time.Second
	// settle is how long another process may take between two steps of taking or checking a lock.
	settle = 50 * time.Millisecond
	// maxTries serves file systems whose inode numbers are not stable.
	maxTries = 3
)

// Lock is one that this process has taken. A nil Lock holds nothing.
type Lock struct {
	// Abandoned is when an earlier owner, which was then killed, took the lock with TakeToWrite.
	// It is zero if there was none, and is by the file system's clock.
	Abandoned time.Time

	file    *os.File
	release sync.Once
}

// held has every Lock of this process as a key.
var held sync.Map

// Beside names the lock of a file, which need not exist.
func Beside(path string) string {
	folder, name := filepath.Split(path)
	if len(name)+len(suffix) >= unix.NAME_MAX {
		name = fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	}
	return folder + "." + name + suffix
}

// Inside names the lock of a folder.
func Inside(folder string) string { return filepath.Join(folder, suffix) }

// Take takes the lock of this name without waiting, and fails only with a *BusyError. Force
// takes it from an owner that cannot be seen from here, but never from one known to be running.
// Where no lock can be made, as in a read-only folder, it returns nil and the run goes on.
func Take(name string, force bool) (*Lock, error) { return take(name, force, false) }

// TakeToWrite is Take for a run that, if killed, leaves files which only Abandoned can vouch for.
func TakeToWrite(name string, force bool) (*Lock, error) { return take(name, force, true) }

func take(name string, force, writing bool) (*Lock, error) {
	for tries := 1; ; tries++ {
		file, created := open(name)
		if file == nil {
			return nil, nil
		}
		found := examine(file, unix.LOCK_EX, created)
		if current, err := os.Lstat(name); !created && tries < maxTries && (errors.Is(err, fs.ErrNotExist) || found.replacedBy(current)) {
			_ = file.Close() // its owner released it meanwhile
			continue
		}
		if err := found.refusal(force); err != nil || found.foreign {
			_ = file.Close()
			return nil, err
		}
		l := &Lock{file: file}
		if found.owner.Writing && found.info != nil {
			l.Abandoned = found.info.ModTime()
		}
		who := self(found.reach)
		who.Writing = writing
		l.sign(who, created)
		held.Store(l, nil)
		return l, nil
	}
}

// Check returns the error that Take would, and changes nothing.
func Check(name string, force bool) error {
	file, err := os.OpenFile(name, os.O_RDONLY|openFlags, 0)
	if err != nil {
		return nil // no run has taken it
	}
	defer file.Close()
	return examine(file, unix.LOCK_SH, false).refusal(force)
}

// openFlags keep a link or a pipe in a lock's place from doing harm.
const openFlags = unix.O_NOFOLLOW | unix.O_NONBLOCK

func open(name string) (file *os.File, created bool) {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		return file, true
	}
	if file, err = os.OpenFile(name, os.O_RDWR|openFlags, 0); errors.Is(err, fs.ErrNotExist) {
		file, _ = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666) // it was released meanwhile
		return file, file != nil
	} else if err != nil {
		file, _ = os.OpenFile(name, os.O_RDONLY|openFlags, 0) // another user's lock still counts
	}
	return file, false
}

// finding is what an open lock file shows.
type finding struct {
	info    fs.FileInfo
	owner   owner  // zero if none is named
	reach   string // of this process's flock; empty if it has none
	locked  bool   // by another
	foreign bool   // the file is not a lock
}

func examine(file *os.File, how int, created bool) (found finding) {
	err := unix.Flock(int(file.Fd()), how|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) { // perhaps only by a Check
		time.Sleep(settle)
		err = unix.Flock(int(file.Fd()), how|unix.LOCK_NB)
	}
	found.locked = errors.Is(err, unix.EWOULDBLOCK)
	if found.info, _ = file.Stat(); err == nil && found.info != nil {
		found.reach = reach(file.Name(), found.info)
	}
	if created {
		return found
	}
	if how == unix.LOCK_EX && found.info != nil && found.info.Size() == 0 { // its maker may be about to sign it
		time.Sleep(settle)
	}
	text, err := io.ReadAll(io.NewSectionReader(file, 0, 4096))
	found.foreign = err != nil || len(text) > 0 && (json.Unmarshal(text, &found.owner) != nil || found.owner.Process == 0)
	return found
}

func (f finding) replacedBy(current fs.FileInfo) bool {
	return f.info != nil && current != nil && !os.SameFile(f.info, current)
}

func (f finding) refusal(force bool) error {
	running, known := f.owner.running(f.reach)
	switch {
	case f.locked || running:
		return &BusyError{Certain: true, owner: f.owner}
	case !known && !force:
		return &BusyError{owner: f.owner}
	}
	return nil
}

// sign names the owner. If that fails, as on a full disk, the flock still guards as far as it reaches.
func (l *Lock) sign(who owner, created bool) {
	text, _ := json.Marshal(who)
	if !created {
		_ = l.file.Truncate(0)
	}
	_, _ = l.file.Write(append(text, '\n'))
	// Network file systems show other hosts the text when a descriptor is closed.
	if twin, err := unix.FcntlInt(l.file.Fd(), unix.F_DUPFD_CLOEXEC, 0); err == nil {
		_ = unix.Close(twin)
	}
}

// Name returns the path of the lock's file.
func (l *Lock) Name() string { return l.file.Name() }

// Release ends the lock and removes its file. It may be called again, from any goroutine.
func (l *Lock) Release() {
	if l == nil {
		return
	}
	l.release.Do(func() {
		defer held.Delete(l)
		clock.Within(releaseLimit, func() {
			if os.Remove(l.file.Name()) != nil {
				_ = l.file.Truncate(0) // where nothing can be removed, an empty lock is a free one
			}
			_ = l.file.Close()
		})
	})
}

// ReleaseAll releases every lock of a process that must end at once.
func ReleaseAll() {
	var all sync.WaitGroup
	for key := range held.Range {
		if l, ok := key.(*Lock); ok {
			all.Go(l.Release)
		}
	}
	all.Wait()
}
