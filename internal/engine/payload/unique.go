package payload

// Unique data is a stored format: other builds must make and verify the same bytes.
//
// Word i of a 4 KiB block is pool[i] + key[i mod 4]. The pool is fixed noise, small
// enough to stay in the first-level cache. The key is a hash of seed, file and block
// number, followed by those three, each masked by that hash. So no two blocks share
// a run of bytes, and any four words in a row tell where they belong.

const (
	keyWords = 4
	keyBytes = keyWords * wordBytes
	golden   = 0x9e3779b97f4a7c15
)

type key [keyWords]uint64

var pool = func() (words [blockWords]uint64) {
	for i := range words {
		words[i] = mix(uint64(i+1) * golden)
	}
	return words
}()

// mix is the finaliser of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

type unique struct {
	seed, file uint64
	stream     uint64 // hash of the two
}

func streamOf(seed, file uint64) uint64 { return mix(mix(seed+golden) + file) }

// NewUnique returns data that neither compresses nor deduplicates. Every byte depends
// only on seed, file and its offset, so buffers may have any offset and length.
func NewUnique(seed, file uint64) Pattern { return &unique{seed, file, streamOf(seed, file)} }

func blockHash(stream, block uint64) uint64 { return mix(stream + block*golden) }

func (u *unique) setKey(k *key, offset int64) {
	block := uint64(offset) / blockBytes
	hash := blockHash(u.stream, block)
	k[0], k[1], k[2], k[3] = hash, u.seed^mix(hash+1), u.file^mix(hash+2), block^mix(hash+3)
}

func (k *key) byteAt(inBlock int) byte {
	i := inBlock / wordBytes
	return byte((pool[i] + k[i%keyWords]) >> (8 * (inBlock % wordBytes)))
}

// split cuts a piece of a block into whole keys' lengths, data[from:to], and the bytes around them.
func split(start, length int) (from, to int) {
	from = min(-start&(keyBytes-1), length)
	return from, from + (length-from)&^(keyBytes-1)
}

func (*unique) Constant() bool { return false }
func (*unique) Prime([]byte)   {}

func (u *unique) Fill(buffer []byte, offset int64) {
	var k key
	for len(buffer) > 0 {
		start := int(offset & (blockBytes - 1))
		piece := buffer[:min(len(buffer), blockBytes-start)]
		u.setKey(&k, offset)
		from, to := split(start, len(piece))
		for at := range from {
			piece[at] = k.byteAt(start + at)
		}
		fillKeyed(piece[from:to], pool[(start+from)/wordBytes:], &k)
		for at := to; at < len(piece); at++ {
			piece[at] = k.byteAt(start + at)
		}
		buffer, offset = buffer[len(piece):], offset+int64(len(piece))
	}
}

func (u *unique) Check(buffer []byte, offset int64) int {
	var k key
	for done := 0; done < len(buffer); {
		start := int((offset + int64(done)) & (blockBytes - 1))
		piece := buffer[done:min(len(buffer), done+blockBytes-start)]
		u.setKey(&k, offset+int64(done))
		from, to := split(start, len(piece))
		if !matchKeyed(piece[from:to], pool[(start+from)/wordBytes:], &k) {
			from, to = 0, 0 // look for the wrong byte one by one
		}
		if wrong := k.mismatch(piece[:from], start); wrong >= 0 {
			return done + wrong
		}
		if wrong := k.mismatch(piece[to:], start+to); wrong >= 0 {
			return done + to + wrong
		}
		done += len(piece)
	}
	return -1
}

func (k *key) mismatch(data []byte, start int) int {
	for at, got := range data {
		if got != k.byteAt(start+at) {
			return at
		}
	}
	return -1
}

// place is where a byte of unique data belongs.
type place struct {
	seed, file uint64
	offset     int64
}

// identify tells where data belongs, if it starts with four whole words of one unique block.
func identify(data []byte) (place, bool) {
	for first := 0; first+keyWords <= blockWords && len(data) >= keyBytes; first++ {
		var k key
		for i := first; i < first+keyWords; i++ {
			k[i%keyWords] = le.Uint64(data[(i-first)*wordBytes:]) - pool[i]
		}
		seed, file, block := k[1]^mix(k[0]+1), k[2]^mix(k[0]+2), k[3]^mix(k[0]+3)
		if blockHash(streamOf(seed, file), block) == k[0] {
			return place{seed, file, int64(block)*blockBytes + int64(first)*wordBytes}, true
		}
	}
	return place{}, false
}
