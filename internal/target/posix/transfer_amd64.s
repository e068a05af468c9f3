#include "textflag.h"

// func transfer(call uintptr, fd int, buffer []byte, offset int64) int
TEXT ·transfer(SB), NOSPLIT, $0-56
	CALL runtime·entersyscall(SB)
	MOVQ call+0(FP), AX
	MOVQ fd+8(FP), DI
	MOVQ buffer_base+16(FP), SI
	MOVQ buffer_len+24(FP), DX
	MOVQ offset+40(FP), R10
	SYSCALL
	MOVQ AX, ret+48(FP)
	CALL runtime·exitsyscall(SB)
	RET

#define AT_FDCWD -100
#define SYS_NEWFSTATAT 262

// func onName(call uintptr, name *byte, a, b uintptr, out unsafe.Pointer) int
TEXT ·onName(SB), NOSPLIT, $0-48
	CALL runtime·entersyscall(SB)
	MOVQ call+0(FP), AX
	MOVQ $AT_FDCWD, DI
	MOVQ name+8(FP), SI
	MOVQ a+16(FP), DX
	MOVQ b+24(FP), R10
	MOVQ out+32(FP), R8
	CMPQ AX, $SYS_NEWFSTATAT
	CMOVQEQ R8, DX
	SYSCALL
	MOVQ AX, ret+40(FP)
	CALL runtime·exitsyscall(SB)
	RET
