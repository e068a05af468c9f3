// Package shuffle puts any number of things in a seeded random order, with no table.
package shuffle

import "math/bits"

// Permutation is a shuffle of the numbers from 0 to one below its size.
type Permutation struct {
	size, mask uint64
	shift      int
	keys       [4]uint64
}

// New returns the permutation that a seed gives.
func New(size int64, seed uint64) Permutation {
	width := max(bits.Len64(uint64(size)-1), 4) // narrower words mix badly
	p := Permutation{size: uint64(size), mask: 1<<width - 1, shift: (width + 1) / 2}
	for i := range p.keys {
		seed = Mix(seed + 0x9e3779b97f4a7c15)
		p.keys[i] = seed
	}
	return p
}

// Size is how many numbers the permutation holds.
func (p *Permutation) Size() int64 { return int64(p.size) }

// At applies a bijection on a power of two until the value falls in range. Starting in
// range, that ends, and is a bijection too.
func (p *Permutation) At(index int64) int64 {
	value := uint64(index)
	for {
		for _, key := range &p.keys {
			value = (value*0xd1342543de82ef95 + key) & p.mask
			value ^= value >> p.shift
		}
		if value < p.size {
			return int64(value)
		}
	}
}

// Mix spreads each bit of a number over all of them. It is the output function of SplitMix64.
func Mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
