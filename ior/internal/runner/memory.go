package runner

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/cluster"
	"github.com/mlior/mlior/internal/native/aligned"
	"github.com/mlior/mlior/ior/internal/option"
)

// heldBytes is this rank's share of -M. It is not collective.
func (t *test) heldBytes(hosts *cluster.Hosts) int64 {
	if t.MemoryPerTask > 0 || t.MemoryPerNode == (option.Memory{}) {
		return t.MemoryPerTask
	}
	tasks := cmp.Or(t.statedTasksPerNode(), len(hosts.Ranks(hosts.Of(t.rank))))
	return t.MemoryPerNode.Of(host.MemoryBytes()) / int64(tasks)
}

func (t *test) checkMemory(hosts *cluster.Hosts) error {
	held, hint := t.heldBytes(hosts), "lower -t or the queue depth, or start fewer ranks on a host"
	if held > 0 {
		hint = "lower -M or memoryPerTask"
	}
	return hosts.CheckMemory(t.comm, min(held, math.MaxInt64/2)+t.BufferBytes(), hint)
}

// holdMemory takes RAM away from the page cache until release is called.
func (t *test) holdMemory() (release func(), err error) {
	bytes := t.heldBytes(t.session.Hosts)
	if !cluster.Any(t.comm, bytes > 0) {
		return func() {}, nil
	}
	if err := t.checkMemory(t.session.Hosts); err != nil { // earlier tests may have filled a tmpfs
		return nil, err
	}
	memory, err := aligned.Allocate(int(aligned.RoundUp(max(bytes, 1))))
	if err != nil {
		err = fmt.Errorf("-M: %w", err)
	}
	const checkEvery = 1 << 26
	for at := 0; at < len(memory) && (at%checkEvery != 0 || t.suite.ctx.Err() == nil); at += os.Getpagesize() {
		binary.LittleEndian.PutUint64(memory[at:], uint64(at+t.rank+1)) // pages that differ cannot be merged
	}
	release = func() { aligned.Free(memory) }
	if err := t.session.Agree(err); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// numaNode names the NUMA node that the calling thread runs on.
func numaNode() string {
	var cpu, node uint32
	_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&cpu)), uintptr(unsafe.Pointer(&node)), 0) // node 0 if it fails
	return strconv.Itoa(int(node))
}
