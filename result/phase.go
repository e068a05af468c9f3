package result

import "time"

// PhaseName says what a phase did.
type PhaseName string

// The phases.
const (
	Write PhaseName = "write"
	Read  PhaseName = "read"
	Save  PhaseName = "save"
	Load  PhaseName = "load"
	Epoch PhaseName = "epoch"
)

// The phases of mdtest, which count operations.
const (
	DirCreate  PhaseName = "dir-create"
	DirStat    PhaseName = "dir-stat"
	DirRename  PhaseName = "dir-rename"
	DirRemove  PhaseName = "dir-remove"
	FileCreate PhaseName = "file-create"
	FileStat   PhaseName = "file-stat"
	FileRead   PhaseName = "file-read"
	FileRemove PhaseName = "file-remove"
	TreeCreate PhaseName = "tree-create"
	TreeRemove PhaseName = "tree-remove"
)

// Phase is one timed pass that every rank finished. Its times count from the moment
// that the first rank began.
type Phase struct {
	Name       PhaseName `json:"name"`
	Repetition int       `json:"repetition"` // from 0
	Began      time.Time `json:"began"`
	Bytes      int64     `json:"bytes"`
	Seconds    float64   `json:"seconds"` // until the last rank was done
	Transfers  int64     `json:"transfers"`
	Opens      int64     `json:"opens"`
	// BytesPerSecond is Bytes over Seconds: the last-done rate. It is nil if Withheld.
	BytesPerSecond *float64 `json:"bytes_per_second"`
	// Operations counts the calls that succeeded, in a phase that is measured by its calls
	// and not by its bytes. OperationsPerSecond is Operations over Seconds, or nil if Withheld.
	Operations          int64    `json:"operations" with:"Operations"`
	OperationsPerSecond *float64 `json:"operations_per_second" with:"Operations"`

	FirstDone   *FirstDone `json:"first_done"`
	Spans       *Spans     `json:"spans"`
	TimeSplit   *TimeSplit `json:"time_split"`
	Latency     *Latency   `json:"latency"`
	AccessSizes []SizeBin  `json:"access_sizes"`
	Series      *Series    `json:"series"`
	PerHost     []HostWork `json:"per_host"`
	PerRank     *RankWork  `json:"per_rank"`

	Flushed       *bool    `json:"flushed"`                       // writes, and changes to names: durable before the clock stopped
	Evicted       *bool    `json:"evicted"`                       // reads: dropped from the clients' caches first
	CachedShare   *float64 `json:"cached_share"`                  // reads: in the reader's page cache at the start, 0 to 1
	HoleShare     *float64 `json:"hole_share"`                    // reads: holes, 0 to 1
	SameHostShare *float64 `json:"same_host_share"`               // reads: written by the host that read it; lookups: made or met by it; 0 to 1
	Revalidated   *bool    `json:"revalidated" with:"Operations"` // lookups: the server was asked wherever the host may have met the item
	Verified      bool     `json:"verified"`                      // the data was compared as it was read
	BadTransfers  int64    `json:"bad_transfers"`                 // that did not verify

	AUPercent *float64      `json:"au_percent"` // accelerator utilisation of an epoch
	Epoch     *EpochFigures `json:"epoch"`

	Warnings []Warning `json:"warnings"`
}

// Withheld reports whether the phase has no rate because it would not be the storage's.
// A warning says why. No other figure should be derived from its counts and seconds.
func (p *Phase) Withheld() bool { return p.Rate() == nil && (p.Bytes > 0 || p.Operations > 0) }

// Rate returns OperationsPerSecond if the phase counts operations, and else BytesPerSecond.
func (p *Phase) Rate() *float64 {
	if p.Operations > 0 {
		return p.OperationsPerSecond
	}
	return p.BytesPerSecond
}

// FirstDone describes the phase up to the moment that the first rank finished, while
// all were still at work.
type FirstDone struct {
	Seconds        float64 `json:"seconds"`
	Bytes          int64   `json:"bytes"`
	BytesPerSecond float64 `json:"bytes_per_second"`
}

// Spans are IOR's: each runs from the earliest start to the latest end over all ranks,
// so they overlap. Transfer includes the flush.
type Spans struct {
	OpenSeconds     float64 `json:"open_seconds"`
	TransferSeconds float64 `json:"transfer_seconds"`
	CloseSeconds    float64 `json:"close_seconds"`
}

