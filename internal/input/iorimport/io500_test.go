package iorimport

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/result"
)

// io500Outputs makes up the summary and the result.txt of a valid run with 4 GiB/s and 9 kIOPS in each phase.
func io500Outputs() (summary, ini string) {
	summary, ini = "IO500 version v1 (standard)\n[      ] timestamp 0.000000 kIOPS : time 0.000 seconds\n", "[run]\nprocs = 6\n[timestamp]\nt_delta = 0.0\n"
	for _, name := range strings.Fields("ior-easy-write mdtest-easy-write ior-hard-write mdtest-hard-write find ior-easy-read mdtest-easy-stat " +
		"ior-hard-read mdtest-hard-stat mdtest-easy-delete mdtest-hard-read mdtest-hard-delete") {
		rate, unit := "9.000000", "kIOPS"
		if strings.HasPrefix(name, "ior") {
			rate, unit = "4.000000", "GiB/s"
		}
		summary += fmt.Sprintf("[RESULT] %s %s %s : time 310.000 seconds\n", name, rate, unit)
		ini += fmt.Sprintf("[%s]\nscore = %s\nt_delta = 310.0\n", name, rate)
	}
	return summary + "[SCORE ] Bandwidth 4.000000 GiB/s : IOPS 9.000000 kiops : TOTAL 6.000000\n", ini + "[SCORE]\nMD = 9.000000\nBW = 4.000000\nSCORE = 6.000000\n"
}

func io500Figure(file *result.File, name string) figures.IO500Figure {
	return lists.Find(figures.IO500(file.IO500), func(f figures.IO500Figure) bool { return f.Name == name })
}

func TestIO500sMarksAreNeverLost(t *testing.T) {
	summary, ini := io500Outputs()
	edit := func(text, before, after string) string { return strings.Replace(text, before, after, 1) }
	for name, test := range map[string]struct{ text, want string }{
		"a summary":       {summary, "no-evidence"},
		"result.txt":      {ini, "no-evidence"},
		"behind a prefix": {strings.ReplaceAll("\n"+summary, "\n", "\n 0: "), "no-evidence"},
		"a marked score":  {edit(summary, "TOTAL 6.000000", "TOTAL 6.000000 [INVALID]"), "invalid no-evidence"},
		"a marked phase":  {edit(summary, "310.000 seconds", "310.000 seconds [INVALID]"), "invalid no-evidence"},
		"the older mark":  {edit(summary, "[RESULT]", "[RESULT-invalid]"), "invalid no-evidence"},
		"a removed mark":  {edit(summary, "310.000", "31.000"), "invalid no-evidence"},
		"a missing phase": {edit(summary, "[RESULT] find", "find"), "invalid no-evidence"},
		"failed stats":    {edit(summary, "[RESULT] mdtest-easy-stat", "WARNING: unable to stat file a\n[RESULT] mdtest-easy-stat"), "invalid no-evidence"},
		"a short wall":    {edit(summary, "\n", "\nERROR INVALID (a.c:1) stonewall-time 1s != 300s\n"), "invalid no-evidence"},
		"an error in ini": {edit(ini, "[find]\n", "[find]\n; ERROR INVALID no match\n"), "invalid no-evidence"},
		"an edited phase": {edit(summary, "find 9.0", "find 90.0"), "inconsistent no-evidence"},
	} {
		score := io500Figure(parse(t, test.text)[0], "score")
		if got := figures.Codes(score.Codes(), " "); got != test.want || score.Value != 6 {
			t.Errorf("%s: a score of %v with %q", name, score.Value, got)
		}
	}
}

func TestAnIO500FolderIsOneRunWithTheEvidenceOfItsLogs(t *testing.T) {
	summary, ini := io500Outputs()
	log := strings.NewReplacer("Directory", "", "1000.000", "9000.000").Replace(mdtestLog("-F -C -Y", "110000", ""))
	paths := map[*result.File]string{
		parse(t, summary)[0]: "a/result_summary.txt", parse(t, ini)[0]: "a/result.txt", parse(t, log)[0]: "a/mdtest-easy-write.txt",
		parse(t, strings.ReplaceAll(log, "9000", "7000"))[0]: "a/mdtest-hard-write.txt",
	}
	var files []*result.File
	for file := range paths {
		files = append(files, file)
	}
	if files = JoinIO500(files, paths); len(files) != 1 || files[0].Context.Ranks != 6 {
		t.Fatalf("%+v", files)
	}
	for name, want := range map[string]string{"mdtest-easy-write": "", "mdtest-hard-write": "inconsistent", "find": "no-evidence"} {
		if figure := io500Figure(files[0], name); figures.Codes(figure.Codes(), " ") != want || figure.Value != 9000 {
			t.Errorf("%+v", figure)
		}
	}
}

func FuzzIO500(f *testing.F) {
	summary, ini := io500Outputs()
	f.Add(summary)
	f.Add(ini)
	f.Fuzz(func(t *testing.T, text string) {
		files, _ := Parse(text)
		for _, file := range lists.Where(JoinIO500(files, nil), func(file *result.File) bool { return file.IO500 != nil }) {
			all := figures.IO500(file.IO500)
			if _, err := json.Marshal(all); err != nil { // as for a figure that is no number
				t.Fatal(err)
			}
			if sound := lists.Where(all, func(f figures.IO500Figure) bool { return len(f.Warnings) == 0 }); len(sound) > 0 {
				t.Fatalf("a summary alone proved %+v", sound)
			}
		}
	})
}
