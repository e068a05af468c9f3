package striping

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/units"
)

// Lustre's layout records are packed, in the host's byte order.
const (
	magicPlain     = 0x0BD10BD0
	magicPool      = 0x0BD30BD0
	magicList      = 0x0BD50BD0
	magicComposite = 0x0BD60BD0
	magicForeign   = 0x0BD70BD0

	patternRAID0       = 0x1
	patternParity      = 0x4
	patternMDT         = 0x100
	patternOverstriped = 0x200
	patternCompressed  = 0x800

	flagExtension  = 0x40
	flagParity     = 0x80
	flagCompressed = 0x100
	mirrorShift    = 16
	mirrorMask     = 0x7FFF
	anyTarget      = 0xFFFF // 0 would pin the file to OST 0

	// maxRecordBytes is the kernel's limit on an extended attribute.
	maxRecordBytes = 65536
)

type plainHeader struct {
	Magic, Pattern uint32
	_              [16]byte // the file's id
	StripeBytes    uint32
	Count          int16
	FirstTarget    uint16
}

type poolField [16]byte

type stripeEntry struct {
	_      [20]byte // the object's id and generation
	Target uint32
}

type compositeHeader struct {
	Magic, Bytes          uint32
	_                     [6]byte // generation and flags
	Entries, ExtraMirrors uint16
	_                     [14]byte
}

type componentEntry struct {
	ID, Flags     uint32
	Start, End    int64
	Offset, Bytes uint32 // of the component's plain record, within the whole
	_             [16]byte
}

// Encode returns the bytes that ask Lustre for the layout.
func (l Layout) Encode() ([]byte, error) {
	if err := l.validate(); err != nil {
		return nil, err
	}
	if !l.Progressive {
		return l.Components[0].encode(), nil
	}
	offset := binary.Size(compositeHeader{}) + len(l.Components)*binary.Size(componentEntry{})
	var entries, bodies []byte
	for _, component := range l.Components {
		body := component.encode()
		entries = appendRecord(entries, componentEntry{
			Start: component.Start, End: component.End, Offset: uint32(offset + len(bodies)), Bytes: uint32(len(body)),
		})
		bodies = append(bodies, body...)
	}
	total := offset + len(bodies)
	if total > maxRecordBytes {
		return nil, exit.Usagef("the layout takes %d bytes, above the limit of %d: list fewer OSTs", total, maxRecordBytes)
	}
	header := appendRecord(nil, compositeHeader{Magic: magicComposite, Bytes: uint32(total), Entries: uint16(len(l.Components))})
	return append(append(header, entries...), bodies...), nil
}

func (c Component) encode() []byte {
	header := plainHeader{
		Magic: magicPlain, Pattern: patternRAID0,
		StripeBytes: uint32(c.StripeBytes), Count: int16(c.Count), FirstTarget: anyTarget,
	}
	switch {
	case c.OnMDT:
		header.Pattern = patternMDT
	case c.Overstriped:
		header.Pattern |= patternOverstriped
	}
	if named := c.namedTargets(); len(named) > 0 {
		header.FirstTarget = uint16(named[0])
	}
	switch {
	case len(c.Targets) > 0:
		header.Magic = magicList
	case c.Pool != "":
		header.Magic = magicPool
	default:
		return appendRecord(nil, header)
	}
	var pool poolField
	_, name := splitPool(c.Pool)
	copy(pool[:], name)
	record := append(appendRecord(nil, header), pool[:]...)
	for _, target := range c.Targets {
		record = appendRecord(record, stripeEntry{Target: uint32(target)})
	}
	return record
}

type record interface {
	plainHeader | poolField | stripeEntry | compositeHeader | componentEntry
}

func appendRecord[R record](data []byte, value R) []byte {
	data, _ = binary.Append(data, binary.NativeEndian, value) // It fails only for types of no fixed size.
	return data
}

// take reads a record from the front of data.
func take[R record](data *[]byte) (R, error) {
	var value R
	used, err := binary.Decode(*data, binary.NativeEndian, &value)
	if err != nil {
		return value, errors.New("the layout is cut short")
	}
	*data = (*data)[used:]
	return value, nil
}

