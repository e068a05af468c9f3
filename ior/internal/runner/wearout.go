package runner

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/engine"
	"github.com/mlior/mlior/ior/internal/report"
	"github.com/mlior/mlior/mpi"
	"github.com/mlior/mlior/result"
)

// wearOut has the task catch up with the one that had got furthest at the time limit.
func (p *pass) wearOut(w *engine.Worker, file *engine.File) error {
	if err := p.flushEarly(w, file); err != nil { // or the rate up to the stonewall would be the page cache's
		return err
	}
	var furthest int64
	err := w.Meet(func(comm *mpi.Comm) {
		p.outcome.WallSeconds = (w.Elapsed() - p.moveBegan).Seconds()
		furthest = cluster.Max(comm, p.outcome.Reached)
		// This is gathered now, since a catch-up that is interrupted leaves no phase.
		if outcomes := cluster.Gather(comm, p.outcome); p.leads {
			p.wall = stonewallOf(outcomes)
		}
	})
	if err != nil {
		return err
	}
	catchUp, began := p.transfers(), w.Elapsed()
	catchUp.TimeLimit, p.steps.left = p.WearOutLimit, min(furthest, p.limit)-p.outcome.Reached
	if p.repeated { // its first trip was whole, however short its share
		p.steps.left = 0
	}
	made, err := w.Transfer(file, catchUp)
	p.outcome.Reached += made
	p.behind = p.WearOutLimit > 0 && p.steps.left > 0 && w.Elapsed()-began >= p.WearOutLimit
	return err
}

func stonewallOf(outcomes []outcome) *report.Stonewall {
	wall := &report.Stonewall{}
	for _, task := range outcomes {
		wall.Transfers = append(wall.Transfers, task.AtWall)
		wall.Seconds = max(wall.Seconds, task.WallSeconds)
	}
	return wall
}

// noteCatchUp says how the phase stood at the time limit, if the catch-up was cut short or took
// longer than all before it. Measured is nil if the phase failed, and otherwise the call is collective.
func (p *pass) noteCatchUp(measured *result.Phase) {
	if measured != nil && p.WearOutLimit > 0 {
		p.behind = cluster.Any(p.comm, p.behind)
	}
	if p.wall == nil {
		return
	}
	fewest, most := slices.Min(p.wall.Transfers), slices.Max(p.wall.Transfers)
	var fate string
	switch {
	case fewest == most:
		return
	case measured == nil:
		fate = "did not finish; --wear-out-limit bounds it"
	case p.behind:
		fate = "was ended by --wear-out-limit, so the tasks moved unequal amounts"
	case measured.Seconds > 2*p.wall.Seconds+time.Second.Seconds():
		fate = "took most of the phase; --wear-out-limit bounds it"
	default:
		return
	}
	var bytes int64
	for _, transfers := range p.wall.Transfers {
		bytes += transfers * p.Transfer
	}
	moved := []string{units.Bytes(bytes), "in", units.Seconds(p.wall.Seconds)}
	if measured == nil || !measured.Withheld() {
		moved = append(moved, "("+units.Rate(float64(bytes)/p.wall.Seconds)+")")
	}
	rank, hosts := slices.Index(p.wall.Transfers, fewest), p.session.Hosts
	p.session.Note(fmt.Sprintf("At its time limit, the %s of repetition %d had moved %s. The straggler was rank %d on %s, with %d of %d transfers. The catch-up %s.",
		p.direction, p.number, strings.Join(moved, " "), rank, hosts.Name(hosts.Of(rank)), fewest, most, fate))
}

// wornCount is the count of transfers that a later read may ask of every task.
func (p *pass) wornCount(reached []int64) int64 {
	if p.behind {
		return slices.Min(reached)
	}
	return slices.Max(reached)
}
