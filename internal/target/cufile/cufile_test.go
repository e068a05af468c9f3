package cufile

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mlior/mlior/internal/native/aligned"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/testkit/targettest"
)

func TestAgainstTheStandIn(t *testing.T) {
	library := targettest.CompileLibrary(t, "testdata/fake.c", "libfake.so")
	cudaName, cufileName = library, library
	t.Run("shared test", passesTheSharedTest)
	t.Run("call sequence", callsInOrder)
	t.Run("errors", reportsErrors)
	t.Run("modes", tellsTheMode)
	t.Run("hang", givesUpOnAHang)
}

func passesTheSharedTest(t *testing.T) {
	for _, options := range []Options{{}, {ThroughHost: true}} {
		backend, err := New(options)
		if err != nil {
			t.Fatal(err)
		}
		targettest.Run(t, backend, t.TempDir())
		if err := backend.Close(); err != nil {
			t.Error(err)
		}
	}
}

// exercise writes one page from an attached buffer, and reads it into the next.
func exercise(t *testing.T, options Options) (traits target.Traits, err error) {
	shared.err = nil
	backend, err := New(options)
	if err != nil {
		return traits, err
	}
	defer func() { traits, err = backend.Traits(), errors.Join(err, backend.Close()) }()
	buffer, device := make([]byte, 2*aligned.Alignment), backend.Traits().Device
	out, in := buffer[:aligned.Alignment], buffer[aligned.Alignment:]
	if err := device.Attach(buffer); err != nil {
		return traits, err
	}
	defer device.Detach(buffer)
	file, err := backend.Open(target.OpenRequest{Path: filepath.Join(t.TempDir(), "file")})
	if err != nil {
		return traits, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	copy(out, "on the GPU")
	uploadErr := device.Upload(out)
	clear(out) // from here on, only the GPU has the data
	_, writeErr := file.WriteAt(out, 0)
	_, readErr := file.ReadAt(in, 0)
	untouched := in[0] == 0
	if err := errors.Join(uploadErr, writeErr, readErr, device.Download(in)); err != nil {
		return traits, err
	}
	if !untouched || !bytes.HasPrefix(in, []byte("on the GPU")) {
		return traits, errors.New("the data did not go through GPU memory")
	}
	return traits, nil
}

func callsInOrder(t *testing.T) {
	const start = "cuInit 0, cuDeviceGetCount 0, cuDeviceGet 1, cuDevicePrimaryCtxRetain 1, "
	for options, want := range map[Options]string{
		{GPU: -1, LocalRank: 3}: start + "cuFileDriverOpen 0, cuFileDriverGetProperties 0, " +
			"cuMemAlloc_v2 0, cuFileBufRegister 8192, cuMemcpyHtoD_v2 8192, cuFileHandleRegister 0, " +
			"cuMemcpyHtoD_v2 4096, cuFileWrite 4096, cuFileRead 4096, cuMemcpyDtoH_v2 4096, " +
			"cuFileHandleDeregister 0, cuFileBufDeregister 0, cuMemFree_v2 0, cuFileDriverClose_v2 0, cuDevicePrimaryCtxRelease_v2 1",
		{GPU: 1, ThroughHost: true}: start + "cuMemAlloc_v2 0, cuMemAllocHost_v2 0, cuMemcpyHtoD_v2 8192, " +
			"cuMemcpyHtoD_v2 4096, cuMemcpyDtoH_v2 4096, cuMemcpyHtoD_v2 4096, cuMemcpyDtoH_v2 4096, " +
			"cuMemFreeHost 0, cuMemFree_v2 0, cuDevicePrimaryCtxRelease_v2 1",
	} {
		log := filepath.Join(t.TempDir(), "log")
		t.Setenv("FAKE_LOG", log)
		_, err := exercise(t, options)
		got, readErr := os.ReadFile(log)
		if diff := cmp.Diff(strings.Split(want, ", "), strings.Split(strings.TrimSpace(string(got)), "\n")); diff != "" || err != nil {
			t.Errorf("%+v: %v\n%s", options, errors.Join(err, readErr), diff)
		}
	}
}

func reportsErrors(t *testing.T) {
	for failure, want := range map[string]string{
		"cuInit:100":                "no usable GPU: cuInit: no CUDA device",
		"cuFileDriverOpen:5001":     "cuFileDriverOpen: the nvidia-fs driver is not loaded",
		"cuMemAlloc_v2:2":           "out of GPU memory",
		"cuFileBufRegister:5011":    "cuFileBufRegister: out of GPU memory",
		"cuFileHandleRegister:5008": "file system is not supported",
		"cuFileRead:5999":           "cuFileRead: failed (cuFile error 5999)",
		"cuMemcpyDtoH_v2:1":         "cuMemcpyDtoH: bad argument",
	} {
		t.Setenv("FAKE_FAIL", failure)
		if _, err := exercise(t, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", failure, err, want)
		}
	}
	t.Setenv("FAKE_FAIL", "cuFileWrite:-28")
	if _, err := exercise(t, Options{}); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("a full disk gave %v", err)
	}
	if _, err := exercise(t, Options{GPU: 2}); err == nil || !strings.Contains(err.Error(), "no GPU 2") {
		t.Errorf("a third GPU gave %v", err)
	}
	t.Setenv("FAKE_GPUS", "0")
	if _, err := exercise(t, Options{}); err == nil || !strings.Contains(err.Error(), "sees no device") {
		t.Errorf("no GPU gave %v", err)
	}
}

