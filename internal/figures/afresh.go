package figures

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/lists"
	"github.com/mlior/mlior/result"
)

// Afresh returns a copy of a result whose answers and outcomes are made again from its
// measurements. Of the stored ones it keeps only what was asked.
func Afresh(stored *result.File) *result.File {
	file := *stored
	file.Runs = withSearchesChecked(file.Runs)
	if file.Job == nil {
		return &file
	}
	job, points := new(*file.Job), Points(file.Runs)
	file.Job, job.Answers, job.Rules, job.Requirements = job, nil, nil, nil
	switch {
	case file.DryRun || len(points) == 0:
	case job.BudgetSeconds != nil:
		job.Answers = Evaluate(points, job.Cost)
	default:
		job.Answers = Best(points)
	}
	for _, checks := range lists.GroupBy(stored.Job.Rules, func(c result.Check) string { return c.Set }) {
		if set, err := FindRuleSet(checks[0].Set); err != nil {
			job.Rules = append(job.Rules, unreadable(checks[0], err))
		} else {
			job.Rules = append(job.Rules, set.Judge(points, file.Context.Hosts)...)
		}
	}
	for _, checks := range lists.GroupBy(stored.Job.Requirements, askedIn) {
		asked := askedIn(checks[0])
		if requirement, err := ParseRequirement(asked.text); err != nil {
			job.Requirements = append(job.Requirements, unreadable(checks[0], err))
		} else {
			requirement.Step = asked.step
			job.Requirements = append(job.Requirements, requirement.Judge(points)...)
		}
	}
	return &file
}

type asked struct{ step, text string }

// askedIn recovers the requirement behind a check, whose name is "STEP: TEXT" or "TEXT". A tier's text is its set.
func askedIn(check result.Check) asked {
	step, text := "", check.Name
	if at := strings.LastIndex(text, ": "); at >= 0 {
		step, text = text[:at], text[at+2:]
	}
	return asked{step, cmp.Or(check.Set, text)}
}

func unreadable(check result.Check, err error) result.Check {
	return result.Check{Set: check.Set, Name: check.Name, Outcome: result.NotShown, Detail: "it cannot be judged again: " + err.Error()}
}

// withSearchesChecked lowers the answer of each search to the most accelerators that one of its trials kept busy.
func withSearchesChecked(runs []result.Run) []result.Run {
	runs = slices.Clone(runs)
	most := 0
	for i := range runs {
		run := &runs[i]
		if run.Training == nil {
			continue
		}
		trial := &Point{}
		trial.add(run)
		if busy := (Figure{Phase: result.Epoch, Metric: Utilisation}).At(trial); busy.Measured && busy.Value >= run.Training.ThresholdPercent {
			most = max(most, run.Ranks)
		}
		if search := run.Training.Search; search != nil { // It is on the last of its trials.
			if most < search.Accelerators {
				run.Training = new(*run.Training)
				run.Training.Search = &result.AcceleratorSearch{Accelerators: most, LimitedBy: result.LimitedByStorage}
			}
			most = 0
		}
	}
	return runs
}
