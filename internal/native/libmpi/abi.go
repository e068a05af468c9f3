package libmpi

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/mlior/mlior/internal/native/dl"
)

// Family is a set of libraries that share an ABI.
type Family string

// These are the families.
const (
	OpenMPI Family = "Open MPI"
	MPICH   Family = "MPICH"
)

// Handle is any MPI object: a pointer in Open MPI, an int in the MPICH family. Zero
// one before MPI fills it, since MPICH writes only the low half.
type Handle = uintptr

// Status has room for either family's MPI_Status.
type Status [4]uint64

// bytes reads the count as each family stores it, which for under 2 GiB spares a call.
func (s *Status) bytes(family Family) uint64 {
	if family == OpenMPI {
		return s[2]
	}
	return s[0]
}

// ABI holds the constants that mpi.h would give.
type ABI struct {
	Family                 Family
	World, Self            Handle
	Byte, Int64            Handle
	Sum, Min, Max          Handle
	InfoNull, ErrorsReturn Handle
}

// Both families share these constants.
const (
	threadSerialized = 2
	undefined        = -32766
	maxVersionBytes  = 8192
	maxErrorBytes    = 1024
)

var mpichABI = ABI{
	Family: MPICH, World: 0x44000000, Self: 0x44000001, Byte: 0x4c00010d, Int64: 0x4c00083a,
	Max: 0x58000001, Min: 0x58000002, Sum: 0x58000003, InfoNull: 0x1c000000, ErrorsReturn: 0x54000001,
}

// identify decides the ABI from the loaded library itself: a wrong guess would crash.
func identify(symbols dl.Library, version string) (ABI, error) {
	if hasStandardABI(symbols) {
		return ABI{}, fmt.Errorf("it is %s with MPI 5's standard ABI, which mlior does not support", shortVersion(version))
	}
	if symbol := symbols.Address; symbol("ompi_mpi_comm_world") != 0 {
		return ABI{
			Family: OpenMPI, World: symbol("ompi_mpi_comm_world"), Self: symbol("ompi_mpi_comm_self"),
			Byte: symbol("ompi_mpi_byte"), Int64: symbol("ompi_mpi_int64_t"),
			Max: symbol("ompi_mpi_op_max"), Min: symbol("ompi_mpi_op_min"), Sum: symbol("ompi_mpi_op_sum"),
			InfoNull: symbol("ompi_mpi_info_null"), ErrorsReturn: symbol("ompi_mpi_errors_return"),
		}, nil
	}
	for _, derivative := range []string{"MPICH", "MVAPICH", "Intel(R) MPI"} {
		if strings.Contains(version, derivative) {
			return mpichABI, nil
		}
	}
	return ABI{}, fmt.Errorf("it is %q, neither Open MPI nor of the MPICH family", shortVersion(version))
}

// hasStandardABI tells a libmpi_abi from its maker's own library, whose version text is the same.
func hasStandardABI(symbols dl.Library) bool {
	var major, minor int32
	if get := dl.Func(symbols.Address("MPI_Abi_get_version")); get != 0 {
		get.Call(uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor)))
	}
	return major > 0 // The standard has a library of any other ABI give -1.
}

// shortVersion keeps the name and number from the page that some libraries return.
func shortVersion(version string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(version), "\n")
	line, _, _ = strings.Cut(line, ",")
	line = strings.Join(strings.Fields(line), " ")
	return strings.NewReplacer("MPI VERSION : ", "", " Version : ", " ", " Version: ", " ", "Open MPI v", "Open MPI ").Replace(line)
}
