package training_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/result"
)

func TestEveryEpochIsColdInEveryFormat(t *testing.T) {
	eachFormat(t, func(p *place, format string, _ func(string) []string) {
		p.dir = testfs.Disk(p)
		run := p.on(testenv.InProcess, 2).last("train --generate --dir d --samples 16 --sample-size 100K --epochs 3 --format " + format)
		for _, epoch := range run.Phases {
			if epoch.Withheld() || !*epoch.Evicted || *epoch.CachedShare > 0.05 {
				p.Errorf("epoch %d: warnings %v", epoch.Repetition, epoch.Warnings)
			}
		}
		if got := run.Training; got.Warm != nil || got.Cold.Epochs != 3 {
			p.Errorf("cold %+v, warm %+v", got.Cold, got.Warm)
		}
	})
}

func TestNoFigureComesFromAWithheldEpoch(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	for i := range 16 {
		name := fmt.Sprint("holes/", i)
		p.write(name, nil)
		p.must(os.Truncate(p.path(name), 1<<20))
	}
	const line = "train --dir holes --compute-time 1ms --readers 1"
	for _, flag := range []string{"", " --find-max"} {
		stdout := p.command(line+flag).Run(t, 0).Stdout
		if strings.Contains(stdout, "B/s") || strings.Contains(stdout, "pass") || !strings.Contains(stdout, "is holes") {
			t.Errorf("%q printed:\n%s", flag, stdout)
		}
		runs := p.runs()
		epoch, got := runs[0].Phases[0], runs[0].Training
		if len(runs) != 1 || !epoch.Withheld() || epoch.AUPercent != nil || *epoch.Epoch != (result.EpochFigures{Steps: 16, Samples: 16}) ||
			got.All != nil || got.Headline() != nil || got.Search != nil {
			t.Errorf("%q stored %d runs, %+v and %+v", flag, len(runs), epoch.Epoch, got)
		}
		p.fails(4, line+flag+" --require-pass", "no pass was shown")
	}
}

func TestLinksToOneFileAreNotServedFromTheCache(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.dir = testfs.Disk(t)
	p.write("own/file", bytes.Repeat([]byte("x"), 100_001))
	for i := range 4 {
		p.must(os.Symlink("file", p.path(fmt.Sprint("own/soft", i))))
		p.must(os.Link(p.path("own/file"), p.path(fmt.Sprint("own/hard", i))))
	}
	run := p.last("train --dir own --epochs 1")
	if epoch := run.Phases[0]; epoch.Bytes != 9*100_001 || epoch.Withheld() == strings.Contains(strings.Join(run.Notes, " "), "direct I/O") {
		t.Errorf("%d bytes, withheld %v, notes %q", epoch.Bytes, epoch.Withheld(), run.Notes)
	}
	if epoch := p.last("train --dir own --epochs 1 --api mmap").Phases[0]; !epoch.Withheld() || !epoch.Has(result.CachedRead) {
		t.Errorf("mapped links have a rate, and the warnings %v", epoch.Warnings)
	}
}

func TestNothingIsReadForFreeDuringACheckpoint(t *testing.T) {
	t.Parallel()
	const readTime = 20 * time.Millisecond
	var disk sync.Mutex
	mounted, _ := testfs.Mount(t, func(call *testfs.Call) syscall.Errno {
		switch {
		case call.Op == testfs.Read && strings.HasPrefix(call.Name, "img_"):
			disk.Lock()
			defer disk.Unlock()
			time.Sleep(readTime)
		case call.Op == testfs.Write && strings.HasPrefix(call.Name, "rank_"):
			time.Sleep(8 * readTime)
		}
		return 0
	})
	run := newPlace(t).last("train --generate --samples 24 --sample-size 4K --epochs 1 --checkpoint-size 1K --checkpoint-steps 8 --dir " + mounted)
	if got := run.Training.All.SamplesPerSecond; got > 1/readTime.Seconds() || len(run.Training.Checkpoints) != 3 {
		t.Errorf("%v samples/s from storage that gives %v, with %d checkpoints", got, 1/readTime.Seconds(), len(run.Training.Checkpoints))
	}
}

