package checkpoint_test

import (
	"maps"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/target/trace"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/internal/testkit/testfs"
)

func TestBackEnds(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{
		"--direct --layout dcp --threads 2", "--direct --layout shared --threads 3", "--direct --layout safetensors --async",
		"--api aio --direct --layout megatron", "--api uring --async", "--api mmap --layout shared",
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			b := newBench(t)
			b.dir = testfs.Disk(t)
			command, out := b.command("--size 1000003 --shards 3 --save-only " + flags)
			saved := b.collect(command.Start(t).Finish(t), out)
			if saved.Code == 2 && strings.Contains(saved.Stderr, "io_uring") {
				testenv.Skip(t, "io_uring")
			}
			saved.wantSound(t, 1, 0)
			for _, reader := range []string{"", flags} {
				loaded := b.run(0, "--load-only "+reader)
				loaded.wantSound(t, 0, 1)
			}
			buffered := slices.DeleteFunc(saved.callsOf(trace.Open), func(c trace.Call) bool { return strings.Contains(c.Flags, "O_DIRECT") })
			if saved.Access.Direct && int64(len(buffered)) > saved.Plan.Files {
				t.Errorf("more buffered opens than tails: %v", buffered)
			}
		})
	}
}

func TestCollectiveSharedFile(t *testing.T) {
	t.Parallel()
	testenv.EachMPI(t, func(t *testing.T, launcher testenv.Launcher) {
		b := newBench(t).on(launcher, 3)
		got := b.run(0, "--size 1000003 --shards 4 --layout shared --api mpiio --transfer-size 100K --keep")
		got.wantSound(t, 1, 1)
		calls := make([]int, 3)
		for _, call := range got.callsOf(trace.Write) {
			calls[call.Rank]++
		}
		if open := got.callsOf(trace.Open)[0]; !open.Collective || open.Sharers != 3 || slices.Min(calls) != slices.Max(calls) {
			t.Errorf("opened as %+v; writes by rank %v", open, calls)
		}
		plain := b.on(testenv.InProcess, 1).run(0, "--load-only")
		plain.wantSound(t, 0, 1)
	})
}

func TestLoadsMoveToAnotherHost(t *testing.T) {
	t.Parallel()
	b := newBench(t).on(testenv.MPICH, 5)
	b.wrapper = onHosts(t, "a a a b c")
	got := b.run(0, "--size 300K --shards 3")
	wroteOn := map[string]string{}
	for _, call := range got.callsOf(trace.Write) {
		wroteOn[call.Path] = call.Host
	}
	if hosts := slices.Sorted(maps.Values(wroteOn)); !slices.Equal(hosts, []string{"a", "b", "c"}) || *got.Phases[1].SameHostShare != 0 {
		t.Errorf("written on %v; share read there %g", hosts, *got.Phases[1].SameHostShare)
	}
	for _, call := range got.callsOf(trace.Read) {
		if call.Host == wroteOn[call.Path] {
			t.Errorf("%s was written and read on %s", call.Path, call.Host)
		}
	}
}

func TestSafetensorsOpenInAnotherReader(t *testing.T) {
	t.Parallel()
	python := testenv.Python(t, "json")
	for flags, elements := range map[string]int{
		"--model testdata/config.json":                       configParameters,
		"--model testdata/config.json --max-shard-size 100K": configParameters,
		"--model testdata/config.json --shards 3 --direct":   configParameters,
		"--model mlperf-8b --scale 0.0001":                   0,
		"--size 100001 --shards 3 --threads 2":               100_001,
	} {
		b := newBench(t)
		b.dir = testfs.Disk(t)
		b.run(0, flags+" --layout safetensors --save-only")
		read := testenv.Command{Words: []string{python, "testdata/read_safetensors.py", filepath.Join(b.folder(), "step-1")}}.Run(t, 0)
		got, _ := strconv.Atoi(strings.TrimSpace(read.Stdout))
		if (elements > 0 && got != elements) || (elements == 0 && math.Abs(float64(got)-803_026) > 10) {
			t.Errorf("%s: %d elements", flags, got)
		}
	}
}

// onHosts returns a wrapper that gives each of MPICH's ranks the host name at its place in the list.
func onHosts(t *testing.T, names string) []string {
	t.Helper()
	unshare := testenv.Program(t, "unshare")
	if exec.CommandContext(t.Context(), unshare, "--uts", "hostname", "probe").Run() != nil {
		testenv.Skip(t, "UTS namespaces")
	}
	return []string{unshare, "--uts", "sh", "-c", `hostname "$(echo $0 | cut -d' ' -f$((PMI_RANK+1)))" && exec "$@"`, names}
}
