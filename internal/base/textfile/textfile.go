// Package textfile reads the text files that users write, however their editor saved them.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/oserror"
	"github.com/mlior/mlior/internal/base/units"
)

// Limit is the largest script, job file or model config, in bytes.
const Limit = 4 * units.MiB

// Read returns a file of at most Limit bytes as Clean leaves it. Its errors are
// bad input, and name the file.
func Read(path string) ([]byte, error) {
	data, err := read(path)
	if err != nil {
		return nil, exit.Usagef("cannot read %s: %w", path, oserror.Cause(err))
	}
	return data, nil
}

func read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, Limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > Limit {
		return nil, fmt.Errorf("it is larger than the limit of %s", units.Bytes(Limit))
	}
	return Clean(data)
}

// Clean returns text with LF line ends and no byte order mark. Text with a UTF-16 mark
// becomes UTF-8. Other bytes stay as they are, even if they are not valid UTF-8.
func Clean(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("it is not text: save it as UTF-8")
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff")) // A converted file may have two marks.
	data = bytes.TrimSuffix(data, []byte{0x1a})     // DOS ends a file with this byte.
	if !bytes.Contains(data, []byte("\r")) {        // This spares a large log two copies.
		return data, nil
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(data, []byte("\r"), []byte("\n")), nil
}
