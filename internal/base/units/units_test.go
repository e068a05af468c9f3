package units

import (
	"strings"
	"testing"
	"time"
)

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{
		"0": 0, "47008": 47008, "12 bytes": 12, "4k": 4096, "4 MiB": 4 << 20, "4Mi": 4 << 20, "172G": 172 << 30,
		"172GB": 172e9, "172gb": 172e9, "1.5T": 3 << 39, ".5k": 512, " 1m ": 1 << 20, "0.3K": 307,
		"010": 10, "1\u00a0KB": 1000, "7E": 7 << 60, "9eb": 9e18,
	} {
		if got, err := ParseSize(text); err != nil || got != want {
			t.Errorf("ParseSize(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	if got, _ := ParseBinarySize("10MB"); got != 10<<20 {
		t.Errorf("ParseBinarySize(10MB) = %d", got)
	}
	for text, want := range map[string]string{
		"": "not a size", "64x": "not a size", "-1": "negative", "1,5G": "commas", "1.5": "whole",
		"18014398509481985k": "too large", "8E": "too large", "k": "not a size", ".": "not a size", "1.k": "not a size",
		"1 0k": "not a size", "1ib": "not a size", "1kbb": "not a size", "1e3": "not a size",
	} {
		if _, err := ParseSize(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseSize(%q): %v; want %q", text, err, want)
		}
	}
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90": 90 * time.Second, "0.0035": 3500 * time.Microsecond, "3.5 ms": 3500 * time.Microsecond,
		"10 Min": 10 * time.Minute, "1h 30m": 90 * time.Minute, "2d": 48 * time.Hour, "1e-3": time.Millisecond,
		"1d 12h": 36 * time.Hour, "1 min 30 s": 90 * time.Second, "1.5µs": 1500, "1e3ms": time.Second, "2h0m0.000000001s": 2*time.Hour + 1,
	} {
		if got, err := ParseDuration(text); err != nil || got != want {
			t.Errorf("ParseDuration(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "-1s", "soon", "1e99", "5 parsecs", "1 30m", "1h30", "1..5s", ".", "1e", "e5", "106751d 1d",
		"9223372036854775808ns9223372036854775808ns"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("ParseDuration(%q) = %v", text, got)
		}
	}
}

func TestPrinting(t *testing.T) {
	for _, c := range [][2]string{
		{Bytes(512), "512 B"}, {Bytes(4096), "4 KiB"}, {Bytes(184104058880), "171.46 GiB"},
		{Rate(1.25 * (1 << 30)), "1.25 GiB/s"}, {Seconds(0.0125), "12.5 ms"}, {Seconds(264.6), "265 s"},
		{Seconds(2430), "40.5 min"}, {Size(47008).String(), "47008"}, {Size(3 << 30).String(), "3G"},
		{Seconds(0.0009996), "1.00 ms"}, {Seconds(0.9994), "999 ms"}, {Bytes(1<<20 - 1), "1.00 MiB"}, {Bytes(1023), "1023 B"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"4M", "1.5 TB", "7E", "1h30m", "1e9d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if bytes, err := ParseSize(text); err == nil {
			if again, err := ParseSize(Size(bytes).String()); err != nil || again != bytes || bytes < 0 {
				t.Errorf("%q is %d, which reads back as %d, %v", text, bytes, again, err)
			}
		}
		if duration, err := ParseDuration(text); err == nil {
			if again, err := ParseDuration(Duration(duration).String()); err != nil || again != duration || duration < 0 {
				t.Errorf("%q is %v, which reads back as %v, %v", text, duration, again, err)
			}
		}
	})
}
