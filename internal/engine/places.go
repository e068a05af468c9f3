package engine

import (
	"math/rand/v2"
	"slices"
)

// keptPaths bounds the memory, and the looks after a phase, of a worker that opens millions of files.
const keptPaths = 64

// pathSample is an even sample of the files that a worker used in one direction.
type pathSample struct {
	kept [keptPaths]string
	last string
	seen int
}

func (p *pathSample) add(path string) {
	if path == p.last {
		return
	}
	place := p.seen
	if p.last, p.seen = path, p.seen+1; place >= keptPaths {
		place = rand.IntN(p.seen)
	}
	if place < keptPaths {
		p.kept[place] = path
	}
}

// inMemory reports whether this rank had any file of a phase in RAM. It follows the phase.
func (s *Session) inMemory(t *task, samples []sample) bool {
	if t.spec.Untimed || t.traits.NoFiles {
		return false
	}
	var paths []string
	for _, worker := range t.workers {
		for i := range worker.used {
			paths = append(paths, worker.used[i].kept[:min(worker.used[i].seen, keptPaths)]...)
		}
	}
	for _, sample := range samples {
		paths = append(paths, sample.path)
	}
	slices.Sort(paths)
	return s.cache.folderInRAM || slices.ContainsFunc(slices.Compact(paths), func(path string) (found bool) {
		s.Look("inspect", path, func() { found = path != "" && s.Target.InMemory(path) })
		return found
	})
}
