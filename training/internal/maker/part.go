package maker

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/native/aligned"
	"github.com/mlior/mlior/internal/native/liblmdb"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/training/internal/dataset"
	"github.com/mlior/mlior/training/internal/format"
	"github.com/mlior/mlior/training/internal/source"
	"github.com/mlior/mlior/training/internal/squashfs"
)

// chunkBytes is how much of a sample is made at a time: little enough to stay in a core's cache.
const chunkBytes = 128 * units.KiB

// partWriter makes parts, one after another, on one worker.
type partWriter struct {
	*Maker
	worker          *engine.Worker
	resumes         bool           // an earlier run may have left a part's files
	from            *source.Reader // nil for generated samples
	chunk, transfer []byte

	part, first, end int64
	index            []byte          // of packed samples
	lengths          []engine.Extent // of the files of packed samples, where their names make those hard to work out
}

func (m *making) newPartWriter(worker *engine.Worker) *partWriter {
	buffer := worker.Buffer()
	p := &partWriter{Maker: m.Maker, worker: worker, resumes: m.resumes, chunk: buffer[:chunkBytes]}
	p.transfer = buffer[chunkBytes:len(buffer):len(buffer)]
	if m.Source != nil {
		p.from = m.Source.NewReader()
	}
	return p
}

func (p *partWriter) close() {
	if p.from != nil {
		p.from.Close()
	}
}

// write returns once the part is durable.
func (p *partWriter) write(ctx context.Context, part int64) (err error) {
	set := p.Set
	p.part, p.first, p.end, p.index = part, set.First(part), set.First(part+1), p.index[:0]
	path := set.Path(part)
	switch set.Format {
	case format.Indexed:
		err = p.writeIndexed(path)
	case format.LMDB:
		err = p.writeLMDB(path)
	default:
		err = p.writeOwnFile(ctx, path)
	}
	if err != nil || p.from == nil {
		return err
	}
	if err := p.clear(set.IndexPath(part)); err != nil {
		return err
	}
	if err := p.create(set.IndexPath(part)); err != nil {
		return err
	}
	return p.writeFile(set.IndexPath(part), 0, func(out *output) error {
		_, err := out.Write(p.index)
		return err
	})
}

// clear removes what an earlier run left, so that no tail of it stays and no link is written through.
func (p *partWriter) clear(path string) error {
	if !p.resumes {
		return nil
	}
	return p.worker.Do(engine.Remove, path, func() error { return p.Set.Unlink(path) })
}

// create comes before the first byte of a file that not everyone may read.
func (p *partWriter) create(path string) error {
	if p.Set.Audience().Everyone {
		return nil
	}
	return p.worker.Do(engine.Create, path, func() error { return p.Set.Create(path) })
}

func (p *partWriter) sample(number int64) format.Sample {
	return format.Sample{Name: p.Set.Name(number), Size: p.Set.Size(number), Private: !p.Set.Audience().Everyone}
}

func (p *partWriter) writeOwnFile(ctx context.Context, path string) error {
	err := p.clear(path)
	if err == nil && p.Stripe.Asked() {
		err = p.worker.Do(engine.Create, path, func() error { return p.worker.Target().Stripe(path) })
	}
	if err == nil {
		err = p.create(path)
	}
	switch {
	case err != nil:
		return err
	case p.Set.Format == format.HDF5:
		return p.writeHDF5(path)
	case p.Set.Format == format.SquashFS:
		return p.writeSquashFS(ctx, path)
	default:
		return p.writeFile(path, 0, func(out *output) error { return p.encode(out, 0) })
	}
}

// encode writes the part's samples. The index counts their offsets from base.
func (p *partWriter) encode(out *output, base int64) error {
	encoder := p.Set.Format.NewEncoder(out, p.end-p.first)
	for sample := p.first; sample < p.end; sample++ {
		body, err := encoder.Begin(p.sample(sample))
		if err != nil {
			return err
		}
		offset := out.position() - base
		if p.Set.Format == format.NPZ {
			offset = 0 // the zip's directory has it
		}
		if err := cmp.Or(p.emit(sample, offset, body), encoder.End()); err != nil {
			return err
		}
	}
	return encoder.Close()
}

// emit writes a sample's bytes, and lists it in the index if it is the user's.
func (p *partWriter) emit(sample, offset int64, body io.Writer) error {
	size := p.Set.Size(sample)
	pattern := p.Set.Pattern(sample)
	var checksum uint32
	if p.from != nil {
		if err := p.from.Start(sample); err != nil {
			return err
		}
	}
	for done := int64(0); done < size; done += chunkBytes {
		chunk := p.chunk[:min(chunkBytes, size-done)]
		var err error
		p.worker.Data(func() {
			if p.from == nil {
				pattern.Fill(chunk, done)
			} else if err = p.from.Fill(chunk); err == nil {
				checksum = format.Checksum(checksum, chunk)
			}
		})
		if err == nil {
			_, err = body.Write(chunk)
		}
		if err != nil {
			return err
		}
	}
	if p.from != nil {
		p.index = dataset.AppendIndexLine(p.index, offset, size, checksum, p.Set.Name(sample))
	}
	return p.worker.Stopped()
}

