package dl

import (
	"debug/elf"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// segmentsOf returns where the shared library that holds an address was loaded, and its
// program headers. There are none if no shared library holds it.
func segmentsOf(address uintptr) (base uintptr, segments []elf.Prog64) {
	base = locate(address).base
	if base == 0 || elf.Type(Pointer[elf.Header64](base).Type) != elf.ET_DYN {
		return 0, nil
	}
	header := Pointer[elf.Header64](base)
	return base, unsafe.Slice(Pointer[elf.Prog64](base+uintptr(header.Phoff)), header.Phnum)
}

// dynamicSection returns the values of the entries that start at an address.
func dynamicSection(at uintptr) map[elf.DynTag]uintptr {
	values := map[elf.DynTag]uintptr{}
	for ; Pointer[elf.Dyn64](at).Tag != int64(elf.DT_NULL); at += unsafe.Sizeof(elf.Dyn64{}) {
		entry := Pointer[elf.Dyn64](at)
		values[elf.DynTag(entry.Tag)] = uintptr(entry.Val)
	}
	return values
}

// Import is a word through which one library calls a function of another.
type Import struct {
	Name string
	Slot *Func // storing another function here diverts that library's calls, and no other's
}

// Imports returns the wanted imports of the library that holds an address, and leaves their
// slots writable. It omits those that the system will not make so.
func Imports(address uintptr, wanted func(name string) bool) (imports []Import) {
	base, segments := segmentsOf(address)
	var dynamic map[elf.DynTag]uintptr
	for _, segment := range segments {
		if elf.ProgType(segment.Type) == elf.PT_DYNAMIC {
			dynamic = dynamicSection(base + uintptr(segment.Vaddr))
		}
	}
	table := func(tag elf.DynTag) uintptr {
		if dynamic[tag] < base { // The loader relocates these entries only where they are writable.
			return base + dynamic[tag]
		}
		return dynamic[tag]
	}
	symbols, names, page := table(elf.DT_SYMTAB), table(elf.DT_STRTAB), uintptr(os.Getpagesize())
	for start, size := range map[elf.DynTag]elf.DynTag{elf.DT_JMPREL: elf.DT_PLTRELSZ, elf.DT_RELA: elf.DT_RELASZ} { //nolint:misspell // It is the name that ELF uses.
		for _, relocation := range unsafe.Slice(Pointer[elf.Rela64](table(start)), dynamic[size]/unsafe.Sizeof(elf.Rela64{})) {
			symbol := Pointer[elf.Sym64](symbols + uintptr(elf.R_SYM64(relocation.Info))*elf.Sym64Size)
			if symbol.Name == 0 || elf.SectionIndex(symbol.Shndx) != elf.SHN_UNDEF {
				continue
			}
			name, slot := GoString(names+uintptr(symbol.Name)), base+uintptr(relocation.Off)
			if wanted(name) && unix.Mprotect(unsafe.Slice(Pointer[byte](slot&^(page-1)), page), unix.PROT_READ|unix.PROT_WRITE) == nil {
				imports = append(imports, Import{name, Pointer[Func](slot)})
			}
		}
	}
	return imports
}
