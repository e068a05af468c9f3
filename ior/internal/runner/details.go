package runner

import (
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/ior/internal/report"
	"github.com/mlior/mlior/result"
)

// The functions of this file are for rank 0, and print from what the tasks reported.

// describeTasks gives each task's file and times at -vvv, and its offsets above that.
func (p *pass) describeTasks(measured *result.Phase, outcomes []outcome, assignments []assignment) {
	if p.Verbose < report.ShowEverything {
		return
	}
	out, verb, preposition := p.suite.output, "writing", "to"
	if p.direction == target.Read {
		verb, preposition = "reading", "from"
	}
	events := []string{"open start", "open stop", "start", "stop", "close start", "close stop"}
	for task, stages := range p.session.Stages {
		source := task
		if assignments != nil {
			source = assignments[task].source
		}
		out.say("task %d %s %s", task, verb, p.names.File(source, p.number))
		if p.Verbose > report.ShowEverything {
			p.eachOffset(source, outcomes[task].Reached, func(offset int64) { out.say("task %d %s %s offset %d", task, verb, preposition, offset) })
		}
		for mark, at := range []time.Duration{stages.Start, stages.OpenEnd, stages.TransferStart, stages.TransferEnd, stages.CloseStart, stages.End} {
			out.say("Test %d: Iter=%d, Task=%d, Time=%.6f, %s %s",
				p.id, p.number, task, float64(measured.Began.Add(at).UnixMicro())/1e6, p.direction, events[mark])
		}
	}
}

// eachOffset goes over a task's walk again, so that printing it is not timed.
func (p *pass) eachOffset(source int, transfers int64, visit func(int64)) {
	walk := p.walk(source)
	if p.direction == target.Read {
		again, err := p.readPass(assignment{source, transfers})
		if err != nil {
			return // a file that only the task's own host can see
		}
		walk = again.steps.walk
	}
	for ; transfers > 0 && p.suite.ctx.Err() == nil; transfers-- {
		offset, _ := walk.Next()
		visit(offset)
	}
}

// warnOfOutliers names the tasks whose times lie further from the mean than -j allows.
func (p *pass) warnOfOutliers() error {
	if p.Outlier == 0 {
		return nil
	}
	times := []struct {
		name string
		of   func(s engine.Stages) time.Duration
	}{
		{"start time", func(s engine.Stages) time.Duration { return s.Start }},
		{"elapsed open time", func(s engine.Stages) time.Duration { return s.OpenEnd - s.Start }},
		{"elapsed transfer time", func(s engine.Stages) time.Duration { return s.TransferEnd - s.TransferStart }},
		{"elapsed close time", func(s engine.Stages) time.Duration { return s.End - s.CloseStart }},
		{"end time", func(s engine.Stages) time.Duration { return s.End }},
	}
	hosts, seconds := p.session.Hosts, make([]float64, len(p.session.Stages))
	for _, kind := range times {
		for task, stages := range p.session.Stages {
			seconds[task] = kind.of(stages).Seconds()
		}
		mean, deviation := stat.PopMeanStdDev(seconds, nil)
		for task, own := range seconds {
			if math.Abs(own-mean) <= p.Outlier.Seconds() {
				continue
			}
			if err := p.warn(fmt.Sprintf("for %s, task %d, %s %s is %f (mean=%f, stddev=%f)",
				hosts.Name(hosts.Of(task)), task, p.direction, kind.name, own, mean, deviation)); err != nil {
				return err
			}
		}
	}
	return nil
}
