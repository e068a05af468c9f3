// Package spec is a job file as precise types, checked key by key.
package spec

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/workload"
)

// Version is the newest version of the format that this package reads.
const Version = 1

// Limits on a job.
const (
	MaxSteps       = 1000
	MaxRepetitions = 1000
	MaxRuns        = 10_000 // points times repetitions
)

// Job is a job file with its overrides applied.
type Job struct {
	File         string // as errors name it
	Name         string
	Description  string
	Dir          string
	Repetitions  int
	Steps        []Step
	Rules        []figures.RuleSet
	Requirements []figures.Requirement
}

// Step is one workload and the settings that it runs with.
type Step struct {
	Name     string
	Kind     *workload.Kind
	Dataset  string // the step whose data set this one reads
	Settings []Setting
}

// The settings that belong to the job. All others are a workload's options.
const (
	Hosts        = "hosts"
	RanksPerHost = "ranks-per-host"
	Ranks        = "ranks"
	Placement    = "placement"
	SizePerRank  = "size-per-rank"
	SizePerHost  = "size-per-host"
	SizeTotal    = "size-total"
	TimeLimit    = "time-limit"
	Dir          = "dir"
)

// Keep is the option that the job sets for each workload that has it, when run with --keep.
const Keep = "keep"

// The placements.
const (
	Packed = "packed"
	Spread = "spread"
)

var (
	countKeys   = []string{Hosts, RanksPerHost, Ranks}
	sizeKeys    = []string{SizePerRank, SizePerHost, SizeTotal}
	settingKeys = slices.Concat(countKeys, sizeKeys, []string{Placement, TimeLimit, Dir})
)

// Setting is one key of a step with its value, or its values if it is swept.
type Setting struct {
	Name   string
	Origin string // the file and key, or the --set, for errors
	Swept  bool
	Values []Value
}

// Value is one value of a Setting. Its Text is canonical, so 4M and "4 MiB" are equal.
type Value struct {
	Text   string
	Number *float64
	Count  Count  // of hosts or ranks
	Amount Amount // of a size-per-rank, size-per-host or size-total
}

// isCount reports whether the setting counts hosts or ranks.
func (s Setting) isCount() bool { return slices.Contains(countKeys, s.Name) }

// IsSize reports whether the setting says how much data a point moves.
func (s Setting) IsSize() bool { return slices.Contains(sizeKeys, s.Name) }

// IsOption reports whether the setting goes to the workload as it is.
func (s Setting) IsOption() bool { return s.Name == TimeLimit || !slices.Contains(settingKeys, s.Name) }

// Errorf reports a bad value of the setting.
func (s Setting) Errorf(value, format string, args ...any) error {
	return exit.Usagef("%s: %s: %w", s.Origin, quote(value), fmt.Errorf(format, args...))
}

// Setting looks a setting up by its canonical name.
func (s *Step) Setting(name string) (Setting, bool) {
	setting := lists.Find(s.Settings, func(s Setting) bool { return s.Name == name })
	return setting, setting.Name != ""
}

// RanksWanted is the largest number of ranks that the job names outright, and at least
// otherwise if a step takes whatever it is given.
func (j *Job) RanksWanted(otherwise int) int {
	most := 1
	for _, step := range j.Steps {
		ranks, _ := step.Setting(Ranks)
		perHost, _ := step.Setting(RanksPerHost)
		values := slices.Concat(ranks.Values, perHost.Values)
		if len(values) == 0 {
			most = max(most, otherwise)
		}
		for _, value := range values {
			most = max(most, value.Count.from.number, cmp.Or(value.Count.to.number, otherwise))
		}
	}
	return most
}

// quote keeps a huge value from flooding a message.
func quote(text string) string {
	const longest = 80
	if len(text) > longest {
		return fmt.Sprintf("%.*q...", longest, text)
	}
	return fmt.Sprintf("%q", text)
}
