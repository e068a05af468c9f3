package training_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

var formats = []string{"files", "npz", "tfrecord", "tar", "indexed", "hdf5", "lmdb", "squashfs"}

// eachFormat runs a subtest for each format whose library, tools and independent reader are there.
func eachFormat(t *testing.T, test func(p *place, format string, readBack func(dir string) []string)) {
	t.Helper()
	t.Parallel()
	script, err := filepath.Abs("testdata/read_samples.py")
	if err != nil {
		t.Fatal(err)
	}
	modules := map[string]string{"npz": "numpy", "indexed": "numpy", "hdf5": "h5py", "lmdb": "lmdb"}
	for _, format := range formats {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			module, special := modules[format]
			if !special {
				module = "hashlib"
			}
			python, p := testenv.Python(t, module), newPlace(t)
			if format == "squashfs" {
				needSquashFS(t)
			}
			test(p, format, func(dir string) []string {
				return strings.Fields(testenv.Command{Words: []string{python, script, format, p.path(dir)}}.Run(t, 0).Stdout)
			})
		})
	}
}

// grouped returns a flag that groups samples into files, for the formats that have such groups.
func grouped(format, flag string) string {
	if slices.Contains([]string{"npz", "tfrecord", "tar", "hdf5"}, format) {
		return " " + flag
	}
	return ""
}

func needSquashFS(t *testing.T) {
	t.Helper()
	testenv.Program(t, "mksquashfs")
	testenv.Program(t, "squashfuse")
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err != nil {
		testenv.Skip(t, "/dev/fuse")
	}
	device.Close()
}

func TestEveryFormatHoldsTheSameSamplesAndCatchesDamage(t *testing.T) {
	eachFormat(t, func(p *place, format string, readBack func(string) []string) {
		const shape = " --samples 21 --sample-size 3000 --sample-stdev 900 --seed 7"
		p.run("dataset --dir plain" + shape)
		line := "dataset --dir d --format " + format + grouped(format, "--samples-per-file 4") + shape
		p.on(testenv.InProcess, 2).run(line)
		if got, want := readBack("d"), p.digests("plain/train"); len(want) != 21 || !slices.Equal(got, want) {
			p.Fatalf("the independent reader finds\n%q, want\n%q", got, want)
		}

		epoch := p.on(testenv.InProcess, 3).last("train --dir d --epochs 1 --readers 2").Phases[0]
		if epoch.Epoch.Samples != 21 || epoch.Bytes < 21*3000 || !epoch.Verified {
			p.Errorf("read %d samples, %d bytes, verified %v", epoch.Epoch.Samples, epoch.Bytes, epoch.Verified)
		}
		if format != "squashfs" { // of which only the samples' bytes are counted
			repair(p, line)
		}
		damage(p, format, p.read("plain/train/img_10_of_21.bin"))
	})
}

// repair cuts the end off a file of the data set d, which the line that made it must then mend.
func repair(p *place, line string) {
	p.Helper()
	name := p.files("d/train")[0]
	whole := int64(len(p.read(name)))
	cut := int64(10)
	if filepath.Ext(name) == ".tar" {
		cut += 1024 // the zeros that end it are not read
	}
	p.must(os.Truncate(p.path(name), whole-cut))
	if written := p.last(line).Dataset.FilesWritten; written != 1 || int64(len(p.read(name))) != whole {
		p.Errorf("%d files were written, and %s has %d of %d bytes", written, name, len(p.read(name)), whole)
	}
}

// damage flips a byte of a sample in the data set d, which training must then find.
func damage(p *place, format string, sample []byte) {
	p.Helper()
	const into = 100
	for _, name := range p.files("d/train") {
		data := p.read(name)
		start := bytes.Index(data, sample)
		if start < 0 {
			continue
		}
		data[start+into] ^= 1
		p.write(name, data)
		if format == "squashfs" {
			start = 0 // offsets count within the member
		}
		stderr := p.command("train --dir d").Run(p, 3).Stderr
		match := regexp.MustCompile(`corrupt record at offset (\d+)`).FindStringSubmatch(stderr)
		if match == nil || !strings.Contains(stderr, name) {
			p.Fatalf("the message does not name %s and an offset: %s", name, stderr)
		}
		if offset, _ := strconv.Atoi(match[1]); offset > start || offset < start-512 {
			p.Errorf("the damaged sample starts at %d: %s", start, stderr)
		}
		return
	}
	p.Fatal("no file holds the sample")
}

