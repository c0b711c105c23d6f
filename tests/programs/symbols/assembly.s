# The symbols that assembly has: nested, sizeless, untyped and oddly spelt.
	.text
	.globl main
	.type main, @function
main:
	nop
main_loop:
	jnz main_loop
	.type nested, @function
nested:
	nop
	.size nested, . - nested
main_rest:
	ret
	.size main, . - main

	.globl sizeless
sizeless:
	call private_helper
sizeless_loop:
	jnz sizeless_loop
	jz sizeless_exit
	ret
sizeless_exit:
	ud2
sizeless.table_target:
	call abort
private_helper:
	jmp tail_target
tail_target:
	ret

"say\"when":
	.cfi_startproc
	nop
framed_label:
	ret
	.cfi_endproc
after_frame = .

	.macro function names:vararg
	.irp name, \names
	.type \name, @function
	.size \name, 1
\name:
	.endr
	ret
	.endm

	.globl _IO_write, __write, write_longer, write_out, hidden
	.hidden hidden
	function _IO_write, __write, write_longer, write_out, hidden, w
	.globl __only_export
	function __only_export, local
	function copy.constprop.0.isra.12
	function piece.part.3
	function piece.part.3.cold
	function shared.llvm.8234719
	function work._omp_fn.0
	function package.cold
	function package.part
	function _Z4workv._omp_fn.1
	function _ZN4core3fmt5write17h0123456789abcdefE.llvm.77
	function _RNvNtCs1234_7mycrate3foo3bar
	function _Znot_mangled

	.section .note.GNU-stack, "", @progbits
