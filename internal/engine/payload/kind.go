package payload

import (
	"errors"
	"math/bits"
	"strings"

	"github.com/mlior/mlior/internal/target"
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

// Reducible reports whether storage can compress or deduplicate a task's data in a file
// of this geometry. IOR's "incompressible" repeats one word, so it is reducible too.
func (k Kind) Reducible(g target.Geometry) bool {
	if k != Random {
		return k != Unique
	}
	perBlock, segmentBytes := g.BlockBytes/g.TransferBytes, int64(g.Tasks)*g.BlockBytes
	return perBlock*g.Segments > distinctSeeds(g.TransferBytes) || g.Segments > distinctSeeds(segmentBytes)
}

// randomPeriod is the distance at which a task's random transfers are the same again:
// their offset seeds rand_r, which uses only the low 27 bits.
const randomPeriod int64 = 1 << 27

// distinctSeeds returns how many different random transfers lie at the multiples of a stride.
func distinctSeeds(stride int64) int64 {
	return max(1, randomPeriod>>bits.TrailingZeros64(uint64(stride)))
}
