# 1 "seed.S"
	.set noreorder
	.file 1 "seed.c"
	.section .text1, "ax", "progbits"
	.align 4
	STEP = 4*(1<<3)
	.ent f#
	.globl f
f:	ldih $gp,0($27) !gpdisp!1
	ldi $gp,0+8($gp) !gpdisp!1
$ng..f:	.loc 1 7 0
	ldl $1,table+8($gp) !literal
	ldih $2,_MYID($31) !tprelhi; ldw $2,_MYID($2) !tprello
1:	vldd $3,-STEP($1)  /* a comment */
	vinsf $2,$3,1,$3
	mov 0x12345,$4
	rcsr $5,0x34
	bne $2,1b
	bsr $26,$ng..g
	call $26,($27),g
	br .+4
	ret $31,($26),1
	.end f
