package mpi

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/host"
)

// Where ranks outnumber cores, each step of a collective waits for a rank to be given a
// core. Two steps through rank 0 then beat the library's tree, which takes a dozen for 64.
// With 32 ranks of Open MPI on 2 cores, they took about a third of its time.

// Past these limits, rank 0 would have too much to receive.
const (
	maxRanksAtRoot  = 256
	maxValuesAtRoot = 1024
)

// lazySlack stretches the sleeps of MPI_Init and MPI_Finalize, which wait for the slowest
// rank by waking every 100 µs, and so take cores from it.
const lazySlack = 5 * time.Millisecond

// looksCrowded guesses, before MPI starts, whether this host's ranks outnumber its cores.
// It asks about the launcher's cores, since a rank may be bound to one.
func (l launch) looksCrowded() bool {
	var cores unix.CPUSet
	return unix.SchedGetaffinity(os.Getppid(), &cores) == nil && l.localSize > cores.Count()
}

func (c *communicator) usesRoot(values int) bool {
	return c.crowding > 1 && c.Size <= maxRanksAtRoot && values > 0 && values <= maxValuesAtRoot
}

func (c *communicator) reduceAtRoot(op Op, values []int64) {
	var all []int64
	if c.Rank == 0 {
		all = make([]int64, len(values)*c.Size)
	}
	c.wait(c.StartGather(values, all), time.Now(), forever, eager)
	if c.Rank == 0 {
		for part := range slices.Chunk(all[len(values):], len(values)) {
			op.combine(values, part)
		}
		all = slices.Repeat(values, c.Size)
	}
	c.wait(c.StartScatter(all, values), time.Now(), forever, eager)
}

// crowding returns the ranks for each core on the fullest machine, rounded up.
// A rank cannot tell by itself, since launchers bind each to cores of its own.
func crowding(comm *Comm) int {
	var cores unix.CPUSet
	if unix.SchedGetaffinity(0, &cores) != nil {
		cores.Fill() // The host has more cores than the set has room for.
	}
	machine := cmp.Or(host.BootID(), comm.Host()) // Containers share a boot ID, as they share cores.
	var mask []byte
	for _, word := range cores {
		mask = binary.LittleEndian.AppendUint64(mask, uint64(word))
	}
	most := ranksPerCore(comm.Gather(append(mask, machine...)), len(mask))
	return int(comm.Broadcast([]byte{byte(min(most, math.MaxUint8))})[0])
}

// ranksPerCore reads, for each rank, an affinity mask followed by its machine's name.
func ranksPerCore(ranks [][]byte, maskBytes int) int {
	most := 1
	byMachine := map[string][][]byte{}
	for _, rank := range ranks {
		machine := string(rank[maskBytes:])
		byMachine[machine] = append(byMachine[machine], rank[:maskBytes])
	}
	for _, masks := range byMachine {
		cores := 0
		for i := range maskBytes {
			var union byte
			for _, mask := range masks {
				union |= mask[i]
			}
			cores += bits.OnesCount8(union)
		}
		most = max(most, (len(masks)-1)/max(cores, 1)+1)
	}
	return most
}
