package report_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
)

func TestNoPasswordOrCommentIsSentOn(t *testing.T) {
	t.Parallel()
	dir, mount := t.TempDir(), t.TempDir()
	if err := syscall.Mount("ftp://alice:SECRET@files.example/x", mount, "tmpfs", 0, "size=32m"); err != nil {
		testenv.Skip(t, "root, to mount a tmpfs")
	}
	t.Cleanup(func() { _ = syscall.Unmount(mount, syscall.MNT_DETACH) })
	run := func(name, job string) string {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(job), 0o644); err != nil {
			t.Fatal(err)
		}
		testenv.Mlior(t, dir, 0, "run", name, "--dir", mount, "--result", "result.json", "--html", "report.html", "--resume")
		for _, output := range []string{"result.json", "report.html"} {
			text, _ := os.ReadFile(filepath.Join(dir, output))
			if contains(t, string(text), "ftp://hidden@files.example/x", "lot # 7"); strings.Contains(string(text), "SECRET") {
				t.Errorf("%s of %s holds a secret", output, name)
			}
		}
		return testenv.Result(t, filepath.Join(dir, "result.json")).Job.Source
	}
	// Each resumes the same result, so each is the same job.
	run("again.yaml", run("job.yaml", "# SECRET\nname: 'lot # 7' # SECRET\nsteps: [{ranks: 1, size-per-rank: 1M}]\n"))
	run("again.toml", run("job.toml", "name = 'lot # 7' # SECRET\n[[steps]] #SECRET\nranks = 1\nsize-per-rank = '1M'\n"))
	if text := testenv.Mlior(t, dir, 0, "doctor", "--dir", mount).Stdout; !strings.Contains(text, "ftp://hidden@files.example/x") {
		t.Error(text)
	}
}

func TestOwnOutputInIORsFormIsReadBack(t *testing.T) {
	t.Parallel()
	dir := testfs.Disk(t)
	link := filepath.Join(dir, "ior")
	if err := os.Symlink(testenv.Binary(t), link); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "holes"), nil, 0o644); err != nil || os.Truncate(filepath.Join(dir, "holes"), 1<<20) != nil {
		t.Fatal("cannot make a sparse file")
	}
	for want, words := range map[string][]string{
		`No rate for 1 read\..*\(sparse-read\)`:      {testenv.Binary(t), "-r", "-k", "-o", "holes"},
		`No rate for 2 reads\.`:                      {testenv.Binary(t), "-r", "-k", "-o", "holes", "-i", "2", "-O", "summaryFormat=JSON"},
		`from mlior .* Verdict -+ 1 rank`:            {testenv.Binary(t), "-w"},
		`IOR [\d.]+\+mlior-[\d.]+ .* unsynced-write`: {link, "-w"},
	} {
		printed := testenv.Command{Words: words, Dir: dir}.Run(t, 0).Stdout
		if err := os.WriteFile(filepath.Join(dir, "printed.txt"), []byte(printed), 0o644); err != nil {
			t.Fatal(err)
		}
		got := strings.Join(strings.Fields(testenv.Mlior(t, dir, 0, "report", "printed.txt").Stdout), " ")
		rated, unsynced := regexp.MustCompile(`\d [KMG]iB/s`).MatchString(got), strings.Contains(got, "unsynced-write")
		if !regexp.MustCompile(want).MatchString(got) || rated != (words[1] == "-w") || unsynced != (words[0] == link) {
			t.Errorf("%v: want %s, got:\n%s", words, want, got)
		}
	}
}
