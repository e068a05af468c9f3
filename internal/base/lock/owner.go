package lock

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/mlior/mlior/internal/base/host"
	"github.com/mlior/mlior/internal/base/plain"
)

// owner is the text of a lock.
type owner struct {
	Host      string `json:"host"`
	Process   int    `json:"process"`
	Started   string `json:"started"` // in ticks since the boot, since process numbers are used again
	Boot      string `json:"boot"`
	Namespace string `json:"namespace"` // of process numbers
	Reach     string `json:"reach"`     // of the owner's flock
	Writing   bool   `json:"writing"`   // it was taken with TakeToWrite
}

// Owner names a run in a record of the caller's own, such as a manifest. The zero value names none.
type Owner struct{ owner }

// Self names this process. Flocked is the folder that it holds with flock, or nil. Network
// file systems keep a lock on a folder to one host, whatever they do for files.
func Self(flocked *os.File) Owner {
	if info, err := flocked.Stat(); err == nil {
		return Owner{self(localReach(info))}
	}
	return Owner{self("")}
}

// CheckEnded returns a *BusyError if the owner is another process than here and is running or,
// unless forced, may be.
func (o Owner) CheckEnded(here Owner, force bool) error {
	if o == here {
		return nil
	}
	return finding{owner: o.owner, reach: here.Reach}.refusal(force)
}

// BusyError says that another run has a lock, or may have. Its text follows the name of what is locked.
type BusyError struct {
	Certain bool // the run is known to be going on
	owner   owner
}

func (e *BusyError) Error() string {
	who := "another run"
	if e.owner.Process != 0 {
		who += fmt.Sprintf(" (process %d on %s)", e.owner.Process, plain.Line(e.owner.Host))
	}
	if e.Certain {
		return "is in use by " + who + ": wait for it to end, or stop it"
	}
	return "may be in use by " + who + ", which cannot be seen from here: if that run has ended, add --force"
}

func self(reach string) owner {
	name, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return owner{Host: name, Process: os.Getpid(), Started: started(os.Getpid()), Boot: host.BootID(), Namespace: namespace, Reach: reach}
}

// running reports whether the owner is running, if that can be known by a process that got
// the flock with this reach.
func (o owner) running(reach string) (running, known bool) {
	here := self(reach)
	switch {
	case o.Process == 0:
		return false, true
	case o.Host == here.Host && o.Boot != here.Boot:
		return false, true
	case o.Host == here.Host && o.Namespace == here.Namespace && o.Started != "":
		return started(o.Process) == o.Started, true
	}
	return false, reach != "" && reach == o.Reach
}

// started returns when a process began, or "" if it has ended.
func started(process int) string {
	const state, startTime = 0, 19 // among the fields that follow the name
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", process))
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) <= startTime || fields[state] == "Z" {
		return ""
	}
	return fields[startTime]
}

// reach names the processes that see a flock on a file: two see each other's if their reach is the same.
func reach(name string, info fs.FileInfo) string {
	if mount, err := host.FileSystem(name); err == nil && locksReachAllHosts(mount.Type, strings.Split(mount.MountOptions, ",")) {
		return "every " + mount.Type + " client"
	}
	return localReach(info)
}

func localReach(info fs.FileInfo) string {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && host.BootID() != "" {
		return fmt.Sprintf("device %d of boot %s", stat.Dev, host.BootID())
	}
	return ""
}

func locksReachAllHosts(kind string, options []string) bool {
	switch kind {
	case "nfs", "nfs4":
		return slices.Contains(options, "local_lock=none") && !slices.Contains(options, "nolock")
	case "lustre":
		return slices.Contains(options, "flock")
	}
	return kind == "ceph"
}
