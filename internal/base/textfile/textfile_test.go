package textfile

import (
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/base/exit"
)

func TestClean(t *testing.T) {
	for name, saved := range map[string]string{
		"plain": "é\nb\n", "crlf and mark": "\ufeffé\r\nb\r\n", "cr": "é\rb\r",
		"utf-16le": "\xff\xfe\xe9\x00\n\x00b\x00\n\x00", "utf-16be": "\xfe\xff\x00\xe9\x00\n\x00b\x00\n",
	} {
		if got, err := Clean([]byte(saved)); err != nil || string(got) != "é\nb\n" {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
	if got, err := Clean([]byte("# \xe9\r\né")); err != nil || string(got) != "# \xe9\né" {
		t.Errorf("a stray Latin-1 byte gave %q, %v", got, err)
	}
	if _, err := Clean([]byte("a\x00b")); err == nil {
		t.Error("binary data passed as text")
	}
}

func TestReadRefuses(t *testing.T) {
	dir := t.TempDir()
	for path, want := range map[string]string{"/dev/zero": "limit of 4 MiB", dir: "is a directory", dir + "/x": "no such file"} {
		_, err := Read(path)
		if exit.Code(err) != exit.Usage || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("Read(%s): %v; want %q", path, err, want)
		}
	}
}
