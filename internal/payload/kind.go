package payload

import (
	"errors"
	"strings"
)

// Kind names a pattern. The first four have IOR's numbers.
type Kind int

// The kinds.
const (
	Timestamp Kind = iota
	Offset
	Incompressible
	Random
	Unique
)

var kindNames = [...]string{"timestamp", "offset", "incompressible", "random", "unique"}

// ParseKind reads the value of -l. As in IOR, only the first letter counts.
func ParseKind(text string) (Kind, error) {
	lower := strings.ToLower(text)
	for kind, name := range kindNames {
		if strings.HasPrefix(lower, name[:1]) {
			return Kind(kind), nil
		}
	}
	return 0, errors.New("not a data pattern: use timestamp, offset, incompressible, random or unique")
}

func (k Kind) String() string { return kindNames[k] }

// Reducible reports whether storage can compress or deduplicate the pattern.
// IOR's "incompressible" repeats one word, so it is reducible too.
func (k Kind) Reducible() bool { return k < Random }
