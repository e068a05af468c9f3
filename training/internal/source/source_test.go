package source

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Each entry holds its own name.
func zipOf(names ...string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for i, name := range names {
		member, _ := archive.CreateHeader(&zip.FileHeader{Name: name, Method: []uint16{zip.Deflate, zip.Store}[i%2]})
		_, _ = member.Write([]byte(name))
	}
	_ = archive.Close()
	return out.Bytes()
}

func tarOf(kind byte, names ...string) []byte {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, name := range names {
		_ = archive.WriteHeader(&tar.Header{Typeflag: kind, Name: name, Size: int64(len(name)), Linkname: "../x"})
		_, _ = archive.Write([]byte(name))
	}
	_ = archive.Close()
	return out.Bytes()
}

func gzipOf(data []byte) []byte {
	var out bytes.Buffer
	stream := gzip.NewWriter(&out)
	_, _ = stream.Write(data)
	_ = stream.Close()
	return out.Bytes()
}

func list(t *testing.T, archive []byte) (*Source, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "data")
	if err := os.WriteFile(path, archive, 0o400); err != nil {
		t.Fatal(err)
	}
	return List(t.Context(), path)
}

func TestArchivesAreReadInAnyOrder(t *testing.T) {
	names := []string{"cats/ä 1.jpg", strings.Repeat("long/", 40) + "b", "c"}
	for _, archive := range [][]byte{zipOf(names...), tarOf(tar.TypeReg, names...), gzipOf(tarOf(tar.TypeReg, names...))} {
		source, err := list(t, archive)
		if err != nil {
			t.Fatal(err)
		}
		reader := source.NewReader()
		for _, sample := range []int64{1, 2, 0} {
			got := make([]byte, source.Table.Sizes.At(sample))
			if err = reader.Start(sample); err == nil {
				err = reader.Fill(got)
			}
			if err != nil || string(got) != names[sample] || source.Table.Name(sample) != names[sample] {
				t.Errorf("%s: sample %d is %q, %v", source.Kind, sample, got, err)
			}
		}
		reader.Close()
	}
}

func TestBadArchivesAreRefused(t *testing.T) {
	whole := tarOf(tar.TypeReg, "a", "b")
	for _, c := range []struct {
		archive []byte
		want    string
	}{
		{zipOf("a", "../b"), "escape"}, {zipOf("/etc/b"), "escape"}, {zipOf(`a\..\..\b`), "escape"}, {zipOf(`C:\b`), "escape"},
		{tarOf(tar.TypeReg, "a/../../b"), "escape"}, {tarOf(tar.TypeSymlink, "a"), "link"}, {tarOf(tar.TypeLink, "a"), "link"},
		{tarOf(tar.TypeReg, "a", "./a"), "two entries"}, {tarOf(tar.TypeReg, "a\nb"), "one line"}, {zipOf(), "no files"},
		{whole[:1536], "not a whole"}, {gzipOf(whole)[:60], "not a whole"}, {zipOf("a")[:50], "damaged"}, {[]byte("text"), "not a whole"},
	} {
		if _, err := list(t, c.archive); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: %v; want %q", c.archive, err, c.want)
		}
	}
}

func TestWalkCountsEachFileOnce(t *testing.T) {
	root, outside := t.TempDir(), t.TempDir()
	for _, err := range []error{
		os.Mkdir(root+"/sub", 0o700), os.WriteFile(root+"/sub/a", nil, 0o600), os.WriteFile(root+"/.hidden", nil, 0o600),
		os.WriteFile(outside+"/b", nil, 0o600), os.Symlink("..", root+"/sub/loop"), os.Symlink(outside, root+"/linked"),
		os.Symlink(".", outside+"/loop"), os.Mkdir(outside+"/in", 0o700), os.WriteFile(outside+"/in/c", nil, 0o600), os.Symlink(outside+"/in", root+"/twice"),
		os.Mkdir(root+"/.store", 0o700), os.WriteFile(root+"/.store/d", nil, 0o600), os.Symlink(".store", root+"/shown"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	var names []string
	err := Walk(t.Context(), root, Visible, func(name string, _ fs.FileInfo) error {
		names = append(names, name)
		return nil
	})
	if want := []string{"linked/b", "linked/in/c", "shown/d", "sub/a"}; err != nil || !slices.Equal(names, want) {
		t.Errorf("found %q, %v; want %q", names, err, want)
	}
	if _, err := List(t.Context(), root); err == nil || !strings.Contains(err.Error(), "escape") {
		t.Errorf("packing a link that leads outside: %v", err)
	}
}

func FuzzArchive(f *testing.F) {
	f.Add(zipOf("a", "b/c"))
	f.Add(tarOf(tar.TypeReg, "a", "b/c"))
	f.Add(gzipOf(tarOf(tar.TypeReg, "a")))
	f.Fuzz(func(t *testing.T, data []byte) {
		var source Source
		if source.listFrom(t.Context(), bytes.NewReader(data), int64(len(data))) != nil {
			return
		}
		for sample := range source.Table.Names() {
			if name := source.Table.Name(sample); !filepath.IsLocal(name) {
				t.Errorf("accepted %q", name)
			}
		}
	})
}
