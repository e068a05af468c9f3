package runner

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/plain"
)

// A lock on a job's folder says that the job is running, and ends with its process. Not every
// file system has locks, and they need not reach other hosts, so the lack of one proves nothing.

// lock returns the folder, which is nil if it cannot be opened, and whether another process holds it.
func lock(path string, how int) (folder *os.File, busy bool) {
	folder, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, false
	}
	return folder, errors.Is(unix.Flock(int(folder.Fd()), how|unix.LOCK_NB), unix.EWOULDBLOCK)
}

func isRunning(path string) bool {
	folder, busy := lock(path, unix.LOCK_SH)
	_ = folder.Close() // nothing was written through it
	return busy
}

// nameNeighbours points out the folders of other jobs in dir, and removes none.
func nameNeighbours(w io.Writer, dir, own string) {
	const (
		mostEntries = 10_000 // a scratch folder may hold millions
		mostNamed   = 3
	)
	folder, err := os.Open(dir)
	if err != nil {
		return // a drop box can be written and not listed
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(mostEntries)
	slices.Sort(names)
	var running, left []string
	for _, name := range names {
		switch path := filepath.Join(dir, name); {
		case name == own || !folderName.MatchString(name):
		case isRunning(path):
			running = append(running, path)
		case !strings.HasSuffix(name, keptSuffix):
			left = append(left, path)
		}
	}
	say := func(paths []string, text string) {
		for _, path := range paths[:min(len(paths), mostNamed)] {
			fmt.Fprintf(w, "mlior: %s %s\n", plain.Line(path), text)
		}
		if len(paths) > mostNamed {
			fmt.Fprintf(w, "mlior: %s holds %d more like those\n", plain.Line(dir), len(paths)-mostNamed)
		}
	}
	say(running, "belongs to a job that is running now; each will lower the other's figures")
	say(left, "was left by a killed job or evaluation, unless that is running on another host; remove it to free its space")
}
