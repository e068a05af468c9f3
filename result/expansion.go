package result

import "errors"

// expansionLimit bounds the memory that a result's lists take once they are read. It allows half a
// million runs and phases, where a sweep of ten thousand points has ninety thousand.
const expansionLimit = 1 << 30

var errExpands = errors.New("the result would expand beyond the limit of 1 GiB in memory (about 500,000 runs and phases)")

// expansion is a writer that adds up what the lists in a JSON text will take, and fails past the
// limit. It must come before the decoder, which makes a whole Run of the three bytes "{},".
type expansion struct {
	bytes             int64
	open              []int64 // the cost of an entry in each open list, or 0 for an object
	key               []byte  // the start of the latest string
	inString, escaped bool
}

// entryBytes is the cost of an entry in the list under a key. A key that is not named may be a
// Run's in another spelling, so it costs the most.
func entryBytes(key []byte) int64 {
	switch string(key) {
	case "bytes", "operations", "seconds", "transfer_seconds", "host", "counts", "up_to_seconds", "targets_used":
		return 8
	case "options", "warnings", "sweep", "access_sizes", "per_host", "summaries", "notes", "saves", "loads":
		return 128
	default:
		return 2048
	}
}

func (e *expansion) Write(text []byte) (int, error) {
	const longestKey, deepest = 32, 10_000 // The decoder refuses anything deeper.
	for _, c := range text {
		switch {
		case e.inString:
			e.inString, e.escaped = e.escaped || c != '"', !e.escaped && c == '\\'
			if e.inString && len(e.key) < longestKey {
				e.key = append(e.key, c)
			}
		case c == '"':
			e.inString, e.key = true, e.key[:0]
		case c == '{':
			e.open = append(e.open, 0)
		case c == '[':
			e.open = append(e.open, entryBytes(e.key))
		case len(e.open) == 0:
		case c == ',':
			e.bytes += e.open[len(e.open)-1]
		case c == ']' || c == '}':
			e.open = e.open[:len(e.open)-1]
		}
	}
	if e.bytes > expansionLimit || len(e.open) > deepest {
		return len(text), errExpands
	}
	return len(text), nil
}
