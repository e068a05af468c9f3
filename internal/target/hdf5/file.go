package hdf5

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"syscall"

	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/native/libhdf5"
	"github.com/mlior/mlior/internal/native/libmpi"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/mpiio"
)

// shape maps a flat file to datasets of equal length.
type shape struct {
	element         libhdf5.Element
	datasets        int64
	datasetBytes    int64
	callsPerDataset int64 // from each rank
}

func shapeOf(request target.OpenRequest) shape {
	if g := request.Geometry; g != nil && g.BlockBytes > 0 {
		return shape{libhdf5.Int64, g.Segments, int64(g.Tasks) * g.BlockBytes, g.BlockBytes / g.TransferBytes}
	}
	if request.Direction == target.Read {
		return shape{libhdf5.Uint8, 1, math.MaxInt64, math.MaxInt64} // the dataset knows its length
	}
	return shape{libhdf5.Uint8, 1, request.Size, math.MaxInt64}
}

func datasetName(segment int64) string { return fmt.Sprintf("Dataset-0000.%04d", segment) }

type file struct {
	shape
	path            string
	native          *libhdf5.File
	mpi             *libmpi.Library
	collectiveCalls int // in each transfer
	writable        bool
	keepOpen        bool // every dataset, from the start

	open  map[int64]*libhdf5.Dataset // by segment; nil for one that the file lacks
	calls int64
}

func (f *file) check() error {
	switch {
	case f.datasets > maxDatasets:
		return fmt.Errorf("HDF5 makes a dataset for each of the %d segments, and the limit is %d; use fewer, with larger blocks", f.datasets, maxDatasets)
	case f.keepOpen && f.datasets > maxOpenDatasets:
		return fmt.Errorf("--hdf5.collectiveMetadata without -c takes at most %d segments, not %d; add -c, or use fewer", maxOpenDatasets, f.datasets)
	}
	return nil
}

