package trace

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Op is a kind of call.
type Op string

// The kinds of call.
const (
	Open  Op = "open"
	Read  Op = "read"
	Write Op = "write"
	Sync  Op = "sync"
	Close Op = "close"

	Stat         Op = "stat"
	Create       Op = "create"
	Put          Op = "put"
	Rename       Op = "rename"
	Remove       Op = "remove"
	MakeFolder   Op = "mkdir"
	RemoveFolder Op = "rmdir"
	Flush        Op = "flush"
)

// fileOps are the calls of a back end, and nameOps are the other calls of a target.
var (
	fileOps = []Op{Open, Read, Write, Sync, Close}
	nameOps = []Op{Stat, Create, Put, Rename, Remove, MakeFolder, RemoveFolder, Flush}
)

// Call is one line of a trace. It is written when the call returns.
type Call struct {
	Rank       int    `json:"rank"`
	Host       string `json:"host"`
	Op         Op     `json:"op"`
	Path       string `json:"path"`
	To         string `json:"to,omitempty"`      // of a rename
	Flags      string `json:"flags,omitempty"`   // such as "O_RDWR|O_CREAT|O_DIRECT" for an open, or "syncfs" for a flush
	Sharers    int    `json:"sharers,omitempty"` // ranks that open the file together
	Collective bool   `json:"collective,omitempty"`
	Offset     int64  `json:"offset"`
	Bytes      int    `json:"bytes"`               // asked for
	Moved      int    `json:"moved"`               // as reported
	InFlight   int    `json:"in_flight,omitempty"` // of a queued transfer, as it joined the queue
	Error      string `json:"error,omitempty"`
	Injected   bool   `json:"injected,omitempty"`
}

// openLog opens a rank's trace. Lines are appended one by one, so that runs follow
// each other and a killed process loses none.
func openLog(dir string, rank int) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	return os.OpenFile(filepath.Join(dir, fmt.Sprintf("rank-%06d.jsonl", rank)), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
}

// Load is LoadAll with only the calls of the back end, from open to close.
func Load(dir string) ([]Call, error) {
	calls, err := LoadAll(dir)
	return slices.DeleteFunc(calls, func(call Call) bool { return !slices.Contains(fileOps, call.Op) }), err
}

// LoadAll reads every trace in a folder: rank by rank, each in the order of its calls.
func LoadAll(dir string) (calls []Call, err error) {
	names, err := fs.Glob(os.DirFS(dir), "rank-*.jsonl")
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(dir, name))
		for decoder := json.NewDecoder(bytes.NewReader(data)); err == nil && decoder.More(); {
			calls = append(calls, Call{})
			err = decoder.Decode(&calls[len(calls)-1])
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return calls, err
}
