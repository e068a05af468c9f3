package payload

import "golang.org/x/sys/cpu"

// strideBytes is what one turn of a vector loop covers.
const strideBytes = 128

// useAVX2 is false under GODEBUG=cpu.avx2=off too.
var useAVX2 = cpu.X86.HasAVX2

// vectorPart returns how many leading bytes the vector loops take.
func vectorPart(data []byte) int {
	if !useAVX2 {
		return 0
	}
	return len(data) &^ (strideBytes - 1)
}

func fillKeyed(data []byte, noise []uint64, k *key) {
	n := vectorPart(data)
	if n > 0 {
		fillKeyedAVX2(&data[0], n, &noise[0], k)
	}
	if n < len(data) {
		fillKeyedPortable(data[n:], noise[n/wordBytes:], k)
	}
}

func matchKeyed(data []byte, noise []uint64, k *key) bool {
	n := vectorPart(data)
	if n > 0 && !matchKeyedAVX2(&data[0], n, &noise[0], k) {
		return false
	}
	return n == len(data) || matchKeyedPortable(data[n:], noise[n/wordBytes:], k)
}

func matchRamp(data []byte, r ramp) int {
	n := vectorPart(data)
	if n > 0 {
		start := key{r.first, r.first + r.step, r.first + 2*r.step, r.first + 3*r.step}
		n = matchRampAVX2(&data[0], n, &start, keyWords*r.step, r.high)
	}
	return n + matchRampPortable(data[n:], r.from(n/wordBytes))
}

// In all three, length is a positive multiple of strideBytes.

//go:noescape
func fillKeyedAVX2(data *byte, length int, noise *uint64, k *key)

//go:noescape
func matchKeyedAVX2(data *byte, length int, noise *uint64, k *key) bool

//go:noescape
func matchRampAVX2(data *byte, length int, start *key, step, high uint64) int
