package striping_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mlior/mlior/internal/testkit/standin"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/result"
)

// run runs a workload on two ranks in dir. In args, _ stands for a blank within a word.
func run(t *testing.T, launcher testenv.Launcher, dir string, code int, args string, env ...string) (result.Run, testenv.Outcome) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "result.json")
	words := strings.Fields(args)
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], "_", " ")
	}
	outcome := testenv.Command{Words: launcher.Mlior(t, 2, append(words, "--result", path)...), Dir: dir, Env: env}.Run(t, code)
	if code != 0 {
		return result.Run{}, outcome
	}
	file, err := result.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	last := file.Runs[len(file.Runs)-1]
	if last.Layout == nil {
		t.Fatalf("%s recorded no layout", args)
	}
	return last, outcome
}

// layoutWarnings returns the codes that concern striping, each once.
func layoutWarnings(r result.Run) (codes []result.WarningCode) {
	for _, code := range []result.WarningCode{result.LayoutDiffers, result.StripeStraddle, result.IdleTargets} {
		if slices.ContainsFunc(r.Phases, func(p result.Phase) bool { return p.Has(code) }) {
			codes = append(codes, code)
		}
	}
	return codes
}

func TestRecordAndWarnings(t *testing.T) {
	t.Parallel()
	differs, straddle, idle := result.LayoutDiffers, result.StripeStraddle, result.IdleTargets
	for args, want := range map[string]struct {
		asked, got string
		files      int64
		used       []int
		available  int
		warnings   []result.WarningCode
	}{
		"-t 1m -b 2m":                     {"", "-c 1 -S 4M", 1, []int{2}, 4, []result.WarningCode{idle}},
		"-t 1m -b 2m --stripe -c_2_-S_1M": {"-c 2 -S 1M", "-c 2 -S 1M", 1, []int{0, 1}, 4, nil},
		"-t 1m -b 4m -F -i 2 --stripe-count 16 --stripe-size 2M":                      {"-c 16 -S 2M", "-c 4 -S 2M", 2, []int{1, 2}, 4, []result.WarningCode{differs}},
		"-t 768k -b 1536k --stripe -c_2_-S_1M":                                        {"-c 2 -S 1M", "-c 2 -S 1M", 1, []int{0, 1}, 4, []result.WarningCode{straddle}},
		"-t 768k -b 1536k -F --stripe -c_2_-S_1M":                                     {"-c 2 -S 1M", "-c 2 -S 1M", 2, []int{0, 1}, 4, nil},
		"-t 1m -b 1m --stripe -c_2_-S_8M_-p_flash":                                    {"-c 2 -S 8M -p flash", "-c 2 -S 8M -p flash", 1, []int{3}, 2, nil},
		"-t 64k -b 128k -O lustreStripeCount=3,lustreStripeSize=64k,lustreStartOST=2": {"-c 3 -S 64K -i 2", "-c 3 -S 64K", 1, []int{0, 2, 3}, 4, nil},
		"-t 1m -b 5m --stripe -E_4M_-c_1_-S_1M_-E_64M_-c_2_-S_4M_-E_-1_-c_-1_-S_16M": {
			"-E 4M -c 1 -S 1M -E 64M -c 2 -S 4M -E -1 -c -1 -S 16M", "-E 4M -c 1 -S 1M -E 64M -c 2 -S 4M -E -1 -c -1 -S 16M", 1, []int{0, 1, 3}, 4, nil,
		},
	} {
		t.Run(args, func(t *testing.T) {
			dir := mounted(t, standin.Replay).Dir
			got, outcome := run(t, testenv.InProcess, dir, 0, args)
			if diff := cmp.Diff(&result.Layout{
				FileSystem: "Lustre", ClientVersion: "2.17.57", Asked: want.asked, Got: want.got, Others: []string{},
				Files: want.files, TargetsUsed: want.used, TargetsAvailable: &want.available, Locks: "default",
				HybridIO: &result.HybridIO{Enabled: true, ReadThresholdBytes: 8 << 20, WriteThresholdBytes: 2 << 20},
			}, got.Layout); diff != "" {
				t.Error(diff)
			}
			if !slices.Equal(layoutWarnings(got), want.warnings) {
				t.Errorf("warnings %v, want %v", layoutWarnings(got), want.warnings)
			}
			for _, code := range want.warnings {
				contains(t, outcome.Stderr, string(code))
			}
			empty(t, dir)
		})
	}
}

func checkHonoured(t *testing.T, launcher testenv.Launcher, mount func(*testing.T) *standin.Mount, args string) {
	t.Helper()
	dir := mounted(t, mount).Dir
	got, _ := run(t, launcher, dir, 0, args+" --stripe-count 1 --stripe-size 128K")
	if l := got.Layout; l.Asked != "-c 1 -S 128K" || !strings.HasPrefix(l.Got, l.Asked) || len(l.Others) > 0 || l.Files == 0 ||
		slices.Contains(layoutWarnings(got), result.LayoutDiffers) {
		t.Errorf("%+v, with warnings %v", l, layoutWarnings(got))
	}
}

func TestEveryWorkloadGetsItsLayout(t *testing.T) {
	t.Parallel()
	for _, args := range []string{
		"-a MMAP -t 64k -b 256k -w -R",
		"-a AIO -t 64k -b 256k -w -R --stripe-locks group",
		"checkpoint --dir . --size 2M",
		"dataset --dir data --format files --files 4 --sample-size 256K",
		"train --dir data --generate --format files --files 4 --sample-size 256K --batch 1 --epochs 1 --compute-time 0",
	} {
		t.Run(args, func(t *testing.T) { checkHonoured(t, testenv.InProcess, standin.Lustre, args) })
	}
	t.Run("BeeGFS", func(t *testing.T) { checkHonoured(t, testenv.InProcess, standin.BeeGFS, "-F -u -t 64k -b 256k") })
}

