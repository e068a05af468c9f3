// Package payload makes the data that mlior writes and checks the data that it reads.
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

// Pattern is the content of one file, or of one task's part of it. Its methods
// do not allocate. Use one Pattern per worker.
type Pattern interface {
	// Prime readies a buffer once, before the clock starts, for any number of Fills.
	Prime(buffer []byte)
	// Fill makes a primed buffer hold the transfer at this file offset.
	Fill(buffer []byte, offset int64)
	// Check returns the index of the first wrong byte of a transfer, or -1.
	Check(buffer []byte, offset int64) int
	// Explain says what stands at the index that Check returned: "zeros",
	// "data of another run". It may allocate.
	Explain(buffer []byte, offset int64, index int) string
	// Constant reports that Fill does nothing, so the loop need not call or time it.
	Constant() bool
}
