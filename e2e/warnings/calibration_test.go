package warnings_test

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mlior/mlior/internal/testkit/testfs"
	"github.com/mlior/mlior/result"
)

const (
	serviceTime   = 100 * time.Millisecond
	transferBytes = 128 << 10
	tolerance     = 0.03
)

// throttle takes serviceTime over each transfer, and keeps its own account of what it
// served, which stays true when a busy machine makes it oversleep.
type throttle struct {
	sync.Mutex
	served map[testfs.Op]*account
}

type account struct {
	first, last time.Time
	bytes       int64
	latencies   []time.Duration
}

func (s *throttle) serve(call *testfs.Call) syscall.Errno {
	if call.Bytes != transferBytes {
		return 0
	}
	began := time.Now()
	time.Sleep(serviceTime)
	s.Lock()
	defer s.Unlock()
	if s.served[call.Op] == nil {
		s.served[call.Op] = &account{first: began}
	}
	a := s.served[call.Op]
	a.last, a.bytes = time.Now(), a.bytes+transferBytes
	a.latencies = append(a.latencies, a.last.Sub(began))
	return 0
}

func (a *account) differences(phase result.Phase) (problems []string) {
	slices.Sort(a.latencies)
	for name, pair := range map[string][2]float64{
		"rate":           {*phase.BytesPerSecond, float64(a.bytes) / a.last.Sub(a.first).Seconds()},
		"median latency": {phase.Latency.P50Seconds, a.latencies[len(a.latencies)/2].Seconds()},
	} {
		if math.Abs(pair[0]/pair[1]-1) > tolerance || phase.Bytes != a.bytes {
			problems = append(problems, fmt.Sprintf("%s %s: reported %g, true %g, over %d and %d bytes", phase.Name, name, pair[0], pair[1], phase.Bytes, a.bytes))
		}
	}
	return problems
}

func TestFiguresMatchAFileSystemOfKnownSpeed(t *testing.T) {
	t.Parallel()
	for name, args := range map[string]string{
		"ior":        "--np 2 -F -w -r -t 128k -b 4m",
		"checkpoint": "checkpoint --shards 2 --size 8M --transfer-size 128k",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var problems []string
			for range 3 { // a busy machine adds real delay outside the file system; a wrong sum fails every time
				server := &throttle{served: map[testfs.Op]*account{}}
				dir, _ := testfs.Mount(t, server.serve)
				phases := run(t, dir, 0, "", args).phases
				server.Lock()
				problems = slices.Concat(server.served[testfs.Write].differences(phases[0]), server.served[testfs.Read].differences(phases[1]))
				server.Unlock()
				if len(problems) == 0 {
					return
				}
			}
			t.Error(problems)
		})
	}
}
