package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/mlior/mlior/internal/base/atomicfile"
	"github.com/mlior/mlior/internal/base/nulljson"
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
	data, err := io.ReadAll(io.TeeReader(io.MultiReader(bytes.NewReader(head), io.LimitReader(source, sizeLimit)), &expansion{}))
	if errors.Is(err, errExpands) && !bytes.Contains(data, []byte(`"`+Format+`"`)) {
		return nil, ErrForeign
	}
	if err == nil && len(data) > sizeLimit {
		err = errors.New("the file is larger than the limit of 1 GiB for a result")
	}
	return data, err
}

// Save replaces path atomically and durably.
func (f *File) Save(path string) error {
	data, err := nulljson.Marshal(f)
	if err == nil {
		err = atomicfile.Write(path, data, true)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
