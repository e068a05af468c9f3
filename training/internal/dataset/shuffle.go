package dataset

import "math/bits"

const (
	rounds = 6
	golden = 0x9e3779b97f4a7c15
	// minHalf keeps the network wide enough to reach every order of a handful of items.
	minHalf = 4
)

// permutation is a seeded order of the numbers below a count, in constant memory. It is a Feistel
// network, which is one-to-one whatever its keys, applied again until the result is in range.
// The zero permutation leaves the order alone.
type permutation struct {
	count uint64
	half  int // bits in each half of the network
	keys  [rounds]uint64
}

// newPermutation returns the order that a seed and an epoch give to count items.
func newPermutation(count int64, seed uint64, epoch int) permutation {
	p := permutation{count: uint64(count), half: max(minHalf, (bits.Len64(uint64(count))+1)/2)}
	state := hash(seed, uint64(epoch))
	for i := range p.keys {
		p.keys[i] = hash(state, uint64(i))
	}
	return p
}

// at returns the item at a position, which must be below the count.
func (p *permutation) at(position int64) int64 {
	if p.count == 0 {
		return position
	}
	mask := uint64(1)<<p.half - 1
	value := uint64(position)
	for {
		left, right := value>>p.half, value&mask
		for _, key := range p.keys {
			left, right = right, left^mix(right+key)&mask
		}
		if value = left<<p.half | right; value < p.count {
			return int64(value)
		}
	}
}

// hash returns 64 random-looking bits for a seed and an index. Stored data sets depend on it.
func hash(seed, index uint64) uint64 { return mix(mix(seed+golden) + (index+1)*golden) }

// mix is SplitMix64's finaliser.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
