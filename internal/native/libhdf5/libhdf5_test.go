package libhdf5_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mlior/mlior/internal/native/libhdf5"
	"github.com/mlior/mlior/internal/testkit/testenv"
)

func serial(t *testing.T) *libhdf5.Library {
	t.Helper()
	library, err := libhdf5.Serial()
	if err != nil {
		testenv.Skip(t, "HDF5: "+err.Error())
	}
	return library
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestRowsComeBackAsWritten(t *testing.T) {
	library, path := serial(t), filepath.Join(t.TempDir(), "rows.h5")
	file, err := library.Create(path, libhdf5.Access{})
	must(t, err)
	dataset, err := file.CreateDataset("records", libhdf5.Shape{Element: libhdf5.Uint8, Dims: []int64{3, 2, 2}})
	must(t, err)
	must(t, dataset.WriteRows([]byte("efghijkl"), 1), dataset.WriteRows([]byte("abcd"), 0), dataset.Close(), file.Close())

	file, err = library.Open(path, libhdf5.Access{})
	must(t, err)
	if _, err := file.OpenDataset("labels"); err == nil || !strings.Contains(err.Error(), "labels") {
		t.Errorf("a missing dataset gave %v", err)
	}
	dataset, err = file.OpenDataset("records")
	must(t, err)
	if !slices.Equal(dataset.Dims, []int64{3, 2, 2}) || dataset.RowBytes != 4 {
		t.Errorf("dims %v, rows of %d bytes", dataset.Dims, dataset.RowBytes)
	}
	got := make([]byte, 8)
	must(t, dataset.ReadRows(got, 0), dataset.ReadRows(nil, 0))
	if !bytes.Equal(got, []byte("abcdefgh")) {
		t.Errorf("read %q", got)
	}
	if dataset.ReadRows(got, 2) == nil || dataset.ReadRows(got[:3], 0) == nil {
		t.Error("read past the end, or part of a row")
	}
	must(t, dataset.Close(), file.Close())
}

func TestErrorsSayWhy(t *testing.T) {
	library, dir := serial(t), t.TempDir()
	if _, err := library.Open(filepath.Join(dir, "missing"), libhdf5.Access{}); !errors.Is(err, syscall.ENOENT) {
		t.Errorf("a missing file gave %v", err)
	}
	text := filepath.Join(dir, "text")
	must(t, os.WriteFile(text, bytes.Repeat([]byte("words "), 1000), 0o600))
	if _, err := library.Open(text, libhdf5.Access{}); err == nil || !strings.Contains(err.Error(), "signature") {
		t.Errorf("a text file gave %v", err)
	}
}
