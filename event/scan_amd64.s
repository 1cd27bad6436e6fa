//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define SPLAT(byte, reg) \
	MOVQ       $(byte*0x0101010101010101), AX; \
	MOVQ       AX, reg; \
	PUNPCKLQDQ reg, reg

#define CONSTANTS \
	SPLAT(0x20, X5); \
	SPLAT(0x22, X6); \
	SPLAT(0x5c, X7)

// STOPS sets a bit in DX for each byte of X0 that is a quote, a backslash, or below
// a blank. The comparison is signed, so the last takes in the bytes beyond ASCII.
#define STOPS \
	MOVO     X5, X1; \
	PCMPGTB  X0, X1; \
	MOVO     X6, X2; \
	PCMPEQB  X0, X2; \
	PCMPEQB  X7, X0; \
	POR      X1, X0; \
	POR      X2, X0; \
	PMOVMSKB X0, DX

// NEAR_PAGE_END jumps if sixteen bytes from AX would reach into the next page.
#define NEAR_PAGE_END(label) \
	LEAL  16(AX), DX; \
	TESTL $0xff0, DX; \
	JZ    label

// func asciiPrefix(s []byte) int
TEXT ·asciiPrefix(SB), NOSPLIT, $0-32
	CONSTANTS
	MOVQ s_base+0(FP), AX
	MOVQ s_len+8(FP), CX

whole:
	CMPQ  CX, $16
	JB    rest
	MOVOU (AX), X0
	STOPS
	TESTL DX, DX
	JNZ   found
	ADDQ  $16, AX
	SUBQ  $16, CX
	JMP   whole

rest:
	TESTQ CX, CX
	JZ    done
	NEAR_PAGE_END(backward)
	MOVOU (AX), X0
	STOPS
	BTSL  CX, DX
	JMP   found

backward:
	// Read the sixteen bytes that end where s does, and shift out those before AX.
	MOVOU -16(AX)(CX*1), X0
	STOPS
	ORL   $0x10000, DX
	SHLQ  CX, DX
	SHRQ  $16, DX

found:
	BSFQ DX, DX
	ADDQ DX, AX

done:
	SUBQ s_base+0(FP), AX
	MOVQ AX, ret+24(FP)
	RET

// COPY copies CX bytes from AX to BX and moves BX past them, or gives up on the field.
#define COPY(whole, rest, done) \
whole: \
	CMPQ  CX, $16; \
	JB    rest; \
	MOVOU (AX), X0; \
	MOVOU X0, (BX); \
	STOPS; \
	TESTL DX, DX; \
	JNZ   stop; \
	ADDQ  $16, AX; \
	ADDQ  $16, BX; \
	SUBQ  $16, CX; \
	JMP   whole; \
rest: \
	TESTQ CX, CX; \
	JZ    done; \
	NEAR_PAGE_END(stop); \
	MOVOU (AX), X0; \
	MOVOU X0, (BX); \
	STOPS; \
	BTSL  CX, DX; \
	BSFL  DX, DX; \
	CMPL  DX, CX; \
	JNE   stop; \
	ADDQ  CX, BX; \
done:

// func putPlainFields(room []byte, r Record) (size, fields int)
TEXT ·putPlainFields(SB), NOSPLIT, $0-64
	CONSTANTS
	MOVQ room_base+0(FP), DI // the end of the fields that are finished
	MOVQ room_len+8(FP), R8
	ADDQ DI, R8
	MOVQ r_base+24(FP), SI
	XORL R9, R9

field:
	CMPQ R9, r_len+32(FP)
	JE   stop
	CMPB (Field_Value+Value_traits+traits_kind)(SI), $const_KindString
	JNE  stop

	// Six bytes of punctuation, and up to sixteen that a last store spills.
	MOVL (Field_Key+Key_size)(SI), CX
	MOVQ (Field_Value+Value_num)(SI), R10
	LEAQ 22(DI)(CX*1), AX
	ADDQ R10, AX
	CMPQ AX, R8
	JA   stop

	MOVB $0x22, (DI)
	LEAQ 1(DI), BX
	MOVQ (Field_Key+Key_ptr)(SI), AX
	COPY(wholeKey, restKey, doneKey)
	MOVL $0x223a22, (BX)
	ADDQ $3, BX
	MOVQ (Field_Value+Value_ptr)(SI), AX
	MOVQ R10, CX
	COPY(wholeValue, restValue, doneValue)
	MOVW $0x2c22, (BX)
	LEAQ 2(BX), DI
	ADDQ $Field__size, SI
	INCQ R9
	JMP  field

stop:
	SUBQ room_base+0(FP), DI
	MOVQ DI, size+48(FP)
	MOVQ R9, fields+56(FP)
	RET
