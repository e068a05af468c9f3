#include "textflag.h"

// func fillKeyedAVX2(data *byte, length int, noise *uint64, k *key)
TEXT ·fillKeyedAVX2(SB), NOSPLIT, $0-32
	MOVQ    data+0(FP), DI
	MOVQ    length+8(FP), CX
	MOVQ    noise+16(FP), SI
	MOVQ    k+24(FP), AX
	VMOVDQU (AX), Y0

loop:
	VPADDQ  (SI), Y0, Y1
	VPADDQ  32(SI), Y0, Y2
	VPADDQ  64(SI), Y0, Y3
	VPADDQ  96(SI), Y0, Y4
	VMOVDQU Y1, (DI)
	VMOVDQU Y2, 32(DI)
	VMOVDQU Y3, 64(DI)
	VMOVDQU Y4, 96(DI)
	ADDQ    $128, SI
	ADDQ    $128, DI
	SUBQ    $128, CX
	JNZ     loop
	VZEROUPPER
	RET

// func matchKeyedAVX2(data *byte, length int, noise *uint64, k *key) bool
TEXT ·matchKeyedAVX2(SB), NOSPLIT, $0-33
	MOVQ    data+0(FP), DI
	MOVQ    length+8(FP), CX
	MOVQ    noise+16(FP), SI
	MOVQ    k+24(FP), AX
	VMOVDQU (AX), Y0
	VPXOR   Y5, Y5, Y5 // the bits that differed so far

loop:
	VPADDQ (SI), Y0, Y1
	VPADDQ 32(SI), Y0, Y2
	VPADDQ 64(SI), Y0, Y3
	VPADDQ 96(SI), Y0, Y4
	VPXOR  (DI), Y1, Y1
	VPXOR  32(DI), Y2, Y2
	VPXOR  64(DI), Y3, Y3
	VPXOR  96(DI), Y4, Y4
	VPOR   Y1, Y2, Y2
	VPOR   Y3, Y4, Y4
	VPOR   Y2, Y4, Y4
	VPOR   Y4, Y5, Y5
	ADDQ   $128, SI
	ADDQ   $128, DI
	SUBQ   $128, CX
	JNZ    loop
	VPTEST Y5, Y5
	SETEQ  ret+32(FP)
	VZEROUPPER
	RET

// func matchRampAVX2(data *byte, length int, start *key, step, high uint64) int
TEXT ·matchRampAVX2(SB), NOSPLIT, $0-48
	MOVQ         data+0(FP), DI
	MOVQ         length+8(FP), CX
	MOVQ         start+16(FP), AX
	VMOVDQU      (AX), Y0 // the next four words, before high is set in them
	VPBROADCASTQ step+24(FP), Y6
	VPBROADCASTQ high+32(FP), Y7
	XORQ         AX, AX

loop:
	VPOR   Y0, Y7, Y1
	VPADDQ Y6, Y0, Y0
	VPOR   Y0, Y7, Y2
	VPADDQ Y6, Y0, Y0
	VPOR   Y0, Y7, Y3
	VPADDQ Y6, Y0, Y0
	VPOR   Y0, Y7, Y4
	VPADDQ Y6, Y0, Y0
	VPXOR  (DI)(AX*1), Y1, Y1
	VPXOR  32(DI)(AX*1), Y2, Y2
	VPXOR  64(DI)(AX*1), Y3, Y3
	VPXOR  96(DI)(AX*1), Y4, Y4
	VPOR   Y1, Y2, Y2
	VPOR   Y3, Y4, Y4
	VPOR   Y2, Y4, Y4
	VPTEST Y4, Y4
	JNZ    done
	ADDQ   $128, AX
	CMPQ   AX, CX
	JLT    loop

done:
	MOVQ AX, ret+40(FP)
	VZEROUPPER
	RET
