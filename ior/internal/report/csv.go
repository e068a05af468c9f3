package report

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/mlior/mlior/result"
)

// RankHeading is the first line of the per-rank file.
const RankHeading = "access,rank,runtime-with-openclose,runtime,throughput-withopenclose,throughput\n"

const csvHeading = "access,bw(MiB/s),IOPS,Latency,block(KiB),xfer(KiB),open(s),wr/rd(s),close(s),total(s),numTasks,iter"

type csvStyle struct{ *printer }

func (csvStyle) begin(Head)                       {}
func (csvStyle) beginTest(*Test)                  {}
func (csvStyle) endTest(*Test)                    {}
func (csvStyle) finish([]*Test, time.Time, error) {}

func (l csvStyle) beginTable() { l.printf(csvHeading + "\n") }

func (l csvStyle) row(t *Test, row Row) {
	if row.Phase == nil {
		return
	}
	f := t.figures(row.Phase)
	l.printf("%s,%s,%s,%s,%.4f,%.4f,%.4f,%.4f,%.4f,%.4f,%d,%d\n", row.Phase.Name, fixed(f.bandwidth, 4), fixed(f.iops, 4), fixed(f.latency, 9),
		f.blockKiB, f.transferKiB, f.OpenSeconds, f.TransferSeconds, f.CloseSeconds, f.total, t.Tasks, row.Repetition)
}

// RankRows writes a row of the per-rank file for each rank of a phase.
func RankRows(w io.Writer, phase *result.Phase) error {
	var rows strings.Builder
	for rank, bytes := range phase.PerRank.Bytes {
		whole, transfer := phase.PerRank.Seconds[rank], phase.PerRank.TransferSeconds[rank]
		rates := fmt.Sprintf("%.10e,%.10e", ratio(float64(bytes), whole), ratio(float64(bytes), transfer))
		fmt.Fprintf(&rows, "%s,%d,%.10e,%.10e,%s\n", phase.Name, rank, whole, transfer, either(phase.Withheld(), "NA,NA", rates))
	}
	_, err := io.WriteString(w, rows.String())
	return err
}
