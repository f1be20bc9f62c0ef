	.section .text1,"ax","progbits"
	.globl wreck
wreck:
	ldl $0,0($sp)
	addl $0,$16,$0
	vfmov $31,$1; vfmov $31,$2; vfmov $31,$3; vfmov $31,$4; vfmov $31,$5; vfmov $31,$6; vfmov $31,$7
	vfmov $31,$8; vfmov $31,$9; vfmov $31,$10; vfmov $31,$11; vfmov $31,$12; vfmov $31,$13; vfmov $31,$14
	vfmov $31,$15; vfmov $31,$16; vfmov $31,$17; vfmov $31,$18; vfmov $31,$19; vfmov $31,$20; vfmov $31,$21
	vfmov $31,$22; vfmov $31,$23; vfmov $31,$24; vfmov $31,$25; vfmov $31,$27; vfmov $31,$28; vfmov $31,$29
	ret $31,($26),1

	.globl preserves
preserves:
	ldi $sp,-32($sp)
	stl $26,0($sp)
	mov 9,$9; mov 10,$10; mov 11,$11; mov 12,$12; mov 13,$13; mov 14,$14; mov 15,$15
	mov $16,$27
	call $26,($27)
	mov 1,$0
	cmpeq $9,9,$1; and $0,$1,$0
	cmpeq $10,10,$1; and $0,$1,$0
	cmpeq $11,11,$1; and $0,$1,$0
	cmpeq $12,12,$1; and $0,$1,$0
	cmpeq $13,13,$1; and $0,$1,$0
	cmpeq $14,14,$1; and $0,$1,$0
	cmpeq $15,15,$1; and $0,$1,$0
	ldl $26,0($sp)
	ldi $sp,32($sp)
	ret $31,($26),1