// offsets returns a function that gives each of the part's samples in turn its offset, the first at start.
func (p *partWriter) offsets(start int64) func(sample int64) int64 {
	return func(sample int64) int64 {
		if sample > p.first {
			start += p.Set.Size(sample - 1)
		}
		return start
	}
}

func (p *partWriter) writeIndexed(path string) error {
	const entryBytes = dataset.IndexedEntryBytes
	start := p.Set.Start(p.part)
	err := p.writeFile(path, start, func(out *output) error { return p.encode(out, 0) })
	if err == nil {
		err = p.writeFile(p.Set.OffsetsPath(), p.first*entryBytes, func(out *output) error { return out.numbers(p.first, p.end, p.offsets(start)) })
	}
	if err == nil {
		err = p.writeFile(p.Set.SizesPath(), p.first*entryBytes, func(out *output) error { return out.numbers(p.first, p.end, p.Set.Size) })
	}
	return err
}

func (p *partWriter) writeHDF5(path string) error {
	equal := true
	for sample := p.first; sample < p.end && equal; sample++ {
		equal = p.Set.Size(sample) == p.Set.Size(p.first)
	}
	var places format.HDF5Places
	err := p.worker.Do(engine.Write, path, func() (err error) {
		places, err = format.CreateHDF5(path, p.end-p.first, p.Set.PartBytes(p.part), equal)
		return err
	})
	if err != nil {
		return err
	}
	return p.writeFile(path, places.Offsets, func(out *output) error {
		if places.Offsets > 0 {
			if err := cmp.Or(out.numbers(p.first, p.end+1, p.offsets(0)), out.flush()); err != nil {
				return err
			}
		}
		out.offset = places.Records
		return p.encode(out, places.Records)
	})
}

// writeLMDB stores the part in one transaction.
func (p *partWriter) writeLMDB(path string) error {
	var db *liblmdb.DB
	err := p.worker.Do(engine.Open, path, func() (err error) {
		db, err = liblmdb.Update(path, aligned.RoundUp(2*p.Set.SpaceBytes()+units.GiB)) // only address space
		return err
	})
	if err != nil {
		return err
	}
	defer db.Close()
	var key []byte
	var value bytes.Buffer
	for sample := p.first; sample < p.end; sample++ {
		key = format.AppendLMDBKey(key[:0], sample)
		err := p.worker.Do(engine.Write, path, func() error {
			room, err := db.Reserve(key, p.Set.Size(sample))
			value = *bytes.NewBuffer(room[:0]) // The sample fits exactly, so it is written in place.
			return err
		})
		if err == nil {
			err = p.emit(sample, 0, &value)
		}
		if err != nil {
			return err
		}
	}
	defer p.worker.NoteFlushed()
	return p.worker.Move(target.Write, &path, -1, func() (int64, error) { return p.Set.PartBytes(p.part), db.Commit() })
}

// countedWriter counts each write as a transfer.
type countedWriter struct {
	worker *engine.Worker
	path   string
	to     io.Writer
}

func (c *countedWriter) Write(p []byte) (n int, err error) {
	err = c.worker.Move(target.Write, &c.path, -1, func() (int64, error) {
		n, err = c.to.Write(p)
		return int64(n), err
	})
	return n, err
}

// writeSquashFS feeds the samples to the tool as a tar stream, so they never become files.
func (p *partWriter) writeSquashFS(ctx context.Context, path string) error {
	tool, err := squashfs.Make(ctx, path, !p.Set.Audience().Everyone)
	if err != nil {
		return err
	}
	defer tool.Close()
	stream := bufio.NewWriterSize(tool, int(chunkBytes))
	encoder := format.SquashFS.NewEncoder(stream, p.end-p.first)
	body := countedWriter{worker: p.worker, path: path} // the tar's headers do not reach the storage
	for sample := p.first; sample < p.end; sample++ {
		if body.to, err = encoder.Begin(p.sample(sample)); err == nil {
			err = p.emit(sample, 0, &body)
		}
		if err != nil {
			return err
		}
	}
	defer p.worker.NoteFlushed()
	return p.worker.Do(engine.Sync, path, func() error {
		if err := cmp.Or(encoder.Close(), stream.Flush(), tool.Close()); err != nil {
			return err
		}
		return p.worker.Target().Flush(path)
	})
}
