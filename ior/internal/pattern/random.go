package pattern

import "math/bits"

// libcRandom gives the same stream as srand and rand of the GNU C library, on which
// IOR's orders, and so the bytes of its shuffled shared files, depend.
type libcRandom struct {
	ring [32]uint32 // the latest values of v[i] = v[i-31] + v[i-3]
	next uint
}

func newLibcRandom(seed int32) libcRandom {
	const (
		modulus   = 1<<31 - 1
		lag       = 31
		discarded = 310
	)
	if seed == 0 {
		seed = 1
	}
	var r libcRandom
	value := int64(seed)
	for ; r.next < lag; r.next++ {
		r.ring[r.next] = uint32(value)
		value = (16807*value%modulus + modulus) % modulus
	}
	for range 3 {
		r.ring[r.next%32] = r.ring[(r.next-lag)%32]
		r.next++
	}
	for range discarded {
		r.draw()
	}
	return r
}

func (r *libcRandom) draw() uint32 {
	value := r.ring[(r.next-31)%32] + r.ring[(r.next-3)%32]
	r.ring[r.next%32] = value
	r.next++
	return value >> 1
}

// below is rand() % limit, for a limit under 2^31.
func (r *libcRandom) below(limit int) int { return int(r.draw() % uint32(limit)) }

// blockRandom is the generator that picks IOR's random blocks.
type blockRandom struct{ high, low uint64 }

func (r *blockRandom) draw() uint64 {
	r.low *= 0x866458cd56f5e605
	r.high = r.high*0x0fc94e3bf4e9ab32 + r.low>>32
	return r.high
}

// permutation is a seeded shuffle of 0 to size-1 that needs no table.
type permutation struct {
	size, mask uint64
	shift      int
	keys       [4]uint64
}

func newPermutation(size int64, seed uint64) permutation {
	width := max(bits.Len64(uint64(size)-1), 4) // narrower words mix badly
	p := permutation{size: uint64(size), mask: 1<<width - 1, shift: (width + 1) / 2}
	for i := range p.keys {
		seed = mix(seed + 0x9e3779b97f4a7c15)
		p.keys[i] = seed
	}
	return p
}

// at applies a bijection on a power of two until the value falls in range. Starting in
// range, that ends, and is a bijection too.
func (p *permutation) at(index int64) int64 {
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

// mix is the output function of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
