package dataset

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/mlior/mlior/internal/plain"
	"github.com/mlior/mlior/internal/storage/posix"
	"github.com/mlior/mlior/internal/training/catalog"
	"github.com/mlior/mlior/internal/training/format"
	"github.com/mlior/mlior/internal/units"
)

// The names in a data set's folder.
const (
	ManifestName   = "mlior-dataset.json"
	DataFolder     = "train"
	IndexFolder    = "index"
	ProgressFolder = ".mlior-progress"
)

const (
	manifestFormat  = "mlior-dataset"
	manifestVersion = 1
	largestManifest = 64 << 10
)

// Limits on a data set.
const (
	MostSamples        = 1 << 40
	MostFiles          = 500_000_000
	MostSubfolders     = 1_000_000
	MostSamplesPerFile = 1_000_000 // of an npz, whose directory is held in memory
	LargestMean        = units.GiB
	LargestSample      = 2*LargestMean - units.KiB // TFRecord and LMDB take no more
	MostBytes          = 1024 * units.PiB
)

// Origin says where a data set's samples came from.
type Origin string

// The origins.
const (
	Generated Origin = "generated"
	Packed    Origin = "packed"
	Folder    Origin = "folder" // the user's own files, with no manifest
)

// Spec decides every byte of a data set.
type Spec struct {
	Format  format.Format `json:"data_format"`
	Origin  Origin        `json:"origin"`
	Samples int64         `json:"samples"`
	Bytes   int64         `json:"sample_bytes"` // of all samples
	// Parts are the units of work: the files, or stretches of the one file.
	Parts int64 `json:"parts"`
	// SamplesPerPart holds for all parts but the last. It is 0 where an index tells.
	SamplesPerPart int64  `json:"samples_per_part"`
	Subfolders     int64  `json:"subfolders"`
	SampleStdev    int64  `json:"sample_stdev_bytes"`
	Seed           uint64 `json:"seed,string"`
	// SourceDigest covers the names, sizes and last change of packed samples.
	SourceDigest string `json:"source_digest,omitempty"`
}

// Manifest describes the data set in a folder.
type Manifest struct {
	Kind     string `json:"format"`
	Version  int    `json:"version"`
	Complete bool   `json:"complete"`
	// Temporary marks a data set that the run that made it meant to remove.
	Temporary bool    `json:"temporary"`
	Workload  string  `json:"workload"`
	Scale     float64 `json:"scale"`
	Spec
}

// Describe names the data set in a few words.
func (m *Manifest) Describe() string {
	return fmt.Sprintf("%s, %d %s samples of %s as %s", plain.Line(m.Workload), m.Samples, m.Origin, units.Bytes(m.Mean()), m.Format)
}

// Check holds a spec to the limits.
func (s *Spec) Check() error {
	switch {
	case !s.Format.Known():
		return fmt.Errorf("there is no format %q", s.Format)
	case s.Samples < 1 || s.Samples > MostSamples || s.Bytes < 0 || s.Bytes > MostBytes:
		return fmt.Errorf("a data set has 1 to %d samples and at most %s", int64(MostSamples), units.Bytes(MostBytes))
	case s.Parts < 1 || s.Parts > min(s.Samples, MostFiles):
		return fmt.Errorf("a data set has 1 to %d files, none of them empty", MostFiles)
	case s.Subfolders < 0 || s.Subfolders > MostSubfolders:
		return fmt.Errorf("a data set has at most %d subfolders", MostSubfolders)
	case s.Origin == Generated:
		return s.checkGenerated()
	case s.Origin != Packed || s.SamplesPerPart != 0 || s.Format == format.Files:
		return fmt.Errorf("origin %q does not fit the other keys", s.Origin)
	case s.Samples > catalog.MostEntries:
		return catalog.ErrFull
	}
	return nil
}

func (s *Spec) checkGenerated() error {
	switch mean := s.Bytes / s.Samples; {
	case mean < 1 || mean > LargestMean || s.Bytes%s.Samples != 0 || s.SampleStdev < 0:
		return fmt.Errorf("the mean sample size is 1 B to %s", units.Bytes(LargestMean))
	case s.SamplesPerPart < 1 || s.SamplesPerPart > s.Samples || s.Parts != (s.Samples+s.SamplesPerPart-1)/s.SamplesPerPart:
		return errors.New("its counts of samples and parts disagree")
	case s.Format == format.Files && s.SamplesPerPart != 1:
		return errors.New("format files has one sample per file")
	case s.Format == format.SquashFS && (s.Parts != 1 || s.Samples > catalog.MostEntries):
		return fmt.Errorf("a squashfs is one part of at most %d samples", catalog.MostEntries)
	case s.Format == format.NPZ && s.SamplesPerPart > MostSamplesPerFile:
		return fmt.Errorf("an npz file holds at most %d samples", MostSamplesPerFile)
	}
	return nil
}

// ReadManifest reads a folder's manifest. Where there is none, the error is fs.ErrNotExist.
func ReadManifest(dir string) (Manifest, error) {
	location := filepath.Join(dir, ManifestName)
	file, err := os.OpenFile(location, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe must not hang the open
	if err != nil {
		return Manifest{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, largestManifest))
	if err != nil {
		return Manifest{}, err
	}
	manifest, err := parseManifest(data)
	if err != nil {
		return Manifest{}, fmt.Errorf("%s: %w", location, err)
	}
	return manifest, nil
}

func parseManifest(data []byte) (Manifest, error) {
	var m Manifest
	err := json.Unmarshal(data, &m)
	switch {
	case m.Kind == manifestFormat && m.Version > manifestVersion:
		return m, fmt.Errorf("it has version %d and this mlior reads version %d; use a newer mlior", m.Version, manifestVersion)
	case err != nil:
		return m, fmt.Errorf("it is damaged: %w", err)
	case m.Kind != manifestFormat || m.Version != manifestVersion:
		return m, errors.New("it is not the manifest of an mlior data set")
	}
	return m, m.Check()
}

func (s *Set) draftPath() string { return filepath.Join(s.Dir, ProgressFolder, ManifestName) }

// WriteManifest replaces the manifest, atomically and durably. Unlike atomicfile it follows
// no link, and its draft has a fixed name, so that a later run can remove a killed one's.
func (s *Set) WriteManifest() error {
	stamped := s.Manifest
	stamped.Kind, stamped.Version = manifestFormat, manifestVersion
	data, err := json.MarshalIndent(stamped, "", "  ")
	if err != nil {
		return err
	}
	draft := s.draftPath()
	if err := cmp.Or(os.MkdirAll(filepath.Dir(draft), 0o777), Unlink(draft)); err != nil {
		return err
	}
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(append(data, '\n'))
	if err = cmp.Or(err, file.Sync(), file.Close()); err != nil {
		_ = Unlink(draft) // the first error says more
		return err
	}
	if err := os.Rename(draft, filepath.Join(s.Dir, ManifestName)); err != nil {
		return err
	}
	return posix.SyncFolder(s.Dir)
}
