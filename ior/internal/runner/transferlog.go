package runner

import (
	"bufio"
	"cmp"
	"os"
	"time"

	"github.com/mlior/mlior/ior/internal/report"
)

// The bounds on the transfers that a log holds. Only a longer phase pays for printing them.
const (
	minLogged = 1 << 10
	maxLogged = 1 << 19
)

// transferLog is the file that savePerOpDataCSV asks for.
type transferLog struct {
	file    *os.File
	rows    *bufio.Writer // keeps its first error
	bytes   int64
	pending []loggedTransfer
}

type loggedTransfer struct{ began, took time.Duration }

func newTransferLog(file *os.File, transferBytes, expected int64) *transferLog {
	pending := make([]loggedTransfer, 0, min(max(expected, minLogged), maxLogged))
	return &transferLog{file, bufio.NewWriter(file), transferBytes, pending}
}

func (l *transferLog) observe(began, took time.Duration) {
	if len(l.pending) == cap(l.pending) {
		l.print()
	}
	l.pending = append(l.pending, loggedTransfer{began, took})
}

func (l *transferLog) print() {
	var row [64]byte
	for _, transfer := range l.pending {
		_, _ = l.rows.Write(report.AppendTransferRow(row[:0], transfer.began, transfer.took, l.bytes))
	}
	l.pending = l.pending[:0]
}

func (l *transferLog) close() error {
	l.print()
	return cmp.Or(l.rows.Flush(), l.file.Close())
}
