package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/workload/sheet"
)

// jsonStyle keeps IOR's odd spacing, since some scripts pick lines out of it. It prints
// nothing until the end, so that the document is whole or absent.
type jsonStyle struct {
	*printer
	head  Head
	tests []*Test
}

func (l *jsonStyle) begin(head Head)   { l.head = head }
func (l *jsonStyle) beginTest(t *Test) { l.tests = append(l.tests, t) }
func (*jsonStyle) beginTable()         {}
func (*jsonStyle) row(*Test, Row)      {}
func (*jsonStyle) endTest(*Test)       {}

const betweenObjects = ", \n"

func (l *jsonStyle) finish(finished []*Test, at time.Time, failure error) {
	var summaries []string
	tests := lists.Map(l.tests, (*Test).json)
	last := word("Finished", Date(at))
	if failure != nil {
		finished, last = nil, word("Error", failure.Error())
	}
	for _, t := range finished {
		for _, s := range t.summaries() {
			summaries = append(summaries, "    {\n"+members(4, t.summaryEntries(s)...)+"\n  }\n")
		}
	}
	head := members(2, word("Version", l.head.version()), word("Began", Date(l.head.Began)),
		word("Command line", l.head.Command), word("Machine", l.head.Machine))
	l.printf("{\n%s, \n  \"tests\": [\n%s]\n, \n\"summary\": [\n%s]\n, \n%s\n}\n",
		head, strings.Join(tests, betweenObjects), strings.Join(summaries, betweenObjects), members(0, last))
}

func (t *Test) json() string {
	var text strings.Builder
	space := sheet.SpaceOf(&t.FileSystem)
	fmt.Fprintf(&text, "    {\n%s    , \"Path\": %s,\"Capacity\": %q, \"Used Capacity\": %q,\"Inodes\": %q, \"Used Inodes\" : %q\n",
		members(4, number("TestID", t.ID), word("StartTime", Date(t.Began))), quoted(t.Path), space.Capacity, space.Used, space.Inodes, space.UsedInodes)
	section := func(name string, entries []entry) {
		fmt.Fprintf(&text, ", \n    %q: {\n%s\n    }\n", name, members(6, entries...))
	}
	section("Parameters", t.parameters())
	section("Options", t.options())
	rows := lists.Map(t.rows, func(row Row) string { return "            {\n" + members(8, t.rowEntries(row)...) + "\n      }\n" })
	fmt.Fprintf(&text, ", \n    \"Results\": [\n%s]\n", strings.Join(rows, betweenObjects))
	if t.Verbose > 0 {
		var largest []entry
		for _, s := range t.summaries() {
			largest = append(largest, decimal(string(s.Name)+"MiB", s.MaxBytesPerSecond/mib), decimal(string(s.Name)+"MB", s.MaxBytesPerSecond/mb))
		}
		section("max", largest)
	}
	return text.String() + "\n  }\n"
}

func (t *Test) rowEntries(row Row) []entry {
	if row.Phase == nil {
		return []entry{word("access", "remove"), decimal("totalTime", row.RemoveSeconds)}
	}
	f := t.figures(row.Phase)
	return []entry{
		word("access", string(row.Phase.Name)), decimal("bwMiB", f.bandwidth), decimal("blockKiB", f.blockKiB),
		decimal("xferKiB", f.transferKiB), decimal("iops", f.iops), precise("latency", f.latency, 9),
		decimal("openTime", f.OpenSeconds), decimal("wrRdTime", f.TransferSeconds), decimal("closeTime", f.CloseSeconds), decimal("totalTime", f.total),
	}
}

func (t *Test) summaryEntries(s summary) []entry {
	entries := []entry{
		word("operation", string(s.Name)), word("API", t.API), number("TestID", t.ID), number("ReferenceNumber", t.RefNum),
		number("segmentCount", t.Segments), number("blockSize", t.Block), number("transferSize", t.Transfer),
		number("numTasks", t.Tasks), number("tasksPerNode", t.TasksPerNode), number("repetitions", s.Repetitions),
		digit("filePerProc", t.FilePerProc), digit("reorderTasks", t.Reorder), number("taskPerNodeOffset", t.NodeOffset),
		number("reorderTasksRandom", t.ReorderRandom), number("reorderTasksRandomSeed", t.ReorderSeed),
	}
	largest, smallest, mean, deviation := s.spread(mib)
	entries = append(entries, decimal("bwMaxMIB", largest), decimal("bwMinMIB", smallest), decimal("bwMeanMIB", mean), decimal("bwStdMIB", deviation))
	largest, smallest, mean, deviation = s.spread(float64(t.Transfer))
	entries = append(entries, decimal("OPsMax", largest), decimal("OPsMin", smallest), decimal("OPsMean", mean), decimal("OPsSD", deviation),
		decimal("MeanTime", s.meanSeconds()))
	if t.WearOut {
		entries = append(entries, decimal("StoneWallTime", s.stonewallSeconds), decimal("StoneWallbwMeanMIB", s.stonewallRate))
	}
	entries = append(entries, decimal("xsizeMiB", float64(s.firstBytes)/mib))
	if s.Repetitions > 1 {
		entries = append(entries, decimal("bwOverallMIB", s.BytesPerSecond/mib))
	}
	return entries
}

func members(indent int, entries ...entry) string {
	lines := make([]string, len(entries))
	for i, entry := range entries {
		if entry.isText {
			entry.value = quoted(entry.value)
		}
		lines[i] = fmt.Sprintf("%*s%q: %s", indent, "", entry.key, entry.value)
	}
	return strings.Join(lines, ", \n")
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text) // a string always encodes
	return string(encoded)
}
