// Package catalog holds what must be known of each of many files or samples, in a few
// flat arrays that ranks can share without decoding them.
package catalog

import (
	"encoding/binary"
	"fmt"
)

// MaxEntries bounds a catalog, which takes about 20 bytes an entry beside the names.
const MaxEntries = 50_000_000

// ErrFull is returned in place of an entry past MaxEntries.
var ErrFull = fmt.Errorf("it has more than the %d files or samples that mlior can list; use a part of it", MaxEntries)

// width is that of a Column's numbers: enough for 256 TiB.
const width = 6

// Column is a list of numbers from 0 to 2^48.
type Column []byte

// MaxValue is the largest number in a Column.
const MaxValue = 1<<(8*width) - 1

// Len is the number of entries.
func (c Column) Len() int64 { return int64(len(c) / width) }

// At returns an entry.
func (c Column) At(i int64) int64 {
	entry := c[i*width:][:width]
	return int64(binary.LittleEndian.Uint32(entry)) | int64(binary.LittleEndian.Uint16(entry[4:]))<<32
}

// Add appends an entry.
func (c *Column) Add(value int64) {
	*c = binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint32(*c, uint32(value)), uint16(value>>32))
}

// Catalog is a table whose unused columns are empty.
type Catalog struct {
	text, ends Column // the names, back to back, and where each ends

	Offsets, Sizes, Checksums Column // per sample
	Compressed                Column // per sample of a zip, or per shard of a user's: its deflated size, or 0 if it is stored
	// Firsts and Starts hold, for each part and for the end, the samples and the sample bytes before it.
	Firsts, Starts Column
}

// AddName appends a name.
func (c *Catalog) AddName(name string) {
	c.text = append(c.text, name...)
	c.ends.Add(int64(len(c.text)))
}

// Names is the number of names.
func (c *Catalog) Names() int64 { return c.ends.Len() }

// NameBytes returns a name without copying it.
func (c *Catalog) NameBytes(i int64) []byte {
	if i == 0 {
		return c.text[:c.ends.At(0)]
	}
	return c.text[c.ends.At(i-1):c.ends.At(i)]
}

// Name returns a name.
func (c *Catalog) Name(i int64) string { return string(c.NameBytes(i)) }

// Share replaces each column by what broadcast returns for it.
func (c *Catalog) Share(broadcast func([]byte) []byte) {
	for _, column := range []*Column{&c.text, &c.ends, &c.Offsets, &c.Sizes, &c.Checksums, &c.Compressed, &c.Firsts, &c.Starts} {
		*column = broadcast(*column)
	}
}
