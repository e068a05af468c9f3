package training_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/mlior/mlior/internal/testkit/testenv"
)

// compressed gives each part a gzip stream of its own, or makes one zlib stream.
func compressed(kind string, parts ...[]byte) []byte {
	var out bytes.Buffer
	for _, part := range parts {
		var stream io.WriteCloser = gzip.NewWriter(&out)
		if kind == "zlib" {
			stream = zlib.NewWriter(&out)
		}
		_, _ = stream.Write(part)
		_ = stream.Close()
	}
	return out.Bytes()
}

func (p *place) writeArchives(name string, files fstest.MapFS) {
	p.Helper()
	var zipped, tarred bytes.Buffer
	zipWriter, tarWriter := zip.NewWriter(&zipped), tar.NewWriter(&tarred)
	p.must(zipWriter.AddFS(files))
	p.must(zipWriter.Close())
	p.must(tarWriter.AddFS(files))
	p.must(tarWriter.Close())
	p.write(name+".zip", zipped.Bytes())
	p.write(name+"-shards/0.tgz", compressed("gzip", tarred.Bytes()))
}

func TestShardsAreKnownByTheirContent(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"tfrecord", "tar"} {
		p := newPlace(t)
		p.run("dataset --dir d --files 4 --samples-per-file 6 --sample-size 40K --sample-stdev 9K --format " + format)
		names := p.files("d/train")
		second := p.read(names[1])
		p.write("own/train-0-of-4", p.read(names[0]))
		p.write("own/1."+format, append(compressed("gzip", second[:999], second[999:]), 0, 0, 0))
		p.write("own/2.z", compressed("zlib", p.read(names[2])))
		last := compressed("gzip", p.read(names[3]))
		p.write("own/3.gz", last)
		p.write("own/3.tfrecord_index", []byte("0 100\n"))
		run := p.on(testenv.InProcess, 2).last("train --dir own --epochs 1 --readers 3")
		if data, epoch := run.Dataset, run.Phases[0]; data.Format != format || data.Files != 4 || epoch.Epoch.Samples != 24 || !strings.Contains(fmt.Sprint(run.Notes), "3.tfrecord_index") {
			t.Errorf("read %d samples of %+v, notes %q", epoch.Epoch.Samples, data, run.Notes)
		}
		p.fails(2, "dataset --from own --format npz --dir packed", format+" shards")

		p.write("own/3.gz", last[:len(last)-100])
		p.fails(3, "train --dir own", "3.gz", "cut off")
		last[len(last)-6] ^= 1 // in gzip's checksum
		p.write("own/3.gz", last)
		p.fails(3, "train --dir own", "3.gz", "checksum")
	}
}

func TestHiddenFilesAreNoSamplesAnywhere(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	files := fstest.MapFS{}
	for _, name := range []string{"a/1.jpg", "a/2.jpg", "a/._1.jpg", "a/.DS_Store", "__MACOSX/a/._2.jpg", ".git/config"} {
		files[name] = &fstest.MapFile{Data: []byte(name), Mode: 0o644}
		p.write("mac/"+name, []byte(name))
	}
	p.writeArchives("mac", files)
	const pack = "dataset --dir d --format tar --from "
	for _, line := range []string{pack + "mac", pack + "mac.zip", pack + "mac-shards/0.tgz", "train --dir mac", "train --dir mac-shards"} {
		if data := p.last(line + " --dry-run").Dataset; data.Samples != 2 || data.Bytes != 14 {
			t.Errorf("%s finds %+v", line, data)
		}
	}
}

func TestInputThatExpandsTooFarIsRefused(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.writeArchives("zeros", fstest.MapFS{"a": {Data: make([]byte, 40<<20), Mode: 0o644}})
	const pack = "dataset --dir d --format tar --from "
	for _, line := range []string{pack + "zeros.zip", pack + "zeros-shards/0.tgz", "train --dir zeros-shards"} {
		p.fails(2, line, "over 200 times its size")
	}
}

