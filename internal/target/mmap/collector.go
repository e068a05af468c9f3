package mmap

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// Go cannot pause a thread that waits in a page fault, and a garbage collection pauses all
// others until it can. The runtime starts one every two minutes, so storage that hangs
// would silence the stall watch and the signal handlers too. While files may be mapped,
// garbage is therefore collected only once it has piled up, which a hung run hardly adds to.

const (
	minGarbage   = 16 << 20 // bytes that are worth a collection
	garbageCheck = 250 * time.Millisecond
)

var collector struct {
	sync.Mutex
	holders int
	percent int // GOGC, to be put back
	stop    chan struct{}
}

// holdCollector keeps the runtime's own collections off until the last holder lets go.
// Only the first hold and the last release pause the process.
func holdCollector() (release func()) {
	collector.Lock()
	defer collector.Unlock()
	if collector.holders++; collector.holders == 1 {
		collector.percent, collector.stop = debug.SetGCPercent(-1), make(chan struct{})
		if collector.percent >= 0 {
			go collectByGrowth(collector.stop)
		}
	}
	return sync.OnceFunc(func() {
		collector.Lock()
		defer collector.Unlock()
		if collector.holders--; collector.holders == 0 {
			close(collector.stop)
			debug.SetGCPercent(collector.percent)
		}
	})
}

func collectByGrowth(stop <-chan struct{}) {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}}
	ticker := time.NewTicker(garbageCheck)
	defer ticker.Stop()
	for {
		select {
		case <-stop:
			return
		case <-ticker.C:
		}
		metrics.Read(heap)
		if live, used := heap[0].Value.Uint64(), heap[1].Value.Uint64(); used > live+max(live, minGarbage) {
			runtime.GC()
		}
	}
}
