package mpi

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/native/libmpi"
)

// abortLimit is how long MPI_Abort gets before the process ends by itself. It can
// hang on a lock that the rank's own thread holds.
const abortLimit = 5 * time.Second

// communicator reaches other ranks through MPI. It uses nonblocking calls throughout,
// because MPI's blocking ones spin for as long as they wait.
type communicator struct {
	*libmpi.Comm
	host      string
	worldRank int
	crowding  int // ranks for each core on the fullest host; the same on every rank
}

func newWorld(world *libmpi.Comm, host string) *Comm {
	return (&communicator{Comm: world, host: host, worldRank: world.Rank, crowding: 2}).public()
}

func (c *communicator) public() *Comm {
	return &Comm{link: libmpi.NewLink(c.Comm, ""), peers: c, rank: c.Rank, size: c.Size, host: c.host}
}

func (c *communicator) must(err error) {
	if err != nil {
		fmt.Fprintf(os.Stderr, "mlior: rank %d on %s: %v\n", c.worldRank, c.host, err)
		c.public().Abort(exit.Failed)
	}
}

func (c *communicator) finish(request *libmpi.Request) { c.wait(request, time.Now(), forever, idle) }

func (c *communicator) barrier() {
	if c.usesRoot(1) {
		c.reduceAtRoot(Sum, []int64{0})
	} else {
		c.finish(c.StartBarrier())
	}
}

func (c *communicator) tightBarrier() {
	c.barrier() // Wait asleep first, so that no rank spins for long.
	switch {
	case c.usesRoot(1):
		c.barrier()
	case c.crowding > 1:
		c.wait(c.StartBarrier(), time.Now(), forever, eager)
	default:
		c.must(c.Barrier())
	}
}

func (c *communicator) checkLength(bytes int64) {
	if bytes > math.MaxInt32 {
		c.must(fmt.Errorf("cannot pass %d bytes between ranks at once: the limit is 2 GiB", bytes))
	}
}

// shortBytes is how much travels with a broadcast's length, which spares most a second round.
const shortBytes = 248

func (c *communicator) broadcast(data []byte) []byte {
	head := make([]byte, 8+shortBytes)
	if c.Rank == 0 {
		c.checkLength(int64(len(data)))
		binary.LittleEndian.PutUint64(head, uint64(len(data)))
		copy(head[8:], data)
	}
	c.finish(c.StartBroadcast(head))
	whole := make([]byte, binary.LittleEndian.Uint64(head))
	if c.Rank == 0 {
		copy(whole, data)
	}
	if rest := whole[copy(whole, head[8:]):]; len(rest) > 0 {
		c.finish(c.StartBroadcast(rest))
	}
	return whole
}

func (c *communicator) gather(data []byte) [][]byte {
	if c.Rank != 0 {
		c.finish(c.StartGather([]int64{int64(len(data))}, nil))
		c.finish(c.StartGatherv(data, nil, nil, nil))
		return nil
	}
	sizes := make([]int64, c.Size)
	c.finish(c.StartGather([]int64{int64(len(data))}, sizes))
	lengths, offsets, total := make([]int32, c.Size), make([]int32, c.Size), int64(0)
	for rank, size := range sizes {
		lengths[rank], offsets[rank] = int32(size), int32(total)
		total += size
	}
	c.checkLength(total)
	all := make([]byte, total)
	c.finish(c.StartGatherv(data, all, lengths, offsets))
	parts := make([][]byte, c.Size)
	for rank := range parts {
		parts[rank] = slices.Clip(all[offsets[rank]:][:lengths[rank]])
	}
	return parts
}

func (c *communicator) reduce(op Op, values []int64) {
	if c.usesRoot(len(values)) {
		c.reduceAtRoot(op, values)
		return
	}
	totals, _ := c.startReduce(op, values)(forever)
	copy(values, totals)
}

func (c *communicator) startReduce(op Op, values []int64) waiter {
	handle := [...]libmpi.Handle{Sum: c.Library.Sum, Min: c.Library.Min, Max: c.Library.Max}[op]
	n := max(len(values), 1) // An empty reduction must still wait for every rank.
	buffers := make([]int64, 2*n)
	copy(buffers, values)
	totals := buffers[n:][:len(values)]
	request, started := c.StartAllreduce(handle, buffers[:n], buffers[n:]), time.Now()
	return func(timeout time.Duration) ([]int64, bool) {
		if !c.wait(request, started, timeout, eager) {
			return nil, false
		}
		return totals, true
	}
}

func (c *communicator) split(color, key int) *Comm {
	c.barrier() // Wait asleep first, since MPI_Comm_split spins.
	part, err := c.Split(color, key)
	c.must(err)
	if part == nil {
		return nil
	}
	child := *c
	child.Comm = part
	return child.public()
}

func (c *communicator) free() {
	if c.Handle != c.Library.World {
		c.must(c.Free())
	}
}

func (c *communicator) abort(code int) {
	time.AfterFunc(abortLimit, func() { os.Exit(code) })
	c.Library.Abort(code)
}
