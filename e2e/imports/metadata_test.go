package imports_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

func TestMliorsOwnMdtestOutputReadsLikeItsResult(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	out := testenv.Mlior(t, dir, 0, "mdtest", "--np", "2", "-F", "-u", "-n", "20", "-i", "3", "-w", "4k", "--result", "result.json")
	if err := os.WriteFile(filepath.Join(dir, "log.txt"), []byte(out.Stdout), 0o600); err != nil {
		t.Fatal(err)
	}
	rates := func(file string) map[string]float64 {
		byPhase, phases := map[string]float64{}, columnOf(t, dir, "phase", "report", file)
		for i, text := range columnOf(t, dir, "operations_per_second", "report", file) {
			byPhase[phases[i]], _ = strconv.ParseFloat(text, 64) // A phase with no rate gives 0.
		}
		return byPhase
	}
	stored, printed := rates("result.json"), rates("log.txt")
	for phase, want := range stored {
		if got, has := printed[phase]; !has || got < 0.99*want || got > 1.01*want {
			t.Errorf("%s: the log gives %v, and the result %v", phase, got, want)
		}
	}
	if got := columnOf(t, dir, "baseline", "compare", "result.json", "log.txt", "--label=a", "--label=b"); stored["file-create"] == 0 || !slices.Contains(got, "a") {
		t.Errorf("nothing of %v was compared: %q", stored, got)
	}
}

func TestAnInvalidIO500IsMarkedInEveryFormat(t *testing.T) {
	t.Parallel()
	const summary = `IO500 version v1 (standard)
[RESULT]       ior-easy-write        2.000000 GiB/s : time 31.000 seconds [INVALID]
[RESULT]                 find        8.000000 kIOPS : time 1.000 seconds
[SCORE ] Bandwidth 2.000000 GiB/s : IOPS 8.000000 kiops : TOTAL 4.000000 [INVALID]
`
	dir := t.TempDir()
	for name, text := range map[string]string{"a.txt": summary, "b.txt": strings.NewReplacer("8.0", "32.0", "4.0", "8.0").Replace(summary)} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, args := range [][]string{{"report", "a.txt"}, {"report", "a.txt", "--html", "-"}, {"compare", "a.txt", "b.txt", "--markdown", "-"}} {
		if out := testenv.Mlior(t, dir, 0, args...).Stdout; !strings.Contains(out, "score 4.00 is invalid") || !strings.Contains(out, "8,000 ops/s") {
			t.Errorf("%v: %s", args, out)
		}
	}
	for name, want := range map[string]string{
		"io500_score": "4,,,,,8,,,,", "ratio": ",,,,,,,,,4", "bytes_per_second": ",2147483648,,2147483648,,,2147483648,,2147483648,",
		"warnings": strings.TrimSuffix(strings.Repeat(strings.Repeat("invalid no-evidence,", 4)+"no-evidence,", 2), ","),
	} {
		if got := strings.Join(columnOf(t, dir, name, "compare", "a.txt", "b.txt"), ","); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
