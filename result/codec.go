package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/mlior/mlior/internal/atomicfile"
)

// sizeLimit is far above a sweep of ten thousand points.
const sizeLimit = 1 << 30

// ErrForeign marks a file that is not an mlior result at all.
var ErrForeign = errors.New("not an mlior result file")

// ReadFile reads a result file of this version or an older one.
func ReadFile(path string) (*File, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	file, err := Decode(source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// Decode reads a result. Its error says whether the input is foreign, cut short or too new.
func Decode(source io.Reader) (*File, error) {
	data, err := readObject(source)
	if err != nil {
		return nil, err
	}
	var head struct {
		Format  json.RawMessage `json:"format"`
		Version int             `json:"version"`
	}
	err = json.Unmarshal(data, &head)
	switch {
	case err != nil && bytes.Contains(data, []byte(`"`+Format+`"`)):
		return nil, fmt.Errorf("the result is truncated or damaged: %w", err)
	case err != nil || string(head.Format) != `"`+Format+`"`:
		return nil, ErrForeign
	case head.Version > Version:
		return nil, fmt.Errorf("the result has version %d, and this mlior reads up to version %d: use a newer mlior", head.Version, Version)
	case head.Version < 1:
		return nil, errors.New("the result is damaged: it has no version")
	}
	file := &File{}
	if err := json.Unmarshal(data, file); err != nil {
		return nil, fmt.Errorf("the result is damaged: %w", err)
	}
	return file, nil
}

// readObject gives up on anything but a JSON object at its first bytes, so that
// naming a huge data file by mistake costs nothing.
func readObject(source io.Reader) ([]byte, error) {
	head, err := io.ReadAll(io.LimitReader(source, 4096))
	if err != nil {
		return nil, err
	}
	head = bytes.TrimLeft(head, "\ufeff \t\r\n")
	if !bytes.HasPrefix(head, []byte("{")) {
		return nil, ErrForeign
	}
	data, err := io.ReadAll(io.MultiReader(bytes.NewReader(head), io.LimitReader(source, sizeLimit)))
	if err == nil && len(data) > sizeLimit {
		err = errors.New("the file is larger than the limit of 1 GiB for a result")
	}
	return data, err
}

// Encode returns the file as JSON, indented but with each list of numbers on one line.
func (f *File) Encode() ([]byte, error) {
	compact, err := json.Marshal(f)
	if err != nil {
		return nil, err
	}
	return indent(compact), nil
}

// Save replaces path atomically and durably.
func (f *File) Save(path string) error {
	data, err := f.Encode()
	if err == nil {
		err = atomicfile.Write(path, data, true)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// indent differs from json.Indent in leaving lists of numbers alone: a line for each
// would triple the size of a run with many ranks.
func indent(compact []byte) []byte {
	out := make([]byte, 0, 2*len(compact))
	depth := 0
	newline := func() {
		out = append(out, '\n')
		for range depth {
			out = append(out, ' ')
		}
	}
	for at := 0; at < len(compact); at++ {
		if length := unbrokenLength(compact[at:]); length > 0 {
			out = append(out, compact[at:at+length]...)
			at += length - 1
			continue
		}
		if compact[at] == '}' || compact[at] == ']' {
			depth--
			newline()
		}
		out = append(out, compact[at])
		switch compact[at] {
		case '{', '[':
			depth++
			newline()
		case ',':
			newline()
		case ':':
			out = append(out, ' ')
		}
	}
	return append(out, '\n')
}

// unbrokenLength returns the length of the string or the list of numbers that starts
// valid JSON text, or 0 if it starts with something else.
func unbrokenLength(text []byte) int {
	switch text[0] {
	case '"':
		for at := 1; ; at++ {
			switch text[at] {
			case '\\':
				at++
			case '"':
				return at + 1
			}
		}
	case '[':
		if end := 1 + bytes.IndexAny(text[1:], `[]{"`); text[end] == ']' {
			return end + 1
		}
	}
	return 0
}
