package striping_test

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/mlior/mlior/internal/testkit/standin"
	"github.com/mlior/mlior/striping"
)

var spellings = map[string]string{
	"-c8 -S4m": "-c 8 -S 4M",
	"--stripe-count=8\t--stripe-size 4MiB\r\n": "-c 8 -S 4M",
	"-S 1MB -i -1":                    "-S 1M",
	"-S 1.5M -i 0":                    "-S 1536K -i 0",
	"-p flash -E 16M -c 1 -E -1 -c 4": "-E 16M -c 1 -p flash -E -1 -c 4 -p flash",
	"-c 2 -i 3 -E 1G -c 4 -E -1":      "-E 1G -c 4 -i 3 -E -1 -c 4",
	"-S 4M -L mdt -E 1M -E -1":        "-E 1M -L mdt -E -1",
	"-S 1M -S 2M -i 1 -i -1":          "-S 2M",
	"-c 2 -C 4":                       "-C 4",
	"-o 3 -o 0x0a,010":                "-o 3,10,8",
	"--stripe_count 0x10 --stripe_size=1M --stripe_index 0xb": "-c 16 -S 1M -i 11",
	"-S 64":                                 "-S 64K",
	"-S 65536":                              "-S 64K",
	"-c 0":                                  "-c 0",
	"--ost-list 0-2,7":                      "-o 0,1,2,7",
	"-o 1,1":                                "-C 2 -o 1,1",
	"-p lustre.flash":                       "-p lustre.flash",
	"-E 1G -c 2 -S 1M -p flash -i 2 -E eof": "-E 1G -c 2 -S 1M -p flash -i 2 -E -1 -c 2 -S 1M -p flash",
	"-E 1G -C 8 -E -1":                      "-E 1G -C 8 -E -1 -c 8",
	"-E 1G -C -2 -E -1":                     "-E 1G -C -2 -E -1 -c -1",
	"-E 1G -c 2 -p flash -E EOF -c 0 -p none":    "-E 1G -c 2 -p flash -E -1 -c 0 -p none",
	"--comp-end 1M --layout mdt -E -1 -c 4 -S 0": "-E 1M -L mdt -E -1 -c 4",
	"-E 64K -L mdt -E -1 -c 2":                   "-E 64K -L mdt -E -1 -c 2", // as in lfs, the MDT's size is not inherited
}

func TestParse(t *testing.T) {
	for options, want := range spellings {
		if got := must(striping.Parse(options))(t).String(); got != want {
			t.Errorf("%q became %q, want %q", options, got, want)
		}
	}
}

var mistakes = map[string]string{
	"":                           "no layout is given",
	"8":                          `"8" is not an option`,
	"–c 8":                       "is not an option",
	"-s 4M":                      "the options are -c -C -S",
	"-c":                         "needs an argument",
	"-c many":                    "-c many: write a whole number",
	"-C -33":                     "out of range",
	"-S 4G":                      "the largest is 4G less 64K",
	"-S -1":                      "cannot be negative",
	"-i 65535":                   "out of range",
	"-p abcdefghijklmnop":        "at most 15",
	"-p ../x":                    "not a pool name",
	"-o 3-1":                     "not a list",
	"-o 0-65535":                 "at most 2000",
	"-o 1,2 -c 3":                "does not match",
	"-o 1,2 -i 2":                "not the first OST",
	"-E -1 --ec 4+2":             "read but not set",
	"-E -1 -E -1":                "only the last",
	"-E 0":                       "rising order",
	"-L mdt":                     "write -E 1M -L mdt",
	"-E 1M -E 2M -L mdt":         "only the first component",
	"-E 1M -L mdt -c 2":          "takes no count",
	"-E -1 -L raid5":             "raid0 or mdt",
	"-N2 -c 1":                   "read but not set",
	"-N -c 1":                    "read but not set",
	"-E 1G -z 64M":               "read but not set",
	"--foreign=none --xattr abc": "read but not set",
}

func TestParseRefuses(t *testing.T) {
	for options, words := range mistakes {
		_, err := striping.Parse(options)
		refused(t, err, words)
	}
}

// No capture holds these, so they are recorded bytes with the fields of Lustre's headers changed.
func TestDecodeLayoutsThatCannotBeSet(t *testing.T) {
	const first, second = 32, 80 // the entries
	recorded := must(must(striping.Parse("-E 1M -c 1 -S 1M -E -1 -c 2 -S 64K"))(t).Encode())(t)
	order := binary.NativeEndian
	for want, change := range map[string]func([]byte){
		"foreign":                       func(data []byte) { order.PutUint32(data, 0x0BD70BD0) },
		"-E 1M -c 1 -S 1M -E -1 -z 64M": func(data []byte) { order.PutUint32(data[second+4:], 0x40) },
		"-E 1M --comp-flags=compress -c 1 -S 1M -E -1 -c 2 -S 64K": func(data []byte) { order.PutUint32(data[order.Uint32(data[first+24:])+4:], 0x801) },
		"-E 1M -c 1 -S 1M -E -1 --comp-flags=parity -c 2 -S 64K":   func(data []byte) { order.PutUint32(data[order.Uint32(data[second+24:])+4:], 0x5) },
		"-N -E 1M -c 1 -S 1M -N -E -1 -c 2 -S 64K": func(data []byte) {
			order.PutUint16(data[16:], 1)
			order.PutUint32(data[first:], 1<<16|1)
			order.PutUint32(data[second:], 2<<16|2)
			order.PutUint64(data[second+8:], 0)
		},
	} {
		data := slices.Clone(recorded)
		change(data)
		layout := must(striping.Decode(data))(t)
		if layout.String() != want || (layout.Mirrored && layout.Components[1].Mirror != 2) {
			t.Errorf("got %s, want %s", layout, want)
		}
		_, err := layout.Encode()
		refused(t, err, "read but not set")
	}
}

func FuzzParse(f *testing.F) {
	for _, seeds := range []map[string]string{spellings, mistakes} {
		for options := range seeds {
			f.Add(options)
		}
	}
	f.Fuzz(func(t *testing.T, options string) {
		layout, err := striping.Parse(options)
		if err != nil {
			refused(t, err, "")
			return
		}
		request, err := layout.Encode()
		if err != nil {
			refused(t, err, "list fewer OSTs")
			return
		}
		if again := must(must(striping.Parse(layout.String()))(t).Encode())(t); !slices.Equal(again, request) {
			t.Errorf("%q prints as %q, which is another request", options, layout)
		}
		if decoded := must(striping.Decode(request))(t); !slices.Equal(must(decoded.Encode())(t), request) {
			t.Errorf("%q decodes as %q", options, decoded)
		}
	})
}

func FuzzDecode(f *testing.F) {
	for _, capture := range slices.Concat(standin.Recorded().Layouts, standin.Recorded().EdgeCases) {
		f.Add([]byte(capture.Bytes))
		if capture.ReadBack != nil {
			f.Add([]byte(capture.ReadBack.Bytes))
		}
	}
	system := &striping.FileSystem{Kind: striping.Lustre, Targets: 4}
	asked, _ := striping.Parse("-c 2 -S 1M -p flash -i 2")
	f.Fuzz(func(t *testing.T, data []byte) {
		layout, err := striping.Decode(data)
		if err != nil {
			return
		}
		count := 0
		for _, component := range layout.Components {
			count += len(component.Targets)
		}
		if count*24 > len(data) || strings.TrimSpace(layout.String()) == "" {
			t.Errorf("%d bytes gave %d stripes: %q", len(data), count, layout)
		}
		system.Differences(asked, layout)
	})
}
