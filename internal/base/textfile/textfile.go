// Package textfile reads the text files that users write, however their editor saved them.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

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
	err = oserror.Cause(err)
	if err != nil {
		return nil, exit.Usagef("cannot read %s: %w", path, err)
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

// Clean returns text as UTF-8 with LF line ends and no byte order mark. It takes
// UTF-8, UTF-16 with a mark, and Windows-1252.
func Clean(data []byte) ([]byte, error) {
	var err error
	if bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
		data, err = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(data)
	} else if !utf8.Valid(data) {
		data, err = charmap.Windows1252.NewDecoder().Bytes(bytes.TrimPrefix(data, []byte("\ufeff")))
	}
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("it is not text: save it as UTF-8")
	}
	data = bytes.TrimLeft(data, "\ufeff")
	data = bytes.TrimSuffix(data, []byte{0x1a}) // DOS's end-of-file mark
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(data, []byte("\r"), []byte("\n")), nil
}
