package runner

import (
	"io"
	"io/fs"
	"regexp"
	"strconv"

	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/ior/internal/option"
)

// maxProbes is how many transfers are tried for each pattern, since the first may be damaged.
const maxProbes = 8

// origin says how an earlier run made the data of the test's first file.
type origin struct {
	Data payload.Kind
	// File and Task are the numbers that the writer gave to unique data and to IOR's patterns.
	// They are 0 unless one file of -F or -m is read by its own name.
	File uint64
	Task int
}

// detectData takes the pattern from the file, for a test that writes nothing and whose
// checks or order depend on it. Data that fits no pattern is left for the read to report.
func (t *test) detectData() {
	matters := t.CheckRead || t.CheckWrite || t.geometry.Shared && t.RandomOffset == option.Shuffled
	if t.Write || !t.TouchesFiles() || !matters || !t.DetectsData() && t.Data != payload.Unique {
		return
	}
	found := origin{Data: t.Data}
	if t.leads {
		name := t.names.File(0, 0)
		t.suite.group.On(t.comm).Look("inspect", name, func() {
			if file, err := t.openProbe(name); err == nil {
				defer file.Close()
				found = t.originOf(name, file)
			}
		})
	}
	if found = cluster.Broadcast(t.comm, found); t.DetectsData() {
		t.Data = found.Data
	}
	if !t.FilePerProc { // with -F, a file under another task's name is a fault
		t.origin = found
	}
}

type probe interface {
	io.ReaderAt
	io.Closer
}

// openProbe opens a file on this rank alone, at the offsets of the plan.
func (t *test) openProbe(name string) (probe, error) {
	if info, err := t.backend.Stat(name); err != nil || info.Mode&(fs.ModeCharDevice|fs.ModeNamedPipe) != 0 {
		return nil, fs.ErrInvalid // a look at a stream would use it up
	}
	if t.backend.Traits().OwnFormat {
		return t.backend.Open(target.OpenRequest{Path: name, Direction: target.Read, Geometry: t.fileGeometry()})
	}
	file, err := t.backend.Peek(name)
	if err != nil {
		return nil, err
	}
	target.NoReadAhead(file)
	return file, nil
}

// taskSuffix is the end of a name that -F gave, with or without -m.
var taskSuffix = regexp.MustCompile(`\.(\d{8})(\.\d+)?$`)

// originOf looks where a write of each pattern would have begun, as the file may be partly written.
func (t *test) originOf(name string, file io.ReaderAt) origin {
	found := origin{Data: payload.Unique}
	unique := t.anyFirstTransfer(file, payload.Unique, func(data []byte, offset int64, task int) (ok bool) {
		found.File, ok = payload.UniqueFile(data)
		// A tiny transfer does not tell its file, but can still be compared.
		return ok || t.firstWriter().pattern(task).Check(data[:min(int64(len(data)), t.Transfer)], offset) < 0
	})
	if unique {
		return found
	}
	firstTasks := []int{0}
	if match := taskSuffix.FindStringSubmatch(name); match != nil && t.geometry.Tasks == 1 {
		named, _ := strconv.Atoi(match[1]) // eight digits
		firstTasks = append(firstTasks, named)
	}
	for _, first := range firstTasks {
		if t.anyFirstTransfer(file, payload.Timestamp, func(data []byte, offset int64, task int) (ok bool) {
			found.Data, ok = payload.IORKind(data[:min(int64(len(data)), t.Transfer)], offset, t.Signature, first+task)
			return ok
		}) {
			return origin{Data: found.Data, Task: first}
		}
	}
	return origin{Data: payload.Timestamp}
}

// firstWriter is the repetition that wrote the first file, as far as the options tell.
func (t *test) firstWriter() *repetition {
	return &repetition{test: t, seeds: seeds{t.Signature, int32(t.OffsetSeed)}}
}

// anyFirstTransfer reports whether one of the transfers that a pattern's writers begin with matches.
func (t *test) anyFirstTransfer(file io.ReaderAt, kind payload.Kind, matches func(data []byte, offset int64, task int) bool) bool {
	defer func(given payload.Kind) { t.Data = given }(t.Data)
	t.Data = kind // the order of the write depends on it
	buffer := make([]byte, min(max(t.Transfer, payload.IdentifyBytes), payload.ProbeBytes))
	for task, probes := 0, 0; task < t.geometry.TasksPerFile() && probes < maxProbes; task++ {
		walk := t.firstWriter().walk(task)
		for offset, more := walk.Next(); more && probes < maxProbes; offset, more = walk.Next() {
			probes++
			if count, _ := file.ReadAt(buffer, offset); count > 0 && matches(buffer[:count], offset, task) {
				return true
			}
		}
	}
	return false
}
