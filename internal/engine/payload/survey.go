package payload

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"time"
)

const (
	taskLimit     = 1 << 24 // above any task number
	allOnes       = math.MaxUint64
	clockSlack    = 24 * 60 * 60    // seconds between a signature from the clock and the file's date
	rewriteSlack  = 90 * clockSlack // how much older the data under a partial rewrite may be
	searchLimit   = 16              // each takes some 0.2 ms
	shortestRun   = 64              // bytes of consecutive integers
	shortestCycle = 512             // bytes; integers that start again sooner are common in users' files
)

// clues is what is known of a file beside its bytes.
type clues struct {
	Expected
	name     string
	modified time.Time
}

// survey reads a file in order, with no knowledge of the options that wrote it.
//
// Unique, random and incompressible data prove themselves: no other file holds such
// words by chance. Timestamp and offset data are only consecutive integers, so they
// count once they start again at a regular transfer size, or a clue backs them.
type survey struct {
	clues
	proved           bool
	prefilled, zeros bool   // were seen
	chained          bool   // random data was seen
	origin           *place // of the latest unique data
	repeated         uint64 // the latest incompressible word
	searches         int    // for such a word's seed, in vain
	oldSignature     uint32 // of IOR 3.3's data
	stamped          bool   // the first integers follow a stamp

	counting  bool   // integers were seen, and the fields below are set
	signature uint32 // the lower half of a transfer's first word
	fromClock bool
	head      int64     // where the first transfer starts
	cycle     int64     // divides the distances between transfers' starts
	longest   int64     // bytes into a transfer
	tasks     [2]uint32 // the first, and any other
}

func (s *survey) convinced() bool {
	switch {
	case s.proved:
		return true
	case !s.counting:
		return s.IOR && s.prefilled && !s.zeros
	}
	regular := s.cycle > s.longest && (s.cycle >= shortestCycle || s.tasks[0] != s.tasks[1])
	named := strings.Contains(filepath.Base(s.name), fmt.Sprintf(".%08d", s.tasks[0]))
	return s.signature == uint32(s.Signature) || s.fromClock || regular || named
}

// accept reports whether every byte of a window, which lies at offset, could be benchmark data.
func (s *survey) accept(window []byte, offset int64) bool {
	for at := 0; at < len(window); {
		n := s.takeFiller(window[at:], at == 0)
		if n == 0 && s.IOR {
			n = s.takeIOR(window, at, offset+int64(at))
		}
		if n == 0 {
			n = s.takeUnique(window[at:], offset+int64(at))
		}
		if n == 0 {
			return false
		}
		at += n
	}
	return true
}

// Each take method returns how many bytes it recognises, or 0.

// takeFiller takes what lies around transfers: zeros next to holes, and IOR's prefill.
func (s *survey) takeFiller(data []byte, atEdge bool) int {
	if len(data) < wordBytes && startsWithZeros(data) {
		return len(data)
	}
	if n := runLength(data, ramp{}); n > 0 {
		s.zeros = true
		return n
	}
	// One such word alone is the integer -1.
	if n := runLength(data, ramp{first: allOnes}); n > wordBytes || (n > 0 && s.prefilled && (atEdge || n == len(data))) {
		s.prefilled = true
		return n
	}
	return 0
}

// takeUnique takes the rest of a run of unique data. It may end inside a word: before
// the end of the file, or before zeros.
func (s *survey) takeUnique(rest []byte, offset int64) int {
	if found, ok := identifyNear(rest, 0); ok {
		if found.offset != offset || !s.Unique(found.seed, found.file) {
			return 0
		}
		s.origin = &found
	}
	if s.origin == nil {
		return 0
	}
	n := NewUnique(s.origin.seed, s.origin.file).Check(rest, offset)
	if n < 0 {
		n = len(rest)
	} else if end := min(len(rest), n|(wordBytes-1)+1); startsWithZeros(rest[n:end]) {
		n = end
	} else {
		n &^= wordBytes - 1
	}
	s.proved = s.proved || n > 0
	return n
}

// wordAt returns word i of data, if it is there.
func wordAt(data []byte, i int) (uint64, bool) {
	if (i+1)*wordBytes > len(data) {
		return 0, false
	}
	return le.Uint64(data[i*wordBytes:]), true
}
