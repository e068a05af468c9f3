//go:build !cgo

package dl

import (
	"debug/elf"
	"slices"
	"unsafe"

	"github.com/ebitengine/purego"
)

// linkMap is the start of the loader's record of a library.
type linkMap struct{ base, name, dynamic uintptr }

// runDestructors does for the preloaded libraries what C's exit would in a C program.
// A program that Go linked by itself never ran the start-up code that arranges it.
func runDestructors() {
	const onlyIfLoaded, wantLinkMap = 4, 2 // These are RTLD_NOLOAD and RTLD_DI_LINKMAP.
	dlinfo := Func(Process.Address("dlinfo"))
	var done []uintptr
	for _, name := range preloads() {
		handle, err := purego.Dlopen(name, purego.RTLD_LAZY|onlyIfLoaded)
		if err != nil || dlinfo == 0 || slices.Contains(done, handle) {
			continue
		}
		done = append(done, handle)
		var record uintptr
		if int32(dlinfo.Call(handle, wantLinkMap, uintptr(unsafe.Pointer(&record)))) != 0 {
			continue
		}
		for _, destructor := range slices.Backward(Pointer[linkMap](record).destructors()) {
			destructor.Call()
		}
	}
}

func (m *linkMap) destructors() []Func {
	dynamic := dynamicSection(m.dynamic)
	return unsafe.Slice(Pointer[Func](m.base+dynamic[elf.DT_FINI_ARRAY]), dynamic[elf.DT_FINI_ARRAYSZ]/unsafe.Sizeof(Func(0)))
}
