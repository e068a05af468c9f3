package guard

import (
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/ior/internal/option"
)

// longRead is the size from which the user is told why the run is waiting.
const longRead = 4 * units.GiB

// question is a read of a whole file, and answer is how it came out.
type (
	question struct {
		path      string
		ior       bool
		signature int32
	}
	answer struct {
		of  target.Info
		yes bool
	}
)

// isTestFile reports whether there is proof that a file is an unchanged test file. It fails
// only if the run is ending.
func (g *Guard) isTestFile(test *option.Test, place place) (bool, error) {
	regular := place.info.Mode.IsRegular()
	if disposable, known := g.disposable[place.path]; known && (disposable || regular) {
		return disposable, nil
	}
	var marked bool
	if err := g.watch(place.path, func() { marked = regular && backends.At(place.path).Marked(place.path) }); err != nil || marked {
		return marked, err
	}
	// A killed run could not mark its files, but its lock shows since when it was writing such data.
	killed := g.killedSince[test.JoinedPaths()]
	afterKill := !killed.IsZero() && !place.info.Modified.Before(killed)
	return g.readAll(question{place.path, test.Classic || test.Force || afterKill, test.Signature}, place.info)
}

func (g *Guard) readAll(q question, info target.Info) (bool, error) {
	if old := g.answers[q]; old.of.SameFile(info) && old.of.Size == info.Size && old.of.Modified.Equal(info.Modified) {
		return old.yes, nil
	}
	if info.Size >= longRead && g.log != nil {
		fmt.Fprintf(g.log, "mlior: note: reading %s (%s) to see whether it is a test file\n", plain.Line(q.path), units.Bytes(info.Size))
	}
	expected := payload.Expected{
		IOR: q.ior, Signature: q.signature, Unique: func(seed, file uint64) bool { return belongsIn(filepath.Base(q.path), seed, file) },
	}
	var stopped error
	yes, _ := payload.Recognize(backends.At(q.path), q.path, expected, func(call func()) error { // what cannot be read is not known to be ours
		stopped = g.watch(q.path, call)
		return stopped
	})
	g.answers[q] = answer{info, yes}
	return yes, stopped
}

var sampleName = regexp.MustCompile(`^img_\d+_of_\d+\.`)

// belongsIn reports whether a test would write such unique data under this name. Checkpoints
// and data sets hold unique data too, but number their files in other ways. Only a data set's
// first sample can have a shared file's number.
func belongsIn(name string, seed, file uint64) bool {
	task, repetition := uint32(file), file>>32 // the task counts from 1, and is 0 in a shared file
	return seed <= math.MaxUint32 && !sampleName.MatchString(name) &&
		(task == 0 || strings.Contains(name, fmt.Sprintf(".%08d", task-1))) &&
		(repetition == 0 || strings.HasSuffix(name, fmt.Sprintf(".%d", repetition)))
}
