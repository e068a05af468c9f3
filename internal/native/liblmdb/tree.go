package liblmdb

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"runtime/debug"
	"sort"

	"golang.org/x/sys/unix"
)

// These describe LMDB 0.9's pages on a 64-bit, little-endian machine. Names ending in At are offsets.
// LMDB 1.0 puts a transaction's number after the page's own, which moves all the rest by txnBytes, and
// it counts a page's offsets from the end of its header.
const (
	txnBytes = 8

	pageFlagsAt, pageLowerAt, pageHeader = 10, 12, 16
	branchPage, leafPage                 = 1, 2

	nodeFlagsAt, nodeKeySizeAt, nodeHeader = 4, 6, 8
	bigValueNode                           = 1

	metaMagic                               = 0xbeefc0de
	metaPageSizeAt, metaFlagsAt, metaRootAt = 40, 92, 128
	metaLastAt, metaTxnAt, metaSize         = 136, 144, 152

	smallestPage, largestPage, deepestTree = 512, 64 << 10, 32
)

var le = binary.LittleEndian

// tree is a second map of a database. The library trusts its pages, and a damaged one or
// a failed read would crash the process there. So each path is checked here first.
type tree struct {
	file                 []byte
	pageSize, root, last uint64
	shift                int       // txnBytes in a file of LMDB 1.0
	sound                [4]uint64 // by depth, one more than the last page that passed, so that the top is checked once
}

func damagedAt(offset uint64, what string) error {
	return fmt.Errorf("%w: corrupt record at offset %d: %s", ErrDamaged, offset, what)
}

func mapTree(path string) (t tree, err error) {
	file, err := os.Open(path)
	if err != nil {
		return t, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return t, err
	}
	if info.Size() > 0 {
		if t.file, err = unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED); err != nil {
			return t, err
		}
		_ = unix.Madvise(t.file, unix.MADV_RANDOM)
	}
	if err = t.readMeta(); err != nil {
		t.unmap()
	}
	return t, err
}

func (t *tree) unmap() {
	if t.file != nil {
		_ = unix.Munmap(t.file)
		t.file = nil
	}
}

// catchFault, deferred, turns a failed read of the map into an error.
func catchFault(before bool, err *error) {
	debug.SetPanicOnFault(before)
	if failure := recover(); failure != nil {
		if _, fault := failure.(interface{ Addr() uintptr }); !fault {
			panic(failure)
		}
		*err = unix.EIO
	}
}

// Copy copies from a value that Get returned, and reports a failed read as an error.
func Copy(to, value []byte) (n int, err error) {
	defer catchFault(debug.SetPanicOnFault(true), &err)
	return copy(to, value), nil
}

// readMeta takes the later of the two pages that open the file.
func (t *tree) readMeta() (err error) {
	defer catchFault(debug.SetPanicOnFault(true), &err)
	size := uint64(len(t.file))
	truncated := fmt.Errorf("the file is truncated: there is no data at offset %d", size)
	if size >= metaSize && le.Uint32(t.file[pageHeader+txnBytes:]) == metaMagic {
		t.shift = txnBytes
	}
	var txn uint64
	for page := range uint64(2) {
		start := page * t.pageSize
		if start+uint64(t.shift)+metaSize > size {
			return truncated
		}
		meta := t.file[start:][t.shift:]
		pageSize := uint64(le.Uint32(meta[metaPageSizeAt:]))
		plain := le.Uint32(meta[pageHeader:]) == metaMagic && le.Uint16(meta[metaFlagsAt:]) == 0
		if !plain || pageSize < smallestPage || pageSize > largestPage || (page == 1 && pageSize != t.pageSize) {
			return damagedAt(start, "it is not the header of a plain LMDB database")
		}
		if t.pageSize = pageSize; page == 0 || le.Uint64(meta[metaTxnAt:]) > txn {
			txn, t.root, t.last = le.Uint64(meta[metaTxnAt:]), le.Uint64(meta[metaRootAt:]), le.Uint64(meta[metaLastAt:])
		}
	}
	if t.last >= size/t.pageSize {
		return truncated
	}
	return nil
}

type page struct {
	bytes []byte
	shift int
}

func (p page) field(at int) int { return int(le.Uint16(p.bytes[p.shift+at:])) }

// offset reads a field that holds a place in the page.
func (p page) offset(at int) int {
	if p.shift > 0 {
		return p.field(at) + p.shift + pageHeader
	}
	return p.field(at)
}

func (p page) nodes() int        { return (p.offset(pageLowerAt) - p.shift - pageHeader) / 2 }
func (p page) node(i int) []byte { return p.bytes[p.offset(pageHeader+2*i):] }

func keyOf(node []byte) []byte { return node[nodeHeader:][:le.Uint16(node[nodeKeySizeAt:])] }

// sound reports whether the page is the one of that number, with its keys inside it and in order.
func (p page) sound(number uint64) bool {
	kind, size := p.field(pageFlagsAt), len(p.bytes)
	least := 1
	if kind == branchPage {
		least = 2
	}
	if le.Uint64(p.bytes) != number || (kind != branchPage && kind != leafPage) || p.nodes() < least || p.offset(pageLowerAt) > size {
		return false
	}
	for i := range p.nodes() {
		at := p.offset(pageHeader + 2*i)
		if at+nodeHeader > size || at+nodeHeader+int(le.Uint16(p.bytes[at+nodeKeySizeAt:])) > size {
			return false
		}
		if i >= least && bytes.Compare(keyOf(p.node(i-1)), keyOf(p.node(i))) >= 0 { // A branch's first key is unused.
			return false
		}
	}
	return true
}

// check follows the path to a key as the library will, and returns the offset of its value.
func (t *tree) check(key []byte) (offset int64, err error) {
	defer catchFault(debug.SetPanicOnFault(true), &err)
	number, start := t.root, uint64(0)
	for depth := range deepestTree {
		if number > t.last {
			break
		}
		start = number * t.pageSize
		p, known := page{t.file[start:][:t.pageSize], t.shift}, &t.sound[min(depth, len(t.sound)-1)]
		if *known != number+1 && !p.sound(number) {
			break
		}
		*known = number + 1
		after := 1 + sort.Search(p.nodes()-1, func(i int) bool { return bytes.Compare(keyOf(p.node(i+1)), key) > 0 })
		node := p.node(after - 1)
		if p.field(pageFlagsAt) == leafPage {
			return t.valueOf(node, start+t.pageSize-uint64(len(node)), key)
		}
		number = uint64(le.Uint32(node)) | uint64(le.Uint16(node[nodeFlagsAt:]))<<32
	}
	return 0, damagedAt(start, "the page is not sound")
}

func (t *tree) valueOf(node []byte, start uint64, key []byte) (int64, error) {
	if !bytes.Equal(keyOf(node), key) {
		return 0, damagedAt(start, fmt.Sprintf("key %s is not there", key))
	}
	size, rest, flags := uint64(le.Uint32(node)), node[nodeHeader+len(key):], le.Uint16(node[nodeFlagsAt:])
	switch {
	case flags == 0 && size <= uint64(len(rest)):
		return int64(start) + int64(nodeHeader+len(key)), nil
	case flags == bigValueNode && len(rest) >= 8 && le.Uint64(rest) <= t.last:
		if offset := le.Uint64(rest)*t.pageSize + pageHeader + uint64(t.shift); offset+size <= uint64(len(t.file)) {
			return int64(offset), nil
		}
	}
	return 0, damagedAt(start, "its value lies outside the file")
}
