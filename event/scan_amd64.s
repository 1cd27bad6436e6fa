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

// TZCNT is used for its speed on AMD. A processor without it runs BSF, which agrees on all but zero.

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
	TZCNTQ DX, DX
	ADDQ DX, AX

done:
	SUBQ s_base+0(FP), AX
	MOVQ AX, ret+24(FP)
	RET

// func markStops(marks, text []byte) int
TEXT ·markStops(SB), NOSPLIT, $0-56
	CONSTANTS
	MOVQ marks_base+0(FP), DI
	MOVQ text_base+24(FP), AX
	MOVQ text_len+32(FP), CX

	// Take in the last few bytes, unless their block reaches into another page than they do.
	LEAQ 15(CX), BX
	ANDQ $-16, BX
	LEAQ -1(AX)(CX*1), DX
	LEAQ -1(AX)(BX*1), SI
	XORQ DX, SI
	ANDQ $-16, CX
	CMPQ SI, $0x1000
	CMOVQCS BX, CX

	MOVQ CX, ret+48(FP)
	ADDQ AX, CX
	JMP  test

block:
	MOVOU (AX), X0
	STOPS
	MOVW  DX, (DI)
	ADDQ  $16, AX
	ADDQ  $2, DI

test:
	CMPQ AX, CX
	JB   block
	RET

// COPY copies CX bytes from AX to BX and moves BX past them.
#define COPY(whole, rest, done) \
	TESTQ CX, CX; \
	JZ    done; \
whole: \
	CMPQ  CX, $16; \
	JBE   rest; \
	MOVOU (AX), X0; \
	MOVOU X0, (BX); \
	ADDQ  $16, AX; \
	ADDQ  $16, BX; \
	SUBQ  $16, CX; \
	JMP   whole; \
rest: \
	NEAR_PAGE_END(stop); \
	MOVOU (AX), X0; \
	MOVOU X0, (BX); \
	ADDQ  CX, BX

// COPY_PLAIN is COPY, but gives up on the field at a stop.
#define COPY_PLAIN(whole, rest, done) \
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
	TZCNTL DX, DX; \
	CMPL  DX, CX; \
	JNE   stop; \
	ADDQ  CX, BX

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

	// Find the value's text: R10 bytes from R15, between R12 quotes on each side, and unchecked if R13 is set.
	MOVBLZX (Field_Value+Value_traits+traits_kind)(SI), AX
	MOVQ    (Field_Value+Value_num)(SI), R10
	MOVQ    (Field_Value+Value_ptr)(SI), R15
	XORL    R12, R12
	XORL    R13, R13
	CMPL    AX, $const_KindString
	SETEQ   R12
	JAE     sized
	MOVL    (Field_Value+Value_traits+traits_aux)(SI), R10

sized:
	CMPB  (Field_Value+Value_traits+traits_form)(SI), $const_formJSON
	JE    found
	TESTL R12, R12
	JZ    stop
	CMPB  (Field_Value+Value_traits+traits_form)(SI), $const_formTwin
	JE    twin
	NOTL  R13
	JMP   found

twin:
	ADDQ R10, R15
	MOVL (Field_Value+Value_traits+traits_aux)(SI), R10
	XORL R12, R12

found:
	// Six bytes of punctuation, and up to sixteen that a last store spills.
	MOVL (Field_Key+Key_size)(SI), CX
	LEAQ 22(DI)(CX*1), AX
	ADDQ R10, AX
	CMPQ AX, R8
	JA   stop

	MOVB $0x22, (DI)
	LEAQ 1(DI), BX
	MOVQ (Field_Key+Key_ptr)(SI), AX
	CMPB (Field_Key+Key_jsonSafe)(SI), $0
	JE   checkKey
	COPY(wholeSafeKey, restSafeKey, doneKey)

doneKey:
	MOVL  $0x223a22, (BX)
	LEAQ  2(BX)(R12*1), BX
	MOVQ  R15, AX
	MOVQ  R10, CX
	TESTL R13, R13
	JNZ   checkValue
	COPY(wholeJSON, restJSON, doneValue)

doneValue:
	MOVB $0x22, (BX)
	MOVB $0x2c, (BX)(R12*1)
	LEAQ 1(BX)(R12*1), DI
	ADDQ $Field__size, SI
	INCQ R9
	JMP  field

checkKey:
	COPY_PLAIN(wholeKey, restKey, doneKey)
	JMP doneKey

checkValue:
	COPY_PLAIN(wholeValue, restValue, doneValue)
	JMP doneValue

stop:
	SUBQ room_base+0(FP), DI
	MOVQ DI, size+48(FP)
	MOVQ R9, fields+56(FP)
	RET
