// Package targettest is the test that every back end passes.
package targettest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/native/aligned"
	"github.com/mlior/mlior/internal/target"
)

// A case uses one file of two segments, each of four transfers.
const (
	transferBytes = 16 << 10
	transfers     = 8
	fileBytes     = transfers * transferBytes
)

var geometry = target.Geometry{Tasks: 1, BlockBytes: fileBytes / 2, TransferBytes: transferBytes, Segments: 2}

// Run puts a back end through every case, with files in dir. It stays on the calling
// goroutine and never stops the test, so a rank can call it.
func Run(t testing.TB, backend target.Backend, dir string) {
	t.Helper()
	memory, err := aligned.Allocate(fileBytes)
	if err != nil {
		t.Error(err)
		return
	}
	defer aligned.Free(memory)
	for i, c := range cases {
		s := subject{backend, backend.Traits(), filepath.Join(dir, fmt.Sprintf("case %d é", i)), memory}
		if err := c.check(s); err != nil {
			t.Errorf("%s %s: %v", s.traits.Name, c.name, err)
		}
	}
}

var cases = []struct {
	name  string
	check func(subject) error
}{
	{"reads back what it wrote, in any order", subject.roundTrip},
	{"keeps the file that is there", subject.keepsFile},
	{"reaches offsets past 2 GiB and 4 GiB", subject.farOffsets},
	{"reports the end of the file", subject.endOfFile},
	{"fails to open what it cannot", subject.badPaths},
	{"does not write to a file opened for reading", subject.readOnly},
	{"allocates nothing in a transfer", subject.noAllocation},
	{"keeps a queue full", subject.queue},
}

type subject struct {
	backend target.Backend
	traits  target.Traits
	path    string
	memory  []byte
}

var pattern = payload.NewUnique(1, 2)

// with opens the file, uses it and closes it.
func (s subject) with(direction target.Direction, use func(target.File) error) error {
	file, err := s.backend.Open(target.OpenRequest{Path: s.path, Direction: direction, Size: fileBytes, Geometry: &geometry})
	if err != nil {
		return fmt.Errorf("opening to %v: %w", direction, err)
	}
	return errors.Join(use(file), file.Close())
}

// plainFile reports that the file is the transfers' bytes and no more.
func (s subject) plainFile() bool { return !s.traits.NoFiles && !s.traits.OwnFormat }

func whole(n int, err error) error {
	if err == nil && n != transferBytes {
		return fmt.Errorf("moved %d bytes of %d", n, transferBytes)
	}
	return err
}

func (s subject) write(order ...int64) error {
	return s.with(target.Write, func(file target.File) error {
		for _, i := range order {
			buffer := s.memory[:transferBytes]
			pattern.Fill(buffer, i*transferBytes)
			if err := whole(file.WriteAt(buffer, i*transferBytes)); err != nil {
				return fmt.Errorf("writing transfer %d: %w", i, err)
			}
		}
		return file.Sync()
	})
}

func (s subject) writeAll() error { return s.write(1, 0, 3, 2, 7, 4, 6, 5) }

func (s subject) verify(data []byte, offset int64) error {
	if wrong := pattern.Check(data, offset); wrong >= 0 && !s.traits.NoFiles {
		return fmt.Errorf("found %s at offset %d", pattern.Explain(data, offset, wrong), offset+int64(wrong))
	}
	return nil
}

// verifyOnDisk reads the file without the back end.
func (s subject) verifyOnDisk() error {
	data, err := os.ReadFile(s.path)
	switch {
	case s.traits.NoFiles && !errors.Is(err, fs.ErrNotExist):
		return errors.New("made a file")
	case !s.plainFile():
		return nil
	case err == nil && len(data) != fileBytes:
		return fmt.Errorf("left %d bytes, not %d", len(data), fileBytes)
	}
	return errors.Join(err, s.verify(data, 0))
}

func (s subject) roundTrip() error {
	if err := errors.Join(s.writeAll(), s.verifyOnDisk()); err != nil {
		return err
	}
	return s.with(target.Read, func(file target.File) error {
		for _, i := range []int64{5, 0, 7, 2, 1, 6, 3, 4} {
			buffer := s.memory[:transferBytes]
			clear(buffer)
			if err := errors.Join(whole(file.ReadAt(buffer, i*transferBytes)), s.verify(buffer, i*transferBytes)); err != nil {
				return fmt.Errorf("reading transfer %d: %w", i, err)
			}
		}
		return nil
	})
}

