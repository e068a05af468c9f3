package payload

// The portable inner loops. Vector versions must give the same results.

// fillKeyedPortable sets word i of data, whole keys long, to noise[i] + k[i mod 4].
func fillKeyedPortable(data []byte, noise []uint64, k *key) {
	k0, k1, k2, k3 := k[0], k[1], k[2], k[3]
	for i := range len(data) / keyBytes {
		out, in := (*[keyBytes]byte)(data[i*keyBytes:]), (*key)(noise[i*keyWords:])
		le.PutUint64(out[0:], in[0]+k0)
		le.PutUint64(out[8:], in[1]+k1)
		le.PutUint64(out[16:], in[2]+k2)
		le.PutUint64(out[24:], in[3]+k3)
	}
}

// matchKeyedPortable reports whether data is what fillKeyedPortable makes.
func matchKeyedPortable(data []byte, noise []uint64, k *key) bool {
	k0, k1, k2, k3 := k[0], k[1], k[2], k[3]
	var wrong uint64
	for i := range len(data) / keyBytes {
		got, in := (*[keyBytes]byte)(data[i*keyBytes:]), (*key)(noise[i*keyWords:])
		wrong |= (le.Uint64(got[0:]) ^ (in[0] + k0)) | (le.Uint64(got[8:]) ^ (in[1] + k1)) |
			(le.Uint64(got[16:]) ^ (in[2] + k2)) | (le.Uint64(got[24:]) ^ (in[3] + k3))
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
