	# The athread library on a CPE. models/isa/descriptor.h has the layout of a DMA descriptor.
	# The vendor's athread_get and athread_put are 44 and 29 instructions long (yindaheng98/IntroToSunway).
	# Ours need fewer, and nops make up the rest.
	.section .text1,"ax","progbits"

	# mode $16, memory $17, ldm $18, bytes $19, reply $20, mask $21; stride and bsize on the stack
	.globl athread_get
	.ent athread_get
athread_get:
	ldw	$1,0($sp)
	ldw	$2,8($sp)
	zapnot	$19,15,$19
	sll	$16,60,$16
	ldi	$3,1
	sll	$3,56,$3
	bis	$16,$3,$16
	zapnot	$20,7,$20
	bis	$16,$19,$16
	and	$21,255,$21
	sll	$21,24,$21
	bis	$20,$21,$20
	sll	$1,32,$1
	bis	$20,$1,$20
	zapnot	$2,7,$2
	sll	$2,32,$2
	bis	$16,$2,$16
	vinsf	$16,$31,0,$3
	vinsf	$20,$3,1,$3
	nop; nop; nop; nop; nop; nop; nop; nop
	nop; nop; nop; nop; nop; nop; nop; nop
	nop; nop; nop; nop; nop; nop
	dma	$3,$17,$18
	mov	0,$0
	ret	$31,($26),1
	.end athread_get

	# mode $16, ldm $17, memory $18, bytes $19, reply $20, stride $21; bsize on the stack
	.globl athread_put
	.ent athread_put
athread_put:
	ldw	$2,0($sp)
	zapnot	$19,15,$19
	sll	$16,60,$16
	zapnot	$20,7,$20
	bis	$16,$19,$16
	sll	$21,32,$21
	bis	$20,$21,$20
	zapnot	$2,7,$2
	sll	$2,32,$2
	bis	$16,$2,$16
	vinsf	$16,$31,0,$3
	vinsf	$20,$3,1,$3
	nop; nop; nop; nop; nop; nop; nop; nop
	nop; nop; nop; nop; nop; nop
	dma	$3,$18,$17
	mov	0,$0
	ret	$31,($26),1
	.end athread_put

	# scope $16, mask $17
	.globl athread_syn
	.ent athread_syn
athread_syn:
	and	$17,255,$1
	mov	0,$0
	cmpeq	$16,1,$2
	bne	$2,.Lcolumn
	synr	$1
	beq	$16,.Lmet
	srl	$17,8,$1
	and	$1,255,$1
.Lcolumn:
	sync	$1
.Lmet:
	ret	$31,($26),1
	.end athread_syn

	# A thread's number is its CPE's. A negative $16 asks for the caller's
	.globl athread_get_id
	.ent athread_get_id
athread_get_id:
	rcsr	$0,0
	sextw	$16,$16
	selge	$16,$16,$0,$0
	ret	$31,($26),1
	.end athread_get_id

	# A thread's number is its CPE's. A negative $16 asks for the caller's
	.globl athread_get_core
	.ent athread_get_core
athread_get_core:
	rcsr	$0,0
	sextw	$16,$16
	selge	$16,$16,$0,$0
	ret	$31,($26),1
	.end athread_get_core
