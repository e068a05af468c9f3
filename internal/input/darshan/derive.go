package darshan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/mlior/mlior/internal/base/units"
)

const (
	// word is what IOR's sizes must be multiples of.
	word        = 8
	maxTransfer = units.GiB
	// maxRepetitions keeps a result readable. Beyond it, one larger file stands for many.
	maxRepetitions = 100
	// trainTransfer is the size of reads that mlior train makes unless told otherwise.
	trainTransfer = 4 * units.MiB
	// These are the limits of mlior train and mlior dataset.
	minSampleTransfer = 512
	maxSample         = units.GiB
	maxEpochs         = 1000
	// maxStepBytes keeps a step within what mlior can count, whatever a damaged log says.
	maxStepBytes = 256 * units.PiB
	// stdioBuffer is the usual size into which the C library merges small calls.
	stdioBuffer = 4 * units.KiB
)

// step is one run of mlior that stands for a kind of file.
type step struct {
	name     string
	workload string // as job files spell it
	ranks    int64
	settings []setting
	files    string  // those of the log
	began    float64 // seconds into the logged job
	// These are the bytes that the log holds and that the step moves, in the directions that it stands for.
	logged, moved struct{ written, read int64 }
	notes         []string
}

// setting is an option, spelt for a job file and for the command line. Either may be empty.
type setting struct {
	key, value string
	words      []string
}

// derive returns the steps in the order in which the job began them.
func derive(kinds []*kind) []step {
	var steps []step
	for _, k := range kinds {
		for _, s := range k.steps() {
			s.files = k.title
			steps = append(steps, s)
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.began, b.began) })
	for i := range steps {
		steps[i].name = fmt.Sprintf("%s-%d", steps[i].name, i+1)
	}
	return steps
}

func (k *kind) steps() []step {
	if k.dataset {
		return []step{k.datasetStep()}
	}
	if k.write.bytes == 0 {
		return []step{k.iorStep(false, true)}
	}
	if k.read.bytes == 0 {
		return []step{k.iorStep(true, false)}
	}
	if k.shapeOf(k.write) == k.shapeOf(k.read) {
		return []step{k.iorStep(true, true)}
	}
	return []step{k.iorStep(true, false), k.iorStep(false, true)}
}

// shape is an access pattern in IOR's terms.
type shape struct {
	ranks, transfer, block, segments, repetitions int64
	shared, random, collective                    bool
}

func (s shape) bytes() int64 {
	return int64(min(float64(s.ranks)*float64(s.block)*float64(s.segments)*float64(s.repetitions), math.MaxInt64/2))
}

func (k *kind) shapeOf(a access) shape {
	files := int64(len(k.files))
	a.bytes = min(a.bytes, maxStepBytes)
	s := shape{ranks: k.ranks, segments: 1, repetitions: files, shared: a.ranks > 1, collective: a.collective}
	if k.shared {
		s.ranks = min(a.ranks, k.ranks)
	}
	if !s.shared {
		s.repetitions = max(1, divide(files, s.ranks))
	}
	transfer := k.systemTransfer(a)
	// When every rank reads the same bytes, a pass can be smaller than a call from each.
	s.repetitions *= max(1, min(a.passes, a.bytes/s.ranks/s.repetitions/transfer))
	if s.repetitions > maxRepetitions {
		s.repetitions = 1
	}
	perRank := a.bytes / s.ranks / s.repetitions
	if s.shared {
		s.segments = max(1, min(a.segments, perRank/transfer))
	}
	block := perRank / s.segments
	s.transfer = max(1, divide(transfer, word)) * word
	calls := max(1, divide(block, s.transfer))
	if math.Abs(float64(calls)*float64(s.transfer)-float64(block)) > 0.01*float64(block) {
		s.transfer = max(1, divide(block/calls, word)) * word // Match the total bytes rather than the call size.
	}
	s.block = min(calls, math.MaxInt64/s.transfer) * s.transfer
	s.random = a.order == random && calls > 1
	return s
}

// systemTransfer is the size of the calls that reached the file system.
func (k *kind) systemTransfer(a access) int64 {
	if k.layer == stdio {
		return min(max(a.transfer, stdioBuffer), maxTransfer)
	}
	return min(a.transfer, maxTransfer)
}

