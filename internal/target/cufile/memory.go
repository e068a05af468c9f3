package cufile

import (
	"errors"
	"runtime"
	"slices"
	"unsafe"

	"github.com/mlior/mlior/internal/native/aligned"
	"github.com/mlior/mlior/internal/native/dl"
)

// twin is GPU memory that stands for a host buffer, or is a file's scratch space.
type twin struct {
	caller
	host       []byte
	size       int
	allocation uintptr
	base       uintptr // the allocation's first aligned address
	registered bool
	pinned     uintptr // host memory to copy through, when cuFile is not used
	bounce     []byte  // its aligned part
}

var errNotAttached = errors.New("the buffer has no twin on the GPU")

func addressOf(buffer []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(buffer))) }

func alignUp(address uintptr) uintptr { return uintptr(aligned.RoundUp(int64(address))) }

func (b *backend) newTwin(size int) (*twin, error) {
	t := &twin{caller: caller{backend: b}, size: size}
	padded := uintptr(size + aligned.Alignment) // CUDA promises only 256-byte alignment
	err := t.inContext(func() error {
		if err := cudaError("cuMemAlloc", b.cuda.alloc.Call(uintptr(unsafe.Pointer(&t.allocation)), padded)); err != nil {
			return err
		}
		t.base = alignUp(t.allocation)
		if b.driver != nil {
			err := statusError("cuFileBufRegister", b.driver.registerBuffer.Call(t.base, uintptr(size), 0))
			t.registered = err == nil
			return err
		}
		if err := cudaError("cuMemAllocHost", b.cuda.allocHost.Call(uintptr(unsafe.Pointer(&t.pinned)), padded)); err != nil {
			return err
		}
		t.bounce = unsafe.Slice(dl.Pointer[byte](alignUp(t.pinned)), size)
		return nil
	})
	if err != nil {
		return nil, errors.Join(err, t.release())
	}
	return t, nil
}

func (t *twin) release() error {
	return t.inContext(func() (err error) {
		if t.registered {
			err = statusError("cuFileBufDeregister", t.call(t.driver.deregisterBuffer, t.base))
		}
		if t.pinned != 0 {
			err = errors.Join(err, cudaError("cuMemFreeHost", t.call(t.cuda.freeHost, t.pinned)))
		}
		if t.allocation != 0 {
			err = errors.Join(err, cudaError("cuMemFree", t.call(t.cuda.free, t.allocation)))
		}
		return err
	})
}

// upload copies data, which is off the stack, to a device address.
func (c *caller) upload(address uintptr, data []byte) error {
	return c.inContext(func() error {
		err := cudaError("cuMemcpyHtoD", c.call(c.cuda.toDevice, address, addressOf(data), uintptr(len(data))))
		runtime.KeepAlive(data)
		if err != nil {
			return err
		}
		// From pageable memory the copy can return before the data has arrived.
		return cudaError("cuCtxSynchronize", c.call(c.cuda.synchronize))
	})
}

func (c *caller) download(data []byte, address uintptr) error {
	return c.inContext(func() error {
		defer runtime.KeepAlive(data)
		return cudaError("cuMemcpyDtoH", c.call(c.cuda.toHost, addressOf(data), address, uintptr(len(data))))
	})
}

// find returns the twin that holds part, or nil, and where in it part starts.
func (b *backend) find(part []byte) (*twin, uintptr) {
	b.mutex.RLock()
	defer b.mutex.RUnlock()
	for _, t := range b.twins {
		if at := addressOf(part) - addressOf(t.host); len(part) <= t.size && at <= uintptr(t.size-len(part)) {
			return t, at
		}
	}
	return nil, 0
}

func (b *backend) Attach(buffer []byte) error {
	if len(buffer) == 0 {
		return nil
	}
	t, err := b.newTwin(len(buffer))
	if err != nil {
		return err
	}
	t.host = buffer
	b.mutex.Lock()
	b.twins = append(b.twins, t)
	b.mutex.Unlock()
	return t.upload(t.base, buffer)
}

func (b *backend) Upload(part []byte) error {
	if t, at := b.find(part); t != nil {
		return t.upload(t.base+at, part)
	}
	return errNotAttached
}

func (b *backend) Download(part []byte) error {
	if t, at := b.find(part); t != nil {
		return t.download(part, t.base+at)
	}
	return errNotAttached
}

func (b *backend) Detach(buffer []byte) {
	t, _ := b.find(buffer)
	if t == nil {
		return
	}
	b.mutex.Lock()
	b.twins = slices.DeleteFunc(b.twins, func(other *twin) bool { return other == t })
	b.mutex.Unlock()
	_ = t.release() // the transfers are done, and the context's end frees the memory anyway
}