func TestADLIOFilesFoldersAreExpandedAndFollowed(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("home/.profile", nil)
	p.write("w.yaml", []byte("dataset: {data_folder: ~/set, record_dims: [8, 16], record_element_type: float32}\n"+
		"workflow: {checkpoint: true}\ncheckpoint: {checkpoint_folder: $SAVES/run}"))
	home := "HOME=" + p.path("home")
	p.with(home).fails(2, "train --generate --workload w.yaml", "SAVES is not set")
	paths, _ := opened(p.with(home, "SAVES=saves"), "train --generate --keep --workload w.yaml")
	if !slices.ContainsFunc(paths, func(path string) bool { return strings.Contains(path, "saves/run/") }) {
		t.Errorf("no checkpoint is among %q", paths)
	}
	if data := p.runs()[1].Dataset; data.Bytes != 8*512 || len(p.files("home/set/train")) != 8 {
		t.Errorf("made %+v in %q", data, p.files("."))
	}
}

func TestADLIOFileForAnObjectStoreNeedsAFolder(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("w.yaml", []byte("storage: {storage_type: s3, storage_root: bucket}"))
	p.fails(2, "train --generate --workload w.yaml", "storage.storage_type")
	for _, run := range p.run("train --generate --workload w.yaml --dir d") {
		if !strings.Contains(fmt.Sprint(run.Notes), "in place of the workload file's object store") {
			t.Errorf("the notes are %q", run.Notes)
		}
	}
}

func TestCallsMayBeAsSmallAsAnApplications(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"files", "npz", "tfrecord", "tar"} {
		p := newPlace(t)
		for _, line := range []string{"dataset --files 2 --sample-size 1K --format " + format, "train --epochs 1"} {
			if phase := p.last(line + " --dir d --transfer-size 7").Phases[0]; phase.Bytes < 2048 || phase.Transfers*7 < phase.Bytes {
				t.Errorf("%s as %s: %d bytes in %d calls", line, format, phase.Bytes, phase.Transfers)
			}
		}
	}
}

func TestADLIOKeyIsRefusedWhereItWouldChangeTheIO(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.write("w.yaml", []byte("dataset: {num_files_eval: 2}\ncheckpoint: {fsync: False}"))
	p.fails(2, "dataset --workload w.yaml --dir d", "dataset.num_files_eval")
	p.fails(2, "train --generate --workload w.yaml --dir d", "dataset.num_files_eval")
	p.write("own/a", make([]byte, 65536))
	p.run("train --workload w.yaml --dir own")
	p.fails(2, "train --workload w.yaml --dir own --checkpoint-dir saves", "checkpoint.fsync")
}

func TestFilesThatMayBeShardsInAnotherCompressionAreRefused(t *testing.T) {
	t.Parallel()
	for tool, signature := range map[string]string{"zstd": "\x28\xb5\x2f\xfd", "xz": "\xfd7zXZ\x00", "bzip2": "BZh51AY&SY", "lz4": "\x04\x22\x4d\x18"} {
		p := newPlace(t)
		content := append([]byte(signature), make([]byte, 20_000)...)
		p.write("unnamed/part-0", content)
		p.fails(2, "train --dir unnamed", tool, "--format files")
		p.run("train --dir unnamed --format files --dry-run")
		p.run("dataset --from unnamed --format npz --dir packed --dry-run")
		p.write("named/0.tar.zst", content)
		p.fails(2, "dataset --from named --format npz --dir packed", tool)
		p.run("dataset --dir d --format tar --files 1 --samples-per-file 4 --sample-size 40K")
		p.write("named/1.tar", p.read(p.files("d/train")[0]))
		p.fails(2, "train --dir named", "0.tar.zst", "move it away")
	}
}

func TestAZipOfTooManyEntriesIsRefusedByItsEnd(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	for i := range 1 << 16 { // Only so many make the writer use zip64.
		_, err := archive.CreateRaw(&zip.FileHeader{Name: fmt.Sprint(i)})
		p.must(err)
	}
	p.must(archive.Close())
	p.write("a.zip", zipped.Bytes())
	p.run("dataset --from a.zip --format tar --dir d --dry-run")
	end := bytes.LastIndex(zipped.Bytes(), []byte("PK\x06\x06"))
	binary.LittleEndian.PutUint64(zipped.Bytes()[end+32:], 50_000_001)
	p.write("a.zip", zipped.Bytes())
	p.fails(2, "dataset --from a.zip --format tar --dir d", "more than the 50000000")
}
