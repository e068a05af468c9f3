package dataset

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/mlior/mlior/training/internal/format"
)

func generated(f format.Format, samples, perPart, mean, stdev int64) *Set {
	return &Set{Dir: "d", Manifest: Manifest{Spec: Spec{
		Format: f, Origin: Generated, Samples: samples, Bytes: samples * mean,
		Parts: (samples + perPart - 1) / perPart, SamplesPerPart: perPart, SampleStdev: stdev, Seed: 123,
	}}}
}

func TestSizesHaveTheMeanAndDeviationAskedFor(t *testing.T) {
	set := generated(format.Files, 20001, 1, 2_828_486, 71_311)
	sizes := make([]float64, set.Samples)
	for i := range sizes {
		sizes[i] = float64(set.Size(int64(i)))
	}
	if mean, stdev := stat.MeanStdDev(sizes, nil); mean != 2_828_486 || math.Abs(stdev/71_311-1) > 0.02 {
		t.Errorf("mean %v, deviation %v", mean, stdev)
	}
}

func TestLocatorAgreesWithAddingUpInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := rapid.SampledFrom([]format.Format{format.TFRecord, format.Tar, format.Indexed, format.HDF5}).Draw(t, "format")
		samples := rapid.Int64Range(1, 60).Draw(t, "samples")
		set := generated(f, samples, rapid.Int64Range(1, samples).Draw(t, "per part"),
			rapid.Int64Range(1, 20000).Draw(t, "mean"), rapid.Int64Range(0, 30000).Draw(t, "stdev"))
		var want []int64
		end := int64(0)
		for sample := range samples {
			if sample%set.SamplesPerPart == 0 && !f.OneFile() {
				end = 0
			}
			head, tail := f.Frame(set.Size(sample))
			want, end = append(want, end+head), end+head+set.Size(sample)+tail
		}
		locator := Locator{Set: set}
		for _, sample := range rapid.SliceOf(rapid.Int64Range(0, samples-1)).Draw(t, "order") {
			if _, record := locator.Locate(sample); record.Offset != want[sample] || record.Size < 1 {
				t.Fatalf("sample %d is %+v, want offset %d", sample, record, want[sample])
			}
		}
	})
}

func TestFilesAreNamedAsDLIONamesThem(t *testing.T) {
	set := generated(format.NPZ, 168, 1, 10, 0)
	got := []string{set.Path(0), set.Path(167)}
	set.Subfolders = 10
	got = append(got, set.Path(23))
	if want := []string{"d/train/img_000_of_168.npz", "d/train/img_167_of_168.npz", "d/train/03/img_023_of_168.npz"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestJournalsSurviveATornEntry(t *testing.T) {
	set := generated(format.Files, 20, 1, 10, 0)
	set.Dir = t.TempDir()
	if err := set.WriteManifest(); err != nil {
		t.Fatal(err)
	}
	journal := set.NewJournal(3)
	if err := os.WriteFile(journal.Path, []byte{0, 0, 0, 0, 0, 0, 0, 0, 5, 0, 0}, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := journal.Add(17); err != nil {
		t.Fatal(err)
	}
	done, err := set.ReadJournals()
	if err != nil || !slices.Equal(done, Done{0, 0, 2}) {
		t.Errorf("done is %v, %v; want part 17 alone", done, err)
	}
}

func FuzzManifest(f *testing.F) {
	f.Add(`{"format":"mlior-dataset","version":1,"data_format":"tar","origin":"generated","samples":9,"sample_bytes":900,
		"parts":3,"samples_per_part":4,"sample_stdev_bytes":30,"seed":"1"}`)
	f.Add(`{"format":"mlior-dataset","version":2}`)
	f.Fuzz(func(t *testing.T, text string) {
		manifest, err := parseManifest([]byte(text))
		if err != nil || manifest.Origin != Generated {
			return
		}
		set := &Set{Manifest: manifest}
		if last := set.Samples - 1; set.PartOf(last) != set.Parts-1 || set.Size(last/2) < 1 || set.Start(set.Parts) != set.Bytes {
			t.Errorf("accepted %+v", manifest)
		}
	})
}

func FuzzIndex(f *testing.F) {
	f.Add("0 5 0000abcd cats/a b.jpg\n512 7 ffffffff c\n")
	f.Add("0 5 1 ../x\n")
	f.Fuzz(func(t *testing.T, text string) {
		set := &Set{Manifest: Manifest{Spec: Spec{Format: format.SquashFS, Origin: Packed, Samples: 3}}}
		if _, err := set.loadIndex(strings.NewReader(text)); err != nil {
			return
		}
		for sample := range set.Table.Names() {
			if name := set.Name(sample); strings.HasPrefix(name, "/") || slices.Contains(strings.Split(name, "/"), "..") {
				t.Errorf("accepted %q", name)
			}
		}
	})
}
