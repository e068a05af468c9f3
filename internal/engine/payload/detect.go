package payload

const (
	// IdentifyBytes is the least unique data that tells where it belongs.
	IdentifyBytes = keyBytes
	// ProbeBytes is enough of a transfer to tell IOR's patterns apart: it reaches past the second stamp.
	ProbeBytes = 2 * blockBytes
)

// UniqueFile returns the file number that unique data was made with, whatever its seed.
// It is false for any other data, and for less than IdentifyBytes.
func UniqueFile(data []byte) (file uint64, ok bool) {
	found, ok := identify(data)
	return found.file, ok
}

// IORKind returns which of IOR's patterns a task wrote with this signature, given the
// start of its transfer at a file offset.
func IORKind(data []byte, offset int64, signature int32, task int) (kind Kind, ok bool) {
	for kind = Timestamp; kind < Unique && len(data) >= wordBytes; kind++ {
		if IOR(kind, signature, task).Check(data, offset) < 0 {
			return kind, true
		}
	}
	return Timestamp, false
}
