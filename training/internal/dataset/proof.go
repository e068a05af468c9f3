package dataset

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/native/liblmdb"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/training/internal/format"
)

const proofTransfer = units.MiB

// Pattern is what a generated sample holds.
func (m *Manifest) Pattern(sample int64) payload.Pattern {
	return payload.NewUnique(m.Seed^m.Salt, uint64(sample))
}

// Prover shows that the files of a complete data set are still the ones that mlior wrote.
// The manifest is written last, so it vouches for every file that is no newer. Any other, as
// in a copy of the data set, is read.
type Prover struct {
	set      Set
	manifest target.Info
	buffer   []byte
	sample   int64
	matched  bool // some of the file's bytes were a sample's
}

// NewProver takes a data set as its manifest describes it.
func NewProver(set Set) (*Prover, error) {
	manifest, err := set.Target().Stat(filepath.Join(set.Dir, ManifestName))
	return &Prover{set: set, manifest: manifest}, err
}

// Prove refuses a file that holds anything but its samples, or the start of them.
func (p *Prover) Prove(file int64) error {
	path := p.set.Path(file)
	info, err := p.set.Target().Lstat(path)
	if err != nil || !info.Mode.IsRegular() || info.Size == 0 || !info.Modified.After(p.manifest.Modified) {
		return nil //nolint:nilerr // whatever removes the file next says what is wrong
	}
	if p.buffer == nil {
		p.buffer = make([]byte, 2*proofTransfer)
		if p.set.Origin == Packed {
			err = p.set.LoadIndexes()
		}
	}
	if err != nil || !p.holdsSamples(file, path, info.Size) {
		return exit.Usagef("%s has changed since mlior wrote it, so it may be someone's own; move it away, or add --force", path)
	}
	return nil
}

func (p *Prover) holdsSamples(file int64, path string, size int64) bool {
	set := &p.set
	first, end := int64(0), set.Samples
	if !set.Format.OneFile() {
		first, end = set.First(file), set.First(file+1)
	}
	opened, err := set.Target().Peek(path)
	if err != nil {
		return false
	}
	defer opened.Close()
	read, closeReader, err := p.newReader(sizedFile{opened, path, size})
	if err != nil {
		return set.Format.Begins(opened) // it is cut off, and no program could read it
	}
	defer closeReader()
	locator := Locator{Set: set}
	var record format.Record
	for p.sample, p.matched = first, false; p.sample < end && err == nil; p.sample++ {
		_, record = locator.Locate(p.sample)
		err = read(record)
	}
	if _, corrupt := errors.AsType[*format.CorruptError](err); err != nil {
		return p.matched && !corrupt
	}
	return (set.Format != format.Files && set.Format != format.Indexed) || size == record.Offset+record.Size
}

// newReader fails if the format's own structure cannot be read.
func (p *Prover) newReader(file sizedFile) (read func(format.Record) error, done func(), err error) {
	var records int64
	switch p.set.Format {
	case format.SquashFS: // its samples cannot be read without a mount
		return nil, nil, errors.ErrUnsupported
	case format.LMDB:
		db, err := liblmdb.Open(file.path)
		return func(record format.Record) error { return p.readLMDB(db, record) }, func() { db.Close() }, err
	case format.HDF5:
		records, err = format.FindHDF5Records(file.path)
	case format.NPZ:
		err = format.CheckNPZ(file.path)
	default:
	}
	window := format.NewWindow(p.buffer[:proofTransfer], proofTransfer, 0)
	window.Show(file)
	decoder := p.set.Format.NewDecoder(window, format.Decoding{Verify: true})
	return func(record format.Record) error {
		record.Offset += records
		return decoder.Decode(record, p)
	}, func() {}, err
}

var errOtherBytes = format.CorruptError{Reason: "it is not the sample"}

func (p *Prover) readLMDB(db *liblmdb.DB, record format.Record) error {
	value, _, err := db.Get(format.AppendLMDBKey(nil, p.sample))
	if err != nil || int64(len(value)) != record.Size {
		return new(errOtherBytes)
	}
	return p.Take(bytes.NewReader(value), record)
}

// Take implements format.Sink.
func (p *Prover) Take(body io.Reader, record format.Record) error {
	generated, pattern := p.set.Origin == Generated, p.set.Pattern(p.sample)
	var checksum uint32
	for done := int64(0); done < record.Size; done += proofTransfer {
		chunk := p.buffer[proofTransfer:][:min(proofTransfer, record.Size-done)]
		n, err := io.ReadFull(body, chunk)
		if generated && pattern.Check(chunk[:n], done) >= 0 {
			return new(errOtherBytes)
		}
		if p.matched = p.matched || (generated && n > 0); err != nil {
			return err
		}
		checksum = format.Checksum(checksum, chunk)
	}
	if !generated && int64(checksum) != p.set.Table.Checksums.At(p.sample) {
		return new(errOtherBytes)
	}
	p.matched = p.matched || record.Size > 0
	return nil
}

// sizedFile implements format.File.
type sizedFile struct {
	target.Reader
	path string
	size int64
}

func (f sizedFile) Size() (int64, error) { return f.size, nil }

func (f sizedFile) ReadAt(buffer []byte, offset int64) (int, error) {
	n, err := f.Reader.ReadAt(buffer, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}
