// Package report prints mdtest's output from a run's measurements.
package report

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/base/version"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/workload/grammar"
	"github.com/mlior/mlior/internal/workload/sheet"
	"github.com/mlior/mlior/metadata/internal/option"
	"github.com/mlior/mlior/result"
)

const (
	// mdtestVersion is the one whose output this is.
	mdtestVersion = "4.1.0"
	timeFormat    = "01/02/2006 15:04:05"
)

// Printer writes the report of one command. The command itself notices a failure to write.
type Printer struct {
	Out  io.Writer
	Test *option.Test
}

// Say prints a line, which stays one line whatever a user put in it.
func (p Printer) Say(format string, args ...any) {
	fmt.Fprintln(p.Out, plain.Line(fmt.Sprintf(format, args...)))
}

// Begin prints the first lines.
func (p Printer) Begin(args []string, ranks, hosts int) {
	name, command := "mlior-"+version.Number, "mlior mdtest"
	if p.Test.AsMdtest {
		name, command = "mdtest-"+mdtestVersion+"+"+name, "mdtest"
	}
	p.Say("-- started at %s --", time.Now().Format(timeFormat))
	p.Say("")
	p.Say("%s was launched with %d total task(s) on %d node(s)", name, ranks, hosts)
	p.Say("Command line used: %s%s", command, strings.Join(lists.Map(args, func(word string) string { return " '" + word + "'" }), ""))
}

// Place prints which ranks share rank 0's host, and the file system.
func (p Printer) Place(hosts *cluster.Hosts, ranks int, fileSystem *result.FileSystem) {
	nodemap := make([]byte, ranks)
	for rank := range nodemap {
		nodemap[rank] = '0' + byte(grammar.Digit(hosts.Together(0, rank)))
	}
	p.Say("Nodemap: %s", nodemap)
	p.Say("%-20s: %s", "Path", p.Test.Roots[0])
	p.Say("%-20s: %s", "FS", sheet.SpaceOf(fileSystem))
}

// Count prints the line that starts each test.
func (p Printer) Count(tasks int, items int64) {
	t, things := p.Test, "files/directories"
	switch {
	case t.SharedFile && items == 1:
		things = "file"
	case !t.Folders:
		things = "files"
	case !t.Files:
		things = "directories"
	}
	p.Say("%d tasks, %d %s", tasks, items, things)
}

// Phase prints a phase that has just ended, for -v.
func (p Printer) Phase(label string, phase *result.Phase) {
	line := fmt.Sprintf("V-1: iteration %d: %-18s: %14.3f sec,%s ops/sec", phase.Repetition+1, label, phase.Seconds, cell(whole(phase).rate))
	if latency := phase.Latency; latency != nil && hasRate(phase) {
		line += fmt.Sprintf(", latency p50 %s, p99 %s, max %s", units.Seconds(latency.P50Seconds), units.Seconds(latency.P99Seconds), units.Seconds(latency.MaxSeconds))
	}
	p.Say("%s", line)
}

// Finish prints the last line.
func (p Printer) Finish() {
	p.Say("-- finished at %s --", time.Now().Format(timeFormat))
	p.Say("")
}
