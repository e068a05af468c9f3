package suggest

import "testing"

func TestNearest(t *testing.T) {
	known := []string{"blockSize", "transferSize", "posix.odirect", "np"}
	for typed, want := range map[string]string{
		"BLOKSIZE": "blockSize", "odirect": "posix.odirect", "transfer": "transferSize", "xy": "", "banana": "",
	} {
		if got := Nearest(typed, known); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", typed, got, want)
		}
	}
}
