package mark

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestOutputIsKnownByItsTimeWhereThereAreNoAttributes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.csv")
	if err := os.WriteFile(path, []byte("a,b"), 0o600); err != nil {
		t.Fatal(err)
	}
	stamp := timeWith(time.Now(), digest(path))
	for _, content := range []string{"a,b", "a,c"} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, stamp, stamp); err != nil || IsOutput(path) != (content == "a,b") {
			t.Errorf("%s: known is %v (%v)", content, IsOutput(path), err)
		}
	}
}
