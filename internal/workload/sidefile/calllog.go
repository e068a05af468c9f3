package sidefile

import (
	"bufio"
	"cmp"
	"os"
	"strconv"
	"time"
)

// CallHeading is the first line of a CallLog.
const CallHeading = "time,runtime,tp\n"

// The bounds on the calls that a log holds. Only a longer phase pays for printing them.
const (
	minLogged = 1 << 10
	maxLogged = 1 << 19
)

// CallLog is the file that savePerOpDataCSV asks for: a row for each call of one rank in one phase.
type CallLog struct {
	file    *os.File
	rows    *bufio.Writer // keeps its first error
	work    int64
	pending []loggedCall
}

type loggedCall struct{ began, took time.Duration }

// NewCallLog takes over a file that has its heading. Work is the bytes, or the operations, of one call.
func NewCallLog(file *os.File, work, expected int64) *CallLog {
	return &CallLog{file, bufio.NewWriter(file), work, make([]loggedCall, 0, min(max(expected, minLogged), maxLogged))}
}

// Observe adds a call: when it began in the phase, and how long it took.
func (l *CallLog) Observe(began, took time.Duration) {
	if len(l.pending) == cap(l.pending) {
		l.print()
	}
	l.pending = append(l.pending, loggedCall{began, took})
}

func (l *CallLog) print() {
	for _, call := range l.pending {
		rate := 0.0
		if call.took > 0 {
			rate = float64(l.work) / call.took.Seconds()
		}
		row := append(strconv.AppendFloat(l.rows.AvailableBuffer(), call.began.Seconds(), 'e', 8, 64), ',')
		row = append(strconv.AppendFloat(row, call.took.Seconds(), 'e', 8, 64), ',')
		_, _ = l.rows.Write(append(strconv.AppendFloat(row, rate, 'e', 6, 64), '\n'))
	}
	l.pending = l.pending[:0]
}

// Close writes the remaining rows.
func (l *CallLog) Close() error {
	l.print()
	return cmp.Or(l.rows.Flush(), l.file.Close())
}
