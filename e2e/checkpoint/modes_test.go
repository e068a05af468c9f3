package checkpoint_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

func TestIdleFlagsAreRefused(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	for flags, want := range map[string]string{
		"--size 1M --hdf5.chunkSize 8":                           "--hdf5.chunkSize has no effect on POSIX",
		"--size 1M --api mmap --dummy.delay-xfer 8":              "--dummy.delay-xfer has no effect on MMAP",
		"--size 1M --api mpiio --mpiio.useFileView":              "--mpiio.useFileView has no effect on a checkpoint",
		"--size 1M --interval 1s":                                "--interval has no effect with one save",
		"--size 1M --keep-last 2":                                "--keep-last has no effect with one save",
		"--size 1M --loads 0 --load-shards 2":                    "--load-shards has no effect with no load",
		"--model gpt3-13b --layout safetensors --tp 2":           "--tp has no effect on safetensors",
		"--model gpt3-13b --weights-only --optimizer-dtype fp16": "--optimizer-dtype has no effect with --weights-only",
	} {
		if stderr := b.run(2, flags+" --dry-run").Stderr; !strings.Contains(stderr, want) {
			t.Errorf("%s: no %q in %s", flags, want, stderr)
		}
	}
}

func TestTheGapBeforeTheLoadIsGiven(t *testing.T) {
	t.Parallel()
	const pause = 300 * time.Millisecond
	b, began := newBench(t), time.Now()
	if gap := b.run(0, "--size 1M --save-only").Checkpoint.GapSeconds; gap != nil {
		t.Errorf("a gap of %g s with no load", *gap)
	}
	time.Sleep(pause)
	for flags, least := range map[string]time.Duration{"--load-only": pause, "--size 1M": 0} {
		loaded := b.run(0, flags)
		if gap := loaded.Checkpoint.GapSeconds; gap == nil || *gap < least.Seconds() || *gap > time.Since(began).Seconds() ||
			!strings.Contains(loaded.Stdout, "from the last commit to the first load") {
			t.Errorf("%s: gap %v in\n%s", flags, gap, loaded.Stdout)
		}
	}
}

func TestADLIOFilesKeysAreFollowedOrRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		keys, flags string
		code        int
		want        string
	}{
		{"checkpoint: {fsync: False}", "", 2, "checkpoint.fsync"},
		{"checkpoint: {type: rank_zero}", "", 2, "checkpoint.type"},
		{"checkpoint: {recovery_rank_shift: False}", "--load-only", 2, "checkpoint.recovery_rank_shift"},
		{"checkpoint: {recovery_rank_shift: False, fsync: True}", "--loads 0", 0, ""},
		{"checkpoint: {checkpoint_folder: $SAVES/a}", "", 2, "--dir '/fast disk/a'"},
		{"checkpoint: {checkpoint_folder: ../a}", "", 2, "--dir ../a"},
		{"checkpoint: {checkpoint_folder: $SAVES/a}", "--dir .", 0, ""},
		{"checkpoint: {checkpoint_folder: new/a}", "", 0, ""},
		{"storage: {storage_type: s3}", "", 2, "storage.storage_type"},
		{"storage: {storage_type: s3}", "--dir .", 0, "in place of the DLIO file's object store"},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "w.yaml"), []byte("model: {model_size_bytes: 65536}\n"+c.keys), 0o644); err != nil {
			t.Fatal(err)
		}
		words := append([]string{testenv.Binary(t), "checkpoint", "--model", "w.yaml"}, strings.Fields(c.flags)...)
		if got := (testenv.Command{Words: words, Dir: dir, Env: []string{"SAVES=/fast disk"}}).Run(t, c.code); !strings.Contains(got.Stderr, c.want) {
			t.Errorf("%s with %q: %s", c.keys, c.flags, got.Stderr)
		}
	}
}
