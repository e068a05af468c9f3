package payload

import (
	"bytes"
	"regexp"
)

// Just enough of HDF5's file format to tell IOR's files from a user's: the version-0
// superblock and version-1 trees and headers, which the library writes by default.
// Anything else in the file makes it a user's.

const (
	superblockBytes = 96
	nodeHeadBytes   = 24
	symbolBytes     = 40
	groupKeyBytes   = 8
	chunkKeyBytes   = 24
	deepestTree     = 5
	structureBytes  = 4096 // holds any one node or header of IOR's
	datasetSpacing  = 1 << 48
)

// The messages in the header of one of IOR's datasets.
const (
	messageNone      = 0x00
	messageDataspace = 0x01
	messageDatatype  = 0x03
	messageFill      = 0x05
	messageLayout    = 0x08
	messageModified  = 0x12
)

var (
	hdf5Signature = []byte("\x89HDF\r\n\x1a\n")
	datasetName   = regexp.MustCompile(`^Dataset-\d{4}\.\d{4,}\x00`)
)

// structure is a piece of metadata. Reading past its end gives zeros.
type structure []byte

func (s structure) number(at, size int) int64 {
	var word [wordBytes]byte
	if at+size <= len(s) {
		copy(word[:], s[at:at+size])
	}
	return int64(le.Uint64(word[:]))
}

func (s structure) address(at int) int64 { return s.number(at, wordBytes) }

type hdf5File struct {
	*source
	survey survey
	names  int64 // where the root group's names are
	base   int64 // keeps the offsets of successive datasets apart
}

func (s *source) structureAt(address int64) structure {
	return bytes.Clone(s.read(address, structureBytes))
}

// isIORsHDF5 reports whether the file holds IOR's datasets, with benchmark data, and no more.
func (s *source) isIORsHDF5(clues clues) bool {
	clues.vouched = true
	super := s.structureAt(0)
	root, heap := s.structureAt(super.address(64)), s.structureAt(super.address(88))
	plain := super.number(8, 1) == 0 && super.number(13, 2) == 0x0808 && super.address(40) == s.size
	if !plain || root.number(2, 2) != 1 || !bytes.HasPrefix(heap, []byte("HEAP")) {
		return false
	}
	h := hdf5File{source: s, survey: survey{clues: clues}, names: heap.address(24)}
	return h.walk(super.address(80), groupKeyBytes, deepestTree, h.symbols) && h.survey.convinced()
}

// walk visits the first and last leaf under each node of a tree. Names are in order,
// so one that is not IOR's shows at either end.
func (h *hdf5File) walk(address int64, keyBytes int, deepest int64, visit func(key structure, leaf int64) bool) bool {
	node := h.structureAt(address)
	level, children := node.number(5, 1), int(node.number(6, 2))
	entryBytes := keyBytes + wordBytes
	if !bytes.HasPrefix(node, []byte("TREE")) || level > deepest || nodeHeadBytes+children*entryBytes > len(node) {
		return false
	}
	for child := 0; child < children; child = max(child+1, children-1) {
		entry := node[nodeHeadBytes+child*entryBytes:]
		if level > 0 && !h.walk(entry.address(keyBytes), keyBytes, level-1, visit) || level == 0 && !visit(entry, entry.address(keyBytes)) {
			return false
		}
	}
	return true
}

func (h *hdf5File) symbols(_ structure, address int64) bool {
	const most = 8
	node := h.structureAt(address)
	if !bytes.HasPrefix(node, []byte("SNOD")) || node.number(6, 2) > most {
		return false
	}
	for i := range int(node.number(6, 2)) {
		at := wordBytes + i*symbolBytes
		if !datasetName.Match(h.read(h.names+node.address(at), symbolBytes)) || !h.dataset(h.structureAt(node.address(at+wordBytes))) {
			return false
		}
		h.base += datasetSpacing
	}
	return true
}

func (h *hdf5File) dataset(header structure) bool {
	var layout structure
	for at, left := 16, header.number(2, 2); left > 0 && at+wordBytes < len(header); left-- {
		switch header.number(at, 2) {
		case messageLayout:
			layout = header[at+wordBytes:]
		case messageNone, messageDataspace, messageDatatype, messageFill, messageModified:
		default:
			return false
		}
		at += wordBytes + int(header.number(at+2, 2))
	}
	const contiguous, chunked = 0x0103, 0x0203 // class and version
	switch layout.number(0, 2) {
	case contiguous:
		return h.extent(layout.address(2), layout.address(10), 0)
	case chunked:
		return h.walk(layout.address(3), chunkKeyBytes, deepestTree, func(key structure, chunk int64) bool {
			return h.extent(chunk, key.number(0, 4), key.address(8)*wordBytes)
		})
	}
	return false
}

func (h *hdf5File) extent(address, length, inDataset int64) bool {
	return address >= superblockBytes && length >= 0 && length <= h.size-address && h.sample(&h.survey, address, length, h.base+inDataset)
}
