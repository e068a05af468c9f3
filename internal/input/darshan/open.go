package darshan

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mlior/mlior/internal/base/exit"
	"github.com/mlior/mlior/internal/base/plain"
	"github.com/mlior/mlior/internal/base/shellwords"
	"github.com/mlior/mlior/internal/base/units"
)

const (
	parserProgram  = "darshan-parser"
	showIncomplete = "--show-incomplete"
	// Beyond its first 32 MiB, gzip data may expand by this much. Darshan's text expands some 30 times.
	freeExpansion = 32 * units.MiB
	maxExpansion  = 250
	// binaryMagic follows the eight bytes of a binary log's version, in either byte order.
	binaryMagic        = "\x37\x35\x64\x00\x00\x00\x00\x00"
	swappedBinaryMagic = "\x00\x00\x00\x00\x00\x64\x35\x37"
)

// Read reads a log: darshan-parser's text or a binary log, either perhaps in gzip.
// The path "-" stands for stdin. Errors are bad input, and name the file.
func Read(ctx context.Context, path string, stdin io.Reader) (*Log, error) {
	log, err := read(ctx, path, stdin)
	if pathError, ok := errors.AsType[*fs.PathError](err); ok && pathError.Path == path {
		err = pathError.Err
	}
	if path == "-" {
		path = "the standard input"
	}
	if err != nil {
		return nil, exit.Usagef("cannot use %s: %w", path, err)
	}
	return log, nil
}

func read(ctx context.Context, path string, source io.Reader) (*Log, error) {
	onDisk := "" // This is where darshan-parser could read the same bytes.
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && !strings.HasPrefix(path, "/dev/") {
			onDisk, _ = filepath.Abs(path) // An absolute path cannot be taken for an option.
		}
		source = file
	}
	input := bufio.NewReader(source)
	if begins(input, 0, "\x1f\x8b") {
		packed := &countingReader{Reader: input}
		unzipped, err := gzip.NewReader(packed)
		if err != nil {
			return nil, gzipError(err)
		}
		input, onDisk = bufio.NewReader(gzipReader{packed, &countingReader{Reader: unzipped}}), ""
	}
	if begins(input, 8, binaryMagic, swappedBinaryMagic) {
		return readBinary(ctx, path, onDisk, input)
	}
	return parse(transform.NewReader(input, unicode.BOMOverride(transform.Nop)))
}

func begins(input *bufio.Reader, offset int, marks ...string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool {
		head, err := input.Peek(offset + len(mark))
		return err == nil && string(head[offset:]) == mark
	})
}

type countingReader struct {
	io.Reader
	bytes int64
}

func (c *countingReader) Read(buffer []byte) (int, error) {
	n, err := c.Reader.Read(buffer)
	c.bytes += int64(n)
	return n, err
}

// gzipReader limits the expansion, and explains errors, which would otherwise be a bare "unexpected EOF".
type gzipReader struct{ packed, unzipped *countingReader }

func (g gzipReader) Read(buffer []byte) (int, error) {
	if g.unzipped.bytes > freeExpansion+maxExpansion*g.packed.bytes {
		return 0, fmt.Errorf("%w: its gzip data expands more than %d times; if it is a log, unpack it first", errTooLarge, maxExpansion)
	}
	n, err := g.unzipped.Read(buffer)
	if err != nil && err != io.EOF { //nolint:errorlint // readers return io.EOF itself
		err = gzipError(err)
	}
	return n, err
}

func gzipError(err error) error {
	return fmt.Errorf("its gzip data is damaged or cut short (%w): copy it again", err)
}

func readBinary(ctx context.Context, path, onDisk string, input io.Reader) (*Log, error) {
	program, err := exec.LookPath(parserProgram)
	if err != nil {
		if onDisk == "" {
			path = "LOG.darshan"
		}
		return nil, fmt.Errorf("it is a binary log, and %s is not on PATH: load the site's darshan-util, or run %s > log.txt where it is installed (before Darshan 3.3, without the option) and give mlior log.txt",
			parserProgram, shellwords.Join(parserProgram, showIncomplete, path))
	}
	if onDisk == "" { // darshan-parser seeks, so it cannot read a pipe.
		scratch, err := os.CreateTemp("", "mlior-*.darshan")
		if err != nil {
			return nil, err
		}
		defer os.Remove(scratch.Name())
		_, err = io.Copy(scratch, input)
		if err = errors.Join(err, scratch.Close()); err != nil {
			return nil, err
		}
		onDisk = scratch.Name()
	}
	return runParser(ctx, program, showIncomplete, onDisk)
}

func runParser(ctx context.Context, program string, args ...string) (*Log, error) {
	command := exec.CommandContext(ctx, program, args...)
	var complaints bytes.Buffer
	command.Stderr = &complaints
	text, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, err
	}
	log, parseError := parse(text)
	if errors.Is(parseError, errTooLarge) {
		_, _ = command.Process.Kill(), text.Close()
		_ = command.Wait() // It can only say that the parser was killed.
		return nil, parseError
	}
	_, _ = io.Copy(io.Discard, text) // Let the parser end by itself, so that its exit status means something.
	err = command.Wait()
	switch first, _, _ := strings.Cut(complaints.String(), "\n"); {
	case err == nil:
		return log, parseError
	case args[0] == showIncomplete && strings.Contains(first, showIncomplete): // Before 3.3 the parser lacks the option, and prints all that it has.
		return runParser(ctx, program, args[1:]...)
	default:
		return nil, fmt.Errorf("%s failed (%w): %s", parserProgram, err, plain.Shorten(plain.Line(strings.TrimSpace(complaints.String())), 400))
	}
}
