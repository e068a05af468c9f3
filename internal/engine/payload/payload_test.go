package payload

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"github.com/mlior/mlior/internal/target"
)

func patternOf(kind Kind, signature int32, task int) Pattern {
	if kind == Unique {
		return NewUnique(uint64(signature), uint64(task))
	}
	return IOR(kind, signature, task)
}

func made(pattern Pattern, offset int64, length int) []byte {
	buffer := make([]byte, length)
	pattern.Prime(buffer)
	pattern.Fill(buffer, offset)
	return buffer
}

// sharedFile returns what a run writes: tasks take turns, one transfer each.
func sharedFile(kind Kind, signature int32, tasks, transferBytes, transfers int) (file []byte) {
	for i := range transfers {
		pattern := patternOf(kind, signature, i%tasks)
		if kind == Unique {
			pattern = patternOf(kind, signature, 0)
		}
		file = append(file, made(pattern, int64(len(file)), transferBytes)...)
	}
	return file
}

// The digests are of files that IOR 4.1.0+dev wrote on 3 tasks with -t 47008 -b 47008 -s 2.
func TestIORPatternsMatchIORsFiles(t *testing.T) {
	for _, c := range []struct {
		kind      Kind
		signature int32
		digest    string
	}{
		{Timestamp, 7, "c9f16dfebfc7b3179e8453f84b31f820"},
		{Timestamp, -100, "7f6e1d4e700642b8f6375dd17bdfad9d"},
		{Offset, 7, "6854e701ee6cff323ef4dfaba4d9631b"},
		{Offset, -100, "20ce73f9f018ae9dbfb41206d359e4e8"},
		{Incompressible, 7, "58d26eb0d2ccc6d4057e0e71f6783133"},
		{Incompressible, -100, "7476b01d3cf158f6d6ed0b04dae432fd"},
		{Random, 7, "f68b11bdd8d0fbe022eff79569b51413"},
		{Random, -100, "fa3f1b5374976bf8eabefdf35eb53a8d"},
	} {
		if got := fmt.Sprintf("%x", sha256.Sum256(sharedFile(c.kind, c.signature, 3, 47008, 6))); !strings.HasPrefix(got, c.digest) {
			t.Errorf("-l %v -G %d: got %s, want %s", c.kind, c.signature, got, c.digest)
		}
	}
}

// Files outlive builds, so these values must never change.
func TestUniqueFormatIsPinned(t *testing.T) {
	for _, c := range []struct {
		seed, file uint64
		offset     int64
		length     int
		digest     string
	}{
		{0, 0, 0, 4096, "7f375afdec044a26af1625011f180761"},
		{1, 2, 4093, 47008, "f945e83dbf74c114acccf76729698f47"},
		{0xffffffffffffffff, 1 << 40, 1<<50 + 7, 10000, "104eea4c0c62678469099fdcf9f507be"},
	} {
		if got := fmt.Sprintf("%x", sha256.Sum256(made(NewUnique(c.seed, c.file), c.offset, c.length))); !strings.HasPrefix(got, c.digest) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestUniqueIsTheSameAtAnyOffsetAndLength(t *testing.T) {
	pattern := NewUnique(3, 4)
	whole := made(pattern, 0, 5*blockBytes)
	rapid.Check(t, func(t *rapid.T) {
		from := rapid.IntRange(0, len(whole)).Draw(t, "from")
		to := rapid.IntRange(from, len(whole)).Draw(t, "to")
		if !bytes.Equal(made(pattern, int64(from), to-from), whole[from:to]) || pattern.Check(whole[from:to], int64(from)) >= 0 {
			t.Fatal("the piece differs from the whole")
		}
	})
}

func TestCheckFindsEveryWrongByte(t *testing.T) {
	for kind := Timestamp; kind <= Unique; kind++ {
		pattern, offset := patternOf(kind, -300, 2), int64(47008)
		if kind == Unique {
			offset += 3
		}
		buffer := made(pattern, offset, blockBytes+328)
		if wrong := pattern.Check(buffer, offset); wrong >= 0 {
			t.Fatalf("%v: right data is wrong at %d", kind, wrong)
		}
		for at := range buffer {
			buffer[at] ^= 1 << (at % 7)
			if wrong := pattern.Check(buffer, offset); wrong != at {
				t.Fatalf("%v: a flipped bit at %d was found at %d", kind, at, wrong)
			}
			buffer[at] ^= 1 << (at % 7)
		}
		if n := testing.AllocsPerRun(5, func() { pattern.Fill(buffer, offset); pattern.Check(buffer, offset) }); n > 0 {
			t.Errorf("%v allocates", kind)
		}
	}
}

func TestVectorAndPortableLoopsAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		k := key(rapid.SliceOfN(rapid.Uint64(), keyWords, keyWords).Draw(t, "key"))
		fast := make([]byte, keyBytes*rapid.IntRange(1, blockBytes/keyBytes).Draw(t, "keys"))
		slow, at := slices.Clone(fast), rapid.IntRange(0, len(fast)-1).Draw(t, "at")
		fillKeyed(fast, pool[:], &k)
		fillKeyedPortable(slow, pool[:], &k)
		if !bytes.Equal(fast, slow) || !matchKeyedPortable(fast, pool[:], &k) {
			t.Fatal("the bytes differ")
		}
		if fast[at]++; matchKeyed(fast, pool[:], &k) || matchKeyedPortable(fast, pool[:], &k) {
			t.Fatal("a wrong byte passed")
		}
		r := ramp{k[0], 1, k[1]}
		(&rampPattern{ramp: r}).Prime(slow)
		if slow[at]++; matchRamp(slow, r) != at&^(keyBytes-1) || matchRampPortable(slow, r) != at&^(keyBytes-1) {
			t.Fatal("the ramp ends elsewhere")
		}
	})
}

