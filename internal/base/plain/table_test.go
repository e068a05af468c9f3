package plain

import (
	"slices"
	"testing"
)

func TestTable(t *testing.T) {
	got := Table([][]string{{"name", "size", "note"}, {"é\n", "1"}, {"b", "20000", "x"}}, 1)
	if want := []string{"name   size  note", "é         1", "b     20000  x"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWrap(t *testing.T) {
	got := Wrap("één  two\nthree unbreakable-word end", 9, "  ")
	if want := []string{"één two", "  three", "  unbreakable-word", "  end"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
