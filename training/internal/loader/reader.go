package loader

import (
	"errors"
	"io"
	"strings"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/training/internal/dataset"
	"github.com/mlior/mlior/training/internal/format"
)

// sampleReader reads samples into a batch, on one worker.
type sampleReader interface {
	read(sample int64) error
	// close ends the reader. Cause is what went wrong, if anything, and is returned first.
	close(cause error) error
}

// fileReader serves every format whose bytes go through the back end. It keeps a file
// open for as long as its samples follow one another.
type fileReader struct {
	epoch    *Epoch
	worker   *engine.Worker
	batch    *batch
	locator  dataset.Locator
	window   *format.Window
	plain    format.Decoder // over the window
	decoder  format.Decoder // of the open file
	inflated *inflated      // nil until a compressed shard comes
	checked  bool           // samples are compared with something
	last     int64          // of the reader's samples

	file    *engine.File
	path    string
	number  int64 // of the open file
	records int64 // where they start in an HDF5 file
	size    int64 // as far as a direct read has found it; -1 if not known
}

func (e *Epoch) newFileReader(worker *engine.Worker, into *batch, window []byte, last int64) *fileReader {
	r := &fileReader{last: last, epoch: e, worker: worker, batch: into, locator: dataset.Locator{Set: e.Set}}
	foreign := e.Set.Origin == dataset.Folder
	r.window = format.NewWindow(window, e.Memory.transfer, e.Memory.alignment)
	r.plain = e.Set.Format.NewDecoder(r.window, format.Decoding{Verify: e.Verify, Foreign: foreign})
	r.checked = e.Verify && (!foreign || e.Set.Format == format.TFRecord)
	return r
}

func (r *fileReader) read(sample int64) error {
	set := r.epoch.Set
	part, record := r.locator.Locate(sample)
	number := part
	if set.Format == format.SquashFS {
		number = sample
	} else if set.Format.OneFile() {
		number = 0
	}
	var err error
	if r.file == nil || number != r.number {
		err = r.open(number)
	}
	if err == nil {
		record.Offset += r.records
		err = r.decoder.Decode(record, r.batch)
	}
	if err == nil && r.checked {
		r.worker.NoteCompared(r.path, record.Offset, "")
	}
	return r.explain(err)
}

func (r *fileReader) open(number int64) (err error) {
	if err := r.close(nil); err != nil {
		return err
	}
	set := r.epoch.Set
	if r.number, r.size = number, -1; set.Format == format.SquashFS {
		r.path = r.epoch.Mounted + "/" + set.Name(number)
	} else {
		r.path = set.Path(number)
	}
	if r.file, err = r.worker.Open(target.OpenRequest{Path: r.path, Direction: target.Read}); err != nil {
		return err
	}
	r.window.Show(r)
	r.decoder = r.plain
	r.decoder.Reset()
	switch {
	case set.CompressedBytes(number) > 0:
		r.inflate()
	case set.Format == format.HDF5:
		return r.findRecords()
	case (set.Format == format.TFRecord || set.Format == format.Tar) && set.PartOf(r.last) == number:
		_, record := (&dataset.Locator{Set: set}).Locate(r.last)
		_, tail := set.Format.Frame(record.Size)
		r.window.StopAt(record.Offset + record.Size + tail)
	}
	return nil
}

// inflated is what a compressed shard holds, as a format.File.
type inflated struct {
	inflater *format.Inflater
	window   *format.Window
	decoder  format.Decoder
}

func (i *inflated) ReadAt(buffer []byte, offset int64) (int, error) {
	n, err := i.inflater.ReadAt(buffer, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

func (*inflated) Size() (int64, error) { return format.UnknownSize, nil }

// inflate puts a second window, on the inflated bytes, above the one that makes the transfers.
func (r *fileReader) inflate() {
	const windowBytes = 32 << 10
	if r.inflated == nil {
		window := format.NewWindow(make([]byte, windowBytes), windowBytes, 0)
		r.inflated = &inflated{window: window, decoder: r.epoch.Set.Format.NewDecoder(window, format.Decoding{Verify: r.epoch.Verify, Foreign: true})}
	}
	r.inflated.inflater = format.NewInflater(r.window, nil) // The scan has held it to the limit.
	r.inflated.window.Show(r.inflated)
	r.decoder = r.inflated.decoder
}

// findRecords has the library parse each file once an epoch on each rank.
func (r *fileReader) findRecords() (err error) {
	known := &r.epoch.hdf5Records[r.number%int64(len(r.epoch.hdf5Records))]
	if found := known.Load(); found != nil && found.file == r.number {
		r.records = found.offset
		return nil
	}
	err = r.worker.Do(engine.Open, r.path, func() (err error) {
		r.records, err = format.FindHDF5Records(r.path)
		return err
	})
	if err == nil {
		known.Store(&hdf5Records{r.number, r.records})
	}
	return err
}

// ReadAt implements format.File.
func (r *fileReader) ReadAt(buffer []byte, offset int64) (int, error) {
	if r.size >= 0 && offset >= r.size {
		return 0, nil
	}
	n, err := r.worker.ReadAtLeast(r.file, buffer, offset, 0)
	if alignment := r.epoch.Memory.alignment; alignment > 0 && int64(n)%alignment != 0 {
		r.size = offset + int64(n) // a direct read can go no further
	}
	return n, err
}

// Size implements format.File.
func (r *fileReader) Size() (size int64, err error) {
	err = r.worker.Do(engine.Stat, r.path, func() error {
		info, err := r.worker.Target().Stat(r.path)
		size = info.Size
		return err
	})
	return size, err
}

func (r *fileReader) close(cause error) error {
	file := r.file
	if r.file = nil; file == nil {
		return cause
	}
	return r.worker.Finish(file, false, cause)
}

// reworded gives an error another message, and keeps its exit code.
type reworded struct {
	error
	text string
}

func (e reworded) Error() string { return e.text }
func (e reworded) Unwrap() error { return e.error }

// explain makes an error name the file as the user knows it.
func (r *fileReader) explain(err error) error {
	if err == nil || errors.Is(err, engine.ErrStopped) {
		return err
	}
	text := err.Error()
	if !strings.Contains(text, r.path) {
		text = r.path + ": " + text
	}
	if r.epoch.Mounted != "" {
		text = strings.ReplaceAll(text, r.epoch.Mounted+"/", r.epoch.Set.Path(0)+", member ")
	}
	if _, corrupt := errors.AsType[*format.CorruptError](err); corrupt {
		err = exit.With(exit.Corrupt, err)
	}
	return reworded{err, text}
}
