package figures

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/result"
)

// Setting is one condition of a run, under the name that job files use where they have one.
type Setting struct {
	Name   string
	Value  string
	Number float64 // Value as a count, bytes or seconds; 0 if it is none, or not above zero
}

// The settings that charts are built around.
const (
	Ranks        = "ranks"
	Hosts        = "hosts"
	RanksPerHost = "ranks-per-host"
	Threads      = "threads"
	TransferSize = "transfer-size"
	FilePerProc  = "file-per-proc"
	StripeCount  = "stripe-count"
	StripeSize   = "stripe-size"
	StripeGot    = "stripe-got"
	DataFormat   = "format"
	TotalSize    = "total-size"
	Scale        = "scale"
	WorkloadName = "workload"
	SizePerRank  = "size-per-rank"
	BlockSize    = "block-size"
	Segments     = "segment-count"
	SampleSize   = "sample-size"
)

func number(name string, value float64) Setting {
	return Setting{Name: name, Value: strconv.FormatFloat(value, 'f', -1, 64), Number: max(value, 0)}
}

func choice(name string, on bool, yes, no string) Setting {
	if on {
		return Setting{Name: name, Value: yes}
	}
	return Setting{Name: name, Value: no}
}

func filesSetting(perProcess bool) Setting {
	return choice(FilePerProc, perProcess, "file per process", "shared file")
}

// Settings is a list with each name at most once, and with no empty name or value.
type Settings []Setting

// Get returns the named setting, or one with no name.
func (s Settings) Get(name string) Setting {
	return lists.Find(s, func(setting Setting) bool { return setting.Name == name })
}

// Has reports whether the list holds a setting of this name.
func (s Settings) Has(name string) bool { return s.Get(name).Name != "" }

// Known leaves out the settings that are empty or 0, which a result did not record.
func (s Settings) Known() Settings {
	return lists.Where(s, func(setting Setting) bool { return setting.Value != "" && setting.Value != "0" })
}

// Without leaves out the named settings.
func (s Settings) Without(names ...string) Settings {
	return lists.Where(s, func(setting Setting) bool { return !slices.Contains(names, setting.Name) })
}

// With adds those of more whose names are new.
func (s Settings) With(more Settings) Settings {
	return slices.Concat(s, lists.Where(more, func(setting Setting) bool { return !s.Has(setting.Name) }))
}

// Key is equal for equal settings, in whatever order.
func (s Settings) Key() string {
	pairs := lists.Map(s, func(setting Setting) string { return setting.Name + "\x00" + setting.Value + "\x00" })
	slices.Sort(pairs)
	return strings.Join(pairs, "")
}

// Common returns the settings on which all the lists agree.
func Common(all ...Settings) Settings {
	if len(all) == 0 {
		return nil
	}
	return lists.Where(all[0], func(setting Setting) bool {
		return !slices.ContainsFunc(all, func(list Settings) bool { return list.Get(setting.Name).Value != setting.Value })
	})
}

// Distinct returns each list without the settings on which all agree.
func Distinct(all []Settings) []Settings {
	common := Common(all...)
	return lists.Map(all, func(list Settings) Settings {
		return lists.Where(list, func(setting Setting) bool { return !common.Has(setting.Name) })
	})
}

// SettingUnit says what the named setting counts, if it is a number.
func SettingUnit(name string) result.Unit {
	switch {
	case name == "size" || name == SizePerRank || strings.HasSuffix(name, "-size"):
		return result.UnitBytes
	case name == "compute-time" || name == "time-limit" || name == "interval":
		return result.UnitSeconds
	case name == Scale:
		return result.UnitRatio
	default:
		return result.UnitCount
	}
}

// fromText reads an option's value as a number where its unit is known.
func fromText(name, value string) Setting {
	switch SettingUnit(name) {
	case result.UnitBytes:
		if bytes, err := units.ParseSize(value); err == nil {
			return number(name, float64(bytes))
		}
	case result.UnitSeconds:
		if duration, err := units.ParseDuration(value); err == nil {
			return number(name, duration.Seconds())
		}
	default:
		if count, err := strconv.Atoi(value); err == nil {
			return number(name, float64(count))
		}
	}
	return Setting{Name: name, Value: value}
}
