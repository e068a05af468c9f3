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