func TestReducibleTellsWhatCompresses(t *testing.T) {
	encoder, err := zstd.NewWriter(nil, zstd.WithWindowSize(8<<20), zstd.WithEncoderConcurrency(1))
	if err != nil {
		t.Fatal(err)
	}
	for kind := Timestamp; kind <= Unique; kind++ {
		file := sharedFile(kind, 7, 2, 64<<10, 32)
		if kind == Unique { // another file, and another run, side by side with the first
			file = slices.Concat(file, made(NewUnique(7, 1), 0, 1<<20), made(NewUnique(8, 0), 0, 1<<20))
		}
		if shrank := len(encoder.EncodeAll(file, nil)) < len(file); shrank != kind.Reducible(target.Geometry{Tasks: 2, BlockBytes: 64 << 10, TransferBytes: 64 << 10, Segments: 16}) {
			t.Errorf("%v: shrank is %v", kind, shrank)
		}
	}
}

func TestReducibleTellsWhenRandomTransfersRepeat(t *testing.T) {
	for g, want := range map[target.Geometry]bool{
		{Tasks: 1, BlockBytes: 128 << 20, TransferBytes: 1 << 20, Segments: 1}: false,
		{Tasks: 1, BlockBytes: 129 << 20, TransferBytes: 1 << 20, Segments: 1}: true,
		{Tasks: 1, BlockBytes: 3 << 20, TransferBytes: 1 << 20, Segments: 43}:  true,
		{Tasks: 64, BlockBytes: 1 << 20, TransferBytes: 1 << 20, Segments: 2}:  false,
		{Tasks: 64, BlockBytes: 1 << 20, TransferBytes: 1 << 20, Segments: 3}:  true,
		{Tasks: 3, BlockBytes: 47008, TransferBytes: 47008, Segments: 10000}:   false,
	} {
		pattern, seen, repeats := IOR(Random, 7, 0), map[string]bool{}, false
		for at := int64(0); at < g.BlockBytes*g.Segments; at += g.TransferBytes {
			start := string(made(pattern, at/g.BlockBytes*g.BlockBytes*int64(g.Tasks)+at%g.BlockBytes, keyBytes))
			repeats, seen[start] = repeats || seen[start], true
		}
		if got := Random.Reducible(g); got != want || repeats != want {
			t.Errorf("%+v: reducible is %v and repeats is %v, want %v", g, got, repeats, want)
		}
	}
}

func TestExplain(t *testing.T) {
	const offset, length = 10*blockBytes + 5, 3 * blockBytes
	pattern := NewUnique(1, 2)
	right := made(pattern, offset, length)
	for _, c := range []struct {
		found []byte
		want  string
	}{
		{make([]byte, 512), "zeros"},
		{made(pattern, 81920, blockBytes), "another block of this file (the data of offset 81920)"},
		{made(pattern, 4090, 512), "another block of this file (the data of offset 4090)"},
		{made(NewUnique(1, 9), 12288, 512), "another file of this run (file 9, offset 12288)"},
		{made(NewUnique(5, 2), offset+1000, 512), "another run"},
		{[]byte{^right[1000]}, "damaged bytes"},
		{bytes.Repeat([]byte("x"), 300), "damaged bytes"},
		{bytes.Repeat([]byte("text "), 2000), "other data"},
	} {
		buffer := slices.Clone(right)
		copy(buffer[1000:], c.found)
		if wrong := pattern.Check(buffer, offset); wrong != 1000 || !strings.Contains(pattern.Explain(buffer, offset, wrong), c.want) {
			t.Errorf("got %q at %d, want %q", pattern.Explain(buffer, offset, wrong), wrong, c.want)
		}
	}
	for want, found := range map[string][]byte{
		"zeros":     make([]byte, 64),
		"-l unique": right[3:67],
		"the word 0x0000000200000007 in place of 0x0000000100000007": made(IOR(Timestamp, 7, 2), 0, 64),
	} {
		if timestamp := IOR(Timestamp, 7, 1); !strings.Contains(timestamp.Explain(found, 0, timestamp.Check(found, 0)), want) {
			t.Errorf("got %q, want %q", timestamp.Explain(found, 0, 0), want)
		}
	}
}

func TestParseKindGoesByTheFirstLetter(t *testing.T) {
	for text, want := range map[string]Kind{"t": Timestamp, "Offset": Offset, "i": Incompressible, "rand": Random, "UNIQUE": Unique} {
		if got, err := ParseKind(text); got != want || err != nil {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "zeros"} {
		if _, err := ParseKind(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
