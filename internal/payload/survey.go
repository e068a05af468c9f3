package payload

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	taskLimit     = 1 << 24 // above any task number
	allOnes       = math.MaxUint64
	clockSlack    = 24 * 60 * 60    // seconds between a signature from the clock and the file's date
	rewriteSlack  = 90 * clockSlack // how much older the data under a partial rewrite may be
	searchLimit   = 16
	shortestCycle = 512 // bytes; integers that start again sooner are common in users' files
)

// clues is what is known of a file beside its bytes.
type clues struct {
	name       string
	modified   time.Time
	signatures []int32
	vouched    bool // the container is IOR's
}

// survey reads samples of a file in order, with no knowledge of the options that wrote it.
//
// Unique, random and incompressible data prove themselves: no other file holds such
// words by chance. Timestamp and offset data are only consecutive integers, so they
// count once they start again at a regular transfer size, or a clue backs them.
type survey struct {
	clues
	proved       bool
	prefilled    bool
	zeros        bool
	repeated     uint64 // the latest incompressible word
	searches     int    // for such a word's seed, in vain
	stamped      bool   // the first integers follow a stamp
	oldSignature uint32 // of IOR 3.3's data

	counting  bool   // integers were seen, and the fields below are set
	signature uint32 // the lower half of a transfer's first word
	fromClock bool
	head      int64 // where the first transfer starts
	cycle     int64 // divides the distances between transfers' starts
	longest   int64 // bytes into a transfer
	tasks     [2]uint32
}

func (s *survey) convinced() bool {
	if !s.counting {
		return s.proved || (s.prefilled && !s.zeros)
	}
	regular := s.cycle > s.longest && (s.cycle >= shortestCycle || s.tasks[0] != s.tasks[1])
	named := strings.Contains(filepath.Base(s.name), fmt.Sprintf(".%08d", s.tasks[0]))
	return s.proved || s.vouched || s.fromClock || regular || named
}

