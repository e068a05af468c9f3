package payload

import "testing"

func eachPattern(b *testing.B, run func(*testing.B, Pattern, []byte)) {
	for kind := Timestamp; kind <= Unique; kind++ {
		b.Run(kind.String(), func(b *testing.B) {
			pattern := patternOf(kind, 7, 1)
			buffer := made(pattern, 0, 1<<20)
			b.SetBytes(int64(len(buffer)))
			run(b, pattern, buffer)
		})
	}
}

func BenchmarkFill(b *testing.B) {
	eachPattern(b, func(b *testing.B, pattern Pattern, buffer []byte) {
		for b.Loop() {
			pattern.Fill(buffer, 0)
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	eachPattern(b, func(b *testing.B, pattern Pattern, buffer []byte) {
		for b.Loop() {
			if pattern.Check(buffer, 0) >= 0 {
				b.Fatal("right data failed the check")
			}
		}
	})
}