func tellsTheMode(t *testing.T) {
	t.Setenv("FAKE_DRIVER", "0,0,2")
	if traits, err := exercise(t, Options{}); err != nil || len(traits.Warnings) != 1 || traits.CallPath != "cufile, compatibility mode" || traits.Version != "1.17" {
		t.Errorf("with no nvidia-fs: %+v, %v", traits, err)
	}
	for flags, want := range map[string]string{"1": unproved.callPath, "8": unproved.callPath, "2": "cufile, compatibility mode"} {
		t.Setenv("FAKE_P2P", flags)
		backend, err := New(Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := backend.Traits().CallPath, backend.Close(); got != want || err != nil {
			t.Errorf("with peer-to-peer flags %s: %q, %v", flags, got, err)
		}
	}
}

func givesUpOnAHang(t *testing.T) {
	defer func(limit time.Duration) { driverLimit, shared.err = limit, nil }(driverLimit)
	driverLimit = 100 * time.Millisecond
	t.Setenv("FAKE_FAIL", "cuFileDriverOpen:0")
	if _, err := exercise(t, Options{}); err == nil || !strings.Contains(err.Error(), "did not return within 100ms") {
		t.Errorf("got %v", err)
	}
}

func TestMode(t *testing.T) {
	const ext4, lustre, tmpfs, unknown = 0xef53, 0x0bd00bd0, 0x01021994, 0x1234
	for _, c := range []struct {
		properties properties
		fileSystem uint32
		forced     string
		want       string
	}{
		{properties{major: 2, status: supportsLustre}, lustre, "", "cufile, direct"},
		{properties{major: 2, status: supportsLustre}, lustre, "TRUE", "cufile, compatibility mode"},
		{properties{major: 2, status: supportsLustre, control: compatAllowed}, lustre, "", "cufile, direct path not proved"},
		{properties{major: 2, control: compatAllowed}, unknown, "", "cufile, direct path not proved"},
		{properties{major: 2, status: supportsNFS, control: compatAllowed}, lustre, "", "cufile, compatibility mode"},
		{properties{major: 2, status: supportsDisks}, tmpfs, "", "cufile, compatibility mode"},
		{properties{peerToPeer: 1 << 4}, ext4, "", "cufile, direct"},
		{properties{peerToPeer: 1 << 4, control: compatAllowed}, lustre, "", "cufile, compatibility mode"},
		{properties{control: compatAllowed}, unknown, "", "cufile, compatibility mode"},
	} {
		t.Setenv("CUFILE_FORCE_COMPAT_MODE", c.forced)
		if got := c.properties.modeOn(c.fileSystem).callPath; got != c.want {
			t.Errorf("status %#x, control %#x on %#x: got %q, want %q", c.properties.status, c.properties.control, c.fileSystem, got, c.want)
		}
	}
}