// accept reports whether every byte of a window, which lies at offset, could be benchmark data.
func (s *survey) accept(window []byte, offset int64) bool {
	for at := 0; at < len(window); {
		n := s.takeFiller(window[at:], at == 0)
		if n == 0 {
			n = s.takeIOR(window, at, offset+int64(at))
		}
		if n == 0 {
			n = s.takeUnique(window, at)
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
	if len(data) < wordBytes && startsWithRun(data, 0) {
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
func (s *survey) takeUnique(window []byte, at int) int {
	found, ok := identifyNear(window, at)
	if !ok && at >= keyBytes { // too little follows: go by what came before
		found, ok = identify(window[at-keyBytes:])
		found.offset += keyBytes
	}
	if !ok || found.offset < 0 {
		return 0
	}
	rest := window[at:]
	n := NewUnique(found.seed, found.file).Check(rest, found.offset)
	if n < 0 {
		n = len(rest)
	} else if end := min(len(rest), n|(wordBytes-1)+1); startsWithRun(rest[n:end], 0) {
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

func (s *survey) takeIOR(window []byte, at int, offset int64) int {
	data := window[at:]
	word, ok := wordAt(data, 0)
	if !ok {
		return takeCutWord(window, at)
	}
	if n := cmp.Or(s.takeChain(data), s.takeOldPairs(data)); n > 0 {
		return n
	}
	if s.repeats(data) {
		return runLength(data, ramp{first: word})
	}
	if s.isStamp(data) {
		return wordBytes
	}
	// Task 0's first stamp is a zero.
	index := uint32(0)
	if previous, _ := wordAt(window[max(at-wordBytes, 0):], 0); s.stamped || (previous == 0 && offset%datasetSpacing == wordBytes) {
		index = 1
	}
	n := runLength(data, ramp{first: word, step: 1})
	if !s.count(word, offset, index) || !s.count(le.Uint64(data[n-wordBytes:]), offset+int64(n-wordBytes), 0) {
		return 0
	}
	return n
}

// runLength returns how many leading bytes, in whole words, are on the ramp.
func runLength(data []byte, r ramp) int {
	if wrong := r.mismatch(data); wrong >= 0 {
		data = data[:wrong]
	}
	return len(data) &^ (wordBytes - 1)
}

// isStamp reports whether data starts with an offset's stamp. Its value depends on
// the transfer size, so it is known by what follows.
func (s *survey) isStamp(data []byte) bool {
	word, _ := wordAt(data, 0)
	next, _ := wordAt(data, 1)
	after, _ := wordAt(data, 2)
	follows := func(word uint64) bool {
		return word != 0 && (word == s.repeated || s.counting && (uint32(word)-s.signature)%blockWords == 1)
	}
	switch {
	case word%wordBytes != 0 || word>>32 >= taskLimit:
		return false
	case s.repeats(data[wordBytes:]):
		return true
	case !s.counting && s.repeated == 0:
		s.stamped = uint32(after) == uint32(next)+1 && uint32(next) != uint32(word)+1
		return s.stamped
	}
	// A stamp can also be the last word of a window, of the data, or of a transfer.
	return next == 0 || follows(next) || (next%wordBytes == 0 && follows(after))
}

// takeCutWord takes the end of a file that was truncated inside a word.
func takeCutWord(window []byte, at int) int {
	if at < wordBytes {
		return 0
	}
	previous := le.Uint64(window[at-wordBytes:])
	for _, next := range []uint64{previous, previous + 1, nextInChain(previous)} {
		if bytes.HasPrefix(le.AppendUint64(nil, next), window[at:]) {
			return len(window) - at
		}
	}
	return 0
}

// isTaskWord reports whether the upper half is a task's number, or the sign of a negative signature.
func isTaskWord(word uint64) bool { return word>>32 < taskLimit || word>>32 == math.MaxUint32 }

// count takes a word of timestamp or offset data. If it is the first seen, it is
// word number index of its transfer.
func (s *survey) count(word uint64, offset int64, index uint32) bool {
	if !isTaskWord(word) {
		return false
	}
	task := uint32(word >> 32)
	if !s.counting {
		s.signature, s.head, s.tasks = uint32(word)-index, offset-int64(index)*wordBytes, [2]uint32{task, task}
		age := s.modified.Unix() - int64(s.signature)
		s.fromClock = -clockSlack < age && age < clockSlack
		s.vouched = s.vouched || slices.Contains(s.signatures, int32(s.signature))
		s.counting = s.signature != 0 // -G 0 means the clock
	}
	into := int64(int32(uint32(word)-s.signature)) * wordBytes
	if s.fromClock {
		return -rewriteSlack*wordBytes < into && into < offset+clockSlack*wordBytes
	}
	if !s.counting || into < 0 || into > offset-s.head {
		return false
	}
	if task != s.tasks[0] && task != math.MaxUint32 {
		s.tasks[1] = task
	}
	s.longest = max(s.longest, into)
	for distance := offset - into - s.head; distance != 0; {
		s.cycle, distance = distance, s.cycle%distance
	}
	return true
}

// takeChain takes random data: words that each follow from the one before.
func (s *survey) takeChain(data []byte) int {
	n := wordBytes
	for word := le.Uint64(data); n+wordBytes <= len(data) && le.Uint64(data[n:]) == nextInChain(word) && nextInChain(word) != 0; n += wordBytes {
		word = nextInChain(word)
	}
	if n == wordBytes && !startsChain(le.Uint64(data)) {
		// A window can open on a transfer's last word.
		if next, _ := wordAt(data, 1); len(data) != windowBytes || !startsChain(next) {
			return 0
		}
	}
	s.proved = true
	return n
}

// startsChain reports whether word follows from a 31-bit number, as a transfer's first does.
func startsChain(word uint64) bool {
	const inverse = 0x6208001000040001 // of chainMultiplier, modulo 2^64
	for dropped := range uint64(8) {
		if (word<<3|dropped)*inverse < 1<<31 && word != 0 && word>>61 == 0 {
			return true
		}
	}
	return false
}

// repeats reports whether data starts with the incompressible word of some seed.
func (s *survey) repeats(data []byte) bool {
	word, _ := wordAt(data, 0)
	if next, _ := wordAt(data, 1); word == s.repeated || next != word || word == 0 || s.searches == searchLimit {
		return word == s.repeated && word != 0
	}
	// The word's top bits are bits 16 to 26 of the state, and higher ones never show.
	for low := range uint32(1 << 16) {
		state := randR(uint32(word>>52)<<16 | low)
		if (word>>52<<20|state.bits(10)<<10|state.bits(10))<<32|state.next() == word {
			s.repeated, s.proved = word, true
			return true
		}
	}
	s.searches++
	return false
}

// takeOldPairs takes the data of IOR 3.3: task and signature in even words, and in
// odd words their own offset.
func (s *survey) takeOldPairs(data []byte) int {
	const pairBytes, fewest = 2 * wordBytes, 4
	mark, _ := wordAt(data, 0)
	first, _ := wordAt(data, 1)
	if !isTaskWord(mark) || uint32(mark) == 0 || first%wordBytes != 0 {
		return 0
	}
	n := 0
	for n+pairBytes <= len(data) && le.Uint64(data[n:]) == mark && le.Uint64(data[n+wordBytes:]) == first+uint64(n) {
		n += pairBytes
	}
	// A short run, cut by the window's edge or a transfer's, needs a long one before it.
	if n < fewest*pairBytes && uint32(mark) != s.oldSignature {
		return 0
	}
	s.proved, s.oldSignature = true, uint32(mark)
	return n
}
