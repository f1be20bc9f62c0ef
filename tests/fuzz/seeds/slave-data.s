	.section .tdata_local, "waT", "progbits"
	.weak buffer
	.type buffer, @object
buffer:	.skip 64, 1
	.org 0x60
	.data
	.balign 8
table:	.quad buffer+8, .Ltext, shared-4, 0x7fffffffffffffff
.Ltext:	.ascii "a\x00\101\n\"", "b"
	.long . - .Ltext, -1
	.double 1.5e3
	.byte 255, ~2 & 7
	.set alias, table+8
	.globl alias
	.comm shared,40,8
	.lcomm own,16
	.section .debug_info, "", "progbits"
	.long .debug_abbrev
	.previous
