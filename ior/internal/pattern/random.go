package pattern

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
