package payload

// The portable inner loops. Vector versions must give the same results.

// fillKeyedPortable sets word i of data, whole keys long, to noise[i] + k[i mod 4].
func fillKeyedPortable(data []byte, noise []uint64, k *key) {
	k0, k1, k2, k3 := k[0], k[1], k[2], k[3]
	for ; len(data) > 2*keyBytes && len(noise) > 2*keyWords; data, noise = data[2*keyBytes:], noise[2*keyWords:] {
		le.PutUint64(data[0:8], noise[0]+k0)
		le.PutUint64(data[8:16], noise[1]+k1)
		le.PutUint64(data[16:24], noise[2]+k2)
		le.PutUint64(data[24:32], noise[3]+k3)
		le.PutUint64(data[32:40], noise[4]+k0)
		le.PutUint64(data[40:48], noise[5]+k1)
		le.PutUint64(data[48:56], noise[6]+k2)
		le.PutUint64(data[56:64], noise[7]+k3)
	}
	for i := range len(data) / wordBytes {
		le.PutUint64(data[i*wordBytes:], noise[i]+k[i%keyWords])
	}
}

// matchKeyedPortable reports whether data is what fillKeyedPortable makes.
func matchKeyedPortable(data []byte, noise []uint64, k *key) bool {
	k0, k1, k2, k3 := k[0], k[1], k[2], k[3]
	var wrong uint64
	for ; len(data) > keyBytes && len(noise) > keyWords; data, noise = data[keyBytes:], noise[keyWords:] {
		wrong |= (le.Uint64(data[0:8]) ^ (noise[0] + k0)) | (le.Uint64(data[8:16]) ^ (noise[1] + k1)) |
			(le.Uint64(data[16:24]) ^ (noise[2] + k2)) | (le.Uint64(data[24:32]) ^ (noise[3] + k3))
	}
	for i := range len(data) / wordBytes {
		wrong |= le.Uint64(data[i*wordBytes:]) ^ (noise[i] + k[i%keyWords])
	}
	return wrong == 0
}

// matchRampPortable returns a number of leading bytes, in whole words, that are on
// the ramp. It may stop a little short of the end or of the first wrong word.
func matchRampPortable(data []byte, r ramp) int {
	at := 0
	for next := r.first; at+keyBytes <= len(data); at, next = at+keyBytes, next+4*r.step {
		got := (*[keyBytes]byte)(data[at:])
		if (le.Uint64(got[0:])^(r.high|next))|(le.Uint64(got[8:])^(r.high|(next+r.step)))|
			(le.Uint64(got[16:])^(r.high|(next+2*r.step)))|(le.Uint64(got[24:])^(r.high|(next+3*r.step))) != 0 {
			break
		}
	}
	return at
}
