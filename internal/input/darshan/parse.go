package darshan

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mlior/mlior/internal/base/units"
)

const (
	maxLineBytes = 1 << 20
	// maxPreamble is how many lines, such as a batch system's banner, may precede the header.
	maxPreamble = 1000
	maxRanks    = 1 << 24
	maxSeconds  = 1e15
	// These bound the memory that a log takes. A file counts once in each module that saw it.
	maxFiles     = 250_000
	maxRankLoads = 250_000
	maxNameBytes = 32 << 20 // of all files together

	// columnHeadings are those that darshan-parser has printed since Darshan 3.0.
	columnHeadings = "<module> <rank> <record id> <counter> <value> <file name> <mount pt> <fs type>"
	// lastCounter ends every record, so a text that stops before it was cut short.
	lastCounter = "_F_VARIANCE_RANK_BYTES"

	recordLimitCure = "Darshan keeps 1024 files for each process: raise MAX_RECORDS in the file that DARSHAN_CONFIG_PATH names, and run the job again"
)

var (
	errNotDarshan = errors.New("it is not the text of darshan-parser, which begins with \"# darshan log version\": make it with darshan-parser LOG.darshan > log.txt")

	errTooLarge = errors.New("it is beyond a limit")

	// counterPrefixes begin the names of each layer's counters.
	counterPrefixes = [layerCount]string{"POSIX_", "MPIIO_", "STDIO_"}

	listedModule     = regexp.MustCompile(`^(\S+) module: [1-9]\d* bytes`)
	incompleteModule = regexp.MustCompile(`The (\S+) module contains incomplete data`)
)

type parser struct {
	log        Log
	byID       map[uint64]*file
	hasHeader  bool
	hasTotals  bool
	listed     [layerCount]bool // the header promises records
	seen       [layerCount]bool
	incomplete [layerCount]bool
	hasTraces  bool // as darshan-dxt-parser prints them
	usesDAOS   bool

	usages, loads, nameBytes int // that are kept

	// These describe the record being read. Its lines are adjacent, and begin with key.
	key      []byte
	fields   [][]byte // of its first line; reused
	layer    layer
	file     *file // nil between records and for the standard streams
	record   usage
	counters counters // point into record
	finished bool
}

// parse reads the text in one pass, keeping about a kilobyte for each file.
func parse(text io.Reader) (*Log, error) {
	p := &parser{byID: map[uint64]*file{}, finished: true}
	p.counters = countersOf(&p.record)
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, maxLineBytes), maxLineBytes)
	lines.Split(scanLines)
	var lineError error
	for number := 1; lines.Scan(); number++ {
		if lineError != nil { // Only the last line may be broken, since the text may have been cut there.
			return nil, lineError
		}
		if !p.hasHeader && number > maxPreamble {
			return nil, errNotDarshan
		}
		if err := p.line(lines.Bytes()); err != nil {
			lineError = fmt.Errorf("line %d: %w", number, err)
		}
		if p.usages > maxFiles || p.loads > maxRankLoads || p.nameBytes > maxNameBytes {
			return nil, fmt.Errorf("%w: mlior reads %d files, %d ranks with files of their own, and %s of file names; keep the comments and the lines of one folder, as with grep -e '^#' -e FOLDER",
				errTooLarge, maxFiles, maxRankLoads, units.Bytes(maxNameBytes))
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("a line is longer than 1 MiB, so %w", errNotDarshan)
	case err != nil:
		return nil, err
	case lineError != nil && !errors.Is(lineError, errFields):
		return nil, lineError
	}
	return p.finish(lineError != nil)
}

