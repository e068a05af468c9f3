package format

import (
	"cmp"
	"errors"
	"fmt"
	"syscall"

	"github.com/mlior/mlior/internal/native/libhdf5"
)

// The library makes and parses an HDF5 file's structure, but lets one thread in at a
// time. So the samples' bytes, which lie contiguous, are moved past it.
const (
	recordsName = "records"
	offsetsName = "offsets"
)

// HDF5Places says where a file's arrays lie. Offsets is 0 if the samples are equal.
type HDF5Places struct{ Records, Offsets int64 }

// CreateHDF5 makes a file with room for the samples. Equal samples are the rows of
// "records". Otherwise that is flat, and sample i runs from offsets[i] to offsets[i+1].
func CreateHDF5(path string, samples, bytes int64, equal bool) (places HDF5Places, err error) {
	library, err := libhdf5.Serial()
	if err != nil {
		return places, err
	}
	file, err := library.Create(path, libhdf5.Access{})
	if err != nil {
		return places, err
	}
	dims := []int64{samples, bytes / samples}
	if !equal || bytes == 0 {
		dims = []int64{max(1, bytes)} // an empty array has no place
		places.Offsets, err = reserve(file, offsetsName, libhdf5.Int64, samples+1)
	}
	if err == nil {
		places.Records, err = reserve(file, recordsName, libhdf5.Uint8, dims...)
	}
	return places, cmp.Or(err, file.Close())
}

func reserve(file *libhdf5.File, name string, element libhdf5.Element, dims ...int64) (int64, error) {
	array, err := file.CreateDataset(name, libhdf5.Shape{Element: element, Dims: dims, NoFill: true, Early: true})
	if err != nil {
		return 0, err
	}
	offset, err := array.Offset()
	return offset, cmp.Or(err, array.Close())
}

// FindHDF5Records asks the library where a file's samples start.
func FindHDF5Records(path string) (int64, error) {
	offset, err := findRecords(path)
	if _, system := errors.AsType[syscall.Errno](err); err != nil && !system {
		return 0, corrupt(0, "%v", err)
	}
	return offset, err
}

func findRecords(path string) (int64, error) {
	library, err := libhdf5.Serial()
	if err != nil {
		return 0, err
	}
	file, err := library.Open(path, libhdf5.Access{})
	if err != nil {
		return 0, err
	}
	records, err := file.OpenDataset(recordsName)
	if err != nil {
		return 0, cmp.Or(fmt.Errorf("%s: %w", recordsName, err), file.Close())
	}
	offset, err := records.Offset()
	return offset, cmp.Or(err, records.Close(), file.Close())
}
