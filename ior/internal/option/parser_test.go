package option

import (
	"errors"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/mlior/mlior/internal/base/exit"
)

// split takes words apart at blanks; ␣ stands for a blank inside one.
func split(line string) []string {
	words := strings.Fields(line)
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], "␣", " ")
	}
	return words
}

func parsed(t *testing.T, line string) *Test {
	t.Helper()
	suite, err := Parse(split(line), nil)
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return &suite.Tests[0]
}

func TestGrammar(t *testing.T) {
	for line, want := range map[string]string{
		"":                       "",
		"-t 1m -b=2m -s4":        "-b 2M -t 1M -s 4",
		"-t4k -b1m -aPOSIX":      "-t 4K",
		"-wB":                    "-w --posix.odirect",
		"-wrFk -vv":              "-w -r -F -k -v=2",
		"-wFi 2":                 "-w -i 2 -F",
		"-wiF 2":                 "-w -i 2 -F",
		"-wFi2":                  "-w -i 2 -F",
		"-o=a=b -O=blockSize=2m": "-b 2M -o a=b",
		"-G -5 -X -13":           "-X -13 -G -5",
		"-G 4294967291":          "-G -5",
		"-F -F=0 -k=1":           "-k",
		"-k=4 -O reorderTasksConstant=-2,randomOffset=8": "-k -C -z=2",
		"-z --direct=false":               "--direct=false -z",
		"-e=0 -C=0 --evict=0 -l t":        "-e=false --evict=false -C=false -l timestamp",
		"-e -e -w -w":                     "-w -e",
		"--posix.odirect --posix.odirect": "--posix.odirect",
		"-r -z -z -z -Z -Z":               "-r -Z=2 -z=2",
		"-b 10MB -t 1MiB -s 1k":           "-b 10M -t 1M -s 1024",
		"-b 16.5m":                        "-b 16896K",
		"-M 2g":                           "-M 2G",
		"-M 512m":                         "-M 512M",
		"-M 80%":                          "-M 80%",
		"-d 0.1 -D 250ms -T 90s":          "-D 0.25 -T 1.5 -d 0.1",
		"-D 1k":                           "-D 1024",
		"--dataPacketType offset":         "-l offset",
		"--dataPacketType=R":              "-l random",
		"-l -w":                           "-w -l offset",
		"-O keepFile=true":                "-k",
		"-O BLOCKSIZE␣=␣2m,␣keepfile=1␣#,-F=1":   "-b 2M -k",
		"-b 4m -O blockSize=2m -O -t=64k":        "-b 2M -t 64K",
		"-O blockSize=2m -b 4m":                  "-b 4M",
		"-O blockSize=4␣MiB":                     "-b 4M",
		"-O blockSize=4m␣words,fsync=1":          "-b 4M -e",
		`-O testFile="a␣b,c#",fsync=1`:           "-o 'a b,c#' -e",
		"-O --posix.odirect=1,reorderTasks=1":    "-C --posix.odirect",
		"--block-size 2m --file_per_proc --keep": "-b 2M -F -k",
		"-V -S -p -n -J 4k -q":                   "--mpiio.useFileView --mpiio.useStridedDatatype --mpiio.preallocate --hdf5.noFill --hdf5.setAlignment=4096",
		"-H -U h":                                "--mpiio.showHints --mpiio.hintsFileName=h --hdf5.showHints --hdf5.hintsFileName=h",
		"-O lustreStripeCount=8,useO_DIRECT=1":   "--posix.odirect --posix.lustre.stripecount=8",
		"-O storeFileOffset=1":                   "-l offset",
		"-O quitOnError=0,useSharedFilePointer=0,showHelp=0,nodes=4,storeFileOffset=0,lustreStartOST=-1,gpfsHintAccess=0": "",
	} {
		if got := strings.TrimSpace(strings.TrimPrefix(parsed(t, line).Command(), "mlior")); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestBadInputNamesTheOptionAndTheFix(t *testing.T) {
	for line, want := range map[string]string{
		"-b 64x":                            "-b 64x: not a size",
		"-b 18014398509481985k":             "-b 18014398509481985k: too large",
		"-i 4294967298":                     "-i 4294967298: give a whole number from",
		"-b 9p -s 9999":                     "limit of 4 EiB",
		"-t 32g -b 32g":                     "limit on the transfer size",
		"-t 0":                              "multiple of 8 above 0",
		"-t 100 -b 1000":                    "such as 104",
		"-t 2m":                             "at least -b 2M",
		"-t 48k -b 128k":                    "try -b 96K",
		"-b -8":                             "cannot be negative",
		"-s -1":                             "-s -1: give a whole number from 0",
		"-D nan":                            "-D nan: give a time",
		"-M 101%":                           "from 0% to 100%",
		"--dir=":                            "name a folder",
		"-M 50":                             "write 50%",
		"--threads 4":                       "start more ranks",
		"-O threads=4":                      "--iodepth N",
		"-W -G 1 -z":                        "the writer's --random-offset-seed",
		"-N -2":                             "-1 for all",
		"-k=maybe":                          "takes 1 or 0",
		"-a POSX":                           "did you mean POSIX?",
		"-l x":                              "not a data pattern",
		"-O summaryFormat=xml":              "JSON or CSV",
		"-O blokSize=1m":                    "did you mean blockSize?",
		"-O keepFile":                       "write keepFile=VALUE",
		"-O fsync=1␣keepFile=1":             "put a comma",
		"-O testFile=/mnt/my␣disk/f":        "in quotes",
		"-O blockSize=1␣048␣576":            "no blank",
		"-O -f=x":                           "on the command line",
		"--fsnc":                            "did you mean --fsync?",
		"--w":                               "did you mean -w?",
		"--nodes 4":                         "unknown flag --nodes",
		"-keep":                             "write --keep",
		"-wL":                               "unknown flag -L in -wL",
		"–w":                                "typographic dash",
		"data":                              "unexpected word data",
		"blockSize=1m":                      "write -O",
		"-t":                                "-t needs a value",
		"-f /no/such/script":                "cannot read /no/such/script",
		"-P":                                "shared file pointers",
		"-o @":                              "name of the test file",
		"-o /a --dir b":                     "remove --dir",
		"-F -u -o a@b":                      "one path",
		"-y":                                "add -F",
		"-R":                                "writer's -G",
		"-W":                                "add -w",
		"-R -G 1 -z":                        "add the writer's --random-offset-seed",
		"-C -Z":                             "keep one",
		"-a HDF5 -z":                        "-z does not work",
		"-a MPIIO -c -z":                    "-z does not work",
		"-a MPIIO -V -z":                    "-z does not work",
		"--randomPrefill 1m":                "add -z",
		"-z --randomPrefill 768k":           "must divide",
		"-O stoneWallingWearOut=1":          "add -D",
		"-r -O stoneWallingStatusFile=s":    "add -k",
		"-w -k -O stoneWallingStatusFile=s": "stoneWallingWearOut=1",
		"-a AIO --aio.max-pending=4":        "--aio.max-pending 4: out of range",
		"-a AIO --aio.max-pending=8":        "granularity",
		"-a MMAP -Y -t 1k":                  "page size",
		"-a MPIIO --gpuDirect":              "cannot use GPU memory",
		"-a MMAP --posix.odirect":           "MMAP",
	} {
		_, err := Parse(split(line), nil)
		if exit.Code(err) != exit.Usage || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want bad input with %q", line, err, want)
		}
	}
}

func TestExtraFlagsAndHelp(t *testing.T) {
	extra := pflag.NewFlagSet("", pflag.ContinueOnError)
	ranks, dry := extra.Int("np", 0, ""), extra.Bool("dry-run", false, "")
	suite, err := Parse(split("--dry-run -o --np --np 3"), extra)
	if err != nil || *ranks != 3 || !*dry || suite.Tests[0].DryRun || suite.Tests[0].TestFile != "--np" {
		t.Errorf("np %d, dry run %v, %+v, %v", *ranks, *dry, suite, err)
	}
	for _, line := range []string{"-h", "-wh", "--help", "-O showHelp=1"} {
		if _, err := Parse(split(line), nil); !errors.Is(err, pflag.ErrHelp) {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestImpliedSettings(t *testing.T) {
	if test := parsed(t, "-R -w"); !test.Read {
		t.Errorf("-R: %+v", test)
	}
	if test := parsed(t, "-W -G 1 -i 0"); test.Write || test.Read || test.Repetitions != 1 {
		t.Errorf("-W -i 0: %+v", test)
	}
	if test := parsed(t, "--gpuDirect -O GPUid=2"); test.Backend() != "CUFILE" || test.Modules.CUFILE.ThroughHost || test.Modules.CUFILE.GPU != 2 {
		t.Errorf("--gpuDirect: %+v", test)
	}
	if test := parsed(t, "-O allocateBufferOnGPU=3"); test.Backend() != "CUFILE" || !test.Modules.CUFILE.ThroughHost {
		t.Errorf("allocateBufferOnGPU: %+v", test)
	}
}

func TestDefaultsYieldToSettings(t *testing.T) {
	for line, want := range map[string]string{
		"":                      "flush evict shift unique",
		"-e=0":                  "evict shift unique",
		"--strict -O fsync=0":   "evict shift unique",
		"-Y":                    "evict shift unique",
		"--evict=false":         "flush shift unique",
		"--strict -l timestamp": "flush evict shift timestamp",
		"-C=0":                  "flush evict unique",
		"-Q 0":                  "flush evict unique",
		"-Z":                    "flush evict unique",
		"-Q 2":                  "flush evict shift unique",
		"-w":                    "flush unique",
		"-a DUMMY":              "flush timestamp",
		"--classic":             "timestamp",
		"--classic -e --evict":  "flush evict timestamp",
	} {
		test, got := parsed(t, line), ""
		for i, on := range []bool{test.Fsync, test.Evict, test.ShiftsByDefault} {
			if on {
				got += []string{"flush ", "evict ", "shift "}[i]
			}
		}
		if got += test.Data.String(); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestRandomWritesAreDirectUnlessSomethingSaysOtherwise(t *testing.T) {
	for line, want := range map[string]bool{
		"-z": true, "-w -z -a URING": true, "-w -z --randomPrefill 512k": true,
		"": false, "-r -z": false, "-z --classic": false, "-z --direct=false": false, "-z -O useO_DIRECT=0": false, "-z -Y": false,
		"-z -t 1k": false, "-z --randomPrefill 1k": false, "-z -a MMAP": false, "-z -a MPIIO": false, "-z -a DUMMY": false, "-z --dryRun": false,
	} {
		run := parsed(t, line).Planned(1)
		if run.Access.Direct != want || strings.Contains(run.IORCommand, "--posix.odirect") != want {
			t.Errorf("%s: direct is %v, and IOR's command is %s", line, run.Access.Direct, run.IORCommand)
		}
	}
}

func TestIdleOptionsGetANote(t *testing.T) {
	for line, want := range map[string]string{
		"-c":                       "-c has no effect on POSIX.",
		"-a MPIIO -B":              "--posix.odirect has no effect on MPIIO.",
		"-a HDF5 -V":               "--mpiio.useFileView has no effect on HDF5.",
		"-a HDF5 -r -n":            "--hdf5.noFill has no effect in a test that does not write.",
		"-r -e":                    "-e has no effect in a test that does not write.",
		"-w -C":                    "-C has no effect in a test that does not read.",
		"-r -G 4":                  "-G has no effect in a test that neither writes nor verifies.",
		"--classic -Q 2":           "-Q has no effect without -C or -Z.",
		"-u":                       "-u has no effect without -F.",
		"-X 3":                     "-X has no effect without -Z.",
		"--random-offset-seed 3":   "--random-offset-seed has no effect without -z.",
		"-D 1 --wear-out-limit 1":  "--wear-out-limit has no effect without stoneWallingWearOut.",
		"-w -T 1":                  "-T has no effect in a test of one phase.",
		"-a MPIIO -c -H -U h -Q 2": "", "-r -e=0 -c=0": "", "-a MPIIO --posix.lustre.stripecount=2": "",
	} {
		if got := strings.Join(parsed(t, line).Planned(1).Notes, " "); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestIORCommand(t *testing.T) {
	for line, want := range map[string]string{
		"-F -t 1m --dir /x -o a@b":                           "ior -w -r -t 1M -o /x/a@/x/b -F -e -C -l random",
		"--strict -w -R --direct -D 0.2 --force":             "ior -w -r -R -e -C -l random -G 1 -D 1 --posix.odirect",
		"--classic -w -a URING --iodepth 4":                  "ior -a AIO -w --aio.max-pending=8 --aio.granularity=8",
		"-r -z -C -t 4k -b 4k -s 256 -M 1g":                  "ior -r -t 4K -O memoryPerTask=256M -z",
		"--classic -w -F -u -H --stripe-count 4":             "ior -w -o ./testFile -F -u --mpiio.showHints --hdf5.showHints --posix.lustre.stripecount=4",
		"-w -R -z -F -e=0 -C=0 -l offset":                    "ior -w -r -R -F -z --random-offset-seed=1 -l offset --posix.odirect",
		"--classic -w -D 5 -O stoneWallingWearOut=yes -v -v": "ior -w -D 5 -O stoneWallingWearOut=1 -v=2",
	} {
		if got := parsed(t, line).IORCommand(4); got != want {
			t.Errorf("%s:\n got %s\nwant %s", line, got, want)
		}
	}
}

func TestSpellingsAreDistinct(t *testing.T) {
	p, flags := newParser(nil), NewDraft().Flags
	for _, option := range p.Options {
		if option.Letter != "" && p.ByLetter(option.Letter) != option {
			t.Errorf("-%s has two meanings", option.Letter)
		}
		for _, spelling := range option.Spellings() {
			if p.Find(spelling) != option {
				t.Errorf("%s has two meanings", spelling)
			}
			if flag := flags.Lookup(spelling); !option.Retired && (flag == nil || flag.Name != option.Name) {
				t.Errorf("Flags does not know %s as %s", spelling, option.Name)
			}
		}
	}
	for name := range oldSpellings {
		if p.Find(name) == nil {
			t.Errorf("no module has the option %s", name)
		}
	}
}

// checkAccepted holds for every test that parses: it can be planned, and its own settings repeat it.
func checkAccepted(t *testing.T, test *Test) {
	t.Helper()
	if test.checkSize(3) == nil {
		if plan := test.Planned(3).Plan; plan.Bytes < 0 || plan.SpaceBytes < 0 || plan.MemoryBytes <= 0 {
			t.Fatalf("%s: plan %+v", test.Command(), plan)
		}
	}
	var args []string
	for _, setting := range test.Settings {
		args = append(args, "--"+setting.Name+"="+setting.Value)
	}
	again, err := Parse(args, nil)
	if err != nil || again.Tests[0].Command() != test.Command() {
		t.Fatalf("%q does not repeat %s: %v", args, test.Command(), err)
	}
}

func FuzzCommandLine(f *testing.F) {
	for _, seed := range []string{
		"-wrFk -t4k -b=1m -i 2", "-O a=1,b", "-O testFile='x␣y',--posix.odirect=1", "-z -z -l", "-M 5% -D 1e3 -G -1",
		"--stripe -c␣4 -a URING --iodepth 9", "-O =", "-O -=1", "-\xff", "--=",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		p := newParser(nil)
		if p.Read(split(line), nil) == nil && p.endTest() == nil { // no script is read
			checkAccepted(t, &p.suite.Tests[0])
		}
	})
}
