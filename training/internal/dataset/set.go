// Package dataset says which samples a data set has and where each one lies. For
// generated samples all of that is arithmetic, so their number costs no memory.
package dataset

import (
	"math"
	"path/filepath"
	"slices"
	"sort"
	"strconv"

	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/training/internal/audience"
	"github.com/mlior/mlior/training/internal/catalog"
	"github.com/mlior/mlior/training/internal/format"
)

// Set is a data set in a folder. It is read-only once made.
type Set struct {
	Manifest
	Dir   string
	Table catalog.Catalog // empty for generated samples
	// Repeats says that more than a trace of a user's folder is further names for the same files.
	Repeats bool
	// Notes say what a user should know of how their folder is read. Only rank 0 has them.
	Notes []string

	// Opened is the target of the run that is changing the data set, or nil.
	Opened target.Target

	sourceAudience audience.Audience
}

// Target returns the storage that holds the data set.
func (s *Set) Target() target.Target {
	if s.Opened != nil {
		return s.Opened
	}
	return backends.At(s.Dir)
}

// MakeFolder makes a folder for the audience. One that is there already stays as it is.
func (s *Set) MakeFolder(path string) error {
	if info, err := s.Target().Stat(path); err == nil && info.Mode.IsDir() {
		return nil
	}
	if err := target.MakeFolders(s.Target(), path, s.Audience().Mode()); err != nil {
		return err
	}
	err := s.Audience().Restrict(path)
	if err != nil {
		_ = s.Target().RemoveFolder(path) // the first error says more
	}
	return err
}

// Create readies a file for the audience before its first byte, and leaves what it holds.
func (s *Set) Create(path string) error {
	if err := s.Target().Create(path, s.Audience().Mode()&0o666); err != nil {
		return err
	}
	return s.Audience().Restrict(path)
}

// Audience is who may read the data set's files and folders.
func (s *Set) Audience() audience.Audience {
	if s.Origin == Packed {
		return s.sourceAudience
	}
	return audience.Everyone
}

// samplesPerMountedFolder keeps a squashfs folder small enough for squashfuse to search quickly.
const samplesPerMountedFolder = 1000

// Files is the number of files that hold samples.
func (s *Set) Files() int64 {
	if s.Format.OneFile() {
		return 1
	}
	return s.Parts
}

// First returns the first sample of a part, and for the part after the last, their number.
func (s *Set) First(part int64) int64 {
	if s.SamplesPerPart > 0 {
		return min(part*s.SamplesPerPart, s.Samples)
	}
	return s.Table.Firsts.At(part)
}

// Count is the number of samples in a part.
func (s *Set) Count(part int64) int64 { return s.First(part+1) - s.First(part) }

// PartOf returns the part that holds a sample.
func (s *Set) PartOf(sample int64) int64 {
	if s.SamplesPerPart > 0 {
		return sample / s.SamplesPerPart
	}
	return int64(sort.Search(int(s.Parts), func(part int) bool { return s.First(int64(part)+1) > sample }))
}

// Start is the size of all samples before a part of a data set that mlior made.
func (s *Set) Start(part int64) int64 {
	if s.Origin == Generated {
		return s.bytesBefore(s.First(part))
	}
	return s.Table.Starts.At(part)
}

// PartBytes is the size of a part's samples.
func (s *Set) PartBytes(part int64) int64 {
	if s.SamplesPerPart == 1 {
		return s.Size(part)
	}
	return s.Start(part+1) - s.Start(part)
}

// Mean is the mean size of a sample, rounded down.
func (s *Spec) Mean() int64 { return s.Bytes / s.Samples }

// Size is the size of a sample.
func (s *Set) Size(sample int64) int64 {
	if s.Origin != Generated {
		return s.Table.Sizes.At(sample)
	}
	return s.Mean() + s.deviation(sample/2)*(1-sample%2*2)
}

// Largest is a size that no sample exceeds.
func (s *Set) Largest() int64 {
	if s.Origin == Generated {
		return s.Mean() + min(s.Mean(), 6*min(s.SampleStdev, s.Mean()))
	}
	var largest int64
	for sample := range s.Table.Sizes.Len() {
		largest = max(largest, s.Size(sample))
	}
	return largest
}