func TestLibrariesKeepTheLayout(t *testing.T) {
	t.Parallel()
	testenv.EachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		checkHonoured(t, launcher, standin.Lustre, "-a MPIIO -c -t 64k -b 256k -w -R")
	})
	t.Run("HDF5", func(t *testing.T) {
		if found, _ := filepath.Glob("/usr/lib/*/libhdf5_mpich.so*"); len(found) == 0 {
			testenv.Skip(t, "libhdf5-mpich")
		}
		checkHonoured(t, testenv.MPICH, standin.Lustre, "-a HDF5 -t 64k -b 256k -w -R")
	})
}

func TestExistingFileKeepsItsLayout(t *testing.T) {
	t.Parallel()
	dir := mounted(t, standin.Lustre).Dir
	stripe(t, dir, 0, "set -c 1 -S 1M testFile")
	got, _ := run(t, testenv.InProcess, dir, 0, "-E -k -w --stripe-size 2M")
	if !strings.Contains(got.Layout.Got, "-S 1M") || !got.Phases[0].Has(result.LayoutDiffers) {
		t.Errorf("%+v, with warnings %v", got.Layout, layoutWarnings(got))
	}
	if got, _ = run(t, testenv.InProcess, dir, 0, "-r"); got.Layout.Asked != "" || !strings.Contains(got.Layout.Got, "-S 1M") {
		t.Errorf("a read recorded %+v", got.Layout)
	}
}

func TestCheckpointLoadOnItsOwn(t *testing.T) {
	t.Parallel()
	dir, plain := mounted(t, standin.Replay).Dir, t.TempDir()
	const save = "checkpoint --size 1M --shards 2 --save-only"
	run(t, testenv.InProcess, dir, 0, save)
	if got, _ := run(t, testenv.InProcess, dir, 0, "checkpoint --load-only --load-shards 5"); got.Layout.Files != 2 {
		t.Errorf("5 shards read 2 files, but the layout counts %d", got.Layout.Files)
	}
	_, outcome := run(t, testenv.InProcess, dir, 2, "checkpoint --load-only --direct --stripe-locks ignore")
	contains(t, outcome.Stderr, "can crash the host")

	testenv.Mlior(t, plain, 0, strings.Fields(save)...)
	_, outcome = run(t, testenv.InProcess, plain, 2, "checkpoint --load-only --stripe-count 2")
	contains(t, outcome.Stderr, "only Lustre and BeeGFS")
}

func TestLocks(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{"--stripe-locks group": "group", "--posix.odirect --posix.lustre.ignorelocks": "ignore"} {
		t.Run(want, func(t *testing.T) {
			lustre := standin.Lustre
			if want == "ignore" {
				lustre = standin.Replay // a real client's kernel panics
			}
			mount := mounted(t, lustre)
			if got, _ := run(t, testenv.InProcess, mount.Dir, 0, "-t 64k -b 256k "+args, "MLIOR_ALLOW_IGNORE_LOCKS=1"); got.Layout.Locks != want {
				t.Errorf("the result says %s", got.Layout.Locks)
			}
			// Two ranks open twice, and a group must be the same for all.
			if locks := mount.Locks(); !mount.Real && (len(locks) != 4 || len(slices.Compact(locks)) != 1 || !strings.HasPrefix(locks[0], want)) {
				t.Errorf("lock calls: %q", mount.Locks())
			}
		})
	}
}

func TestWorkloadsRefuseBeforeTouchingAnything(t *testing.T) {
	t.Parallel()
	dir, plain := mounted(t, standin.Replay).Dir, t.TempDir()
	for args, words := range map[string]string{
		"--stripe -p_nosuch":                                            "unknown pool nosuch",
		"--stripe -o_0,9_-S_1M":                                         "name only OSTs",
		"--posix.beegfs.NumTargets=2":                                   "is for BeeGFS",
		"--posix.lustre.ignorelocks":                                    "needs direct I/O",
		"--posix.odirect -O lustreIgnoreLocks=1":                        "can crash the host",
		"checkpoint --dir new --size 2M --direct --stripe-locks ignore": "can crash the host",
		"-a MMAP -g --stripe-locks group":                               "blocks on another host's group lock",
		"-a DUMMY --stripe-count 2":                                     "makes no files",
		"-O gpfsHintAccess=1":                                           "cannot give GPFS hints",
		"checkpoint --dir new --size 2M --stripe-locks ignore":          "needs direct I/O",
	} {
		_, outcome := run(t, testenv.InProcess, dir, 2, args)
		contains(t, outcome.Stderr, words)
	}
	empty(t, dir)
	for _, args := range []string{"-w", "checkpoint --dir new --size 2M", "dataset --dir new --format files --files 2 --sample-size 1K"} {
		_, outcome := run(t, testenv.InProcess, plain, 2, args+" --stripe-count 2")
		contains(t, outcome.Stderr, "--stripe-count 2: ", "only Lustre and BeeGFS")
	}
	testenv.Mlior(t, plain, 0, "-O", "lustreStripeCount=0,lustreStartOST=-1,gpfsHintAccess=0")
	if _, err := os.Stat(filepath.Join(plain, "new")); err == nil {
		t.Error("a folder was made")
	}
}
