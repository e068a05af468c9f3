package backends_test

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/internal/testkit/targettest"
	"github.com/mlior/mlior/internal/testkit/testenv"
	"github.com/mlior/mlior/mpi"
)

// parse reads a back end's name and its flags.
func parse(line string) (string, backends.Options, error) {
	options, words := backends.Defaults(), strings.Fields(line)
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	options.AddFlags(flags)
	flags.BoolVar(&options.Direct, "direct", false, "")
	err := flags.Parse(words[1:])
	return words[0], options, err
}

func build(t *testing.T, line string) (backend target.Backend) {
	t.Helper()
	name, options, err := parse(line)
	if err == nil {
		err = mpi.Run(mpi.Options{}, func(comm *mpi.Comm) (err error) {
			backend, err = backends.Open(comm, backends.Request{API: name, Options: options})
			return err
		})
	}
	if err != nil && (strings.Contains(err.Error(), "io_uring is") || strings.Contains(err.Error(), "io_setup")) {
		testenv.Skip(t, "a kernel that allows "+name)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := backend.Close(); err != nil {
			t.Error(err)
		}
	})
	return backend
}

func TestEveryBackendPassesTheSharedTest(t *testing.T) {
	for _, line := range []string{
		"posix", "POSIX --posix.odirect", "POSIX --posix.rangelocks",
		"POSIX --posix.libc", "POSIX --posix.libc --posix.rangelocks --direct",
		"MMAP", "MMAP --mmap.madv_pattern --mmap.madv_dont_need --posix.libc",
		"AIO", "AIO --posix.odirect --aio.max-pending=8 --aio.granularity=3", "AIO --iodepth=1",
		"AIO --iodepth=256 --aio.granularity=200",
		"URING", "URING --direct --iodepth=3", "URING --iodepth=1", "URING --iodepth=4096",
		"DUMMY", "DUMMY --dummy.delay-xfer=10",
	} {
		t.Run(line, func(t *testing.T) { targettest.Run(t, build(t, line), t.TempDir()) })
	}
}

func TestRefusals(t *testing.T) {
	for line, want := range map[string]string{
		"POSIXX":                               "did you mean POSIX",
		"MMAP --posix.odirect":                 "--posix.odirect: MMAP",
		"MMAP --direct":                        "--direct: MMAP",
		"URING --posix.rangelocks":             "--posix.rangelocks: URING",
		"POSIX --iodepth=8":                    "--iodepth 8: POSIX",
		"POSIX --cufile.through-host":          "use CUFILE",
		"POSIX --mpiio.useFileView":            "--mpiio.useFileView has no effect on POSIX",
		"MPIIO --mpiio.useStridedDatatype":     "no effect without --mpiio.useFileView",
		"MPIIO --posix.odirect":                "--posix.odirect has no effect on MPIIO",
		"URING --aio.granularity=2":            "--aio.granularity has no effect on URING",
		"MMAP --dummy.delay-xfer=8":            "--dummy.delay-xfer has no effect on MMAP",
		"DUMMY --hdf5.chunkSize=8":             "--hdf5.chunkSize has no effect on DUMMY",
		"AIO --aio.max-pending=8":              "below --aio.granularity 16",
		"AIO --aio.max-pending=64 --iodepth=8": "give one of them",
	} {
		name, options, err := parse(line)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := backends.Describe(name, options); exit.Code(err) != exit.Usage || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a usage error with %q", line, err, want)
		}
	}
}

func TestNumbersAreBounded(t *testing.T) {
	for _, flag := range []string{"--aio.max-pending=7", "--iodepth=4097", "--iodepth=-1", "--iodepth=x", "--dummy.delay-xfer=99999999999999999999"} {
		if _, _, err := parse("AIO " + flag); err == nil {
			t.Errorf("%s was accepted", flag)
		}
	}
	if _, options, err := parse("HDF5 --hdf5.setAlignment=4k"); err != nil || options.HDF5.Alignment != 4096 {
		t.Errorf("4k gave %d, %v", options.HDF5.Alignment, err)
	}
}

func TestPreloadChoosesLibcAndNamesBlindSpots(t *testing.T) {
	t.Setenv("LD_PRELOAD", "libdarshan.so")
	if traits := build(t, "POSIX").Traits(); traits.CallPath != "libc" || len(traits.Notices) != 0 {
		t.Errorf("POSIX: %+v", traits)
	}
	if notices := build(t, "MMAP").Traits().Notices; len(notices) != 1 || !strings.Contains(notices[0], "not its reads and writes") {
		t.Errorf("MMAP: %q", notices)
	}
}

func TestBadFaultRuleIsBadInput(t *testing.T) {
	t.Setenv("MLIOR_FAULT", "op=write errno=ENOPE")
	if _, err := backends.Describe("POSIX", backends.Defaults()); exit.Code(err) != exit.Usage || !strings.Contains(err.Error(), "MLIOR_FAULT") {
		t.Errorf("got %v", err)
	}
}

func FuzzOptions(f *testing.F) {
	f.Add("AIO", "--aio.max-pending=1k --aio.granularity=8")
	f.Add("hdf5", "--hdf5.chunkSize=-1 --direct")
	f.Fuzz(func(t *testing.T, api, flags string) {
		if _, options, err := parse("- " + flags); err == nil {
			if traits, err := backends.Describe(api, options); err != nil && exit.Code(err) != exit.Usage || traits.QueueDepth > 4096 {
				t.Errorf("%+v, %v", traits, err)
			}
		}
	})
}