// decode reads the bytes of a Lustre layout: a request, or the attribute lustre.lov.
func decode(data []byte) (Layout, error) {
	if len(data) > maxRecordBytes {
		return Layout{}, fmt.Errorf("a layout has at most %d bytes, not %d", maxRecordBytes, len(data))
	}
	if magicOf(data) == magicComposite {
		return decodeComposite(data)
	}
	if magicOf(data) == magicForeign {
		return Layout{Foreign: true}, nil
	}
	component, err := decodePlain(data)
	if err != nil {
		return Layout{}, err
	}
	component.End = EOF
	return Layout{Components: []Component{component}}, nil
}

func magicOf(data []byte) uint32 {
	if len(data) < 4 {
		return 0
	}
	return binary.NativeEndian.Uint32(data)
}

func decodeComposite(data []byte) (Layout, error) {
	rest := data
	header, err := take[compositeHeader](&rest)
	if err != nil {
		return Layout{}, err
	}
	if header.Entries == 0 {
		return Layout{}, errors.New("the layout has no components")
	}
	layout := Layout{Progressive: true, Mirrored: header.ExtraMirrors > 0}
	unclaimed := int64(len(data)) // This budget keeps entries that share a body from multiplying it.
	for range header.Entries {
		entry, err := take[componentEntry](&rest)
		if err != nil {
			return Layout{}, err
		}
		from, to := int64(entry.Offset), int64(entry.Offset)+int64(entry.Bytes)
		if unclaimed -= to - from; to > int64(len(data)) || unclaimed < 0 || entry.Start < 0 {
			return Layout{}, errors.New("a component lies outside the layout")
		}
		if magicOf(data[from:to]) == magicForeign {
			return Layout{Foreign: true}, nil
		}
		component, err := decodePlain(data[from:to])
		if err != nil {
			return Layout{}, err
		}
		component.Start, component.End = entry.Start, max(entry.End, EOF)
		component.Mirror = int(entry.ID >> mirrorShift & mirrorMask)
		component.Compressed = component.Compressed || entry.Flags&flagCompressed != 0
		component.Parity = component.Parity || entry.Flags&flagParity != 0
		if component.Extension = entry.Flags&flagExtension != 0; component.Extension {
			component.StripeBytes *= units.KiB
		}
		layout.Components = append(layout.Components, component)
	}
	return layout, nil
}

func decodePlain(data []byte) (Component, error) {
	header, err := take[plainHeader](&data)
	if err != nil {
		return Component{}, err
	}
	if header.Magic != magicPlain && header.Magic != magicPool && header.Magic != magicList {
		return Component{}, fmt.Errorf("unknown kind of layout, with magic 0x%08X", header.Magic)
	}
	pattern := header.Pattern & math.MaxUint16 // The upper bits hold state.
	if pattern&^(patternRAID0|patternParity|patternMDT|patternOverstriped|patternCompressed) != 0 {
		return Component{}, fmt.Errorf("unknown striping pattern %#x", pattern)
	}
	c := Component{
		Count: int(header.Count), StripeBytes: int64(header.StripeBytes),
		OnMDT: pattern&patternMDT != 0, Overstriped: pattern&patternOverstriped != 0,
		Compressed: pattern&patternCompressed != 0, Parity: pattern&patternParity != 0,
	}
	if header.Magic != magicPlain {
		pool, err := take[poolField](&data)
		if err != nil {
			return Component{}, err
		}
		name, _, _ := bytes.Cut(pool[:], []byte{0})
		c.Pool = string(name)
	}
	hasStripes := len(data) > 0
	for hasStripes && len(c.Targets) < c.Count {
		entry, err := take[stripeEntry](&data)
		if err != nil {
			return Component{}, err
		}
		c.Targets = append(c.Targets, int(entry.Target))
	}
	// Beside stripes the field is not the first target: older clients leave 0 in it.
	if header.FirstTarget != anyTarget && len(c.Targets) == 0 && !c.OnMDT {
		c.FirstTarget = new(int(header.FirstTarget))
	}
	return c, nil
}
