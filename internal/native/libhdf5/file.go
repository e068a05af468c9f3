package libhdf5

import (
	"errors"
	"unsafe"

	"github.com/mlior/mlior/internal/native/dl"
	"github.com/mlior/mlior/internal/native/libmpi"
)

// Access says how a file is opened. The zero value is plain serial HDF5.
type Access struct {
	// Comm opens the file through MPI-IO. Every call but a transfer is then collective,
	// and all come from the locked thread that opened it.
	Comm               *libmpi.Comm
	Info               libmpi.Handle // hints, with Comm
	Collective         bool          // transfers are collective too
	CollectiveMetadata bool
	Alignment          int64 // of every object in the file; 0 for none
}

// File is an open HDF5 file.
type File struct {
	library          *Library
	file, properties id     // properties are those of transfers
	errno            *int32 // of the one thread that may use a file opened through MPI; else nil
}

// Create makes an empty file, truncating any that is there.
func (l *Library) Create(path string, access Access) (*File, error) {
	const truncate = 2
	return l.openFile(access, func(s *sequence, list id) id {
		return s.open("H5Fcreate", uintptr(dl.CString(path)), truncate, defaults, list)
	})
}

// Open opens a file to read it.
func (l *Library) Open(path string, access Access) (*File, error) {
	const readOnly = 0
	return l.openFile(access, func(s *sequence, list id) id {
		return s.open("H5Fopen", uintptr(dl.CString(path)), readOnly, list)
	})
}

func (l *Library) openFile(access Access, open func(*sequence, id) id) (*File, error) {
	s := l.begin()
	defer s.end()
	if l.damaged {
		return nil, errors.New("HDF5 cannot go on in this process after failing to close a file")
	}
	file := &File{library: l}
	list := s.open("H5Pcreate", l.ids.fileAccess)
	if access.Comm != nil {
		file.errno = s.errno
		s.do("H5Pset_fapl_mpio", list, access.Comm.Handle, access.Info)
	} else if l.symbols.Address("H5Pset_file_locking") != 0 { // HDF5 has this function from 1.10.7 on.
		s.do("H5Pset_file_locking", list, 0, 1) // Parallel file systems often refuse flock.
	}
	if access.CollectiveMetadata {
		s.do("H5Pset_all_coll_metadata_ops", list, 1)
		s.do("H5Pset_coll_metadata_write", list, 1)
	}
	if access.Alignment > 1 {
		s.do("H5Pset_alignment", list, 1, uintptr(access.Alignment))
	}
	if access.Collective {
		const collective = 1
		file.properties = s.open("H5Pcreate", l.ids.transfer)
		s.do("H5Pset_dxpl_mpio", file.properties, collective)
	}
	file.file = open(&s, list)
	s.release("H5Pclose", list)
	if s.err != nil {
		s.release("H5Pclose", file.properties)
		return nil, s.err
	}
	return file, nil
}

// Flush hands what HDF5 holds to the file system. Through MPI-IO it also makes it durable.
func (f *File) Flush() error {
	const thisFile = 0
	s := f.library.begin()
	defer s.end()
	s.do("H5Fflush", f.file, thisFile)
	return s.err
}

// MPIFile returns the MPI_File under a file that was opened through MPI-IO.
func (f *File) MPIFile() (libmpi.Handle, error) {
	s := f.library.begin()
	defer s.end()
	var address uintptr
	s.do("H5Fget_vfd_handle", f.file, defaults, uintptr(unsafe.Pointer(&address)))
	if s.err != nil {
		return 0, s.err
	}
	return *dl.Pointer[libmpi.Handle](address), nil
}

// Close closes the file. Its datasets must be closed first.
func (f *File) Close() error {
	s := f.library.begin()
	defer s.end()
	s.release("H5Pclose", f.properties)
	s.release("H5Fclose", f.file)
	f.file, f.properties = 0, 0
	return s.err
}
