package cluster

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/mpi"
)

func TestShiftedIsAPermutationThatAvoidsTheWritersHost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "d"}), 1, 30).Draw(t, "hosts")
		distance := rapid.IntRange(-5, 5).Draw(t, "distance")
		hosts := NewHosts(names)
		read, together := map[int]bool{}, 0
		for rank := range names {
			read[hosts.Shifted(rank, distance)] = true
			if names[hosts.Shifted(rank, 1)] == names[rank] {
				together++
			}
		}
		if unavoidable := max(2*hosts.most-len(names), 0); len(read) != len(names) || together != unavoidable {
			t.Fatalf("%d of %d are read; %d on the same host, and %d must be", len(read), len(names), together, unavoidable)
		}
	})
}

func TestMachinesThatShareANameStayApart(t *testing.T) {
	hosts := newHosts(placementOf([]identity{{"localhost", "1"}, {"localhost", "2"}, {"localhost", "1"}}))
	if hosts.Count() != 2 || !hosts.Together(0, 2) || !hosts.Leads(1) || hosts.Leads(2) {
		t.Errorf("%+v", hosts)
	}
}

func TestAgree(t *testing.T) {
	full, bad := fmt.Errorf("write: %w", syscall.ENOSPC), exit.Usagef("bad flag")
	for _, c := range []struct {
		errors [3]error
		code   int
		want   string
	}{
		{[3]error{nil, full, full}, 1, "rank 1 on HOST: write: no space left on device (1 more rank failed)"},
		{[3]error{bad, bad, bad}, 2, "bad flag"},
		{[3]error{nil, nil, bad}, 2, "rank 2 on HOST: bad flag"},
		{[3]error{nil, exit.Signal(syscall.SIGINT), nil}, 130, "stopped by SIGINT"},
		{[3]error{exit.Signal(syscall.SIGTERM), nil, full}, 1, "rank 2 on HOST: write: no space left on device (1 more rank failed)"},
	} {
		_ = mpi.Run(mpi.Options{Ranks: 3}, func(comm *mpi.Comm) error {
			err := Agree(comm, Agree(comm, c.errors[comm.Rank()])) // a second agreement adds nothing
			want := strings.Replace(c.want, "HOST", comm.Host(), 1)
			if exit.Code(err) != c.code || err.Error() != want || errors.Is(err, syscall.ENOSPC) != (c.code == 1) {
				t.Errorf("rank %d: code %d, %v; want %d, %s", comm.Rank(), exit.Code(err), err, c.code, want)
			}
			return nil
		})
	}
}

func TestMemoryAddsUpOverRanks(t *testing.T) {
	_ = mpi.Run(mpi.Options{Ranks: 4}, func(comm *mpi.Comm) error {
		hosts := Locate(comm)
		if err := hosts.CheckMemory(comm, 1, ""); err != nil {
			t.Error(err)
		}
		if err := hosts.CheckMemory(comm, 1<<50, ""); exit.Code(err) != exit.Usage || !strings.Contains(err.Error(), "need 4 PiB") {
			t.Errorf("memory: %v", err)
		}
		return nil
	})
}
