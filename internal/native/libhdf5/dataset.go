package libhdf5

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"github.com/mlior/mlior/internal/native/dl"
	"github.com/mlior/mlior/internal/native/libmpi"
)

// Element is the type of a new dataset's elements. Its value is their size in bytes.
type Element int64

// These are the element types.
const (
	Uint8 Element = 1
	Int64 Element = 8
)

// Shape describes a new dataset.
type Shape struct {
	Element Element
	Dims    []int64
	Chunk   []int64 // nil for contiguous storage
	NoFill  bool    // do not write zeros when space is allocated
	Early   bool    // allocate space at once, not at the first write
}

// Dataset is an open array. It moves whole rows, which are steps along the first
// dimension, as stored: no element is converted.
type Dataset struct {
	Dims     []int64
	RowBytes int64

	file                            *File
	dataset, element, space, memory id
	start, count                    []int64
	args                            [6]uintptr // kept so that a transfer allocates nothing
	memoryRows                      int64      // that memory describes
}

// CreateDataset adds a dataset to the file.
func (f *File) CreateDataset(name string, shape Shape) (*Dataset, error) {
	s := f.library.begin()
	defer s.end()
	element := s.ids.uint8
	if shape.Element == Int64 {
		element = s.ids.int64
	}
	space := s.open("H5Screate_simple", uintptr(len(shape.Dims)), uintptr(unsafe.Pointer(unsafe.SliceData(shape.Dims))), 0)
	list := s.open("H5Pcreate", s.ids.datasetCreate)
	if shape.Chunk != nil {
		s.do("H5Pset_chunk", list, uintptr(len(shape.Chunk)), uintptr(unsafe.Pointer(unsafe.SliceData(shape.Chunk))))
	}
	if shape.NoFill {
		const never = 1
		s.do("H5Pset_fill_time", list, never)
	}
	if shape.Early {
		const early = 1
		s.do("H5Pset_alloc_time", list, early)
	}
	dataset := s.open("H5Dcreate2", f.file, uintptr(dl.CString(name)), element, space, defaults, list, defaults)
	s.release("H5Pclose", list)
	s.release("H5Sclose", space)
	return f.adopt(&s, name, dataset)
}

// OpenDataset opens a dataset of the file.
func (f *File) OpenDataset(name string) (*Dataset, error) {
	s := f.library.begin()
	defer s.end()
	return f.adopt(&s, name, s.open("H5Dopen2", f.file, uintptr(dl.CString(name)), defaults))
}

// Has reports whether the file has an object of this name at its top level.
func (f *File) Has(name string) (bool, error) {
	s := f.library.begin()
	defer s.end()
	found := s.do("H5Lexists", f.file, uintptr(dl.CString(name)), defaults) > 0
	return found, s.err
}

func (f *File) adopt(s *sequence, name string, dataset id) (*Dataset, error) {
	const maxDims = 32
	d := &Dataset{file: f, dataset: dataset, memoryRows: -1}
	d.element, d.space = s.open("H5Dget_type", dataset), s.open("H5Dget_space", dataset)
	d.memory = s.open("H5Scopy", d.space)
	d.RowBytes = int64(s.open("H5Tget_size", d.element))
	dims := make([]int64, maxDims)
	rank := s.do("H5Sget_simple_extent_dims", d.space, uintptr(unsafe.Pointer(&dims[0])), 0)
	if s.err == nil && (rank == 0 || slices.Contains(dims[1:rank], 0)) {
		s.err = fmt.Errorf("dataset %s has no rows", name)
	}
	if s.err != nil {
		d.release(s)
		return nil, s.err
	}
	d.Dims, d.start, d.count = dims[:rank], make([]int64, rank), slices.Clone(dims[:rank])
	for _, dim := range d.Dims[1:] {
		d.RowBytes *= dim
	}
	return d, nil
}

// Offset returns where in the file the elements start, if they are in one piece.
func (d *Dataset) Offset() (int64, error) {
	s := d.file.library.begin()
	defer s.end()
	function := s.lookup("H5Dget_offset")
	if s.err != nil {
		return 0, s.err
	}
	if offset := int64(function.Call(d.dataset)); offset >= 0 {
		return offset, nil
	}
	return 0, errors.New("the dataset is chunked, compact or not yet written")
}

// ReadRows fills buffer, a whole number of rows, from row first on.
func (d *Dataset) ReadRows(buffer []byte, first int64) error {
	return d.transfer("H5Dread", d.file.library.calls.read, buffer, first)
}

// WriteRows writes buffer, a whole number of rows, from row first on.
func (d *Dataset) WriteRows(buffer []byte, first int64) error {
	return d.transfer("H5Dwrite", d.file.library.calls.write, buffer, first)
}

// emptyBuffer is the buffer of a rank that joins a collective call with no data.
var emptyBuffer [8]byte

func (d *Dataset) transfer(name string, move dl.Func, buffer []byte, first int64) error {
	const set = 0
	rows := int64(len(buffer)) / d.RowBytes
	if rows*d.RowBytes != int64(len(buffer)) || first < 0 || first > d.Dims[0]-rows {
		return fmt.Errorf("%s: %d bytes from row %d do not fit %d rows of %d bytes", name, len(buffer), first, d.Dims[0], d.RowBytes)
	}
	data := &emptyBuffer[0]
	if rows > 0 {
		data = &buffer[0]
	}
	s := d.file.library.beginOn(d.file.errno)
	defer s.end()
	d.start[0], d.count[0] = first, rows
	start, count := uintptr(unsafe.Pointer(&d.start[0])), uintptr(unsafe.Pointer(&d.count[0]))
	if rows != d.memoryRows {
		d.args = [6]uintptr{d.memory, uintptr(len(d.Dims)), count, 0}
		s.apply("H5Sset_extent_simple", s.calls.setExtent, d.args[:4])
		d.memoryRows = rows
	}
	d.args = [6]uintptr{d.space, set, start, 0, count, 0}
	s.apply("H5Sselect_hyperslab", s.calls.selectHyperslab, d.args[:])
	d.args = [6]uintptr{d.dataset, d.element, d.memory, d.space, d.file.properties, dl.Lend(data)}
	s.apply(name, move, d.args[:])
	runtime.KeepAlive(data)
	// Open MPI turns a refused read into a short one, which HDF5 fills up with zeros.
	if errno := libmpi.LostAlone(*s.errno); errno != 0 && s.err == nil && d.file.errno != nil && d.file.properties == defaults {
		return fmt.Errorf("%s: %w", name, errno)
	}
	return s.err
}

// Close closes the dataset, and reports writes that HDF5 had held back.
func (d *Dataset) Close() error {
	s := d.file.library.begin()
	defer s.end()
	d.release(&s)
	return s.err
}

func (d *Dataset) release(s *sequence) {
	s.release("H5Sclose", d.memory)
	s.release("H5Sclose", d.space)
	s.release("H5Tclose", d.element)
	s.release("H5Dclose", d.dataset)
	d.memory, d.space, d.element, d.dataset = 0, 0, 0, 0
}
