package stripes_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/posix"
	"github.com/mlior/mlior/internal/target/stripes"
	"github.com/mlior/mlior/internal/testkit/standin"
)

// request takes flags with | between them.
func request(t *testing.T, args string) *stripes.Request {
	t.Helper()
	var r stripes.Request
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	r.AddFlags(flags)
	r.AddIORFlags(flags)
	if err := flags.Parse(strings.Split(args, "|")); err != nil {
		t.Fatal(err)
	}
	return &r
}

func refused(t *testing.T, err error, words string) {
	t.Helper()
	if exit.Code(err) != exit.Usage || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want a refusal that says %q", err, words)
	}
}

func TestDefaultsAskForNothing(t *testing.T) {
	r := request(t, "--stripe= |--stripe-count=4|--stripe-count=00|--stripe-size=0K|--stripe-locks=default|"+
		"--posix.lustre.stripecount=0|--posix.lustre.stripesize=0|--posix.lustre.startost=-1|--posix.lustre.pool=|--posix.lustre.ignorelocks=0|"+
		"--posix.beegfs.NumTargets=0|--posix.beegfs.ChunkSize=-1|--posix.gpfs.hintaccess=0|--posix.gpfs.releasetoken=0")
	dir := t.TempDir()
	if r.Asked() || r.Check(dir) != nil || wrapped(t, r).Stripe(filepath.Join(dir, "file")) != nil {
		t.Errorf("%+v asks for something", r)
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Error("a file was made")
	}
}

func TestSpellingsOfOneLayout(t *testing.T) {
	for args, want := range map[string]string{
		"--stripe-count=8|--stripe-size=4MB":  "-c 8 -S 4M",
		"--stripe=-p flash|--stripe-count=-1": "-c -1 -p flash",
		"--stripe=-c 0":                       "-c 0",
		"--posix.lustre.startost=0":           "-i 0",
		"--posix.lustre.stripecount=2|--posix.lustre.stripesize=65536|--posix.lustre.pool=a": "-c 2 -S 64K -p a",
		"--posix.beegfs.NumTargets=4|--posix.beegfs.ChunkSize=512k":                          "-c 4 -S 512K",
		"--stripe-locks=group": "",
	} {
		r := request(t, args)
		copied := *r
		copied.AddFlags(pflag.NewFlagSet("", pflag.ContinueOnError))
		if diff := cmp.Diff(want, copied.String()); diff != "" || !copied.Asked() || copied.Validate() != nil {
			t.Errorf("%s: %v\n%s", args, copied.Validate(), diff)
		}
	}
}

func TestValidate(t *testing.T) {
	for args, words := range map[string]string{
		"--stripe=-c 2|--stripe-count=4":                  "--stripe '-c 2' --stripe-count 4: -c is given twice",
		"--stripe=-E 1M -c 1 -E -1|--stripe-count=4":      "write them all in --stripe",
		"--stripe=-E 1M -c 1":                             "end with a component -E -1",
		"--posix.lustre.stripesize=64":                    "stripe size 64 is not a multiple of 64K",
		"--posix.lustre.pool=a -c 2":                      "no blanks",
		"--posix.gpfs.hintaccess":                         "cannot give GPFS hints",
		"--posix.gpfs.releasetoken=1":                     "cannot give GPFS hints",
		"--stripe-locks=none":                             "write default, group or ignore",
		"--stripe-locks=group|--posix.lustre.ignorelocks": "keep one",
	} {
		refused(t, request(t, args).Validate(), words)
	}
}

func TestCheckBackend(t *testing.T) {
	refused(t, request(t, "--stripe-count=2").CheckBackend(target.Traits{Name: "DUMMY", NoFiles: true}), "makes no files")
	refused(t, request(t, "--stripe-locks=group").CheckBackend(target.Traits{Name: "MPIIO", UsesMPI: true}), "use POSIX")
	refused(t, request(t, "--posix.lustre.ignorelocks").CheckBackend(target.Traits{Name: "POSIX"}), "needs direct I/O")
}

func TestCreateAfterPrepareDoesNotProbe(t *testing.T) {
	mount, r := standin.Replay(t), request(t, "--stripe=-c 2 -S 8M -p flash")
	r.Prepare(mount.Dir)
	mount.Set(t, "/proc/fs/lustre", "") // a probe would now find no pools
	if err := wrapped(t, r).Stripe(filepath.Join(mount.Dir, "file")); err != nil || len(mount.Requests()) != 1 {
		t.Errorf("%v, after %d requests", err, len(mount.Requests()))
	}
}

func TestCheckNamesAFileSystemWithoutStriping(t *testing.T) {
	for _, args := range []string{"--stripe-count=2", "--stripe-locks=group", "--posix.beegfs.NumTargets=2"} {
		refused(t, request(t, args).Check("/proc/not/yet/made"), "/proc is on proc,")
	}
}

func wrapped(t *testing.T, r interface {
	Wrap(target.Target) (target.Target, error)
}) target.Target {
	t.Helper()
	storage, err := r.Wrap(posix.Local())
	if err != nil {
		t.Fatal(err)
	}
	return storage
}
