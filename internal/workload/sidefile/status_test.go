package sidefile

import (
	"testing"

	"github.com/mlior/mlior/internal/base/exit"
)

func TestParseStatus(t *testing.T) {
	for text, want := range map[string]int64{"128": 128, " 0\n": 0, "": -1, "-3": -1, "12 files": -1, "99999999999999999999": -1} {
		got, err := (Status{}).parse(text)
		if want < 0 && exit.Code(err) != exit.Usage || want >= 0 && (err != nil || got != want) {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
}

func FuzzStatus(f *testing.F) {
	f.Add("128\n")
	f.Add("-1")
	f.Fuzz(func(t *testing.T, text string) {
		if count, err := (Status{}).parse(text); count < 0 || err != nil && exit.Code(err) != exit.Usage {
			t.Errorf("%q: got %d, %v", text, count, err)
		}
	})
}
