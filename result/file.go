// Package result holds what a run measured and the versioned file that stores it.
//
// Every table and plot derives from a File, so it can be made again later.
// Sizes are bytes and times are seconds. Each field is named after its key in the file.
// A figure that was not measured is nil. In the file it is null, as is empty text and
// the zero of a field tagged zero:"null".
package result

import "time"

// Format and Version identify the files that this package writes.
const (
	Format  = "mlior-result"
	Version = 1
)

// Status says how far a file or a run got.
type Status string

// The statuses.
const (
	Running     Status = "running"
	OK          Status = "ok"
	Failed      Status = "failed"
	Interrupted Status = "interrupted"
)

// File is one invocation of mlior.
type File struct {
	Format   string     `json:"format"`
	Version  int        `json:"version"`
	Status   Status     `json:"status"`
	Error    *Failure   `json:"error"`
	DryRun   bool       `json:"dry_run"` // plans only: no run has phases
	Label    string     `json:"label"`   // the user's name for the system under test
	Began    time.Time  `json:"began"`
	Finished *time.Time `json:"finished"`
	Context  Context    `json:"context"`
	Job      *Job       `json:"job"`
	Runs     []Run      `json:"runs"`
	IO500    *IO500     `json:"io500" with:"IO500"`
}

// Failure is why work ended early. The phase that failed is not stored: it has no rate.
type Failure struct {
	ExitCode int    `json:"exit_code"`
	Message  string `json:"message"`
}

// Context is what a reader needs to repeat the work.
type Context struct {
	Tool      string   `json:"tool"` // "mlior", or "IOR", "mdtest" or "IO500" for imported output
	Version   string   `json:"version"`
	Commit    string   `json:"commit"`
	GoVersion string   `json:"go_version"`
	Command   []string `json:"command"`
	Launcher  string   `json:"launcher"` // empty for ranks inside one process
	MPI       string   `json:"mpi"`      // the library's file and version; empty if none was loaded
	Ranks     int      `json:"ranks"`
	Hosts     []Host   `json:"hosts"`
}

// Host is one client machine.
type Host struct {
	Name        string `json:"name"`
	Ranks       int    `json:"ranks"`
	Kernel      string `json:"kernel"`
	CPU         string `json:"cpu"`
	Cores       int    `json:"cores" zero:"null"` // that the host's ranks may use between them
	Affinity    string `json:"affinity"`          // of the host's first rank, as a CPU list
	MemoryBytes int64  `json:"memory_bytes"`
}

// FileSystem is the storage under test, as rank 0 saw it before the run.
type FileSystem struct {
	Path         string `json:"path"`
	Type         string `json:"type"`
	Source       string `json:"source"`
	MountPoint   string `json:"mount_point"`
	MountOptions string `json:"mount_options"`
	TotalBytes   int64  `json:"total_bytes"`
	UsedBytes    int64  `json:"used_bytes"`
	FreeBytes    int64  `json:"free_bytes"` // available to this user
	TotalInodes  int64  `json:"total_inodes" zero:"null"`
	UsedInodes   int64  `json:"used_inodes" zero:"null"`
}