func TestWhatTheKernelReadsAheadDuringACheckpointIsNotFree(t *testing.T) {
	t.Parallel()
	const bytesPerSecond = 4 << 20
	for _, api := range []string{"posix", "mmap"} {
		var disk sync.Mutex
		mounted, _ := testfs.MountCached(t, func(call *testfs.Call) syscall.Errno {
			switch {
			case call.Op == testfs.Read && call.Name == "data.bin":
				disk.Lock()
				defer disk.Unlock()
				time.Sleep(time.Duration(call.Bytes) * time.Second / bytesPerSecond)
			case call.Op == testfs.Write && strings.HasPrefix(call.Name, "rank_"):
				time.Sleep(200 * time.Millisecond)
			}
			return 0
		})
		run := newPlace(t).last("train --generate --format indexed --samples 128 --sample-size 16K --shuffle=false --readers 2 --epochs 1 " +
			"--checkpoint-size 1K --checkpoint-steps 32 --api " + api + " --dir " + mounted)
		if got := run.Training.All.BytesPerSecond; got > bytesPerSecond || len(run.Training.Checkpoints) != 4 {
			t.Errorf("%s: %.0f B/s from storage that gives %d, with %d checkpoints", api, got, bytesPerSecond, len(run.Training.Checkpoints))
		}
	}
}

func TestTwoDataSetsShareTheirSizesButNoBytes(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	const line = "dataset --files 20 --sample-size 2K --sample-stdev 500 --threads 1 --dir "
	p.run(line + "a")
	p.with("MLIOR_FAULT=op=write skip=10 errno=EIO").fails(1, line+"b", "resumes")
	if resumed := p.on(testenv.InProcess, 2).last(line + "b"); resumed.Dataset.FilesWritten != 10 {
		t.Errorf("resuming wrote %d files, want 10", resumed.Dataset.FilesWritten)
	}
	p.run("train --dir b --epochs 1")
	for _, name := range p.files("a/train") {
		if a, b := p.read(name), p.read("b"+name[1:]); len(a) != len(b) || bytes.Equal(a[:8], b[:8]) {
			t.Errorf("%s has %d bytes from %x, and its twin %d from %x", name, len(a), a[:8], len(b), b[:8])
		}
	}
	p.fails(2, line+"a --seed 123", "another data set")
}

func TestVersion1DataSetsAreMendedAndRemoved(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	const line = "dataset --dir d --files 4 --sample-size 1K"
	p.run(line + " --seed 123") // which is what the default was
	before := p.digests("d")
	p.must(os.Remove(p.path("d/train/img_1_of_4.bin")))
	if p.run(line); !slices.Equal(p.digests("d"), before) || !bytes.Contains(p.read("d/mlior-dataset.json"), []byte(`"version": 1`)) {
		t.Errorf("mending changed the data set: %s", p.read("d/mlior-dataset.json"))
	}
	for _, name := range []string{"generated", "packed"} {
		p.must(os.CopyFS(p.path(name), os.DirFS("testdata/v1/"+name)))
		p.backdateManifest(name)
		p.run("dataset --remove --dir " + name)
	}
}

// backdateManifest makes a data set's files newer than its manifest, as a copy does.
func (p *place) backdateManifest(dir string) {
	p.Helper()
	p.must(os.Chtimes(p.path(dir+"/mlior-dataset.json"), time.Time{}, time.Now().Add(-time.Hour)))
}

func TestAFileThatWasReplacedIsKept(t *testing.T) {
	eachFormat(t, func(p *place, format string, _ func(string) []string) {
		writeSamples(p)
		for _, from := range []string{"--samples 4 --sample-size 3K", "--from mine"} {
			if format == "files" && from == "--from mine" {
				continue
			}
			line := "dataset --dir d --format " + format + " " + from
			p.run(line)
			p.backdateManifest("d")
			p.run("dataset --dir d --remove")

			p.run(line)
			p.backdateManifest("d")
			name := p.files("d/train")[0]
			p.write(name, []byte("my own notes"))
			p.fails(2, line, name+" has changed")
			p.fails(2, "dataset --dir d --remove", name+" has changed")
			if string(p.read(name)) != "my own notes" {
				p.Errorf("%s was replaced", name)
			}
			p.run("dataset --dir d --remove --force")
		}
	})
}

