package darshan

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/mlior/mlior/internal/base/exit"
)

func sample(t testing.TB, name string) string {
	t.Helper()
	file, err := os.Open(filepath.Join("testdata", name+".txt.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(unzipped)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func mustRead(t testing.TB, text string) *Log {
	t.Helper()
	log, err := Read(t.Context(), "-", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return log
}

// summary returns the report's text with each run of blanks and line breaks as one blank.
func summary(t testing.TB, log *Log) string {
	t.Helper()
	var text strings.Builder
	if err := log.Report("-").WriteText(&text); err != nil {
		t.Fatal(err)
	}
	return strings.Join(strings.Fields(text.String()), " ")
}

func zipped(text string) string {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	_, _ = io.WriteString(writer, text)
	writer.Close()
	return buffer.String()
}

func TestSummary(t *testing.T) {
	for name, wants := range map[string][]string{
		"ior-shared-posix": {
			"POSIX read 64 MiB 64 6.07 ms POSIX write 64 MiB 64 478 ms POSIX metadata 136 422 µs",
			"100 KiB to 1 MiB 64 64", "1, shared by 4 ranks", "strided, 4 segments, 4 syncs",
			"/scratch/run/shared.dat 0 32 MiB 69.8 ms 3 32 MiB 143 ms 2.04",
		},
		"ior-mpiio-collective": {
			"MPI-IO write 8 MiB 128 46.9 ms MPI-IO metadata 11", "10 to 100 KiB 0 0 128 128 100 KiB to 1 MiB 32 32 0 0",
			"/scratch/run/coll.dat MPI-IO 8 MiB 8 MiB 256 182 ms",
		},
		"ior-fpp-posix":      {"/scratch/run/fpp.dat.* Files: 4, per-process, 4 ranks", "256 KiB, sequential", "POSIX 2 16 MiB 4.03 ms 1 16 MiB 13.4 ms 3.32"},
		"ior-fpp-random":     {"16 KiB, random"},
		"ior-several":        {"/scratch/run/mesh in.h5 POSIX 2 MiB 2 MiB 12"},
		"python-small-files": {"/scratch/run/train/img_*.jpg Files: 20", "2 times over", "1 lesser file that moved 76.71 KiB"},
	} {
		got := summary(t, mustRead(t, sample(t, name)))
		for _, want := range wants {
			if !strings.Contains(got, want) {
				t.Errorf("%s lacks %q:\n%s", name, want, got)
			}
		}
		if strings.Contains(got, "lower bound") {
			t.Errorf("%s is called incomplete", name)
		}
	}
}

func TestSavedFormsReadAlike(t *testing.T) {
	text := sample(t, "ior-fpp-random")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	want := summary(t, mustRead(t, text))
	for name, variant := range map[string]string{
		"CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "BOM": "\ufeff" + text, "UTF-16": wide, "gzip": zipped(text),
		"no last newline": strings.TrimSpace(text), "banner": "Job 17 started\n\n" + text,
		"unknown module": text + "LUSTRE\t0\t1\tLUSTRE_COMP1_POOL_NAME\tflash\t/x\t/\tlustre\nPOSIXY\t0\n",
		"totals as well": text + "total_POSIX_OPENS: 8\n",
	} {
		if got := summary(t, mustRead(t, variant)); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestIncompleteLogsAreLowerBounds(t *testing.T) {
	text := sample(t, "ior-fpp-posix")
	withoutStdio, _, _ := strings.Cut(text, "# description of STDIO")
	middle := strings.LastIndex(text, "POSIX_SIZE_READ_0_100")
	for hint, variant := range map[string]string{
		"MAX_RECORDS":        strings.Replace(text, "# description of POSIX", "# *WARNING*: The POSIX module contains incomplete data!\n#", 1),
		"--show-incomplete":  withoutStdio,
		"called DAOS":        strings.Replace(text, "# HEATMAP module: 204", "# DFS module: 204", 1),
		"middle of a record": text[:middle],
		"stops in the":       text[:middle+strings.IndexByte(text[middle:], '\n')+1],
	} {
		log := mustRead(t, variant)
		job, _ := log.Job()
		for _, got := range []string{summary(t, log), job} {
			if !strings.Contains(got, "lower bound") || !strings.Contains(got, hint) {
				t.Errorf("want lower bounds and %q:\n%s", hint, got)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	text := sample(t, "ior-fpp-posix")
	for _, test := range []struct{ text, want string }{
		{sample(t, "python-incomplete"), "darshan-parser --show-incomplete"},
		{"", "not the text of darshan-parser"},
		{strings.Repeat("\x00", 2<<20), "longer than 1 MiB"},
		{"# darshan log version: 3.41\n", "stops within its header"},
		{header(4) + "total_POSIX_OPENS: 8\n", "without --total"},
		{"# darshan log version: 2.06\n# nprocs: 1\n0\t7\tCP_BYTES_READ\t4096\t...x\t/\text4\n", "those of Darshan 3"},
		{header(1) + "# POSIX module: 9 bytes\n# DXT, file_id: 7, file_name: /x\n X_POSIX 0 write 0 0 8 0.1 0.2\n", "run darshan-parser on the log"},
		{text + text, "a second log"},
		{strings.ReplaceAll(text, "\t", "  "), "tabs between them"},
		{strings.ReplaceAll(text, "\t", ";"), "tabs between them"},
		{strings.Replace(text, "# nprocs: 4", "# nprocs: 2", 1), `"2" is not a rank of a job of 2`},
		{strings.Replace(text, "# nprocs: 4", "# nprocs: 0", 1), "not a number of ranks"},
		{header(1) + record("POSIX", 0, 1, "/x", "READS=8,5"), `line 3: POSIX_READS is "8,5"`},
		{header(1) + record("POSIX", 0, 1, "/x", "F_READ_TIME=nan"), "not a number of seconds"},
		{strings.ReplaceAll(text, "<value>\t", "<value>\t<unit>\t"), "in the order <module>"},
		{strings.ReplaceAll(text, "<rank>\t<record id>", "<record id>\t<rank>"), "in the order <module>"},
		{header(1) + strings.Repeat("POSIX\t0\t1\t8\tPOSIX_READS\t/x\t/\text4\n", 2), "in the order <module>"},
		{header(1) + strings.Repeat("7\tPOSIX\t0\t1\tPOSIX_READS\t8\t/x\t/\text4\n", 2), "in the order <module>"},
		{zipped(text)[:1000], "gzip data is damaged or cut short"},
	} {
		if _, err := Read(t.Context(), "-", strings.NewReader(test.text)); exit.Code(err) != exit.Usage || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want a refusal with %q", err, test.want)
		}
	}
}

func TestLinesAllocateNothing(t *testing.T) {
	allocations := func(lines int) float64 {
		text := header(1) + record("POSIX", 0, 1, "/x", strings.Repeat("READS=1 F_READ_TIME=0.5 MODE=420 ", lines))
		return testing.AllocsPerRun(1, func() { mustRead(t, text) })
	}
	if few, many := allocations(10), allocations(5000); many > few+100 {
		t.Errorf("%v allocations for 30 lines, and %v for 15,000", few, many)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(header(2) + record("POSIX", -1, 1, "/a b", "WRITES=8 CONSEC_WRITES=4 SEQ_WRITES=7 BYTES_WRITTEN=8192 MAX_BYTE_WRITTEN=8191 STRIDE1_STRIDE=2048 STRIDE1_COUNT=2 FSYNCS=2"))
	f.Add(header(3) + record("MPI-IO", 1, 2, "/b\xff", "COLL_READS=9223372036854775807 BYTES_READ=9223372036854775807 ACCESS1_ACCESS=1 ACCESS1_COUNT=7 F_READ_TIME=1e9"))
	f.Add(header(1) + records(5, func(i int) string {
		return record("STDIO", 0, i, fmt.Sprint("/é", i), "READS=1 BYTES_READ=9 MAX_BYTE_READ=2")
	}))
	f.Fuzz(func(t *testing.T, text string) {
		log, err := parse(strings.NewReader(text))
		if err != nil {
			return
		}
		summary(t, log)
		job, err := log.Job()
		if err != nil {
			return
		}
		var parsed struct{ Steps []struct{ Ranks int64 } }
		if err := yaml.Unmarshal([]byte(job), &parsed); err != nil || len(parsed.Steps) == 0 {
			t.Fatalf("%v:\n%s", err, job)
		}
		for _, s := range parsed.Steps {
			if s.Ranks < 1 || s.Ranks > log.ranks {
				t.Fatalf("a step has %d of %d ranks", s.Ranks, log.ranks)
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	text := sample(b, "python-small-files")
	_, data, _ := strings.Cut(text, "<fs type>\nPOSIX")
	text += strings.Repeat("POSIX"+data, 100)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		mustRead(b, text)
	}
}

func TestLinesMayEndInCRAlone(t *testing.T) {
	text := sample(t, "ior-fpp-posix")
	if got, want := summary(t, mustRead(t, strings.ReplaceAll(text, "\n", "\r"))), summary(t, mustRead(t, text)); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