// keepsFile matters because a file's stripe layout is set before a back end opens it.
func (s subject) keepsFile() error {
	if s.traits.NoFiles {
		return nil
	}
	link := s.path + ".link"
	if err := errors.Join(os.WriteFile(s.path, nil, 0o600), os.Link(s.path, link), s.writeAll()); err != nil {
		return err
	}
	if info, err := os.Stat(link); err != nil || info.Size() < fileBytes {
		return errors.Join(err, errors.New("replaced the file"))
	}
	if s.traits.OwnFormat {
		return nil
	}
	return errors.Join(s.write(2), s.verifyOnDisk())
}

// farOffsets reads with plain calls too, since a back end could wrap an offset the same way twice.
func (s subject) farOffsets() error {
	if !s.plainFile() {
		return nil
	}
	far := []int64{1 << 31 / transferBytes, 1<<32/transferBytes + 1}
	if err := s.write(far...); err != nil {
		return err
	}
	plain, err := os.Open(s.path)
	if err != nil {
		return err
	}
	defer plain.Close()
	return s.with(target.Read, func(file target.File) (err error) {
		for _, i := range far {
			for _, reader := range []io.ReaderAt{plain, file} {
				buffer := s.memory[:transferBytes]
				clear(buffer)
				err = errors.Join(err, whole(reader.ReadAt(buffer, i*transferBytes)), s.verify(buffer, i*transferBytes))
			}
		}
		return err
	})
}

func (s subject) endOfFile() error {
	if !s.plainFile() {
		return nil
	}
	const left = aligned.Alignment
	if err := errors.Join(s.writeAll(), os.Truncate(s.path, transferBytes+left)); err != nil {
		return err
	}
	return s.with(target.Read, func(file target.File) error {
		for i, want := range []int{transferBytes, left, 0, 0} {
			offset := int64(i) * transferBytes
			if n, err := file.ReadAt(s.memory[:transferBytes], offset); n != want || err != nil {
				return errors.Join(fmt.Errorf("reading at %d gave %d bytes, not %d and no error", offset, n, want), err)
			}
			if err := s.verify(s.memory[:want], offset); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s subject) badPaths() error {
	if s.traits.NoFiles {
		return nil
	}
	nothing := func(target.File) error { return nil }
	if err := s.with(target.Read, nothing); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("reading a missing file gave: %w", err)
	}
	if _, err := os.Stat(s.path); err == nil {
		return errors.New("reading made the file")
	}
	if err := os.Mkdir(s.path, 0o700); err != nil {
		return err
	}
	if s.with(target.Write, nothing) == nil {
		return errors.New("opened a folder to write")
	}
	s.path = filepath.Join(s.path, "missing", "file")
	if err := s.with(target.Write, nothing); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("writing in a missing folder gave: %w", err)
	}
	return nil
}

func (s subject) readOnly() error {
	if err := s.writeAll(); err != nil || s.traits.NoFiles {
		return err
	}
	before, _ := os.ReadFile(s.path) // an error shows as a file that is too short
	err := s.with(target.Read, func(file target.File) error {
		clear(s.memory)
		if whole(file.WriteAt(s.memory[:transferBytes], 0)) == nil {
			return errors.New("the write succeeded")
		}
		return nil
	})
	if after, _ := os.ReadFile(s.path); len(after) < fileBytes || !bytes.Equal(before, after) {
		return errors.New("the file changed")
	}
	return err
}

func (s subject) noAllocation() error {
	if raceDetector {
		return nil
	}
	if err := s.writeAll(); err != nil {
		return err
	}
	count := func(transfer func([]byte, int64) (int, error)) (err error) {
		allocations := testing.AllocsPerRun(20, func() { err = whole(transfer(s.memory[:transferBytes], transferBytes)) })
		if allocations > 0 {
			return fmt.Errorf("%v allocations in each", allocations)
		}
		return err
	}
	return errors.Join(
		s.with(target.Read, func(file target.File) error { return count(file.ReadAt) }),
		s.with(target.Write, func(file target.File) error { return count(file.WriteAt) }))
}
