package result

// Workload names a kind of run.
type Workload string

// The workloads.
const (
	WorkloadIOR        Workload = "ior"
	WorkloadMdtest     Workload = "mdtest"
	WorkloadCheckpoint Workload = "checkpoint"
	WorkloadDataset    Workload = "dataset"
	WorkloadTrain      Workload = "train"
)

// Run is one workload with one set of options on one set of ranks: a test of an IOR
// script, or a point of a sweep.
type Run struct {
	Workload Workload `json:"workload"`
	Status   Status   `json:"status"`
	Error    *Failure `json:"error"`
	Ranks    int      `json:"ranks"`
	Hosts    int      `json:"hosts" zero:"null"` // 0 in a plan that was made without them
	// Command repeats this run alone, quoted for a shell and without the launcher.
	Command string `json:"command"`
	// IORCommand does the same with IOR. It is empty for other workloads.
	IORCommand string      `json:"ior_command"`
	Point      *Point      `json:"point"`
	Plan       Plan        `json:"plan"`
	Access     Access      `json:"access"`
	Options    []Option    `json:"options"`
	FileSystem *FileSystem `json:"file_system"`
	Layout     *Layout     `json:"layout"`
	Phases     []Phase     `json:"phases"`
	Summaries  []Summary   `json:"summaries"`
	// Notes are sentences that must be shown with the figures, such as that faults were injected.
	Notes      []string    `json:"notes"`
	Checkpoint *Checkpoint `json:"checkpoint"`
	Dataset    *Dataset    `json:"dataset"` // that was made or read
	Training   *Training   `json:"training"`
}

// Plan is what a run sets out to do.
type Plan struct {
	Bytes       int64  `json:"bytes"` // of one pass: a write phase, a checkpoint, a data set
	Files       int64  `json:"files"`
	Items       int64  `json:"items" with:"Items"`  // mdtest: the files, or the folders, of one phase
	Inodes      int64  `json:"inodes" with:"Items"` // mdtest: the most in use at once
	SpaceBytes  int64  `json:"space_bytes"`         // the most on disk at once
	MemoryBytes int64  `json:"memory_bytes"`        // the most that one rank needs for buffers
	Parameters  *int64 `json:"parameters"`          // of a model
	// Scale is the share of the full size that ran; 1 unless --scale shrank it.
	Scale float64 `json:"scale"`
}

// Access holds the settings that mean the same in every workload.
type Access struct {
	API           string `json:"api"`
	CallPath      string `json:"call_path"` // "syscall", "libc", "mpi-io", ...
	SharedFile    bool   `json:"shared_file"`
	Collective    bool   `json:"collective"`
	Direct        bool   `json:"direct"`
	Random        bool   `json:"random"`
	TransferBytes int64  `json:"transfer_bytes"`
	BlockBytes    int64  `json:"block_bytes" zero:"null"` // 0 but in IOR's patterns, as is Segments
	Segments      int64  `json:"segments" zero:"null"`
	Threads       int    `json:"threads"`     // per rank
	QueueDepth    int    `json:"queue_depth"` // transfers in flight, per thread
	Data          string `json:"data"`        // the pattern, as -l spells it
}

// Option is one setting under the name that job files use. A run lists every option
// that differs from its default, so that two runs can be compared.
type Option struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Point places a run in a job.
type Point struct {
	Step       string       `json:"step"`
	Sweep      []Coordinate `json:"sweep"`
	Repetition int          `json:"repetition"` // from 0
}

// Coordinate is the value that one swept option has at a point.
type Coordinate struct {
	Name   string   `json:"name"`
	Value  string   `json:"value"`
	Number *float64 `json:"number"` // Value as a count, bytes or seconds, where it is one
}
