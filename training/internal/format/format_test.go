package format

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// memoryFile refuses the reads that a real file with these limits would refuse.
type memoryFile struct {
	data                []byte
	transfer, alignment int64
}

func (f memoryFile) Size() (int64, error) { return int64(len(f.data)), nil }

func (f memoryFile) ReadAt(p []byte, offset int64) (int, error) {
	length := int64(len(p))
	if length > max(f.transfer, f.alignment) || (f.alignment > 0 && (offset|length)%f.alignment != 0) {
		return 0, fmt.Errorf("read of %d at %d", length, offset)
	}
	return copy(p, f.data[min(offset, int64(len(f.data))):]), nil
}

func (f memoryFile) decoder(format Format, foreign bool) Decoder {
	window := NewWindow(make([]byte, WindowBytes(f.transfer, f.alignment)), f.transfer, f.alignment)
	window.Show(f)
	return format.NewDecoder(window, Decoding{Verify: true, Foreign: foreign})
}

type keeper struct{ bytes.Buffer }

func (k *keeper) Take(body io.Reader, record Record) error {
	k.Reset()
	_, err := io.CopyN(k, body, record.Size)
	return err
}

func encode(format Format, sizes ...int64) (file []byte, records []Record, samples [][]byte) {
	var out bytes.Buffer
	encoder := format.NewEncoder(&out, int64(len(sizes)))
	offset := int64(0)
	for i, size := range sizes {
		sample := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(sample)
		body, _ := encoder.Begin(Sample{Name: fmt.Sprintf("%d.bin", i), Size: size})
		_, _ = body.Write(sample)
		_ = encoder.End()
		head, tail := format.Frame(size)
		records, samples = append(records, Record{int64(i), offset + head, size}), append(samples, sample)
		offset += head + size + tail
	}
	_ = encoder.Close()
	return out.Bytes(), records, samples
}

func TestSamplesComeBackThroughAnyWindow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		format := rapid.SampledFrom([]Format{NPZ, TFRecord, Tar, Indexed}).Draw(t, "format")
		data, records, samples := encode(format, rapid.SliceOfN(rapid.Int64Range(0, 20000), 1, 5).Draw(t, "sizes")...)
		file := memoryFile{data, rapid.Int64Range(100, 30000).Draw(t, "transfer"), rapid.SampledFrom([]int64{0, 512, 4096}).Draw(t, "alignment")}
		decoder := file.decoder(format, false)
		var got keeper
		for _, record := range rapid.Permutation(records).Draw(t, "order") {
			if err := decoder.Decode(record, &got); err != nil || !bytes.Equal(got.Bytes(), samples[record.Index]) {
				t.Fatalf("sample %d differs: %v", record.Index, err)
			}
		}
	})
}

// The vectors were written by TensorBoard's record writer.
func TestRecordFramingMatchesRecordedVectors(t *testing.T) {
	for text, vector := range map[string]string{
		"":      "000000000000000029039807d8ea82a2",
		"hello": "0500000000000000eab2043e68656c6c6fbb1f1c19",
	} {
		written := append(appendRecordHeader(nil, int64(len(text))), text...)
		written = binary.LittleEndian.AppendUint32(written, masked(Checksum(0, []byte(text))))
		if hex.EncodeToString(written) != vector {
			t.Errorf("%q is framed as %x, want %s", text, written, vector)
		}
		data, _ := hex.DecodeString(vector)
		var got keeper
		err := memoryFile{data, 64, 0}.decoder(TFRecord, true).Decode(Record{0, recordHeader, int64(len(text))}, &got)
		if err != nil || got.String() != text {
			t.Errorf("%s reads as %q, %v", vector, got.String(), err)
		}
	}
}

func TestChecksumsCatchEveryFlippedByte(t *testing.T) {
	for _, format := range []Format{TFRecord, NPZ} {
		data, records, samples := encode(format, 50, 60)
		first := int64(bytes.Index(data, samples[1]))
		start, end := first-npyHeader, first+60
		if format == TFRecord {
			head, _ := format.Frame(60)
			start, end = first-head, int64(len(data))
		}
		for at := start; at < end; at++ {
			damaged := slices.Clone(data)
			damaged[at] ^= 1
			err := memoryFile{damaged, 4096, 0}.decoder(format, false).Decode(records[1], &keeper{})
			if bad, is := errors.AsType[*CorruptError](err); !is || bad.Offset != start {
				t.Fatalf("%s with byte %d flipped: %v; want corruption at %d", format, at, err, start)
			}
		}
	}
}

func TestScanJoinsTheMembersOfAWebDatasetSample(t *testing.T) {
	var out bytes.Buffer
	encoder := Tar.NewEncoder(&out, 3)
	for _, name := range []string{"v1.0/a.jpg", "v1.0/a.seg.png", "v1.0/b.jpg"} {
		body, _ := encoder.Begin(Sample{Name: name, Size: 10})
		_, _ = body.Write(make([]byte, 10))
	}
	_ = encoder.Close()
	var spans []int64
	err := Tar.Scan(bytes.NewReader(out.Bytes()), int64(out.Len()), func(offset, size int64) error {
		spans = append(spans, offset, size)
		return nil
	})
	if want := []int64{512, 1034, 2560, 10}; err != nil || !slices.Equal(spans, want) {
		t.Errorf("found %v, %v; want %v", spans, err, want)
	}
}

func FuzzScanAndDecode(f *testing.F) {
	for _, format := range []Format{NPZ, TFRecord, Tar} {
		data, _, _ := encode(format, 5, 600)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file := memoryFile{data, 4096, 0}
		_ = file.decoder(NPZ, false).Decode(Record{Size: 5}, &keeper{})
		for _, format := range []Format{TFRecord, Tar} {
			_ = format.Scan(bytes.NewReader(data), int64(len(data)), func(offset, size int64) error {
				if offset < 0 || size < 0 || offset+size > int64(len(data)) {
					t.Fatalf("%s: a record of %d at %d in %d bytes", format, size, offset, len(data))
				}
				return file.decoder(format, true).Decode(Record{0, offset, size}, &keeper{})
			})
		}
	})
}

func FuzzShard(f *testing.F) {
	for _, format := range []Format{TFRecord, Tar} {
		data, _, _ := encode(format, 5, 600)
		var packed bytes.Buffer
		stream := gzip.NewWriter(&packed)
		_, _ = stream.Write(data)
		_ = stream.Close()
		f.Add(data)
		f.Add(packed.Bytes())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file := bytes.NewReader(data)
		shard, err := Identify(file)
		if err != nil {
			t.Fatal(err)
		}
		if shard.Format == Files {
			return
		}
		var end int64
		err = shard.Scan(file, file.Size(), new(Expansion), func(offset, size int64) error {
			if offset < end || size < 0 {
				t.Fatalf("a record of %d at %d follows one that ends at %d", size, offset, end)
			}
			end = offset + size
			return nil
		})
		if err == nil && shard.Compressed {
			if inflated, _ := io.Copy(io.Discard, NewInflater(file, nil)); end > inflated {
				t.Errorf("a record ends at %d of %d bytes", end, inflated)
			}
		}
	})
}
