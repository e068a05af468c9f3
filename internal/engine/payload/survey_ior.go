package payload

import (
	"bytes"
	"cmp"
	"math"
)

func (s *survey) takeIOR(window []byte, at int, offset int64) int {
	data := window[at:]
	word, ok := wordAt(data, 0)
	if !ok {
		return takeCutWord(window, at)
	}
	if n := cmp.Or(s.takeChain(data, at == 0), s.takeOldPairs(data)); n > 0 {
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
	if previous, _ := wordAt(window[max(at-wordBytes, 0):], 0); s.stamped || (previous == 0 && offset == wordBytes) {
		index = 1
	}
	n := runLength(data, ramp{first: word, step: 1})
	if !s.count(word, offset, index) || !s.count(le.Uint64(data[n-wordBytes:]), offset+int64(n-wordBytes), 0) {
		return 0
	}
	// A user's list of recent times has short runs that start anywhere.
	cut := at == 0 || at+n == windowBytes
	if s.fromClock && n < shortestRun && !cut && (uint32(word)-s.signature)%blockWords > 1 {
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
	switch {
	case !looksLikeStamp(word):
		return false
	case s.followsStamp(data[wordBytes:]):
		return true
	case !s.counting && s.repeated == 0:
		first := !s.stamped && uint32(after) == uint32(next)+1 && uint32(next) != uint32(word)+1
		s.stamped = s.stamped || first
		return first
	}
	// A stamp can also be the last word of a window, of the data, or of a transfer.
	return next == 0 || (looksLikeStamp(next) && (after == 0 || s.followsStamp(data[2*wordBytes:])))
}

func looksLikeStamp(word uint64) bool { return word%wordBytes == 0 && word>>32 < taskLimit }

func (s *survey) followsStamp(data []byte) bool {
	word, _ := wordAt(data, 0)
	return s.repeats(data) || (word != 0 && s.counting && (uint32(word)-s.signature)%blockWords == 1)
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
		s.counting = s.signature != 0 // -G 0 means the clock
	}
	into := int64(int32(uint32(word)-s.signature)) * wordBytes
	if s.fromClock {
		return -rewriteSlack*wordBytes < into && into <= offset-s.head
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
func (s *survey) takeChain(data []byte, atEdge bool) int {
	n := wordBytes
	for word := le.Uint64(data); n+wordBytes <= len(data) && le.Uint64(data[n:]) == nextInChain(word) && nextInChain(word) != 0; n += wordBytes {
		word = nextInChain(word)
	}
	// A window can open on a transfer's last word.
	first := le.Uint64(data)
	if n == wordBytes && !startsChain(first) && (!atEdge || !s.chained || first>>61 != 0 || isTaskWord(first)) {
		return 0
	}
	s.proved, s.chained = true, true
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
	next, _ := wordAt(data, 1)
	switch likely := next == word || !isTaskWord(word) || (s.repeated != 0 && len(data) == wordBytes); {
	case word == s.repeated:
		return word != 0
	case !likely || word == 0 || s.searches == searchLimit:
		return false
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
