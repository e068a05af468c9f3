package payload

import (
	"encoding/binary"
	"fmt"
)

const (
	wordBytes  = 8
	blockBytes = 4096 // IOR stamps, and unique data changes its key, at this spacing
	blockWords = blockBytes / wordBytes
)

var le = binary.LittleEndian

// IOR returns one of IOR's four patterns, byte for byte, for the data of one task.
// Buffers are whole transfers, a multiple of 8 bytes long. Unique data depends on
// the file and not on the task, so it comes from NewUnique.
func IOR(kind Kind, signature int32, task int) Pattern {
	high := uint64(task) << 32
	switch kind {
	case Timestamp, Offset:
		return &rampPattern{ramp: ramp{first: uint64(signature), step: 1, high: high}, task: high, stamped: kind == Offset}
	case Incompressible:
		return &rampPattern{ramp: ramp{first: repeatedWord(uint32(signature) + uint32(task))}, task: high, stamped: true}
	case Random:
		return &chainPattern{seed: uint32(signature) + uint32(task)}
	default:
		panic(fmt.Sprintf("payload: %v is not one of IOR's patterns", kind))
	}
}

// ramp is the sequence of words high | (first + i*step).
type ramp struct{ first, step, high uint64 }

func (r ramp) word(i int) uint64 { return r.high | (r.first + uint64(i)*r.step) }

// from drops the first i words.
func (r ramp) from(i int) ramp { return ramp{r.first + uint64(i)*r.step, r.step, r.high} }

// mismatch returns the index of the first byte that is not on the ramp, or -1.
func (r ramp) mismatch(data []byte) int {
	for at := matchRamp(data, r); at+wordBytes <= len(data); at += wordBytes {
		if got, want := le.Uint64(data[at:]), r.word(at/wordBytes); got != want {
			return at + firstDifference(got, want)
		}
	}
	return -1
}

// rampPattern is timestamp, offset and incompressible: the same words in every
// transfer, with or without a stamp of the file offset in each 4 KiB.
type rampPattern struct {
	ramp
	task    uint64 // in the upper half
	stamped bool
}

func (p *rampPattern) Constant() bool { return !p.stamped }

func (p *rampPattern) Prime(buffer []byte) {
	for i := range len(buffer) / wordBytes {
		le.PutUint64(buffer[i*wordBytes:], p.word(i))
	}
}

func (p *rampPattern) stamp(offset int64, at int) uint64 {
	return p.task | uint64(uint32(offset)*uint32(at/blockBytes+1))
}

func (p *rampPattern) Fill(buffer []byte, offset int64) {
	for at := 0; p.stamped && at+wordBytes <= len(buffer); at += blockBytes {
		le.PutUint64(buffer[at:], p.stamp(offset, at))
	}
}

func (p *rampPattern) Check(buffer []byte, offset int64) int {
	if !p.stamped {
		return p.mismatch(buffer)
	}
	for at := 0; at+wordBytes <= len(buffer); at += blockBytes {
		if got, want := le.Uint64(buffer[at:]), p.stamp(offset, at); got != want {
			return at + firstDifference(got, want)
		}
		rest := at + wordBytes
		if wrong := p.from(rest / wordBytes).mismatch(buffer[rest:min(at+blockBytes, len(buffer))]); wrong >= 0 {
			return rest + wrong
		}
	}
	return -1
}

func (p *rampPattern) Explain(buffer []byte, offset int64, index int) string {
	at := index - index%wordBytes
	if p.stamped && at%blockBytes == 0 {
		return explainWord(buffer[at:], p.stamp(offset, at))
	}
	return explainWord(buffer[at:], p.word(at/wordBytes))
}

// chainPattern is random: each word follows from the one before.
type chainPattern struct{ seed uint32 }

const chainMultiplier = 0x9e37fffffffc0001

func nextInChain(word uint64) uint64 { return word * chainMultiplier >> 3 }

func (p *chainPattern) start(offset int64) uint64 {
	state := randR(p.seed + uint32(offset))
	return state.next()
}

func (*chainPattern) Constant() bool { return false }
func (*chainPattern) Prime([]byte)   {}

func (p *chainPattern) Fill(buffer []byte, offset int64) {
	for word := p.start(offset); len(buffer) >= wordBytes; buffer = buffer[wordBytes:] {
		word = nextInChain(word)
		le.PutUint64(buffer, word)
	}
}

func (p *chainPattern) Check(buffer []byte, offset int64) int {
	previous := p.start(offset)
	for rest := buffer; len(rest) >= wordBytes; rest = rest[wordBytes:] {
		got, want := le.Uint64(rest), nextInChain(previous)
		if got != want {
			return len(buffer) - len(rest) + firstDifference(got, want)
		}
		previous = got // the word read, not the word computed, so that multiplications overlap
	}
	return -1
}

func (p *chainPattern) Explain(buffer []byte, offset int64, index int) string {
	at, previous := index-index%wordBytes, p.start(offset)
	if at > 0 {
		previous = le.Uint64(buffer[at-wordBytes:])
	}
	return explainWord(buffer[at:], nextInChain(previous))
}

// randR is the state of glibc's rand_r.
type randR uint32

func (r *randR) bits(count int) uint64 {
	*r = *r*1103515245 + 12345
	return uint64(*r>>16) & (1<<count - 1)
}

func (r *randR) next() uint64 { return r.bits(11)<<20 | r.bits(10)<<10 | r.bits(10) }

// repeatedWord is the one word of IOR's incompressible pattern.
func repeatedWord(seed uint32) uint64 {
	state := randR(seed)
	return state.next()<<32 | state.next()
}