// deviation is a normal draw that one sample of a pair gains and the other loses,
// so that the mean is exact and no sum needs a table. It is cut off where a sample
// would be empty. Twelve uniform numbers make the draw, since they add up alike on
// every processor.
func (s *Set) deviation(pair int64) int64 {
	if s.SampleStdev == 0 || 2*pair+1 >= s.Samples {
		return 0
	}
	const uniforms, top = 12, math.MaxUint16
	sum := int64(-uniforms * top / 2)
	for word := range int64(uniforms / 4) {
		bits := hash(s.Seed, uint64(pair*uniforms+word))
		sum += int64(bits&top + bits>>16&top + bits>>32&top + bits>>48)
	}
	room := min(s.Mean()-1, LargestSample-s.Mean())
	return max(-room, min(room, sum*min(s.SampleStdev, MaxSamples)/top))
}

func (s *Set) bytesBefore(sample int64) int64 {
	return sample*s.Mean() + sample%2*s.deviation(sample/2)
}

// Name is a sample's name inside a tar, an npz or a squashfs.
func (s *Set) Name(sample int64) string {
	if s.Origin == Packed {
		return s.Table.Name(sample)
	}
	var name []byte
	if s.Format == format.SquashFS {
		name = append(appendPadded(name, sample/samplesPerMountedFolder, s.Samples/samplesPerMountedFolder), '/')
	}
	name = appendPadded(name, sample, s.Samples)
	if s.Format == format.NPZ {
		return string(name)
	}
	return string(append(name, ".bin"...))
}

// Path is the file that holds a part. Files are named as DLIO names them.
func (s *Set) Path(part int64) string {
	var room [256]byte
	path := append(append(room[:0], s.Dir...), '/')
	if s.Origin == Folder {
		return string(append(path, s.Table.NameBytes(part)...))
	}
	path = append(path, DataFolder+"/"...)
	if s.Format.OneFile() {
		return string(append(append(path, "data"...), s.Format.Extension()...))
	}
	if s.Subfolders > 1 {
		path = append(appendPadded(path, part%s.Subfolders, s.Subfolders), '/')
	}
	path = append(appendPadded(append(path, "img_"...), part, s.Parts), "_of_"...)
	return string(append(strconv.AppendInt(path, s.Parts, 10), s.Format.Extension()...))
}

// appendPadded gives a number as many digits as its count has.
func appendPadded(out []byte, number, count int64) []byte {
	for rest := max(number, 1); count > 0; count, rest = count/10, rest/10 {
		if rest == 0 {
			out = append(out, '0')
		}
	}
	return strconv.AppendInt(out, number, 10)
}

// Folders lists the folders that hold files, innermost first.
func (s *Set) Folders() []string {
	var folders []string
	if s.Subfolders > 1 && !s.Format.OneFile() {
		for part := range min(s.Subfolders, s.Parts) {
			folders = append(folders, filepath.Dir(s.Path(part)))
		}
	}
	if s.Origin == Packed {
		folders = append(folders, filepath.Join(s.Dir, IndexFolder))
	}
	return append(folders, filepath.Join(s.Dir, DataFolder))
}

// IndexedEntryBytes is what each of the indexed format's two indexes holds for a sample: an int64.
const IndexedEntryBytes = 8

// OffsetsPath names the indexed format's list of offsets.
func (s *Set) OffsetsPath() string { return s.Path(0) + ".off.idx" }

// SizesPath names the indexed format's list of sizes.
func (s *Set) SizesPath() string { return s.Path(0) + ".sz.idx" }

// Written lists the files that making a part leaves.
func (s *Set) Written(part int64) []string {
	paths := []string{s.Path(part)}
	if s.Format == format.Indexed {
		paths = append(paths, s.OffsetsPath(), s.SizesPath())
	}
	if s.Origin == Packed {
		paths = append(paths, s.IndexPath(part))
	}
	return paths
}

// HasPath reports whether a path that belongs to a part of any data set in this folder is
// one of this data set's too. A file's name has its part's number, or none at all.
func (s *Set) HasPath(part int64, path string) bool {
	return slices.Contains(s.Written(min(part, s.Parts-1)), path)
}

// SpaceBytes is about what the files take on disk, erring high.
func (s *Set) SpaceBytes() int64 {
	const block, npzMember, inode, indexLine, hdf5Headers = 4096, 320, 256, 128, 8192
	head, tail := s.Format.Frame(s.Mean())
	perSample, perFile := head+tail, int64(block)
	switch s.Format {
	case format.NPZ:
		perSample = npzMember
	case format.Tar:
		perSample = 2 * head
	case format.Indexed, format.HDF5:
		perSample, perFile = 16, hdf5Headers
	case format.LMDB:
		perSample = min(block, s.Mean()) + 64
	case format.SquashFS:
		perSample = inode
	default:
	}
	if s.Origin == Packed {
		perSample += indexLine
	}
	return s.Bytes + s.Samples*perSample + s.Files()*perFile
}
