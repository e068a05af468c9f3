package plain

import "testing"

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		"café 存储 <b>":        "café 存储 <b>",
		"two\r\nlines\there": "two  lines here",
		"\x1b[2Jred\u009b":   "\ufffd[2Jred\ufffd",
		"a\u202eb\xff\uffff": "a\ufffdb\ufffd\ufffd",
	} {
		if got := Line(text); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestShortenKeepsBothEnds(t *testing.T) {
	for limit, want := range map[int]string{9: "node-é042", 6: "nod…42", 1: "…"} {
		if got := Shorten("node-é042", limit); got != want {
			t.Errorf("limit %d: got %q, want %q", limit, got, want)
		}
	}
}
