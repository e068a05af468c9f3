// Package cufile moves data between files and GPU memory by GPUDirect Storage or, for
// comparison, by copying through host memory. It has not yet run on a GPU.
package cufile

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mlior/mlior/internal/native/aligned"
	"github.com/mlior/mlior/internal/native/dl"
	"github.com/mlior/mlior/internal/target"
	"github.com/mlior/mlior/internal/target/posix"
	"github.com/mlior/mlior/result"
)

// Options say which GPU to use, and how.
type Options struct {
	GPU         int // -1 picks by LocalRank
	LocalRank   int // among the ranks of this host
	ThroughHost bool
	Libc        bool
}

// Traits returns what is known of the back end before it starts.
func (o Options) Traits() target.Traits {
	traits := target.Traits{Name: "CUFILE", CallPath: "cufile", Real: true, Direct: true, Alignment: aligned.Alignment}
	if o.ThroughHost {
		traits.CallPath = throughHost.callPath
	}
	return traits
}

type backend struct {
	options Options
	files   *posix.Backend
	cuda    *cuda
	driver  *driver // nil when copying through the host
	device  int32
	context uintptr

	mutex sync.RWMutex
	twins []*twin
	mode  mode
}

// New starts CUDA and cuFile, or says why it cannot.
func New(options Options) (target.Backend, error) {
	b := &backend{options: options, mode: throughHost}
	var err error
	if b.files, err = posix.New(posix.Options{Direct: true, Libc: options.Libc}); err != nil {
		return nil, err
	}
	if b.cuda, err = loadCUDA(); err != nil {
		return nil, err
	}
	if err := b.chooseGPU(); err != nil {
		return nil, err
	}
	if !options.ThroughHost {
		driver, err := b.acquireDriver()
		if err != nil {
			return nil, errors.Join(err, b.Close())
		}
		b.driver, b.mode = driver, driver.properties.mode()
	}
	return b, nil
}

func (b *backend) chooseGPU() error {
	gpu := b.options.GPU
	if gpu < 0 {
		gpu = b.options.LocalRank % b.cuda.gpus
	}
	if gpu >= b.cuda.gpus {
		return fmt.Errorf("there is no GPU %d: this host has %d, numbered from 0", gpu, b.cuda.gpus)
	}
	if err := cudaError("cuDeviceGet", b.cuda.deviceGet.Call(uintptr(unsafe.Pointer(&b.device)), uintptr(gpu))); err != nil {
		return err
	}
	return cudaError("cuDevicePrimaryCtxRetain", b.cuda.retain.Call(uintptr(unsafe.Pointer(&b.context)), uintptr(b.device)))
}

func (b *backend) Traits() target.Traits {
	b.mutex.RLock()
	defer b.mutex.RUnlock()
	traits := b.options.Traits()
	traits.CallPath, traits.Device = b.mode.callPath, b
	if b.driver != nil {
		traits.Version = b.driver.version
	}
	if b.mode.notice != "" {
		traits.Notices = []string{b.mode.notice}
	}
	if b.mode.warning != "" {
		traits.Warnings = []result.Warning{{Code: result.CompatMode, Message: b.mode.warning}}
	}
	return traits
}

func (b *backend) Close() (err error) {
	for _, t := range b.twins {
		err = errors.Join(err, t.release())
	}
	b.twins = nil
	if b.driver != nil {
		err = errors.Join(err, b.releaseDriver())
	}
	return errors.Join(err, cudaError("cuDevicePrimaryCtxRelease", b.cuda.release.Call(uintptr(b.device))))
}

// descriptor is CUfileDescr_t.
type descriptor struct {
	kind, _ int32
	fd, _   int32
	_       uintptr
}

const linuxDescriptor = 1

func (b *backend) Open(request target.OpenRequest) (target.File, error) {
	opened, err := b.files.OpenFile(request)
	if err != nil {
		return nil, err
	}
	f := &file{File: opened, caller: caller{backend: b}}
	if b.driver == nil {
		return f, nil
	}
	described := descriptor{kind: linuxDescriptor, fd: int32(f.Descriptor())}
	err = f.inContext(func() error {
		return statusError("cuFileHandleRegister", b.driver.registerHandle.Call(uintptr(unsafe.Pointer(&f.handle)), uintptr(unsafe.Pointer(&described))))
	})
	if err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	var stat unix.Statfs_t
	_ = unix.Fstatfs(f.Descriptor(), &stat) // a failure leaves the type unknown
	mode := b.driver.properties.modeOn(uint32(stat.Type))
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if mode.doubt > b.mode.doubt {
		b.mode = mode
	}
	return f, nil
}

// caller makes C calls for one worker without allocating.
type caller struct {
	*backend
	args [5]uintptr
}

func (c *caller) call(function dl.Func, args ...uintptr) uintptr {
	return function.Apply(c.args[:copy(c.args[:], args)])
}

// inContext does work on one thread with the rank's GPU current, as CUDA demands.
func (c *caller) inContext(work func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cudaError("cuCtxSetCurrent", c.call(c.cuda.setCurrent, c.context)); err != nil {
		return err
	}
	return work()
}
