// Package store keeps checkpoints in a folder of mlior's own: the manifest that joins a
// save to a later load, the commit markers, and removal.
package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mlior/mlior/checkpoint/internal/plan"
	"github.com/mlior/mlior/internal/base/units"
)

const (
	manifestName    = "mlior-manifest.json"
	manifestFormat  = "mlior-checkpoint"
	manifestVersion = 2
	manifestLimit   = 64 * units.MiB
)

// Manifest is all that a load needs to know. It is written before the first
// save; commit markers say which steps are complete.
type Manifest struct {
	Format  string    `json:"format"`
	Version int       `json:"version"`
	Created time.Time `json:"created"`
	Spec    plan.Spec `json:"spec"`
	// Seed plus the step selects the data, so that no two checkpoints hold the same.
	Seed uint64 `json:"seed,string"`
	// Container names the back end if it wraps data in a format of its own.
	Container string `json:"container,omitempty"`

	Ranks   int      `json:"ranks"`   // of the run that saved
	Hosts   []string `json:"hosts"`   // the first is that of the process that holds the folder's lock
	Writers []int    `json:"writers"` // for each shard, an index into Hosts

	// LockScope says where the folder's lock is certain to be seen. It is empty if that is unknown.
	LockScope string `json:"lock_scope"`

	KeepLast int  `json:"keep_last"` // so many steps, up to the last committed one, are whole
	Keep     bool `json:"keep"`
	SaveOnly bool `json:"save_only"`

	// Committed is when the last save was, by the clock of the first host. Only a run that came to its end stores it.
	Committed time.Time `json:"committed,omitzero"`

	Saves *Saves `json:"saves"` // nil unless the run that saved came to its end
}

// Kept is how many steps are whole once the newest is committed.
func (m *Manifest) Kept(newest int) int { return max(1, min(newest, m.KeepLast)) }

// Saves is what a load needs of the saves' figures, to set its own beside them.
// Where the saves gave no true figure, it holds only the Doubt.
type Saves struct {
	BytesPerSecond float64 `json:"bytes_per_second"`
	Seconds        float64 `json:"seconds"`         // the mean, until durable
	BlockedSeconds float64 `json:"blocked_seconds"` // the part of it in which training cannot go on
	Doubt          string  `json:"doubt"`           // why the rate may be too high; empty if it is sound
}

// encode returns the manifest as it is stored.
func (m Manifest) encode() ([]byte, error) {
	m.Format, m.Version = manifestFormat, manifestVersion
	data, err := json.Marshal(m)
	return append(data, '\n'), err
}

// upgrade gives a manifest of version 1 its meaning in today's terms. Its scale made every
// call smaller, so the time of its saves is not that of a framework's calls.
func (m *Manifest) upgrade() {
	m.Spec.Shrunk = m.Spec.Scale < 1 && !m.Spec.Format.IsStream()
	if m.Spec.Shrunk && m.Saves != nil {
		m.Saves = &Saves{Doubt: "an earlier mlior scaled the save by making its calls tiny; save it again"}
	}
}

// decode reads and checks a manifest, and makes its plan.
func decode(data []byte) (Manifest, *plan.Plan, error) {
	var m Manifest
	err := json.Unmarshal(data, &m)
	switch {
	case m.Format == manifestFormat && m.Version > manifestVersion:
		return m, nil, fmt.Errorf("it has version %d and this mlior reads up to %d: use a newer mlior", m.Version, manifestVersion)
	case err != nil:
		return m, nil, fmt.Errorf("it is damaged: %w", err)
	case m.Format != manifestFormat || m.Version < 1:
		return m, nil, errors.New("it is not a checkpoint manifest")
	}
	if m.Version == 1 {
		m.upgrade()
	}
	p, err := plan.New(m.Spec)
	if err != nil {
		return m, nil, fmt.Errorf("it is damaged: %w", err)
	}
	if len(m.Writers) != p.Shards || slices.Min(m.Writers) < 0 || slices.Max(m.Writers) >= len(m.Hosts) {
		return m, nil, errors.New("it is damaged: writers does not match the shards and hosts")
	}
	return m, p, nil
}