// prepare makes every dataset now. Making one is collective, so to wait for its first
// transfer, as IOR does, hangs once a rank stops early.
func (f *file) prepare(options Options) error {
	f.open = map[int64]*libhdf5.Dataset{}
	shape := libhdf5.Shape{Element: f.element, Dims: []int64{f.datasetBytes / int64(f.element)}, NoFill: options.NoFill}
	if chunk := min(options.ChunkElements*int64(libhdf5.Int64/f.element), shape.Dims[0]); chunk > 0 {
		shape.Chunk = []int64{chunk}
	}
	for segment := int64(0); segment < f.datasets && (f.writable || f.keepOpen); segment++ {
		var dataset *libhdf5.Dataset
		var err error
		if f.writable {
			dataset, err = f.native.CreateDataset(datasetName(segment), shape)
		} else {
			dataset, err = f.openDataset(segment)
		}
		if err == nil && (f.keepOpen || segment == 0) {
			f.open[segment] = dataset
		} else if err == nil {
			err = dataset.Close()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// openDataset returns nil if the file has fewer segments.
func (f *file) openDataset(segment int64) (*libhdf5.Dataset, error) {
	name := datasetName(segment)
	if !f.writable {
		if found, err := f.native.Has(name); !found {
			return nil, err
		}
	}
	dataset, err := f.native.OpenDataset(name)
	if err == nil && dataset.RowBytes != int64(f.element) {
		_ = dataset.Close() // nothing was written
		return nil, fmt.Errorf("%s has elements of %d bytes, not %d: another kind of run wrote this file", name, dataset.RowBytes, f.element)
	}
	return dataset, err
}

func (f *file) dataset(segment int64) (*libhdf5.Dataset, error) {
	if dataset, known := f.open[segment]; known || f.keepOpen {
		return dataset, nil
	}
	if err := f.closeDatasets(); err != nil {
		return nil, err
	}
	dataset, err := f.openDataset(segment)
	if err == nil {
		f.open[segment] = dataset
	}
	return dataset, err
}

func (f *file) closeDatasets() (err error) {
	// Parallel HDF5 wants the same order on every rank, which a map does not give.
	for segment := int64(0); f.keepOpen && segment < f.datasets; segment++ {
		err = cmp.Or(err, f.closeDataset(segment))
	}
	for segment := range f.open {
		err = cmp.Or(err, f.closeDataset(segment))
	}
	return err
}

func (f *file) closeDataset(segment int64) error {
	dataset := f.open[segment]
	delete(f.open, segment)
	if dataset == nil {
		return nil
	}
	return dataset.Close()
}

func (f *file) ReadAt(buffer []byte, offset int64) (int, error) {
	return f.watchedTransfer("H5Dread", (*libhdf5.Dataset).ReadRows, buffer, offset)
}

func (f *file) WriteAt(buffer []byte, offset int64) (int, error) {
	n, err := f.watchedTransfer("H5Dwrite", (*libhdf5.Dataset).WriteRows, buffer, offset)
	if _, known := errors.AsType[syscall.Errno](err); err != nil && !known && full(f.path, len(buffer)) {
		return n, fmt.Errorf("%w: %w", err, syscall.ENOSPC) // Open MPI told HDF5 only that the write was short
	}
	if n == 0 && len(buffer) > 0 && err == nil {
		err = fmt.Errorf("offset %d is past the %d bytes that the datasets were made to hold", offset, f.datasets*f.datasetBytes)
	}
	return n, err
}

func full(path string, wanted int) bool {
	system, err := host.FileSystem(path)
	return err == nil && system.FreeBytes < int64(wanted)
}

type mover func(dataset *libhdf5.Dataset, buffer []byte, firstRow int64) error

func (f *file) watchedTransfer(call string, move mover, buffer []byte, offset int64) (moved int, err error) {
	if f.collectiveCalls == 0 {
		return f.transfer(move, buffer, offset)
	}
	err = f.mpi.Watch(call, func() (err error) {
		moved, err = f.transfer(move, buffer, offset)
		return err
	})
	if err != nil {
		return 0, err
	}
	return moved, nil
}

func (f *file) transfer(move mover, buffer []byte, offset int64) (int, error) {
	if f.datasets == 0 || f.datasetBytes == 0 || len(buffer) == 0 && f.collectiveCalls == 0 {
		return 0, nil
	}
	segment, within := offset/f.datasetBytes, offset%f.datasetBytes
	if len(buffer) == 0 { // a rank with nothing to move must still name the others' dataset
		segment, within = f.calls/f.callsPerDataset%f.datasets, 0
	}
	f.calls++
	if segment >= f.datasets && f.writable {
		return 0, nil
	}
	dataset, err := f.dataset(segment)
	if dataset == nil {
		return 0, err
	}
	if within%dataset.RowBytes != 0 {
		return 0, fmt.Errorf("offset %d is not a multiple of the %d bytes of an element", offset, dataset.RowBytes)
	}
	first := min(within/dataset.RowBytes, dataset.Dims[0])
	buffer = buffer[:min(int64(len(buffer)), (dataset.Dims[0]-first)*dataset.RowBytes)]
	calls, moved := cmp.Or(f.collectiveCalls, (len(buffer)+mpiio.PieceBytes-1)/mpiio.PieceBytes), 0
	for range calls {
		piece := buffer[moved:min(moved+mpiio.PieceBytes, len(buffer))]
		if err := move(dataset, piece, first+int64(moved)/dataset.RowBytes); err != nil {
			return moved, err
		}
		moved += len(piece)
	}
	return moved, nil
}

func (f *file) Sync() error {
	if !f.writable {
		return nil
	}
	return f.mpi.Watch("H5Fflush", f.native.Flush)
}

func (f *file) Close() error {
	return f.mpi.Watch("H5Fclose", func() error { return cmp.Or(f.closeDatasets(), f.native.Close()) })
}
