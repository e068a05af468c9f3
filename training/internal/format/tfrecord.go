package format

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"sync"
)

// A record is a length, its checksum, a tf.train.Example and the Example's checksum.
const (
	lengthBytes   = 8
	checksumBytes = 4
	recordHeader  = lengthBytes + checksumBytes
	exampleRoom   = 96 // more than an Example adds to a sample on either side
)

// castagnoli takes 0.2 ms to make, which commands that read no data set need not pay.
var castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })

// Checksum adds bytes to a CRC-32C.
func Checksum(sum uint32, p []byte) uint32 { return crc32.Update(sum, castagnoli(), p) }

func masked(sum uint32) uint32 { return (sum>>15 | sum<<17) + 0xa282ead8 }

func appendRecordHeader(out []byte, length int64) []byte {
	out = binary.LittleEndian.AppendUint64(out, uint64(length))
	return binary.LittleEndian.AppendUint32(out, masked(Checksum(0, out[len(out)-lengthBytes:])))
}

func parseRecordHeader(header []byte, offset int64) (length uint64, err error) {
	if masked(Checksum(0, header[:lengthBytes])) != binary.LittleEndian.Uint32(header[lengthBytes:]) {
		return 0, corrupt(offset, "its length does not match its checksum")
	}
	return binary.LittleEndian.Uint64(header), nil
}

// field appends the tag and length of a protocol buffer field of bytes.
func field(out []byte, number byte, length int64) []byte {
	return binary.AppendUvarint(append(out, number<<3|2), uint64(length))
}

func fieldBytes(length int64) int64 {
	var scratch [1 + binary.MaxVarintLen64]byte
	return int64(len(field(scratch[:0], 1, length))) + length
}

// exampleHead appends all of an Example that stands before the bytes of its "image" feature.
func exampleHead(out []byte, size int64) []byte {
	const key = "image"
	var scratch [exampleRoom]byte
	list := fieldBytes(size)
	feature := fieldBytes(list)
	entry := fieldBytes(int64(len(key))) + fieldBytes(feature)
	out = field(out, 1, fieldBytes(entry)+int64(len(sizeFeature(scratch[:0], size))))
	out = append(field(field(out, 1, entry), 1, int64(len(key))), key...)
	return field(field(field(out, 2, feature), 1, list), 1, size)
}

// sizeFeature appends the "size" feature, which ends the Example.
func sizeFeature(out []byte, size int64) []byte {
	const key = "size"
	var scratch [binary.MaxVarintLen64]byte
	number := binary.AppendUvarint(scratch[:0], uint64(size))
	list := fieldBytes(int64(len(number)))
	feature := fieldBytes(list)
	out = field(out, 1, fieldBytes(int64(len(key)))+fieldBytes(feature))
	out = append(field(out, 1, int64(len(key))), key...)
	return append(field(field(field(out, 2, feature), 3, list), 1, int64(len(number))), number...)
}

type recordEncoder struct {
	w       io.Writer
	size    int64
	sum     uint32
	scratch [recordHeader + exampleRoom]byte
}

func (e *recordEncoder) Begin(sample Sample) (io.Writer, error) {
	head, tail := TFRecord.Frame(sample.Size)
	out := appendRecordHeader(e.scratch[:0], head+sample.Size+tail-recordHeader-checksumBytes)
	out = exampleHead(out, sample.Size)
	e.size, e.sum = sample.Size, Checksum(0, out[recordHeader:])
	_, err := e.w.Write(out)
	return e, err
}

func (e *recordEncoder) Write(p []byte) (int, error) {
	e.sum = Checksum(e.sum, p)
	return e.w.Write(p)
}

func (e *recordEncoder) End() error {
	out := sizeFeature(e.scratch[:0], e.size)
	_, err := e.w.Write(binary.LittleEndian.AppendUint32(out, masked(Checksum(e.sum, out))))
	return err
}

func (*recordEncoder) Close() error { return nil }

type recordDecoder struct {
	window  *Window
	how     Decoding
	sum     uint32
	scratch [recordHeader + exampleRoom]byte
}

func (*recordDecoder) Reset() {}

func (d *recordDecoder) Decode(record Record, sink Sink) error {
	head, tail := int64(recordHeader), int64(checksumBytes)
	if !d.how.Foreign {
		head, tail = TFRecord.Frame(record.Size)
	}
	start := record.Offset - head
	d.window.position = start
	if _, err := d.window.Read(d.scratch[:head]); err != nil {
		return err
	}
	length, err := parseRecordHeader(d.scratch[:recordHeader], start)
	if err != nil {
		return err
	}
	if want := head + record.Size + tail - recordHeader - checksumBytes; length != uint64(want) {
		return corrupt(start, "it holds %d bytes, not %d", length, want)
	}
	d.sum = Checksum(0, d.scratch[recordHeader:head])
	if err := sink.Take(d, record); err != nil {
		return from(start, err)
	}
	end := d.scratch[:tail]
	if _, err := d.window.Read(end); err != nil {
		return err
	}
	stored := binary.LittleEndian.Uint32(end[tail-checksumBytes:])
	if d.how.Verify && masked(Checksum(d.sum, end[:tail-checksumBytes])) != stored {
		return corrupt(start, "its data does not match its CRC-32C")
	}
	return nil
}

func (d *recordDecoder) Read(p []byte) (int, error) {
	n, err := d.window.Read(p)
	if d.how.Verify {
		d.sum = Checksum(d.sum, p[:n])
	}
	return n, err
}

func scanRecords(file io.ReaderAt, size int64, found func(offset, size int64) error) error {
	rest := io.NewSectionReader(file, 0, size)
	buffered := bufio.NewReader(rest)
	var header [recordHeader]byte
	for offset := int64(0); offset < size; {
		room := size - offset - recordHeader - checksumBytes
		if room < 0 {
			return corrupt(offset, "the file ends inside it")
		}
		switch _, err := io.ReadFull(buffered, header[:]); {
		case errors.Is(err, io.EOF) && size == UnknownSize:
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			return corrupt(offset, "the file ends inside it, or inside the record before")
		case err != nil:
			return err
		}
		length, err := parseRecordHeader(header[:], offset)
		if err != nil {
			return err
		}
		if length > uint64(room) {
			return corrupt(offset, "the file ends inside it")
		}
		if err := found(offset+recordHeader, int64(length)); err != nil {
			return err
		}
		skip := int64(length) + checksumBytes
		offset += recordHeader + skip
		if skip <= int64(buffered.Buffered()) {
			_, _ = buffered.Discard(int(skip))
		} else {
			_, _ = rest.Seek(offset, io.SeekStart)
			buffered.Reset(rest)
		}
	}
	return nil
}