// losing returns a file system that, until told to stop, cuts the end off files with such a name as they are flushed.
func losing(t *testing.T, prefix string) (mounted string, stop func()) {
	t.Helper()
	var mutex sync.Mutex
	var backing string
	mounted, folder := testfs.Mount(t, func(call *testfs.Call) syscall.Errno {
		mutex.Lock()
		defer mutex.Unlock()
		if call.Op == testfs.Sync && backing != "" && strings.HasPrefix(call.Name, prefix) {
			paths, _ := filepath.Glob(filepath.Join(backing, "*", call.Name))
			for _, path := range paths {
				if info, err := os.Stat(path); err == nil {
					_ = os.Truncate(path, info.Size()*3/4) // the test fails if nothing is lost
				}
			}
		}
		return 0
	})
	set := func(to string) { mutex.Lock(); defer mutex.Unlock(); backing = to }
	set(folder)
	return mounted, func() { set("") }
}

func TestAWriteThatDidNotArriveIsNotCounted(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	writeSamples(p)
	for flags, prefix := range map[string]string{
		"--samples 4": "img_2", "--samples 4 --format npz": "img_1", "--samples 1 --format indexed": "data.bin",
		"--from mine --format tar": "img_", "--from mine --format tfrecord": "0.txt",
	} {
		mounted, stop := losing(t, prefix)
		line := "dataset " + flags + " --dir " + mounted
		p.fails(1, line, prefix, "resumes")
		p.fails(2, "train --dir "+mounted, "unfinished")
		stop()
		p.run(line)
		p.run("train --epochs 1 --dir " + mounted)
	}
	mounted, _ := losing(t, "rank_")
	p.fails(1, "train --dir mine --checkpoint-size 1M --checkpoint-steps 2 --checkpoint-dir "+mounted, "rank_0.pt", "lost writes")
}

// openPlace is a place that every user can reach.
func openPlace(t *testing.T) *place {
	t.Helper()
	p := newPlace(t)
	p.must(os.Chmod(filepath.Dir(p.dir), 0o755))
	p.must(os.Chmod(p.dir, 0o755))
	return p
}

// allowed returns what any file or folder of a data set allows to other users than its owner.
func (p *place) allowed(dir string) (mode fs.FileMode) {
	p.Helper()
	p.must(filepath.Walk(p.path(dir), func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			mode |= info.Mode().Perm() & 0o077
		}
		return err
	}))
	return mode
}

func TestPackedSamplesAreNoMoreReadableInAnyFormat(t *testing.T) {
	eachFormat(t, func(p *place, format string, _ func(string) []string) {
		if format == "files" {
			return
		}
		p = openPlace(p.T).on(testenv.InProcess, 2)
		writeSamples(p)
		p.must(os.Chmod(p.path("mine/class 1/süß-5.jpg"), 0o600))
		p.run("dataset --dir d --from mine --format " + format + grouped(format, "--files 2"))
		if mode := p.allowed("d"); mode != 0 {
			p.Errorf("others are allowed %o", mode)
		}
		p.run("train --dir d --epochs 1")
	})
}

func TestPackedSamplesFollowTheirSourcesReaders(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		from, changed string
		mode, want    fs.FileMode
	}{
		{"mine", "mine", 0o755, 0o055}, {"mine", "mine", 0o750, 0o050}, {"mine", "mine", 0o711, 0}, {"mine", "mine", 0o705, 0},
		{"mine", "mine/class 2", 0o700, 0}, {"mine/class", "mine", 0o700, 0}, {"mine/class", "mine", 0o711, 0o055}, {"mine.zip", "mine.zip", 0o640, 0o050},
	} {
		p := openPlace(t)
		writeSamples(p)
		p.write("mine/class/sample", []byte("x"))
		line := "dataset --format tar --from " + c.from + " --dir "
		p.run(line + "earlier")
		usual := p.allowed("earlier/train")
		p.must(os.Chmod(p.path(c.changed), c.mode))
		p.with("MLIOR_FAULT=op=write path=index errno=EIO").fails(1, line+"unfinished")
		p.run(line + "earlier")
		for _, dir := range []string{"unfinished", "earlier/train", "earlier/index", "earlier/mlior-dataset.json"} {
			if got := p.allowed(dir); got&0o044 != c.want&usual&0o044 || (c.want != 0o055 && got&^c.want != 0) {
				t.Errorf("with %s at %o, %s allows %o, want %o", c.changed, c.mode, dir, got, c.want)
			}
		}
	}
}

