package target

import (
	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// Direction says which way data moves.
type Direction uint8

// The directions.
const (
	Write Direction = iota
	Read
)

func (d Direction) String() string {
	if d == Write {
		return "write"
	}
	return "read"
}

// Traits declare what a back end needs and what its numbers mean.
type Traits struct {
	Name       string // as -a spells it, in capitals
	Version    string // IOR's apiVersion
	CallPath   string // how calls reach the kernel: "syscall", "libc", "mpi-io", "io_uring", ...
	UsesMPI    bool   // must be called on the rank's own goroutine, so by one worker only
	Direct     bool   // bypasses the page cache
	MayDirect  bool   // honours OpenRequest.Direct
	NoFiles    bool   // touches nothing on disk; reads leave the buffer as it was
	OwnFormat  bool   // file offsets are not the plan's offsets, nor is the size
	QueueDepth int    // above 0, files are Queues with this many slots
	// Real declares that transfers reach the target's storage, and that Sync makes them durable.
	// Without it no figure proves anything.
	Real     bool
	Injected bool // faults may take the place of calls
	// Alignment is what offsets and lengths should be multiples of; 0 for anything.
	// Some file systems take less, so a size that the user chose is tried, not refused.
	Alignment int64
	// Notices are sentences that the user must see beside the numbers. They and
	// CallPath can change once a file has been opened.
	Notices  []string
	Warnings []result.Warning // for every phase; they can change likewise
	Device   Device           // nil unless transfers start and end in GPU memory
}

// Device is memory that transfers use in place of the caller's buffers.
//
// A transfer of any part of an attached buffer moves the same part of its twin on
// the device and leaves the buffer alone, so that copies to and from the device
// count as making and checking data, not as I/O. Other buffers are copied inside
// the call. Workers may call these methods at once, each with its own buffers.
type Device interface {
	// Attach gives a buffer a twin with the same content, before the clock starts.
	Attach(buffer []byte) error
	// Upload copies part of an attached buffer to its twin, after new data was made.
	Upload(part []byte) error
	// Download is Upload's reverse, before data that was read is checked.
	Download(part []byte) error
	// Detach frees the twin, before the buffer itself is freed.
	Detach(buffer []byte)
}

// Geometry is how IOR arranges blocks in a file, for back ends that describe a file before they move data.
type Geometry struct {
	Tasks         int // with a block in each segment of this file: 1 for a private file
	Task          int // whose blocks this rank touches: 0 for a private file
	BlockBytes    int64
	TransferBytes int64
	Segments      int64
}

// OpenRequest describes one open.
type OpenRequest struct {
	Path string
	// Write creates the file if need be, mode 0664, and never truncates or replaces
	// it, so that a layout set beforehand stays. Read opens read-only.
	Direction Direction
	// Shared holds the ranks that open Path together, or nil for a private file.
	// Where Traits.UsesMPI, Open, Sync and Close are then collective over it.
	Shared *mpi.Comm
	// Collective makes transfers collective too. Every rank then makes the same
	// number of calls, with an empty buffer when it has nothing to move.
	Collective bool
	Direct     bool      // open with O_DIRECT, though the back end was made without it
	Size       int64     // of the whole file once written; 0 if unknown
	Geometry   *Geometry // nil outside IOR's patterns
	// Reuse, unless nil, is a closed file of this back end. Open may return its memory, and so allocate nothing.
	Reuse File
}

// Backend is one way of doing I/O, made once per rank and run. Unless
// Traits.UsesMPI, several workers may open and use files of their own at once.
type Backend interface {
	Traits() Traits
	// Open's error need not name the path. Errors wrap a syscall.Errno where one is known.
	Open(OpenRequest) (File, error)
	// Close releases what the back end holds. No file may be open.
	Close() error
}

// File is an open file, used by one worker at a time.
// Where Traits.UsesMPI, buffers must come from package aligned: see aligned.Free.
type File interface {
	// ReadAt makes one attempt and may move less than asked. At the end of the
	// file it returns 0, nil. It does not allocate.
	ReadAt(buffer []byte, offset int64) (int, error)
	// WriteAt is ReadAt's twin.
	WriteAt(buffer []byte, offset int64) (int, error)
	// Sync returns once everything written through this file is durable.
	Sync() error
	// Close reports write errors that the file system held back. It does not flush.
	Close() error
}

// Completion is the outcome of one queued transfer, as ReadAt would return it.
type Completion struct {
	Slot  int
	Bytes int
	Err   error
}

// Queue is a File that keeps up to Traits.QueueDepth transfers in flight.
type Queue interface {
	File
	// Enqueue adds a transfer under a free slot number. The kernel may not see it
	// before Reap. The buffer belongs to the queue until its completion is reaped.
	// After an error the slot is still free, and no completion follows.
	Enqueue(slot int, direction Direction, buffer []byte, offset int64) error
	// Reap submits what is enqueued, waits for at least one completion and appends
	// all that are ready to done.
	Reap(done []Completion) ([]Completion, error)
}

// Descriptor returns the descriptor behind a file, for ioctls, if it has one.
// A file offers it, and a wrapper passes it on, by a method Descriptor() int, -1 for none.
func Descriptor(file File) (fd int, ok bool) {
	fd = -1
	if holder, ok := file.(interface{ Descriptor() int }); ok {
		fd = holder.Descriptor()
	}
	return fd, fd >= 0
}

// AdviseRandom asks that reads of a file fetch only their own pages, and reports whether it could.
// A file for which advice on its descriptor would not do has a method AdviseRandom() bool.
func AdviseRandom(file File) bool {
	if own, ok := file.(interface{ AdviseRandom() bool }); ok {
		return own.AdviseRandom()
	}
	fd, ok := Descriptor(file)
	return ok && unix.Fadvise(fd, 0, 0, unix.FADV_RANDOM) == nil
}

// Through returns a target that moves its data through another back end.
func Through(storage Target, backend Backend) Target { return through{storage, backend} }

type through struct {
	Target
	backend Backend
}

func (t through) Traits() Traits                         { return t.backend.Traits() }
func (t through) Open(request OpenRequest) (File, error) { return t.backend.Open(request) }
func (t through) Close() error                           { return t.backend.Close() }
