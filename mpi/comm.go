package mpi

import (
	"fmt"
	"os"
	"time"

	"github.com/mlior/mlior/internal/native/libmpi"
)

// Op is a way of combining numbers.
type Op int

// These are the operations.
const (
	Sum Op = iota
	Min
	Max
)

// combine folds values into totals.
func (op Op) combine(totals, values []int64) {
	for i, value := range values {
		switch op {
		case Sum:
			totals[i] += value
		case Min:
			totals[i] = min(totals[i], value)
		case Max:
			totals[i] = max(totals[i], value)
		default:
			panic(fmt.Sprintf("mpi: unknown operation %d", op))
		}
	}
}

// Comm is one rank's view of a group of ranks.
//
// Every rank of the group makes the same collective calls in the same order, on the
// goroutine that Run gave it. Collectives return no error: when MPI fails, the rank
// prints why and ends the job with code 1.
type Comm struct {
	link
	peers      peers
	rank, size int
	host       string
}

type link = libmpi.Link

// peers is how a rank reaches the others: through MPI or through memory.
type peers interface {
	barrier()
	tightBarrier()
	broadcast(data []byte) []byte
	gather(data []byte) [][]byte
	reduce(op Op, values []int64)
	startReduce(op Op, values []int64) waiter
	split(color, key int) *Comm
	free()
	abort(code int)
}

// waiter waits for a reduction, without limit if the timeout is forever.
type waiter func(timeout time.Duration) (totals []int64, done bool)

const forever = time.Duration(1<<63 - 1)

// Rank returns this rank's number, from 0.
func (c *Comm) Rank() int { return c.rank }

// Size returns the number of ranks.
func (c *Comm) Size() int { return c.size }

// Host returns the name of the host that this rank runs on.
func (c *Comm) Host() string { return c.host }

// InProcess reports whether the ranks are goroutines of this process.
func (c *Comm) InProcess() bool {
	_, local := c.peers.(*member)
	return local
}

// Library returns the file and version of the MPI library, or "" if none is loaded.
func (c *Comm) Library() string {
	if library := libmpi.Loaded(); library != nil {
		return library.String()
	}
	return ""
}

// Barrier waits for every rank, asleep. Ranks leave it up to some milliseconds apart.
func (c *Comm) Barrier() { c.peers.barrier() }

// TightBarrier is a barrier to start a clock from: ranks leave it as nearly together
// as they can. It spins once all have arrived, unless ranks outnumber cores.
func (c *Comm) TightBarrier() { c.peers.tightBarrier() }

// Broadcast returns rank 0's data, under 2 GiB, on every rank. Do not change the
// result: goroutine ranks share one copy.
func (c *Comm) Broadcast(data []byte) []byte { return c.peers.broadcast(data) }

// Gather returns each rank's data on rank 0, and nil elsewhere. Lengths may differ,
// and add up to under 2 GiB.
func (c *Comm) Gather(data []byte) [][]byte { return c.peers.gather(data) }

// Allreduce replaces each value with its combination over all ranks.
func (c *Comm) Allreduce(op Op, values []int64) { c.peers.reduce(op, values) }

// StartSum starts adding up each value over all ranks, and returns at once. The caller
// may reuse values, and may make other collective calls before the sum is done.
func (c *Comm) StartSum(values []int64) *Pending { return &Pending{c.peers.startReduce(Sum, values)} }

// Pending is a sum under way. MPI moves it forward only while ranks wait for it.
type Pending struct{ wait waiter }

// Wait returns the totals, which are the caller's to keep, or false if some rank has
// still not joined after the timeout. A timeout of 0 only tests.
func (p *Pending) Wait(timeout time.Duration) ([]int64, bool) { return p.wait(timeout) }

// Split makes a group of the ranks that give the same color, ordered by key and then
// by rank. A negative color gives nil. Colors and keys must fit 32 bits.
func (c *Comm) Split(color, key int) *Comm { return c.peers.split(color, key) }

// Free releases a group that Split made. All its ranks call it.
func (c *Comm) Free() { c.peers.free() }

// Abort ends every rank's process with the code, or with 1 if that would read as
// success. It is for peers that cannot be reached, and any goroutine may call it.
func (c *Comm) Abort(code int) {
	if code&0xff == 0 {
		code = 1
	}
	c.peers.abort(code)
	os.Exit(code)
}
