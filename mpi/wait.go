package mpi

import (
	"encoding/binary"
	"math"
	"math/bits"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/libmpi"
)

// pace says how a rank waits. Each nap is a share of the time waited so far, so a short
// wait ends quickly and a long one costs little.
type pace struct {
	share   time.Duration // the divisor
	longest time.Duration
}

var (
	idle  = pace{8, 4 * time.Millisecond}
	eager = pace{32, 2 * time.Millisecond}
)

const (
	spinTime    = 50 * time.Microsecond
	shortestNap = 20 * time.Microsecond
	// testsPerWake lets a collective pass through several of its rounds between naps.
	testsPerWake = 4
)

// wait reports whether a request that began at started ends within the timeout.
func (c *communicator) wait(request *libmpi.Request, started time.Time, timeout time.Duration, p pace) bool {
	called := time.Since(started)
	for {
		for range testsPerWake {
			done, err := request.Test()
			c.must(err)
			if done {
				return true
			}
		}
		waited := time.Since(started)
		left := timeout - (waited - called)
		if left <= 0 {
			return false
		}
		if c.crowding > 1 || waited > spinTime {
			// Where many ranks share a core, waking sooner only takes it from one with work to do.
			nap(min(max(waited/p.share, shortestNap*time.Duration(c.crowding)), p.longest, left))
		}
	}
}

// nap sleeps in the kernel, because Go's timers round short sleeps up to a millisecond.
func nap(length time.Duration) {
	span := unix.NsecToTimespec(length.Nanoseconds())
	if length < time.Millisecond { // not worth telling Go's scheduler, which would wake other threads
		_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&span)), 0, 0)
	} else {
		_ = unix.Nanosleep(&span, nil) // a signal only shortens it
	}
}

// sharpenTimers stops the kernel from adding 50 µs to each of this thread's naps.
func sharpenTimers() {
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(time.Microsecond), 0, 0, 0) // naps are merely longer without
}

// crowding returns the ranks for each core on the fullest machine, rounded up.
// A rank cannot tell by itself, since launchers bind each to cores of its own.
func crowding(comm *Comm) int {
	var cores unix.CPUSet
	if unix.SchedGetaffinity(0, &cores) != nil {
		cores.Fill() // more cores than the set has room for
	}
	machine, err := os.ReadFile("/proc/sys/kernel/random/boot_id") // containers share it, as they share cores
	if err != nil {
		machine = []byte(comm.Host())
	}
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
