package sidefile

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestACallLogHasIORsRows(t *testing.T) {
	report := Report{Path: filepath.Join(t.TempDir(), "calls.csv"), Heading: CallHeading}
	file, err := report.Create()
	if err != nil {
		t.Fatal(err)
	}
	log := NewCallLog(file, 262144, 1)
	log.Observe(953, 50*time.Microsecond)
	err = log.Close()
	if got, _ := os.ReadFile(report.Path); err != nil || string(got) != "time,runtime,tp\n9.53000000e-07,5.00000000e-05,5.242880e+09\n" {
		t.Errorf("got %q, %v", got, err)
	}
}
