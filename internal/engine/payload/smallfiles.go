package payload

import "bytes"

// MaxSmallFiles bounds the files of one task, so that each has a number of its own in unique data.
const MaxSmallFiles = 1 << 40

// SmallFiles is the content of one task's files in mdtest, each of which is a single transfer.
// IOR's patterns take the item's number as their offset, and end a file that is not whole words
// with bytes that hold their own positions. Its methods do not allocate, unless data is bad.
type SmallFiles struct {
	ior     Pattern // nil for unique data
	unique  unique
	task    uint64
	scratch []byte
}

// SmallFile tells one file from the task's others.
type SmallFile struct {
	Number int64 // in its name
	Serial int64 // differs also between trees that have the same names
}

// NewSmallFiles returns the content of files of up to size bytes.
func NewSmallFiles(kind Kind, signature int32, iteration, task int, size int64) *SmallFiles {
	files := &SmallFiles{task: uint64(task)}
	files.unique.seed = uint64(iteration)<<32 | uint64(uint32(signature))
	if kind != Unique {
		files.ior = IOR(kind, signature, task)
	}
	if kind != Unique && size%wordBytes != 0 {
		files.scratch = make([]byte, size+wordBytes)
	}
	return files
}

// Constant reports that all the files are alike, so that Fill need not follow Prime.
func (s *SmallFiles) Constant() bool { return s.ior != nil && s.ior.Constant() }

// Prime readies a buffer for any number of Fills.
func (s *SmallFiles) Prime(buffer []byte) {
	if s.ior == nil {
		return
	}
	s.ior.Prime(buffer)
	for at := len(buffer) &^ (wordBytes - 1); at < len(buffer); at++ {
		buffer[at] = byte(at)
	}
}

func (s *SmallFiles) pattern(file SmallFile) (_ Pattern, offset int64) {
	if s.ior != nil {
		return s.ior, file.Number
	}
	s.unique.file = s.task*MaxSmallFiles + uint64(file.Serial)
	s.unique.stream = streamOf(s.unique.seed, s.unique.file)
	return &s.unique, 0
}

// Fill makes a primed buffer hold a file.
func (s *SmallFiles) Fill(buffer []byte, file SmallFile) {
	pattern, offset := s.pattern(file)
	pattern.Fill(buffer, offset)
}

// Check compares the start of a file. Found is "" for good data, and otherwise says what stands at the index.
func (s *SmallFiles) Check(data []byte, file SmallFile) (index int, found string) {
	pattern, offset := s.pattern(file)
	if index = pattern.Check(data, offset); index >= 0 {
		return index, pattern.Explain(data, offset, index)
	}
	whole := len(data) &^ (wordBytes - 1)
	if s.ior == nil || whole == len(data) || holdPositions(data[whole:], whole) {
		return 0, ""
	}
	// The file may be longer than what was read, and its last bytes then start a word.
	longer := s.scratch[:whole+wordBytes]
	pattern.Prime(longer)
	if pattern.Fill(longer, offset); bytes.HasPrefix(longer, data) {
		return 0, ""
	}
	return whole, "damaged bytes"
}

func holdPositions(tail []byte, start int) bool {
	for i, got := range tail {
		if got != byte(start+i) {
			return false
		}
	}
	return true
}

// SignaturesIn returns the signatures that the start of task 0's file may have been made with.
// The incompressible and random patterns do not show theirs.
func SignaturesIn(data []byte) (signatures []int32) {
	if found, ok := identify(data); ok {
		signatures = append(signatures, int32(found.seed))
	}
	if len(data) >= 2*wordBytes { // The first word may be a stamp.
		signatures = append(signatures, int32(le.Uint64(data[wordBytes:])-1))
	}
	return signatures
}
