/* The replaying runtime, as bytes. */
	.section .rodata
	.globl replay_runtime, replay_runtime_end
	.balign 16
replay_runtime:
	.incbin "replay.bin"
replay_runtime_end:

	.section .note.GNU-stack, "", @progbits
