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
	// BytesPerSecond is Bytes over Seconds: the last-done rate.
	BytesPerSecond *float64   `json:"bytes_per_second"`
	FirstDone      *FirstDone `json:"first_done"`
	Spans          *Spans     `json:"spans"`
	TimeSplit      *TimeSplit `json:"time_split"`
	Latency        *Latency   `json:"latency"`
	AccessSizes    []SizeBin  `json:"access_sizes"`
	Series         *Series    `json:"series"`
	PerHost        []HostWork `json:"per_host"`
	PerRank        *RankWork  `json:"per_rank"`

	Flushed       *bool    `json:"flushed"`         // writes: durable before the clock stopped
	Evicted       *bool    `json:"evicted"`         // reads: dropped from the clients' caches first
	CachedShare   *float64 `json:"cached_share"`    // reads: in the reader's page cache at the start, 0 to 1
	HoleShare     *float64 `json:"hole_share"`      // reads: holes, 0 to 1
	SameHostShare *float64 `json:"same_host_share"` // reads: written by the host that read it, 0 to 1
	Verified      bool     `json:"verified"`        // the data was compared as it was read
	BadTransfers  int64    `json:"bad_transfers"`   // that did not verify

	AUPercent *float64      `json:"au_percent,omitempty"` // accelerator utilisation of an epoch
	Epoch     *EpochFigures `json:"epoch,omitempty"`

	Warnings []Warning `json:"warnings"`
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
	Open     float64 `json:"open_seconds"`
	Transfer float64 `json:"transfer_seconds"`
	Close    float64 `json:"close_seconds"`
}

// TimeSplit is time spent, summed over all workers of all ranks.
type TimeSplit struct {
	Open     float64 `json:"open_seconds"`
	Transfer float64 `json:"transfer_seconds"`
	Sync     float64 `json:"sync_seconds"`
	Close    float64 `json:"close_seconds"`
	Metadata float64 `json:"metadata_seconds"` // rename, mkdir and the like
	Data     float64 `json:"data_seconds"`     // mlior making and checking data
}

// Latency describes durations over all ranks. Percentiles are within 1% of the truth.
type Latency struct {
	Mean      float64  `json:"mean_seconds"`
	Min       float64  `json:"min_seconds"`
	P50       float64  `json:"p50_seconds"`
	P99       float64  `json:"p99_seconds"`
	P999      float64  `json:"p99_9_seconds"`
	Max       float64  `json:"max_seconds"`
	Histogram *Buckets `json:"histogram"`
}

// Buckets is a histogram without its empty buckets: Counts[i] durations were at most
// UpToSeconds[i], and above the bound before it.
type Buckets struct {
	UpToSeconds []float64 `json:"up_to_seconds"`
	Counts      []int64   `json:"counts"`
}

// SizeBin counts transfers in one of Darshan's size bins, whose top is included.
type SizeBin struct {
	AboveBytes int64  `json:"above_bytes"`
	UpToBytes  *int64 `json:"up_to_bytes"` // nil for the last bin
	Transfers  int64  `json:"transfers"`
}

// Series is the bytes that all ranks moved in each of equal intervals.
type Series struct {
	IntervalSeconds float64 `json:"interval_seconds"`
	Bytes           []int64 `json:"bytes"`
}

// HostWork is one host's part in a phase.
type HostWork struct {
	Name    string  `json:"name"`
	Ranks   int     `json:"ranks"`
	Bytes   int64   `json:"bytes"`
	Seconds float64 `json:"seconds"` // until its last rank was done
}

// RankWork holds columns that are indexed by rank.
type RankWork struct {
	Host            []int     `json:"host"` // index into Phase.PerHost
	Bytes           []int64   `json:"bytes"`
	Seconds         []float64 `json:"seconds"`          // from the rank's own start to its end
	TransferSeconds []float64 `json:"transfer_seconds"` // the same without open and close
}
