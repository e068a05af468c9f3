package runner

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/ior/internal/option"
	"github.com/mlior/mlior/ior/internal/report"
	"github.com/mlior/mlior/result"
)

func (r *repetition) checkWrite() error {
	_, sources := r.sources()
	own, _, err := r.assign(sources)
	if err != nil {
		return err
	}
	r.own()
	p := r.newPass(target.Read, own, r.walk(own.source))
	if err := r.session.Agree(p.checkLength()); err != nil {
		return err
	}
	if r.Verbose > 0 {
		r.suite.output.say("Verifying contents of the file(s) just written.")
		r.suite.output.say("%s", report.Date(time.Now()))
		r.suite.output.say("")
	}
	p.content = r.pattern(own.source)
	if err := r.evict(p.path); err != nil { // or only the cache would be verified
		return err
	}
	spec := p.spec("check")
	spec.Untimed = true
	checked, err := r.session.Measure(spec, p.body)
	if checked == nil {
		return err
	}
	r.noteCorruption(result.Write, checked, err)
	return nil
}

func (r *repetition) read() error {
	if err := r.pause(); err != nil {
		return err
	}
	sources, _ := r.sources()
	own, all, err := r.assign(sources)
	if err != nil {
		return err
	}
	if own.limit, err = r.limitToFile(own); err != nil {
		return err
	}
	p, err := r.readPass(own)
	if err = r.session.Agree(err); err != nil {
		return err
	}
	r.own()
	if !r.picksBlocks() {
		if err := r.session.Agree(p.checkLength()); err != nil {
			return err
		}
	}
	if err := r.evict(p.path); err != nil {
		return err
	}
	spec := p.spec(result.Read)
	spec.Reads = p.reads()
	measured, err := p.measure(spec)
	if measured == nil {
		return err
	}
	r.noteCorruption(result.Read, measured, err)
	if r.leads {
		p.warnOfRepeats(measured)
	}
	return p.conclude(measured, all, nil)
}

// limitToFile lets a time-limited read end where an earlier run's time-limited write did. Only
// the size of a task's own file, written in order, tells where that was.
func (r *repetition) limitToFile(own assignment) (int64, error) {
	if r.Write || r.Deadline == 0 || !r.sizeTellsExtent() {
		return own.limit, nil
	}
	bytes, err := r.sizeOf(r.names.File(own.source, r.number))
	// Any other size was not left by such a write, and the read will fail on it.
	short := own.limit == unlimited && bytes > 0 && bytes < r.geometry.FileBytes() && bytes%r.Transfer == 0
	if short {
		own.limit = bytes / r.Transfer
	}
	if cluster.Any(r.comm, short) {
		r.session.Note("Files were shorter than -b and -s say, as after a write with -D, so each was read no further than its end.")
	}
	return own.limit, r.session.Agree(err)
}

// checkLength fails a read that is bound to run off the end of an earlier run's file, before any
// time goes into it. It is not collective.
func (p *pass) checkLength() error {
	if traits := p.backend.Traits(); p.Write || p.Deadline > 0 || traits.NoFiles || traits.OwnFormat {
		return nil
	}
	needed := p.geometry.FileBytes()
	if p.limit < p.steps.walk.Length() {
		if p.RandomOffset > 0 || p.limit == 0 {
			return nil
		}
		needed = p.steps.walk.Sample(p.limit-1) + p.Transfer
	}
	return p.watch("find the size of", p.path, func() error {
		// The read reports a file that cannot be looked at.
		if info, err := p.backend.Stat(p.path); err == nil && info.Mode.IsRegular() && info.Size < needed {
			// NFS may answer a bare stat from before another host's writes, but not an open.
			if file, err := p.backend.Peek(p.path); err == nil {
				defer file.Close()
				if fresh, err := file.Stat(); err == nil && fresh.Size() < needed {
					return fmt.Errorf("read %s: the file is too short: it has %d bytes, where %d are needed; read with the writer's -b, -s and task count", p.path, fresh.Size(), needed)
				}
			}
		}
		return nil
	})
}

// picksBlocks reports whether the read takes random blocks from the whole file. After a write
// that was cut short, those would mostly be holes.
func (r *repetition) picksBlocks() bool { return r.RandomOffset == option.RandomBlocks && !r.cutShort }

// readPass plans a task's read of the data that it was assigned. It is not collective.
func (r *repetition) readPass(own assignment) (p *pass, err error) {
	p = r.newPass(target.Read, own, nil)
	if r.CheckRead {
		p.content = r.pattern(own.source)
	}
	if !r.picksBlocks() {
		p.steps.walk = r.walk(own.source)
		return p, nil
	}
	if r.TouchesFiles() {
		if p.fileBytes, err = r.sizeOf(p.path); err != nil {
			return nil, err
		}
	}
	if p.fileBytes < r.Block && r.Segments > 0 {
		return nil, exit.Usagef("-z -z picks whole blocks, but %s has %d bytes and -b is %d: lower -b", p.path, p.fileBytes, r.Block)
	}
	p.steps.walk = r.geometry.RandomBlocks(own.source, r.seeds.Offsets, p.fileBytes)
	if r.CheckRead && r.geometry.Shared && r.Data != payload.Unique {
		p.content = &anyBlock{p.content, r, map[int]payload.Pattern{}}
	}
	return p, nil
}

// reads says where the pass will look, and who wrote what is there.
func (p *pass) reads() *engine.Reads {
	reads := &engine.Reads{At: func(position int64) (string, int64) {
		return p.path, p.steps.walk.Sample(position/p.Transfer) + position%p.Transfer
	}}
	reads.Aligned = p.Transfer%int64(os.Getpagesize()) == 0
	reads.Repeats = p.MinDuration > 0 || p.picksBlocks()
	earlier, known := p.suite.written[p.names.File(0, p.number)]
	sameBlocks := earlier.geometry.Tasks == p.geometry.Tasks && (!p.geometry.Shared || earlier.geometry.Block == p.Block) && !p.deals()
	reads.WriterKnown = p.Write || known && sameBlocks
	switch hosts := p.session.Hosts; {
	case p.picksBlocks() && p.geometry.Shared:
		reads.SameHostBytes = p.bytes() / int64(p.comm.Size()) * int64(len(hosts.Ranks(hosts.Of(p.rank))))
	case hosts.Together(p.rank, p.source):
		reads.SameHostBytes = p.bytes()
	}
	return reads
}

// noteCorruption lets the test go on after data that did not verify. It is not collective.
func (r *repetition) noteCorruption(of result.PhaseName, measured *result.Phase, cause error) {
	if cause == nil {
		return
	}
	r.corrupt = cmp.Or(r.corrupt, cause)
	out := r.suite.output
	out.say("WARNING: Incorrect data on %s (%d errors found).", of, measured.BadTransfers)
	out.say("")
	out.say("Used Time Stamp %d (%#[1]x) for Data Signature", uint32(r.seeds.Signature))
}