func TestPackedSamplesGoToTheirSourcesGroup(t *testing.T) {
	t.Parallel()
	const group = 4242
	p := openPlace(t)
	writeSamples(p)
	if os.Chown(p.path("mine.zip"), -1, group) != nil {
		testenv.Skip(t, "the right to give a file to another group")
	}
	p.must(os.Chmod(p.path("mine.zip"), 0o640))
	p.run("dataset --from mine.zip --format indexed --dir d")
	for _, name := range append(p.files("d"), "d", "d/train") {
		var stat unix.Stat_t
		if p.must(unix.Stat(p.path(name), &stat)); stat.Gid != group || stat.Mode&0o027 != 0 {
			t.Errorf("%s has group %d and mode %o", name, stat.Gid, stat.Mode)
		}
	}
}

// moveOwner makes it seem that the run which has a data set was on another host.
func (p *place) moveOwner(dir string) {
	p.Helper()
	var manifest map[string]json.RawMessage
	p.must(json.Unmarshal(p.read(dir+"/mlior-dataset.json"), &manifest))
	if manifest["owner"] == nil {
		p.Fatalf("the manifest in %s names no run", dir)
	}
	manifest["owner"] = json.RawMessage(`{"host": "far", "process": 7, "started": "1", "boot": "b", "reach": "device 1 of boot b"}`)
	text, err := json.Marshal(manifest)
	p.must(err)
	p.write(dir+"/mlior-dataset.json", text)
}

func TestARunOnAnotherHostIsNotTakenForAKilledOne(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	const shape = " --files 8 --sample-size 1K --dir "
	p.with("MLIOR_FAULT=op=write skip=4 kill").command("dataset --threads 1" + shape + "making").Start(t).Finish(t)
	p.with("MLIOR_FAULT=op=read kill").command("train --generate" + shape + "training").Start(t).Finish(t)
	for _, dir := range []string{"making", "training"} {
		p.moveOwner(dir)
		before := p.digests(dir)
		for _, line := range []string{"dataset" + shape, "train --generate" + shape, "dataset --remove --dir "} {
			p.fails(2, line+dir, "process 7 on far", "add --force")
		}
		if !slices.Equal(p.digests(dir), before) {
			t.Errorf("%s changed: %q", dir, p.files(dir))
		}
	}
	if written := p.last("dataset --force" + shape + "making").Dataset.FilesWritten; written >= 8 {
		t.Errorf("taking the data set over wrote all %d files again", written)
	}
	p.run("train --dir making")
	p.run("dataset --remove --force --dir training")

	p.with("MLIOR_FAULT=op=write skip=4 errno=EIO").fails(1, "dataset"+shape+"failed")
	if text := p.read("failed/mlior-dataset.json"); bytes.Contains(text, []byte("owner")) {
		t.Errorf("a run that ended still has its data set: %s", text)
	}
}

func TestARefusedRunTouchesNeitherSourceNorDataSet(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	writeSamples(p)
	p.run("dataset --dir d --files 4 --sample-size 1K")
	p.must(os.Mkdir(p.path("empty"), 0o755))
	before := p.digests(".")
	for _, line := range []string{
		"dataset --from mine --format tar --dir packed --result mine/r.json",
		"dataset --files 4 --dir empty --result empty/mlior-dataset.json",
		"train --dir d --result d/mlior-dataset.json",
		"train --generate --force --dir d --files 40 --readers 1000 --result r.json",
	} {
		testenv.Command{Words: testenv.InProcess.Mlior(t, 20, strings.Fields(line)...), Dir: p.dir}.Run(t, 2)
		if !slices.Equal(p.digests("."), before) {
			t.Fatalf("%s left %q", line, p.files("."))
		}
	}
}
