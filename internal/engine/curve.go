package engine

import (
	"sort"
	"time"
)

const (
	curveSteps  = 256 // a point for each such fraction of the time so far
	closestGap  = 20 * time.Microsecond
	curvePoints = 512 // to begin with; an hour takes about 3,700
)

// curve is one worker's bytes or operations over time. Its points thin out as time passes, so it keeps
// the same relative precision in a millisecond and in a day.
type curve struct {
	points []curvePoint
	due    time.Duration // when the next point is wanted
}

type curvePoint struct {
	time time.Duration // on the host's clock
	done int64
}

func (c *curve) mark(now time.Duration, done int64) {
	c.points = append(c.points, curvePoint{now, done})
	c.due = now + max((now-c.points[0].time)/curveSteps, closestGap)
}

// doneAt interpolates between the points.
func (c *curve) doneAt(when time.Duration) int64 {
	next := sort.Search(len(c.points), func(i int) bool { return c.points[i].time > when })
	if next == 0 {
		return 0
	}
	before := c.points[next-1]
	if next == len(c.points) {
		return before.done
	}
	after := c.points[next]
	return before.done + int64(float64(after.done-before.done)*float64(when-before.time)/float64(after.time-before.time))
}
