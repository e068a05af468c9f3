package runner

import (
	"cmp"
	"fmt"

	"github.com/mlior/mlior/internal/workload/sidefile"
	"github.com/mlior/mlior/ior/internal/report"
)

func (t *test) summaryFile() sidefile.Report {
	return sidefile.Report{Option: "summaryFile", Path: t.suite.SummaryFile, Recognize: report.IsSummary, Force: t.Force}
}

func (t *test) rankFile() sidefile.Report {
	return sidefile.Report{Option: "saveRankPerformanceDetailsCSV", Path: t.RankFile, Heading: report.RankHeading, Force: t.Force}
}

func (t *test) transferFile(repetition int) sidefile.Report {
	path := fmt.Sprintf("%s-%d-%05d.csv", t.PerOpFile, repetition, t.rank)
	return sidefile.Report{Option: "savePerOpDataCSV", Path: path, Heading: sidefile.CallHeading, Force: t.Force}
}

// checkReports refuses report and status files that the test must not write. It is not collective.
func (t *test) checkReports() error {
	for repetition := 0; t.PerOpFile != "" && repetition < min(t.Repetitions, namesChecked); repetition++ {
		if err := t.transferFile(repetition).Check(); err != nil {
			return err
		}
	}
	if !t.leads {
		return nil
	}
	var err error
	if t.id == 0 {
		err = t.summaryFile().Check()
	}
	return cmp.Or(err, t.rankFile().Check(), t.status().Check(t.Write, t.Force))
}
