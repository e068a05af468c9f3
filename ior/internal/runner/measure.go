package runner

import (
	"cmp"
	"math"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/workload/sidefile"
	"github.com/mlior/mlior/ior/internal/report"
	"github.com/mlior/mlior/result"
)

func (p *pass) spec(name result.PhaseName) engine.Spec {
	hints := engine.Hints{
		Cached: "add --evict", SameHost: "add --evict, or -C on several hosts", Unsynced: "add -e", Reducible: "use -l unique",
		Sparse: "read with the writer's -b, -s and task count, and its stoneWallingStatusFile", Short: "raise -b or -s", Lengthen: p.lengthen,
	}
	switch {
	case p.Evict:
		hints.Cached, hints.SameHost = "", "spread the ranks evenly over several hosts that share the folder"
	case p.Reorder:
		hints.SameHost = "add --evict, or spread the ranks evenly over several hosts"
	}
	if p.Deadline > 0 {
		hints.Short = "raise -D, and -b or -s to match"
	}
	return engine.Spec{
		Name: name, Repetition: p.number, Backend: p.backend, Bytes: p.bytes(), TimeLimit: p.Deadline,
		BufferBytes: p.steps.size, Inline: p.Barriers, Accepted: p.Accepted(), Hints: hints,
	}
}

// lengthen names the block size that would make the pass last so many times as long. It is for rank 0.
func (p *pass) lengthen(factor float64) string {
	block := float64(p.Block) * factor
	if p.MayStopEarly() || p.repeated {
		block = float64(max(p.outcome.AtWall, p.outcome.Reached)) * float64(p.Transfer) * factor / float64(max(p.Segments, 1))
	}
	unit := max(p.Transfer, p.Prefill)
	for _, round := range []int64{units.MiB, units.GiB} {
		if round%unit == 0 && block >= 20*float64(round) { // adds 5% at most
			unit = round
		}
	}
	count := math.Ceil(min(max(block, float64(p.Block)), float64(units.PiB)) / float64(unit))
	hint := "-b " + units.Size(int64(count)*unit).String()
	if p.Deadline > 0 {
		hint += " -D 30"
	}
	return hint + " would fill 30 s at this rate"
}

// measure times the pass. As with Session.Measure, a phase with bad data comes with an error.
func (p *pass) measure(spec engine.Spec) (measured *result.Phase, err error) {
	p.timed = true
	defer func() { p.noteCatchUp(measured) }()
	if p.PerOpFile == "" {
		return p.session.Measure(spec, p.body)
	}
	logFile := p.transferFile(p.number)
	file, err := p.suite.output.openCSV(logFile)
	if err == nil {
		defer file.Close() // for the ways out that have a worse error
	}
	if err = p.session.Agree(err); err != nil {
		return nil, err
	}
	p.log = sidefile.NewCallLog(file, p.Transfer, p.bytes()/p.Transfer)
	measured, err = p.session.Measure(spec, p.body)
	if measured == nil {
		return nil, err
	}
	if logErr := p.session.Agree(logFile.Blame(p.log.Close())); logErr != nil {
		return nil, cmp.Or(p.session.Add(measured), logErr)
	}
	return measured, err
}

// conclude stores and prints a timed phase. The assignments are nil for a write, and cause is
// this rank's failure since the clock stopped, which must not cost the phase.
func (p *pass) conclude(measured *result.Phase, assignments []assignment, cause error) error {
	p.inspectLayout(measured)
	if err := p.session.Add(measured); err != nil {
		return err
	}
	var outcomes []outcome
	if p.WearOut || p.Verbose > report.ShowEverything {
		outcomes = cluster.Gather(p.comm, p.outcome)
	}
	row := report.Row{Phase: measured, Repetition: p.number}
	if p.leads && p.WearOut {
		row.Stonewall = p.wall
		p.wornTo = cmp.Or(p.wornTo, p.wornCount(lists.Map(outcomes, func(task outcome) int64 { return task.Reached })))
		p.suite.output.Stonewall(p.shown, row.Stonewall)
	}
	cause = cmp.Or(cause, p.checkSize(measured.Bytes))
	if p.leads {
		p.describeTasks(measured, outcomes, assignments)
		cause = cmp.Or(cause, p.warnOfOutliers())
		p.suite.output.Add(p.shown, row)
		cause = cmp.Or(cause, p.saveRanks(measured), p.suite.output.failure())
	}
	return p.session.Agree(cause)
}

func (p *pass) saveRanks(measured *result.Phase) error {
	if p.RankFile == "" {
		return nil
	}
	file, err := p.suite.output.openCSV(p.rankFile())
	if err != nil {
		return err
	}
	return p.rankFile().Blame(cmp.Or(report.RankRows(file, measured), file.Close()))
}
