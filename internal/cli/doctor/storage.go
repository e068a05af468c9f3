package doctor

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/base/oserror"
	"github.com/mlior/mlior/internal/base/units"
	"github.com/mlior/mlior/internal/engine/payload"
	"github.com/mlior/mlior/internal/native/aligned"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/backends"
	"github.com/mlior/mlior/internal/target/pagecache"
	"github.com/mlior/mlior/internal/target/posix"
	"github.com/mlior/mlior/result"
	"github.com/mlior/mlior/striping"
)

const probeBytes = 64 << 10

func examineFileSystem(dir string) []finding {
	system, err := host.FileSystem(dir)
	if err != nil {
		return []finding{tried("type", "", err)}
	}
	findings := []finding{
		finding{"type", fine, fmt.Sprintf("%s is on %s, %s mounted at %s", system.Path, system.Type, system.Source, system.MountPoint)}.
			advise(host.InMemory(system), "a benchmark here measures memory"),
		{"options", fine, system.MountOptions},
		finding{"space", fine, fmt.Sprintf("%s free of %s", units.Bytes(system.FreeBytes), units.Bytes(system.TotalBytes))}.
			advise(system.FreeBytes < system.TotalBytes/10, "a nearly full file system is often slower"),
		examineInodes(system),
		examineStriping(dir),
	}
	if quirk := quirks[strings.TrimPrefix(system.Type, "fuse.")]; quirk != "" {
		findings = append(findings, finding{"cache", caution, quirk})
	}
	return append(findings, examineIO(dir)...)
}

const (
	ownCache    = "its cache is not the page cache, so --evict cannot be checked; read on another host, or more than fits in memory"
	absentNames = "clients remember missing names for up to a minute; a folder just made on another host may not be seen at once"
)

// quirks says, by type of file system, what no trial on one host can show.
var quirks = map[string]string{"gpfs": ownCache, "beegfs": ownCache, "zfs": ownCache, "nfs": absentNames, "nfs4": absentNames}

func examineInodes(system *result.FileSystem) finding {
	if system.TotalInodes == 0 {
		return finding{"inodes", fine, "no limit is given, so room for files is not checked"}
	}
	return finding{"inodes", fine, fmt.Sprintf("%d free of %d", system.TotalInodes-system.UsedInodes, system.TotalInodes)}
}

func examineStriping(dir string) finding {
	system, err := striping.Probe(dir)
	if errors.Is(err, striping.ErrNoStriping) {
		return finding{"striping", absent, "neither Lustre nor BeeGFS"}
	} else if err != nil {
		return tried("striping", "", err)
	}
	facts := []string{strings.TrimSpace(string(system.Kind) + " " + system.ClientVersion)}
	if system.Targets > 0 {
		facts = append(facts, fmt.Sprintf("%d targets", system.Targets))
	}
	if len(system.Pools) > 0 {
		facts = append(facts, "pools "+strings.Join(slices.Sorted(maps.Keys(system.Pools)), " "))
	}
	layout, err := system.Get(dir)
	if err == nil {
		facts = append(facts, "default "+layout.String())
	}
	var major, minor int
	_, _ = fmt.Sscanf(system.ClientVersion, "%d.%d", &major, &minor) // An unknown version gets no advice.
	lustre2, page := system.Kind == striping.Lustre && major == 2, int64(os.Getpagesize())
	return finding{"striping", fine, strings.Join(facts, ", ")}.
		advise(err != nil, fmt.Sprint("cannot read the default layout: ", err)).
		advise(lustre2 && (minor == 15 || minor == 16), "this client may drop a folder's first target if it is 0 (-i 0)").
		advise(lustre2 && minor < 16 && page > 4*units.KiB, "direct I/O needs multiples of the page size, "+units.Bytes(page)).
		advise(system.HybridIO != nil && system.HybridIO.Enabled, "hybrid I/O takes large buffered transfers past the cache")
}

// examineIO tries each way of doing I/O on one small file.
func examineIO(dir string) []finding {
	file, err := os.CreateTemp(dir, ".mlior-doctor-")
	if err != nil {
		return append([]finding{tried("writing", "", oserror.Cause(err))}, examineOffers()...)
	}
	path := file.Name()
	defer os.Remove(path)
	roundTrip := func(name string, backend target.Backend, err error) finding {
		if err == nil {
			err = cmp.Or(writeAndRead(backend, path), backend.Close())
		}
		return tried(name, "wrote and read back", err)
	}
	buffered, err := posix.New(posix.Options{})
	findings := []finding{roundTrip("writing", buffered, cmp.Or(err, file.Close()))}
	if findings[0].state == fine {
		findings = append(findings, examineEviction(path))
	}
	direct, err := posix.New(posix.Options{Direct: true})
	findings = append(findings, roundTrip("direct I/O", direct, err))
	for name, start := range backends.Probes {
		backend, err := start()
		findings = append(findings, roundTrip(name, backend, err))
	}
	return findings
}

// examineOffers starts the back ends that the kernel may lack, where no file can be made.
func examineOffers() (findings []finding) {
	for name, start := range backends.Probes {
		backend, err := start()
		if err == nil {
			err = backend.Close()
		}
		findings = append(findings, tried(name, "the kernel offers it", err))
	}
	return findings
}

func writeAndRead(backend target.Backend, path string) error {
	memory, err := aligned.Allocate(2 * probeBytes)
	if err != nil {
		return err
	}
	defer aligned.Free(memory)
	written, read := memory[:probeBytes], memory[probeBytes:]
	payload.NewUnique(rand.Uint64(), 0).Fill(written, 0) // unlike what the last back end left
	file, err := backend.Open(target.OpenRequest{Path: path})
	if err != nil {
		return err
	}
	writeErr := posix.MoveAll(file.WriteAt, written, io.ErrShortWrite)
	syncErr := file.Sync()
	readErr := posix.MoveAll(file.ReadAt, read, io.ErrUnexpectedEOF)
	if err = cmp.Or(writeErr, syncErr, readErr, file.Close()); err == nil && !bytes.Equal(written, read) {
		err = errors.New("what was read is not what was written")
	}
	return err
}

func examineEviction(path string) finding {
	if err := pagecache.Evict(path); err != nil {
		return tried("eviction", "", err)
	}
	var prober pagecache.Prober
	defer prober.Close()
	switch prober.Probe(path, 0) {
	case pagecache.OnDisk:
		return finding{"eviction", fine, "--evict drops a file from the page cache"}
	case pagecache.Cached:
		return finding{"eviction", absent, "a file stays in the page cache after --evict"}
	default:
		return finding{"eviction", caution, "the kernel does not say what is cached"}
	}
}