// TimeSplit is time spent, summed over all workers of all ranks.
type TimeSplit struct {
	OpenSeconds     float64 `json:"open_seconds"`
	TransferSeconds float64 `json:"transfer_seconds"`
	SyncSeconds     float64 `json:"sync_seconds"`
	CloseSeconds    float64 `json:"close_seconds"`
	MetadataSeconds float64 `json:"metadata_seconds"` // rename, mkdir and the like
	DataSeconds     float64 `json:"data_seconds"`     // mlior making and checking data
}

// Latency describes durations over all ranks. Percentiles are within 1% of the truth.
type Latency struct {
	MeanSeconds float64    `json:"mean_seconds"`
	MinSeconds  float64    `json:"min_seconds"`
	P50Seconds  float64    `json:"p50_seconds"`
	P99Seconds  float64    `json:"p99_seconds"`
	P999Seconds float64    `json:"p99_9_seconds"`
	MaxSeconds  float64    `json:"max_seconds"`
	Histogram   *Histogram `json:"histogram"`
}

// Histogram leaves out its empty buckets: Counts[i] durations were at most
// UpToSeconds[i], and above the bound before it.
type Histogram struct {
	UpToSeconds []float64 `json:"up_to_seconds"`
	Counts      []int64   `json:"counts"`
}

// SizeBin counts transfers in one of Darshan's size bins, whose top is included.
type SizeBin struct {
	AboveBytes int64  `json:"above_bytes"`
	UpToBytes  *int64 `json:"up_to_bytes"` // nil for the last bin
	Transfers  int64  `json:"transfers"`
}

// Series is the bytes that all ranks moved in each of equal intervals or, in a phase that counts
// operations, those that they finished.
type Series struct {
	IntervalSeconds float64 `json:"interval_seconds"`
	Bytes           []int64 `json:"bytes"`
	Operations      []int64 `json:"operations" with:"Operations"`
}

// HostWork is one host's part in a phase.
type HostWork struct {
	Name       string  `json:"name"`
	Ranks      int     `json:"ranks"`
	Bytes      int64   `json:"bytes"`
	Operations int64   `json:"operations" with:"Operations"`
	Seconds    float64 `json:"seconds"` // until its last rank was done
}

// RankWork holds columns that are indexed by rank.
type RankWork struct {
	Host            []int     `json:"host"` // index into Phase.PerHost
	Bytes           []int64   `json:"bytes"`
	Operations      []int64   `json:"operations" with:"Operations"`
	Seconds         []float64 `json:"seconds"`          // from the rank's own start to its end
	TransferSeconds []float64 `json:"transfer_seconds"` // the same without open and close
}

// Summary covers the repetitions of one kind of phase.
type Summary struct {
	Name        PhaseName `json:"name"`
	Repetitions int       `json:"repetitions"`
	Bytes       int64     `json:"bytes"`
	Seconds     float64   `json:"seconds"`

	// A phase that counts operations has these figures, and its rates of bytes are 0.
	Operations                int64   `json:"operations" with:"Operations"`
	OperationsPerSecond       float64 `json:"operations_per_second" with:"Operations"`
	MeanOperationsPerSecond   float64 `json:"mean_operations_per_second" with:"Operations"`
	MinOperationsPerSecond    float64 `json:"min_operations_per_second" with:"Operations"`
	MaxOperationsPerSecond    float64 `json:"max_operations_per_second" with:"Operations"`
	StdDevOperationsPerSecond float64 `json:"stddev_operations_per_second" with:"Operations"`

	// BytesPerSecond is total bytes over total time. IOR prints the mean of the rates,
	// which one fast repetition pulls up.
	BytesPerSecond       float64 `json:"bytes_per_second"`
	MeanBytesPerSecond   float64 `json:"mean_bytes_per_second"`
	MinBytesPerSecond    float64 `json:"min_bytes_per_second"`
	MaxBytesPerSecond    float64 `json:"max_bytes_per_second"`
	StdDevBytesPerSecond float64 `json:"stddev_bytes_per_second"` // of the population, as IOR has it
}
