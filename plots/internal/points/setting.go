package points

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/render/chart"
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
	Format       = "format"
	TotalSize    = "total-size"
	Scale        = "scale"

	workload    = "workload"
	sizePerRank = "size-per-rank"
	blockSize   = "block-size"
	segments    = "segment-count"
	sampleSize  = "sample-size"
)

// term is how a setting is put into words. In phrase, # stands for the value and (s) for a plural.
type term struct {
	label, phrase string
	unit          chart.Unit
}

func termFor(name string) term {
	switch name {
	case Ranks, Hosts, Threads, "shards", "readers":
		return term{strings.ToUpper(name[:1]) + name[1:], "# " + strings.TrimSuffix(name, "s") + "(s)", chart.Count}
	case RanksPerHost:
		return term{"Ranks per host", "# per host", chart.Count}
	case TransferSize:
		return term{"Transfer size", "# transfers", chart.Bytes}
	case StripeCount:
		return term{"Stripe count", "stripe count #", chart.Count}
	case StripeSize:
		return term{"Stripe size", "# stripes", chart.Bytes}
	case sizePerRank:
		return term{"Size per rank", "# per rank", chart.Bytes}
	case TotalSize, "size":
		return term{"Total size", "# in all", chart.Bytes}
	case blockSize:
		return term{"Block size", "# blocks", chart.Bytes}
	case segments:
		return term{"Segments", "# segment(s)", chart.Count}
	case Scale:
		return term{"Share of full size", "# of full size", chart.Share}
	case "compute-time", "time-limit", "interval":
		return term{name, name + " #", chart.Seconds}
	case workload, "api", "model", "accelerator", Format, "order", "calls", "buffering", "label", FilePerProc:
		return term{name, "#", chart.Count}
	}
	if strings.HasSuffix(name, "-size") {
		return term{name, name + " #", chart.Bytes}
	}
	return term{name, name + " #", chart.Count}
}

// Axis is how a chart shows the setting along the bottom.
func Axis(name string) chart.Axis {
	term := termFor(name)
	return chart.Axis{Label: term.label, Unit: term.unit, Log: true}
}

func number(name string, value float64) Setting {
	return Setting{Name: name, Value: strconv.FormatFloat(value, 'f', -1, 64), Number: max(value, 0)}
}

func choice(name string, on bool, yes, no string) Setting {
	if on {
		return Setting{Name: name, Value: yes}
	}
	return Setting{Name: name, Value: no}
}

func layoutSetting(perProcess bool) Setting {
	return choice(FilePerProc, perProcess, "file per process", "shared file")
}

// Text is the value with its unit.
func (s Setting) Text() string {
	if s.Number > 0 {
		return termFor(s.Name).unit.Format(s.Number)
	}
	return s.Value
}

// Phrase stands for the setting in a list: "4 ranks", "1 MiB transfers".
func (s Setting) Phrase() string {
	if s.Value == "true" {
		return s.Name
	}
	plural := "s"
	if s.Number == 1 {
		plural = ""
	}
	return strings.Replace(strings.Replace(termFor(s.Name).phrase, "(s)", plural, 1), "#", s.Text(), 1)
}

// Settings is a list with each name at most once, and with no empty name or value.
type Settings []Setting

// Get returns the named setting, or one with no name.
func (s Settings) Get(name string) Setting {
	for _, setting := range s {
		if setting.Name == name {
			return setting
		}
	}
	return Setting{}
}

// Has reports whether the list holds a setting of this name.
func (s Settings) Has(name string) bool { return s.Get(name).Name != "" }

func (s Settings) where(keep func(Setting) bool) Settings {
	return slices.DeleteFunc(slices.Clone(s), func(setting Setting) bool { return !keep(setting) })
}

// Without leaves out the named settings.
func (s Settings) Without(names ...string) Settings {
	return s.where(func(setting Setting) bool { return !slices.Contains(names, setting.Name) })
}

// With adds those of more whose names are new.
func (s Settings) With(more Settings) Settings {
	return slices.Concat(s, more.where(func(setting Setting) bool { return !s.Has(setting.Name) }))
}

// Key is equal for equal settings, in whatever order.
func (s Settings) Key() string {
	pairs := make([]string, len(s))
	for i, setting := range s {
		pairs[i] = setting.Name + "\x00" + setting.Value + "\x00"
	}
	slices.Sort(pairs)
	return strings.Join(pairs, "")
}

// String puts the settings into words, leaving out what the others imply.
func (s Settings) String() string {
	var phrases []string
	for _, setting := range s {
		switch {
		case setting.Name == RanksPerHost && s.Has(Ranks):
		case setting.Name == TotalSize && s.Has(Ranks):
		case (setting.Name == blockSize || setting.Name == TotalSize) && s.Get(sizePerRank).Value == setting.Value:
		default:
			phrases = append(phrases, setting.Phrase())
		}
	}
	return strings.Join(phrases, ", ")
}

// Common returns the settings on which all the lists agree.
func Common(lists ...Settings) Settings {
	if len(lists) == 0 {
		return nil
	}
	return lists[0].where(func(setting Setting) bool {
		return !slices.ContainsFunc(lists, func(list Settings) bool { return list.Get(setting.Name).Value != setting.Value })
	})
}

// Distinct returns each list without the settings on which all agree.
func Distinct(lists []Settings) []Settings {
	common := Common(lists...)
	own := make([]Settings, len(lists))
	for i, list := range lists {
		own[i] = list.where(func(setting Setting) bool { return !common.Has(setting.Name) })
	}
	return own
}

// fromText reads an option's value as a number where its unit is known.
func fromText(name, value string) Setting {
	switch termFor(name).unit {
	case chart.Bytes:
		if bytes, err := units.ParseSize(value); err == nil {
			return number(name, float64(bytes))
		}
	case chart.Seconds:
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
