package darshan

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
)

const (
	// sizeGapRatio is the ratio between neighbouring sizes that tells two kinds of file apart.
	sizeGapRatio = 8
	// A data set has at least this many files for each rank: fewer if it is only read,
	// since a few written files are better run as repetitions.
	readFilesPerRank    = 4
	writtenFilesPerRank = 16
	maxKinds            = 12
)

// kind is files that the program used alike.
type kind struct {
	title       string // as a report or a job shows it
	files       []*profile
	layer       layer
	ranks       int64
	shared      bool
	dataset     bool // many files for each rank, each moved whole
	read, write access
	syncs       int64
}

func (k *kind) bytes() int64 { return plus(k.read.bytes, k.write.bytes) }
func (k *kind) calls() int64 { return plus(k.read.calls, k.write.calls) }

// kinds groups the files that moved data, busiest first. The minor ones are too small to matter.
func (l *Log) kinds() (major, minor []*kind) {
	var all []*kind
	for _, group := range l.alikeFiles() {
		if k := l.kindOf(group); k.dataset {
			all = append(all, k)
			continue
		}
		for _, part := range lists.GroupBy(group, func(p *profile) [2]int64 { return [2]int64{p.read.ranks, p.write.ranks} }) {
			all = append(all, l.kindOf(part))
		}
	}
	slices.SortStableFunc(all, func(a, b *kind) int { return cmp.Compare(b.bytes(), a.bytes()) })
	var bytes, calls float64
	for _, k := range all {
		bytes, calls = bytes+float64(k.bytes()), calls+float64(k.calls())
	}
	for _, k := range all {
		share := float64(k.bytes()) / bytes
		matters := share >= 0.05 || (share >= 0.01 && k.bytes() >= units.MiB) || (float64(k.calls()) >= 0.25*calls && k.calls() >= 1000)
		if len(major) == 0 || (matters && len(major) < maxKinds) {
			major = append(major, k)
			k.title = l.shown(k.name(), "Kind", len(major))
		} else {
			minor = append(minor, k)
		}
	}
	return major, minor
}

func (l *Log) alikeFiles() [][]*profile {
	var profiles []*profile
	for _, f := range l.files {
		if p := profileOf(f); p.usage.bytes() > 0 {
			profiles = append(profiles, p)
		}
	}
	type likeness struct {
		extension   string
		layer       layer
		read, write order
		collective  bool
	}
	var groups [][]*profile
	for _, group := range lists.GroupBy(profiles, func(p *profile) likeness {
		return likeness{extension(p.name), p.layer, p.read.order, p.write.order, p.read.collective || p.write.collective}
	}) {
		for _, sized := range splitAtSizeGaps(group, func(p *profile) int64 { return max(p.read.extent, p.write.extent) }) {
			groups = append(groups, splitAtSizeGaps(sized, func(p *profile) int64 { return cmp.Or(p.write.transfer, p.read.transfer) })...)
		}
	}
	return groups
}

// extension ignores the rank or step that programs append: a.dat.00000003 gives "dat".
func extension(name string) string {
	parts := strings.Split(path.Base(name), ".")[1:]
	for _, part := range slices.Backward(parts) {
		if part = strings.TrimRightFunc(part, func(r rune) bool { return !unicode.IsLetter(r) }); part != "" {
			return strings.ToLower(part)
		}
	}
	return ""
}

func splitAtSizeGaps(profiles []*profile, size func(*profile) int64) [][]*profile {
	slices.SortStableFunc(profiles, func(a, b *profile) int { return cmp.Compare(size(a), size(b)) })
	var groups [][]*profile
	start := 0
	for i := 1; i <= len(profiles); i++ {
		if i == len(profiles) || size(profiles[i])/sizeGapRatio >= size(profiles[i-1]) {
			groups, start = append(groups, profiles[start:i]), i
		}
	}
	return groups
}

func (l *Log) kindOf(files []*profile) *kind {
	k := &kind{
		files: files, layer: files[0].layer,
		read:  combine(files, func(p *profile) access { return p.read }),
		write: combine(files, func(p *profile) access { return p.write }),
	}
	owners := map[int64]bool{}
	var unowned, widest int64
	for _, p := range files {
		k.syncs = plus(k.syncs, p.usage.syncs)
		widest = max(widest, p.write.ranks, p.read.ranks)
		if p.usage.rank == allRanks {
			unowned++
		} else {
			owners[p.usage.rank] = true
		}
	}
	k.ranks = min(l.ranks, int64(len(owners))+unowned)
	if widest > 1 {
		k.ranks = l.ranks // This happens when each epoch hands a file to another rank.
	}
	perRank := int64(len(files)) / k.ranks
	inOrder := func(a access) bool { return a.order != random && a.order != strided && a.bytes >= a.extent/2 }
	k.dataset = k.layer != mpiio && k.write.ranks <= 1 && inOrder(k.read) && inOrder(k.write) &&
		max(k.read.extent, k.write.extent)/int64(len(files)) <= maxSample &&
		(perRank >= writtenFilesPerRank || (perRank >= readFilesPerRank && k.write.bytes == 0))
	if k.shared = widest > 1 && !k.dataset; k.shared {
		k.ranks = min(l.ranks, widest)
	}
	return k
}

// combine sums bytes, calls and extents over files that are alike, and takes the median of the rest.
func combine(files []*profile, direction func(*profile) access) access {
	total := direction(files[0])
	if total.bytes == 0 {
		return total
	}
	for _, p := range files[1:] {
		a := direction(p)
		total.bytes, total.calls, total.extent = plus(total.bytes, a.bytes), plus(total.calls, a.calls), plus(total.extent, a.extent)
		total.began, total.ranks = min(total.began, a.began), max(total.ranks, a.ranks)
	}
	median := func(field func(access) int64) int64 {
		values := lists.Map(files, func(p *profile) int64 { return field(direction(p)) })
		slices.Sort(values)
		return values[len(values)/2]
	}
	total.transfer = median(func(a access) int64 { return a.transfer })
	total.segments = median(func(a access) int64 { return a.segments })
	total.passes = max(1, divide(total.bytes, total.extent))
	return total
}

// name is the files' path, with * for the part in which they differ.
func (k *kind) name() string {
	first := []rune(k.files[0].name)
	prefix, suffix := len(first), len(first)
	for _, p := range k.files[1:] {
		name := []rune(p.name)
		prefix = min(prefix, len(name))
		for !slices.Equal(name[:prefix], first[:prefix]) {
			prefix--
		}
		suffix = min(suffix, len(name)-prefix, len(first)-prefix)
		for !slices.Equal(name[len(name)-suffix:], first[len(first)-suffix:]) {
			suffix--
		}
	}
	if len(k.files) == 1 {
		return string(first)
	}
	return strings.TrimRight(string(first[:prefix]), "0123456789") + "*" + string(first[len(first)-suffix:])
}

func (k *kind) sharing() string {
	switch {
	case k.shared:
		return fmt.Sprintf("shared by %d ranks", k.ranks)
	case k.ranks == 1:
		return "1 rank"
	default:
		return fmt.Sprintf("per-process, %d ranks", k.ranks)
	}
}
