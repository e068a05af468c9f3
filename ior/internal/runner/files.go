package runner

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/ior/internal/report"
	"github.com/mlior/mlior/result"
)

const taskFolderMode = 0o700

// claim decides what may happen to the repetition's files, and has them removed if the run fails.
func (r *repetition) claim() error {
	if !r.TouchesFiles() {
		return nil
	}
	var err error
	if r.manages() {
		r.target, err = r.suite.guard.Inspect(r.Test, r.name)
	}
	if err == nil && r.leads && r.number == 0 && r.Write && r.target.Exists {
		fate := "overwritten"
		if r.target.Replace {
			fate = "deleted"
		}
		err = r.warn(fmt.Sprintf(`The file "%s" exists already and will be %s`, r.name, fate))
	}
	if err = r.session.Agree(err); err != nil {
		return err
	}
	if r.geometry.Shared {
		if r.target = cluster.Broadcast(r.comm, r.target); !r.leads {
			// Rank 0's path may mean something else here, but the name was found to be shared.
			r.target.Path, r.target.Disposable = r.name, r.target.Disposable && !r.target.Linked
		}
	}
	return nil
}

// own marks the point from which a failure must leave no test file. An earlier run's data
// stays, so that a mistyped read can be tried again. It is not collective.
func (r *repetition) own() {
	r.suite.touched = true
	if r.target.Disposable && (r.Write || r.target.Fresh) && !r.Keep && !r.KeepWithError {
		r.session.Own(r.target.Path)
	}
}

// clear makes way for a write.
func (r *repetition) clear() error {
	r.own()
	if !r.TouchesFiles() {
		return nil
	}
	if !r.manages() {
		return r.session.Agree(nil)
	}
	r.suite.guard.Writing(r.target)
	err := r.makeFolder()
	if err == nil && r.target.Replace {
		err = r.unlink()
	}
	return r.session.Agree(err)
}

// mark leaves proof for later runs on a test file that every rank has closed. The cause is how
// the write ended. It is not collective.
func (r *repetition) mark(cause error) {
	if r.manages() && r.target.Disposable && !engine.Stalled(cause) && (cause == nil || r.Keep || r.KeepWithError) {
		r.session.Look("mark", r.name, func() { r.backend.Mark(r.target.Path) })
	}
}

// makeFolder makes the task's own folder, for -u. It is not collective.
func (r *repetition) makeFolder() error {
	if !r.UniqueDir || r.geometry.Shared {
		return nil
	}
	folder := filepath.Dir(r.target.Path)
	err := r.session.Watch("make the folder", folder, func() error { return r.backend.MakeFolder(folder, taskFolderMode) })
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err == nil {
		r.session.Own(folder) // it stays if it holds anything
	}
	return err
}

func (r *repetition) unlink() error {
	return target.IgnoreMissing(r.session.Watch("remove", r.name, func() error { return r.backend.Remove(r.target.Path) }))
}

// remove deletes the test files at the end of a repetition, unless they must stay.
func (r *repetition) remove() error {
	if r.Keeps(r.corrupt != nil) {
		return nil
	}
	var err error
	if !r.Write && r.TouchesFiles() {
		if r.manages() && !r.target.Disposable {
			r.target.Disposable, err = r.suite.guard.MayRemove(r.Test, r.target)
		}
		if err = r.session.Agree(err); err != nil {
			return err
		}
	}
	began := time.Now()
	if r.manages() && r.target.Disposable {
		err = r.unlink()
		r.suite.guard.Removed(r.target)
	}
	r.comm.Barrier()
	seconds := time.Since(began).Seconds()
	if err = r.session.Agree(err); err != nil {
		return err
	}
	r.session.Disown(r.target.Path)
	if r.leads && r.Verbose >= report.ShowRemoval && (r.target.Disposable || !r.TouchesFiles()) {
		r.suite.output.Add(r.shown, report.Row{Repetition: r.number, RemoveSeconds: seconds})
	}
	return nil
}

// evict drops what this rank wrote, and what it will read, from its host's cache.
func (r *repetition) evict(toRead string) error {
	if !r.Evict {
		return nil
	}
	return r.session.Evict(func(yield func(string) bool) {
		if (!r.geometry.Shared || r.session.Hosts.Leads(r.rank)) && yield(r.name) && toRead != r.name {
			yield(toRead)
		}
	})
}

// sizeOf returns the bytes of a file or a block device. It is not collective.
func (r *repetition) sizeOf(name string) (bytes int64, err error) {
	err = r.session.Watch("find the size of", name, func() error {
		info, err := r.backend.Stat(name)
		if err != nil {
			return err
		}
		if bytes = info.Size; info.Mode.IsRegular() {
			return nil
		}
		device, err := r.backend.Peek(name)
		if err != nil {
			return err
		}
		defer device.Close()
		bytes, err = device.Seek(0, io.SeekEnd)
		return err
	})
	return bytes, err
}

// checkSize gives IOR's warning when the plan, the files and the bytes moved differ.
func (r *repetition) checkSize(moved int64) error {
	if traits := r.backend.Traits(); traits.NoFiles || traits.OwnFormat {
		return nil
	}
	var own int64
	var err error
	if r.manages() {
		own, err = r.sizeOf(r.name)
	}
	expected, stored := r.geometry.TotalBytes(), cluster.Sum(r.comm, own)
	if err != nil || !r.leads || expected == moved && (stored == moved || r.target.Device) {
		return err
	}
	lines := []string{
		fmt.Sprintf("Expected aggregate file size       = %d", expected),
		fmt.Sprintf("Stat() of aggregate file size      = %d", stored),
		fmt.Sprintf("Using actual aggregate bytes moved = %d", moved),
	}
	if r.Deadline > 0 {
		lines = append(lines, "Maybe caused by deadlineForStonewalling")
	}
	return r.warn(lines...)
}

// inspectLayout reads the striping back, after the repetition's first timed phase.
func (r *repetition) inspectLayout(measured *result.Phase) {
	if r.Write && measured.Name != result.Write {
		return
	}
	var paths []string
	if r.manages() {
		paths = []string{r.name}
	}
	use := stripes.Use{SharedFile: r.geometry.Shared, TransferBytes: r.Transfer}
	measured.Warnings = append(measured.Warnings, r.session.InspectLayout(&r.Layout, paths, use)...)
}
