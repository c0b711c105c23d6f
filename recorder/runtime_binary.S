/* The recording runtime, as bytes. */
	.section .rodata
	.globl record_runtime, record_runtime_end
	.balign 16
record_runtime:
	.incbin "record.bin"
record_runtime_end:

	.section .note.GNU-stack, "", @progbits
