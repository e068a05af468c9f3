package option

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mlior/mlior/internal/base/shellwords"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/internal/workload/grammar"
)

// givenOptions returns the table of options, bound to a copy of the test as it was given.
func (t *Test) givenOptions() *parser {
	p := newParser(nil)
	p.test = *t.asGiven
	for _, setting := range t.Settings {
		p.Find(setting.Name).Given = true
	}
	return p
}

// Command returns the command line that runs this test alone.
func (t *Test) Command() string { return t.givenOptions().Command() }

// IORCommand returns the nearest command line that IOR accepts, for hosts with so many tasks.
func (t *Test) IORCommand(tasksPerNode int) string {
	p := t.givenOptions()
	p.test = t.forIOR(tasksPerNode)
	p.layoutForIOR()
	words := []string{"ior"}
	for _, option := range p.Options {
		value := option.Value.String()
		switch {
		case value == option.Initial:
		case option.Long != "" || option.Letter != "":
			words = append(words, option.Words(option.Long)...)
		case option.Directive != "" && !strings.ContainsAny(value, " ,#"): // IOR would cut such a value short
			words = append(words, "-O", option.Directive+"="+iorNumber(option))
		}
	}
	return shellwords.Join(words...)
}

// iorNumber spells a value for IOR's directives, which know neither words nor most suffixes.
func iorNumber(option *grammar.Option) string {
	if option.Value.Type() == grammar.KindSwitch {
		return strconv.Itoa(grammar.Digit(option.Value.String() == "true"))
	}
	return option.Value.String()
}

// forIOR replaces what IOR lacks or refuses by the nearest thing that it has.
func (t *Test) forIOR(tasksPerNode int) Test {
	near := *t
	near.Dir = t.asGiven.Dir
	near.TestFile, near.Reorder = near.JoinedPaths(), t.Reorder || t.ShiftsByDefault
	if t.UniqueDir && !strings.Contains(near.TestFile, "/") {
		near.TestFile = "./" + near.TestFile
	}
	if t.Data == payload.Unique {
		near.Data = payload.Random
	}
	if near.Data == payload.Random && (t.CheckRead || t.CheckWrite) && t.Signature == 0 {
		near.Signature = 1 // IOR cannot verify this pattern without one
	}
	if t.MemoryPerNode.Bytes > 0 { // IOR takes any number as a percentage
		near.MemoryPerTask = cmp.Or(t.MemoryPerTask, t.MemoryPerNode.Bytes/int64(tasksPerNode))
	}
	near.MemoryPerNode = Memory{Percent: math.Round(t.MemoryPerNode.Percent)}
	for length, unit := range map[*time.Duration]time.Duration{
		&near.Deadline: time.Second, &near.MinDuration: time.Second, &near.TestDelay: time.Second,
		&near.Outlier: time.Second, &near.MaxDuration: time.Minute, &near.IODelay: time.Microsecond,
	} {
		*length = max(*length+unit-1, *length).Truncate(unit)
	}
	near.orderForIOR()
	near.backendForIOR()
	return near
}

func (t *Test) orderForIOR() {
	if t.RandomOffset == RandomBlocks && t.Write {
		t.RandomOffset = Shuffled
	}
	if t.RandomOffset == Shuffled && t.Block == t.Transfer {
		if t.Segments > 1 {
			t.Block, t.Segments = t.Block*t.Segments, 1
		} else {
			t.RandomOffset, t.Prefill = 0, 0
		}
	}
	if t.RandomOffset > 0 && t.CheckRead && t.OffsetSeed == NoSeed {
		t.OffsetSeed = 1 // IOR does not verify a random order without one
	}
	if t.RandomOffset > 0 && !t.FilePerProc {
		t.Reorder, t.ReorderRandom = false, 0
	}
}

func (t *Test) backendForIOR() {
	const minPending = 8
	modules := &t.Modules
	modules.POSIX.Direct = modules.POSIX.Direct || modules.Direct
	switch traits, _ := backends.Describe(t.API, t.Modules); {
	case traits.QueueDepth > 0: // AIO is the only back end of IOR that has a queue.
		t.API = "AIO"
		modules.AIO.MaxPending = max(int64(traits.QueueDepth), minPending)
		modules.AIO.Granularity = min(modules.AIO.Granularity, modules.AIO.MaxPending)
	case traits.Name == "CUFILE":
		t.API, t.GPUDirect, t.GPUBuffers = "POSIX", !modules.CUFILE.ThroughHost, cmp.Or(t.GPUBuffers, deviceMemory)
	}
}

// layoutForIOR spells a plain --stripe as IOR's Lustre options, which have no progressive form.
func (p *parser) layoutForIOR() {
	words := strings.Fields(p.test.Layout.String())
	if slices.Contains(words, "-E") || p.Find("posix.beegfs.NumTargets").Changed() || p.Find("posix.beegfs.ChunkSize").Changed() {
		return
	}
	names := map[string]string{"-c": "stripecount", "-C": "stripecount", "-S": "stripesize", "-i": "startost", "-p": "pool"}
	for i := 1; i < len(words); i++ {
		if name, known := names[words[i-1]]; known {
			_ = p.Find("posix.lustre." + name).Set(words[i]) // the layout printed the value
		}
	}
}
