/* Makes system call r12 and stops with its result there. It is copied into a tracee, never run. */
#include "common/runtime/layout.h"

	.intel_syntax noprefix
	.section .rodata
	.globl first_call, first_call_end
first_call:
	mov rax, r12
	syscall
	mov r12, rax
	mov eax, HOST_SYSCALL
	movabs r9, HOST_PASSWORD
	syscall
first_call_end:

	.section .note.GNU-stack, "", @progbits