// scanLines is bufio.ScanLines, but also ends a line at a CR alone, as old Macintosh editors save it.
func scanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if at := bytes.IndexAny(data, "\r\n"); at >= 0 && at+1 < len(data) && data[at] == '\r' && data[at+1] != '\n' {
		return at + 1, data[:at], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func (p *parser) line(line []byte) error {
	if len(line) > 0 && line[0] == '#' {
		return p.comment(strings.TrimSpace(string(line[1:])))
	}
	if !p.hasHeader {
		return nil
	}
	if len(p.key) == 0 || !bytes.HasPrefix(line, p.key) {
		// A record that a spreadsheet has saved with other separators must be refused, not skipped.
		module := bytes.Trim(line[:max(0, bytes.IndexAny(line, "\t ,;"))], `"`)
		index := slices.IndexFunc(layerNames[:], func(name string) bool { return name == string(module) })
		if index < 0 {
			return p.otherLine(line)
		}
		if err := p.beginRecord(layer(index), line); err != nil {
			return err
		}
	}
	return p.counter(line[len(p.key):])
}

// otherLine passes over the lines of other modules, but not a counter that a column has been put before.
func (p *parser) otherLine(line []byte) error {
	p.hasTotals = p.hasTotals || bytes.HasPrefix(line, []byte("total_"))
	for _, prefix := range counterPrefixes {
		if at := bytes.Index(line, []byte(prefix)); at >= 0 && (at == 0 || line[at-1] == '\t') {
			return errFields
		}
	}
	return nil
}

func (p *parser) comment(text string) error {
	if strings.Contains(text, "<counter>") && strings.Contains(text, "<value>") && !strings.Contains(text, ": ") && strings.Join(strings.Fields(text), " ") != columnHeadings {
		return errFields
	}
	key, value, _ := strings.Cut(text, ":")
	value = strings.TrimSpace(value)
	switch key {
	case "darshan log version":
		if p.hasHeader {
			return errors.New("a second log begins here: give one at a time")
		}
		if strings.HasPrefix(value, "1.") || strings.HasPrefix(value, "2.") {
			return fmt.Errorf("the log has version %.10s, whose counters differ: mlior reads those of Darshan 3", value)
		}
		p.hasHeader = true
	case "exe":
		p.log.command = value
	case "jobid":
		p.log.jobID = value
	case "nprocs":
		ranks, err := strconv.ParseInt(value, 10, 64)
		if err != nil || ranks < 1 || ranks > maxRanks {
			return fmt.Errorf("nprocs is %.40q, which is not a number of ranks", value)
		}
		p.log.ranks = ranks
	case "start_time":
		if seconds, err := strconv.ParseInt(value, 10, 64); err == nil {
			p.log.began = time.Unix(seconds, 0).UTC()
		}
	case "run time":
		p.log.seconds, _ = parseSeconds(value) // The time is only shown, and 0 is left out.
	default:
		listed := listedModule.FindStringSubmatch(text)
		p.usesDAOS = p.usesDAOS || listed != nil && (listed[1] == "DFS" || listed[1] == "DAOS")
		p.hasTraces = p.hasTraces || strings.HasPrefix(text, "DXT, file_id")
		markModule(&p.listed, listed)
		markModule(&p.incomplete, incompleteModule.FindStringSubmatch(text))
	}
	return nil
}

func markModule(marks *[layerCount]bool, match []string) {
	if match == nil {
		return
	}
	if index := slices.Index(layerNames[:], match[1]); index >= 0 {
		marks[index] = true
	}
}

var errFields = errors.New("a line of data has eight fields with tabs between them, in the order " + columnHeadings + ": use the text just as darshan-parser wrote it")

func (p *parser) beginRecord(l layer, line []byte) error {
	p.fields = slices.AppendSeq(p.fields[:0], bytes.SplitSeq(line, []byte("\t")))
	fields := p.fields
	if len(fields) < 8 || !bytes.HasPrefix(fields[3], []byte(counterPrefixes[l])) {
		return errFields
	}
	if p.log.ranks == 0 {
		return errors.New("the header lacks its line \"# nprocs\": keep the comments that darshan-parser writes")
	}
	rank, err := strconv.ParseInt(string(fields[1]), 10, 64)
	if err != nil || rank < allRanks || rank >= p.log.ranks {
		return fmt.Errorf("%.40q is not a rank of a job of %d", fields[1], p.log.ranks)
	}
	id, err := strconv.ParseUint(string(fields[2]), 10, 64)
	if err != nil {
		return fmt.Errorf("%.40q is not a record id", fields[2])
	}
	p.endRecord()
	p.key = append(p.key, line[:len(fields[0])+len(fields[1])+len(fields[2])+3]...)
	p.layer, p.record, p.seen[l], p.finished = l, usage{rank: rank}, true, false
	name := string(bytes.Join(fields[5:len(fields)-2], []byte("\t")))
	if name == "<STDIN>" || name == "<STDOUT>" || name == "<STDERR>" {
		return nil
	}
	if p.file = p.byID[id]; p.file == nil {
		p.nameBytes += len(name)
		p.file = &file{number: len(p.log.files) + 1, name: name}
		p.byID[id], p.log.files = p.file, append(p.log.files, p.file)
	}
	return nil
}

// counter takes the fields of a line from the counter's name on. Darshan writes -1 for
// what it could not measure.
func (p *parser) counter(fields []byte) error {
	name, fields, _ := bytes.Cut(fields, []byte("\t"))
	value, _, found := bytes.Cut(fields, []byte("\t"))
	if !found {
		return errFields
	}
	if field := p.counters.whole[string(name)]; field != nil {
		number, err := strconv.ParseInt(string(value), 10, 64)
		if err != nil {
			return fmt.Errorf("%s is %.40q, which is not a whole number", name, value)
		}
		*field = plus(*field, max(number, 0))
	} else if field := p.counters.real[string(name)]; field != nil {
		seconds, valid := parseSeconds(string(value))
		if !valid {
			return fmt.Errorf("%s is %.40q, which is not a number of seconds", name, value)
		}
		*field += seconds
	} else if bytes.HasSuffix(name, []byte(lastCounter)) {
		p.finished = true
	}
	return nil
}

func parseSeconds(text string) (seconds float64, valid bool) {
	seconds, err := strconv.ParseFloat(text, 64)
	if valid = err == nil && seconds < maxSeconds; !valid { // The comparison also refuses NaN.
		return 0, false
	}
	return max(seconds, 0), true
}

func (p *parser) endRecord() {
	f, record := p.file, &p.record
	p.file, p.key = nil, p.key[:0]
	if f == nil {
		return
	}
	for _, direction := range []*flow{&record.read, &record.write} {
		direction.calls = plus(direction.calls, direction.collective)
		if direction.bytes > 0 {
			direction.calls, direction.ranks = max(direction.calls, 1), 1
			if record.rank == allRanks {
				direction.ranks = p.log.ranks
			}
		}
	}
	if f.layers[p.layer] == nil {
		f.layers[p.layer] = &usage{}
		p.usages++
	}
	f.layers[p.layer].add(record)
	if record.rank == allRanks {
		return
	}
	if p.log.rankLoads[p.layer] == nil {
		p.log.rankLoads[p.layer] = map[int64]*load{}
	}
	loads := p.log.rankLoads[p.layer]
	if loads[record.rank] == nil {
		loads[record.rank] = &load{rank: record.rank}
		p.loads++
	}
	loads[record.rank].bytes = plus(loads[record.rank].bytes, record.bytes())
	loads[record.rank].seconds += record.seconds()
}

// finish looks for what is missing. darshan-parser reports an incomplete module on
// stderr and stops, so a saved text may show it only by lacking records.
func (p *parser) finish(lastLineCut bool) (*Log, error) {
	p.endRecord()
	hasData := slices.Contains(p.seen[:], true)
	switch {
	case !p.hasHeader:
		return nil, errNotDarshan
	case p.log.ranks == 0:
		return nil, errors.New("the text stops within its header: make it again with darshan-parser")
	case !hasData && p.hasTotals:
		return nil, errors.New("it holds only totals, which name no files: run darshan-parser without --total")
	case !hasData && p.hasTraces:
		return nil, errors.New("it holds the traces of darshan-dxt-parser, and no counters: run darshan-parser on the log")
	case !hasData && (slices.Contains(p.listed[:], true) || slices.Contains(p.incomplete[:], true)):
		return nil, errors.New("it holds no counters, as when a log is incomplete and darshan-parser stops: " +
			"darshan-parser --show-incomplete LOG.darshan gives lower bounds. " + recordLimitCure)
	}
	if lastLineCut || !p.finished {
		p.log.Gaps = append(p.log.Gaps, "The text stops in the middle of a record: make it again with darshan-parser.")
	}
	if p.usesDAOS {
		p.log.Gaps = append(p.log.Gaps, "The job also called DAOS, whose records mlior does not read: data that passed neither POSIX, MPI-IO nor stdio is missing.")
	}
	for l := range layerCount {
		if p.listed[l] && !p.seen[l] {
			p.log.Gaps = append(p.log.Gaps, fmt.Sprintf("The log has %s records that the text lacks: make it again with darshan-parser --show-incomplete.", l))
		} else if p.incomplete[l] {
			p.log.Gaps = append(p.log.Gaps, fmt.Sprintf("The %s module is incomplete. %s.", l, recordLimitCure))
		}
	}
	return &p.log, nil
}