func (k *kind) iorStep(writes, reads bool) step {
	a, api := k.write, "POSIX"
	if !writes {
		a = k.read
	}
	if k.layer == mpiio {
		api = "MPIIO"
	}
	shape := k.shapeOf(a)
	s := step{name: "per-process", workload: "ior", ranks: shape.ranks, began: a.began}
	if shape.shared {
		s.name = "shared"
	}
	s.value("api", "-a", api)
	s.value("transfer-size", "-t", units.Size(shape.transfer).String())
	s.value("block-size", "-b", units.Size(shape.block).String())
	s.value("segment-count", "-s", strconv.FormatInt(shape.segments, 10))
	if shape.repetitions > 1 {
		s.value("repetitions", "-i", strconv.FormatInt(shape.repetitions, 10))
	}
	s.toggle("file-per-proc", "-F", !shape.shared)
	s.toggle("collective", "-c", shape.collective)
	s.toggle("random-offset", "-z", shape.random)
	perWrite := writes && k.syncs > a.calls/2 && shape.block*shape.segments > 2*shape.transfer
	s.toggle("fsync-per-write", "-Y", perWrite)
	s.toggle("fsync", "-e", !writes || (k.syncs > 0 && !perWrite)) // A job's step flushes by default too.
	s.settings = append(s.settings, setting{words: []string{"-w"}})
	s.choice("read-file", "-r", reads)

	if writes {
		s.logged.written, s.moved.written = k.write.bytes, shape.bytes()
		if k.syncs == 0 {
			s.notes = append(s.notes, "The log has no sync; the step flushes all the same, so that its rate is the storage's.")
		} else if !perWrite && k.syncs/2 >= shape.ranks*shape.repetitions {
			s.notes = append(s.notes, "The log has "+units.Plural(k.syncs, "sync")+"; the step syncs only as it closes a file.")
		}
	} else {
		s.notes = append(s.notes, "Its write phase only makes the data: judge the read.")
	}
	if reads {
		s.logged.read, s.moved.read = k.read.bytes, shape.bytes()
	}
	s.notes = append(s.notes, k.iorNotes(a, shape)...)
	return s
}

func (k *kind) iorNotes(a access, s shape) []string {
	var notes []string
	if s.repetitions > 1 {
		notes = append(notes, "Each repetition stands for one file, or one pass over a file.")
	} else if a.passes > 1 || int64(len(k.files)) > 2*s.ranks {
		notes = append(notes, "One large pass stands for the log's many files or passes.")
	}
	if a.order == strided && !s.shared {
		notes = append(notes, "The log skips parts of a private file; the step leaves no gaps.")
	}
	if a.order == unknown {
		notes = append(notes, "The log does not show the order of these calls; the step gives each rank one block, in order.")
	}
	if k.layer == stdio && a.transfer < stdioBuffer {
		notes = append(notes, "The program used stdio, which merges small calls; the step assumes a buffer of "+units.Bytes(stdioBuffer)+".")
	}
	return append(notes, k.sizeNotes()...)
}

// sizeNotes says so if the files differ in size, as a step's never do.
func (k *kind) sizeNotes() []string {
	smallest, largest := int64(math.MaxInt64), int64(0)
	for _, p := range k.files {
		extent := max(p.read.extent, p.write.extent)
		smallest, largest = min(smallest, extent), max(largest, extent)
	}
	if alike(smallest, largest) {
		return nil
	}
	return []string{fmt.Sprintf("The log's files hold %s to %s; the step gives each the mean.", units.Bytes(smallest), units.Bytes(largest))}
}

// alike reports whether two sizes are so close that their difference needs no note.
func alike(a, b int64) bool {
	return max(a, b)-min(a, b) <= max(a, b)/10000 || units.Bytes(a) == units.Bytes(b)
}

// datasetStep stands for many files: mlior train if they were read, or else mlior dataset.
func (k *kind) datasetStep() step {
	a := k.read
	s := step{name: "train", workload: "train", ranks: k.ranks}
	if a.bytes == 0 {
		a, s.name, s.workload = k.write, "dataset", "dataset"
		a.passes = 1
	}
	s.began = a.began
	files := divide(int64(len(k.files)), k.ranks) * k.ranks // Every rank takes equally many files.
	passes := max(1, min(a.passes, a.bytes/files))
	epochs, sample := min(passes, maxEpochs), max(1, min(divide(a.bytes/passes, files), maxSample))
	s.notes = k.sizeNotes()
	s.toggle("generate", "--generate", s.workload == "train")
	s.flag("format", "files")
	s.flag("files", strconv.FormatInt(files, 10))
	s.flag("sample-size", units.Size(sample).String())
	if transfer := k.systemTransfer(a); transfer <= sample/2 {
		s.flag("transfer-size", units.Size(max(transfer, minSampleTransfer)).String())
		if transfer < minSampleTransfer {
			s.notes = append(s.notes, fmt.Sprintf("The log's calls move %s; the step's move %s, the least that it can.", units.Bytes(transfer), units.Bytes(minSampleTransfer)))
		}
	} else if sample > trainTransfer {
		s.flag("transfer-size", units.Size(min(sample, maxTransfer)).String())
	}
	if k.write.bytes > 0 {
		s.logged.written, s.moved.written = k.write.bytes, files*sample
	}
	if s.workload == "train" {
		s.flag("epochs", strconv.FormatInt(epochs, 10))
		s.flag("batch", "1")
		s.flag("readers", "1")
		s.flag("compute-time", "0")
		s.logged.read, s.moved.read = a.bytes, files*sample*epochs
	}
	return s
}

func (s *step) value(key, flag, value string) {
	s.settings = append(s.settings, setting{key, value, []string{flag, value}})
}

func (s *step) flag(name, value string) { s.value(name, "--"+name, value) }

// toggle is for a switch that is off unless given.
func (s *step) toggle(key, flag string, on bool) {
	if on {
		s.settings = append(s.settings, setting{key, "true", []string{flag}})
	}
}

// choice is for a switch that is off on the command line but on in a job, unless given.
func (s *step) choice(key, flag string, on bool) {
	s.toggle(key, flag, on)
	if !on {
		s.settings = append(s.settings, setting{key: key, value: "false"})
	}
}
