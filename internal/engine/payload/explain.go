package payload

import (
	"bytes"
	"fmt"
	"math/bits"
)

// firstDifference returns the index of the first byte in which two little-endian words differ.
func firstDifference(a, b uint64) int { return bits.TrailingZeros64(a^b) / 8 }

// startsWithZeros reports whether data opens with a key's length of zeros, or holds nothing else.
func startsWithZeros(data []byte) bool {
	data = data[:min(len(data), keyBytes)]
	return bytes.Count(data, []byte{0}) == len(data)
}

// explainWord describes data that should have started with the word want.
func explainWord(data []byte, want uint64) string {
	if startsWithZeros(data) {
		return "zeros"
	}
	if _, ok := identify(data); ok {
		return "unique data (written with -l unique)"
	}
	return fmt.Sprintf("the word %#016x in place of %#016x", le.Uint64(data), want)
}

func (u *unique) Explain(buffer []byte, offset int64, index int) string {
	rest := buffer[index:]
	if startsWithZeros(rest) {
		return "zeros"
	}
	found, ok := identifyNear(buffer, index)
	switch {
	case !ok && u.resumes(rest, offset+int64(index)):
		return "damaged bytes"
	case !ok:
		return "other data (not written with -l unique, or overwritten since)"
	case found.seed != u.seed:
		return "data of another run (stale, or written with another seed)"
	case found.file != u.file:
		return fmt.Sprintf("data of another file of this run (file %d, offset %d)", found.file, found.offset)
	case found.offset != offset+int64(index):
		return fmt.Sprintf("another block of this file (the data of offset %d)", found.offset)
	default:
		return "damaged bytes"
	}
}

// resumes reports whether the right data goes on within the next 4 KiB, or there is too little to tell.
func (u *unique) resumes(data []byte, offset int64) bool {
	const stretch = 2 * wordBytes
	for at := 0; at+stretch <= min(len(data), blockBytes); at += stretch {
		if u.Check(data[at:at+stretch], offset+int64(at)) < 0 {
			return true
		}
	}
	return len(data) < 2*keyBytes
}

// identifyNear finds where the byte at index was meant to be, from the bytes that follow it.
func identifyNear(buffer []byte, index int) (place, bool) {
	// The second key's length serves where the first straddles two blocks.
	for skip := 0; skip < 2*keyBytes && index+skip < len(buffer); skip++ {
		if found, ok := identify(buffer[index+skip:]); ok {
			found.offset -= int64(skip)
			return found, true
		}
	}
	return place{}, false
}