// writeSamples makes a folder of samples of unequal sizes, one of them empty, and a zip of it.
func writeSamples(p *place) {
	p.Helper()
	for i := range 9 {
		sample := make([]byte, i*700)
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(sample)
		p.write(fmt.Sprintf("mine/class %d/süß-%d.jpg", i/4, i), sample)
	}
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	p.must(archive.AddFS(os.DirFS(p.path("mine"))))
	p.must(archive.Close())
	p.write("mine.zip", out.Bytes())
}

func TestPackingKeepsEverySample(t *testing.T) {
	eachFormat(t, func(p *place, format string, readBack func(string) []string) {
		writeSamples(p)
		if format == "files" {
			p.fails(2, "dataset --from mine.zip --dir d --format files", "never unpacks")
			return
		}
		testenv.Command{Words: []string{testenv.Program(p, "tar"), "--sort=name", "-czf", "mine.tgz", "-C", "mine", "."}, Dir: p.dir}.Run(p, 0)
		from, want := []string{"mine", "mine.zip", "mine.tgz"}[slices.Index(formats, format)%3], p.digests("mine")
		made := p.on(testenv.InProcess, 2).last("dataset --dir d --from " + from + " --format " + format + grouped(format, "--files 2"))
		if got := readBack("d"); !slices.Equal(got, want) || made.Plan.Files > 2 {
			p.Fatalf("in %d files, the independent reader finds\n%q, want\n%q", made.Plan.Files, got, want)
		}
		if epoch := p.last("train --dir d --epochs 1").Phases[0]; epoch.Epoch.Samples != 9 || !epoch.Verified {
			p.Errorf("read %d samples, verified %v", epoch.Epoch.Samples, epoch.Verified)
		}
		damage(p, format, p.read("mine/class 1/süß-5.jpg"))
	})
}

func TestEqualSamplesAreRowsInHDF5(t *testing.T) {
	t.Parallel()
	python, p := testenv.Python(t, "h5py"), newPlace(t)
	p.run("dataset --dir d --format hdf5 --files 1 --samples-per-file 5 --sample-size 300")
	script := "import h5py; f = h5py.File('d/train/img_0_of_1.h5'); print(list(f), f['records'].shape)"
	if got := (testenv.Command{Words: []string{python, "-c", script}, Dir: p.dir}).Run(t, 0).Stdout; got != "['records'] (5, 300)\n" {
		t.Errorf("h5py finds %s", got)
	}
}

func TestSquashFSFallsBackToFUSEAndLeavesNoMount(t *testing.T) {
	t.Parallel()
	needSquashFS(t)
	p, tools, temporary := newPlace(t), t.TempDir(), t.TempDir()
	for _, name := range []string{"squashfuse", "mksquashfs", "fusermount3"} { // and no mount
		p.must(os.Symlink(testenv.Program(t, name), filepath.Join(tools, name)))
	}
	run := p.with("PATH="+tools, "TMPDIR="+temporary).last("train --generate --dir d --format squashfs --samples 10 --sample-size 5K --evict-when every")
	if !strings.Contains(strings.Join(run.Notes, " "), "squashfuse") || run.Phases[1].Bytes != 10*5*1024 {
		t.Errorf("read %d bytes; notes %q", run.Phases[1].Bytes, run.Notes)
	}
	if mounts, err := os.ReadFile("/proc/self/mounts"); err != nil || bytes.Contains(mounts, []byte(temporary)) {
		t.Errorf("a mount is left: %v", err)
	}
	p.wantEmpty()
}

func TestVersion1DataSetsStillRead(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"generated", "packed"} {
		p := newPlace(t)
		p.must(os.CopyFS(p.path("d"), os.DirFS("testdata/v1/"+name)))
		if epoch := p.last("train --dir d --epochs 1").Phases[0]; epoch.Epoch.Samples != 5 || !epoch.Verified {
			t.Errorf("%s: read %d samples, verified %v", name, epoch.Epoch.Samples, epoch.Verified)
		}
	}
}
