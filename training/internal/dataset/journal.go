package dataset

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"math"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/mlior/mlior/internal/target"
)

const (
	entryBytes   = 8
	journalEvery = 200 * time.Millisecond
)

var journalName = regexp.MustCompile(`^\d+\.done$`)

// Done has a bit for each part that is on disk and flushed. Nil means none.
type Done []byte

// Has reports whether a part is done.
func (d Done) Has(part int64) bool { return d != nil && d[part/8]>>(part%8)&1 != 0 }

// Journal notes one rank's finished parts, so that a run can resume. It writes a few
// times a second at most, so as not to weigh on the rate.
type Journal struct {
	Path    string
	set     *Set
	mutex   sync.Mutex
	waiting []byte
	written time.Time
}

// NewJournal returns a rank's journal.
func (s *Set) NewJournal(rank int) *Journal {
	return &Journal{set: s, Path: filepath.Join(s.Dir, ProgressFolder, strconv.Itoa(rank)+".done")}
}

// Add notes a part whose files have been flushed.
func (j *Journal) Add(part int64) error {
	j.mutex.Lock()
	j.waiting = binary.LittleEndian.AppendUint64(j.waiting, uint64(part)+1) // zeros, as a crash leaves them, mean nothing
	due := time.Since(j.written) > journalEvery
	j.mutex.Unlock()
	if due {
		return j.Flush()
	}
	return nil
}

// Flush writes what is waiting.
func (j *Journal) Flush() error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if len(j.waiting) == 0 {
		return nil
	}
	if err := j.set.Create(j.Path); err != nil {
		return err
	}
	info, err := j.set.Target().Stat(j.Path)
	if err == nil {
		err = j.set.Target().Patch(j.Path, j.waiting, info.Size/entryBytes*entryBytes) // over any torn entry
	}
	j.waiting, j.written = j.waiting[:0], time.Now()
	return err
}

// ReadJournals returns what earlier runs finished, whatever their number of ranks.
func (s *Set) ReadJournals() (Done, error) {
	folder := filepath.Join(s.Dir, ProgressFolder)
	entries, err := target.ReadFolder(s.Target(), folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	done := make(Done, (s.Parts+7)/8)
	for _, entry := range entries {
		if !journalName.MatchString(entry.Name()) {
			continue
		}
		data, err := target.ReadFile(s.Target(), filepath.Join(folder, entry.Name()), math.MaxInt64)
		if err != nil {
			return nil, err
		}
		for ; len(data) >= entryBytes; data = data[entryBytes:] {
			if part := binary.LittleEndian.Uint64(data) - 1; part < uint64(s.Parts) {
				done[part/8] |= 1 << (part % 8)
			}
		}
	}
	return done, nil
}
