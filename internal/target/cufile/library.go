package cufile

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
	"unsafe"

	"github.com/mlior/mlior/internal/base/clock"
	"github.com/mlior/mlior/internal/native/dl"
)

// Tests change these.
var (
	cudaName   = "libcuda.so.1"
	cufileName = "libcufile.so.0"
	// driverLimit bounds starting and stopping. With no usable GPU cuFileDriverOpen can hang.
	driverLimit = 30 * time.Second
)

// within gives up on a call that does not return. Its thread is then lost.
func within[T any](what string, call func() (T, error)) (T, error) {
	var value T
	var err error
	if !clock.Within(driverLimit, func() { value, err = call() }) {
		var none T
		return none, fmt.Errorf("%s did not return within %v; check the GPU driver with nvidia-smi and gdscheck -p", what, driverLimit)
	}
	return value, err
}

// cuda is NVIDIA's driver library, started.
type cuda struct {
	gpus                                   int
	deviceGet, retain, release, setCurrent dl.Func
	alloc, free, allocHost, freeHost       dl.Func
	toDevice, toHost, synchronize          dl.Func
}

// loadCUDA goes first: libcufile loads happily on a host with no GPU, and then hangs.
func loadCUDA() (*cuda, error) {
	library, err := dl.Open(cudaName)
	if errors.Is(err, dl.ErrNotFound) {
		return nil, fmt.Errorf("no GPU: NVIDIA's driver library %s is not on this host; use another back end", cudaName)
	} else if err != nil {
		return nil, err
	}
	var c cuda
	var start, count dl.Func
	err = library.Bind(map[string]*dl.Func{
		"cuInit": &start, "cuDeviceGetCount": &count, "cuDeviceGet": &c.deviceGet,
		"cuDevicePrimaryCtxRetain": &c.retain, "cuDevicePrimaryCtxRelease_v2": &c.release, "cuCtxSetCurrent": &c.setCurrent,
		"cuMemAlloc_v2": &c.alloc, "cuMemFree_v2": &c.free, "cuMemAllocHost_v2": &c.allocHost, "cuMemFreeHost": &c.freeHost,
		"cuMemcpyHtoD_v2": &c.toDevice, "cuMemcpyDtoH_v2": &c.toHost, "cuCtxSynchronize": &c.synchronize,
	})
	if err != nil {
		return nil, fmt.Errorf("%s is too old: %w", cudaName, err)
	}
	return within("cuInit", func() (*cuda, error) {
		var gpus int32
		if err := cudaError("cuInit", start.Call(0)); err != nil {
			return nil, fmt.Errorf("no usable GPU: %w", err)
		}
		if err := cudaError("cuDeviceGetCount", count.Call(uintptr(unsafe.Pointer(&gpus)))); err != nil {
			return nil, err
		}
		if c.gpus = int(gpus); gpus < 1 {
			return nil, errors.New("no GPU: CUDA sees no device; check nvidia-smi and CUDA_VISIBLE_DEVICES")
		}
		return &c, nil
	})
}

// properties is CUfileDrvProps_t, with room for what later releases add.
type properties struct {
	major, minor    uint32 // of the nvidia-fs kernel module
	_               [2]uint64
	status, control uint32
	_               [1024]byte

	peerToPeer uint32 // not in C's struct: the status bits of storage that is reached without nvidia-fs
}

// driver is libcufile, opened. A process opens it once, whatever its number of ranks.
type driver struct {
	version                            string
	properties                         properties
	registerHandle, deregisterHandle   dl.Func
	registerBuffer, deregisterBuffer   dl.Func
	read, write, open, close, describe dl.Func
}

var shared struct {
	sync.Mutex
	driver *driver
	err    error // a driver that failed or hung is not tried again
	users  int
}

func (b *backend) acquireDriver() (*driver, error) {
	shared.Lock()
	defer shared.Unlock()
	if shared.users == 0 && shared.err == nil {
		shared.driver, shared.err = within("cuFileDriverOpen", func() (opened *driver, err error) {
			err = (&caller{backend: b}).inContext(func() (err error) {
				opened, err = openDriver()
				return err
			})
			return opened, err
		})
	}
	if shared.err == nil {
		shared.users++
	}
	return shared.driver, shared.err
}

func (b *backend) releaseDriver() error {
	shared.Lock()
	defer shared.Unlock()
	if shared.users--; shared.users > 0 {
		return nil
	}
	_, err := within("cuFileDriverClose", func() (struct{}, error) {
		return struct{}{}, (&caller{backend: b}).inContext(func() error { return statusError("cuFileDriverClose", b.driver.close.Call()) })
	})
	return err
}

func openDriver() (*driver, error) {
	// Or the library leaves cufile.log in the working folder. Go passes this on to C.
	if _, chosen := os.LookupEnv("CUFILE_LOGFILE_PATH"); !chosen {
		if err := os.Setenv("CUFILE_LOGFILE_PATH", os.DevNull); err != nil {
			return nil, err
		}
	}
	library, err := dl.Open(cufileName)
	if errors.Is(err, dl.ErrNotFound) {
		return nil, fmt.Errorf("%s was not found: install GPUDirect Storage, or add its folder to LD_LIBRARY_PATH", cufileName)
	} else if err != nil {
		return nil, err
	}
	var d driver
	closeName := "cuFileDriverClose_v2"
	if library.Address(closeName) == 0 {
		closeName = "cuFileDriverClose"
	}
	err = library.Bind(map[string]*dl.Func{
		"cuFileDriverOpen": &d.open, closeName: &d.close, "cuFileDriverGetProperties": &d.describe,
		"cuFileHandleRegister": &d.registerHandle, "cuFileHandleDeregister": &d.deregisterHandle,
		"cuFileBufRegister": &d.registerBuffer, "cuFileBufDeregister": &d.deregisterBuffer,
		"cuFileRead": &d.read, "cuFileWrite": &d.write,
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cufileName, err)
	}
	var version int32
	if get := dl.Func(library.Address("cuFileGetVersion")); get != 0 && int32(get.Call(uintptr(unsafe.Pointer(&version)))) == 0 {
		d.version = fmt.Sprintf("%d.%d", version/1000, version%1000/10)
	}
	d.properties.peerToPeer = peerToPeerKinds(dl.Func(library.Address("cuFileDriverGetP2PFlags")))
	if err := statusError("cuFileDriverOpen", d.open.Call()); err != nil {
		return nil, err
	}
	return &d, statusError("cuFileDriverGetProperties", d.describe.Call(uintptr(unsafe.Pointer(&d.properties))))
}

// peerToPeerKinds asks which kinds of storage are set to use the kernel's P2PDMA, or Grace's
// C2C link. From cuFile 1.16 on, the status bits need not show these. The call loads cuFile's
// configuration, so it must come before the driver is opened.
func peerToPeerKinds(getFlags dl.Func) (kinds uint32) {
	const p2pdma, c2c, statusBits = 1 << 0, 1 << 3, 10
	if getFlags == 0 {
		return 0
	}
	for kind := range uintptr(statusBits) {
		var flags uint32
		if int32(getFlags.Call(kind, uintptr(unsafe.Pointer(&flags)))) == 0 && flags&(p2pdma|c2c) != 0 {
			kinds |= 1 << kind
		}
	}
	return kinds
}
