package points

import (
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/figures"
	"github.com/mlior/mlior/internal/render/chart"
	"github.com/mlior/mlior/result"
)

// term is how a setting is put into words. In phrase, # stands for the value and (s) for a plural.
type term struct{ label, phrase string }

func termFor(name string) term {
	switch name {
	case figures.Ranks, figures.Hosts, figures.Threads, "shards", "readers":
		return term{strings.ToUpper(name[:1]) + name[1:], "# " + strings.TrimSuffix(name, "s") + "(s)"}
	case figures.RanksPerHost:
		return term{"Ranks per host", "# per host"}
	case figures.TransferSize:
		return term{"Transfer size", "# transfers"}
	case "file-size":
		return term{"File size", "# files"}
	case figures.StripeCount:
		return term{"Stripe count", "stripe count #"}
	case figures.StripeSize:
		return term{"Stripe size", "# stripes"}
	case figures.StripeGot:
		return term{"Layout read back", "got #"}
	case figures.SizePerRank:
		return term{"Size per rank", "# per rank"}
	case figures.TotalSize, "size":
		return term{"Total size", "# in all"}
	case figures.BlockSize:
		return term{"Block size", "# blocks"}
	case figures.Segments:
		return term{"Segments", "# segment(s)"}
	case figures.Scale:
		return term{"Share of full size", "# of full size"}
	case figures.WorkloadName, "api", "model", "accelerator", figures.DataFormat, "order", "calls", "buffering", "label", figures.FilePerProc:
		return term{name, "#"}
	}
	return term{name, name + " #"}
}

// Axis is how a chart shows the setting along the bottom.
func Axis(name string) chart.Axis {
	return chart.Axis{Label: termFor(name).label, Unit: chartUnit(figures.SettingUnit(name)), Log: true}
}

// Text is the value with its unit.
func Text(s figures.Setting) string {
	if s.Number > 0 {
		return Axis(s.Name).Unit.Format(s.Number)
	}
	return s.Value
}

// Phrase stands for the setting in a list: "4 ranks", "1 MiB transfers".
func Phrase(s figures.Setting) string {
	switch {
	case s.Name == "unique-dir" && s.Value == "false":
		return "one shared folder"
	case s.Name == "unique-dir":
		return "a folder per rank"
	case s.Value == "true":
		return s.Name
	}
	plural := "s"
	if s.Number == 1 {
		plural = ""
	}
	return strings.Replace(strings.Replace(termFor(s.Name).phrase, "(s)", plural, 1), "#", Text(s), 1)
}

// Describe puts the settings into words, leaving out what the others imply.
func Describe(s figures.Settings) string {
	var phrases []string
	for _, setting := range s {
		switch {
		case setting.Name == figures.RanksPerHost && s.Has(figures.Ranks):
		case setting.Name == figures.TotalSize && s.Has(figures.Ranks):
		case (setting.Name == figures.BlockSize || setting.Name == figures.TotalSize) && s.Get(figures.SizePerRank).Value == setting.Value:
		default:
			phrases = append(phrases, Phrase(setting))
		}
	}
	return strings.Join(phrases, ", ")
}

// Notable leaves out the settings of a pattern that go without saying.
func Notable(pattern figures.Settings) figures.Settings {
	return lists.Where(pattern, func(s figures.Setting) bool {
		switch s.Name {
		case figures.WorkloadName:
			return !figures.WorkloadNamed(result.Workload(s.Value)).Implied
		case figures.Threads, "iodepth":
			return s.Number != 1
		case "model":
			return s.Value != "custom"
		default:
			return s.Name != "calls" || s.Value != "independent"
		}
	})
}

func chartUnit(unit result.Unit) chart.Unit {
	switch unit {
	case result.UnitBytesPerSecond:
		return chart.Rate
	case result.UnitBytes:
		return chart.Bytes
	case result.UnitSeconds:
		return chart.Seconds
	case result.UnitPercent:
		return chart.Percent
	case result.UnitRatio:
		return chart.Share
	default:
		return chart.Count
	}
}

// MetricAxis is how a chart shows a metric.
func MetricAxis(metric figures.Metric) chart.Axis {
	return chart.Axis{Label: metric.Label(), Unit: chartUnit(metric.Unit())}
}

// FormatMetric prints a figure with its unit, rounded as its chart rounds it.
func FormatMetric(metric figures.Metric, value float64) string {
	return chartUnit(metric.Unit()).Format(value) + metric.Suffix()
}
