/* Saves all of its vector state in a buffer of just the size that cpuid gives, loads it again, and
 * prints a register that went that way and the text that follows the buffer. It needs AVX. */
	.intel_syntax noprefix
	.globl _start
_start:
	mov eax, 13
	xor ecx, ecx
	cpuid
	lea r12, [rip + area]
	lea r13, [r12 + rbx]
	vmovdqu ymm3, [rip + text]
	vmovdqu [r13], ymm3
	mov eax, 0xff
	xor edx, edx
	xsave [r12]
	vzeroall
	xrstor [r12]
	vmovdqu [r13 + 32], ymm3
	vmovdqu xmm0, [r12 + 576 + 3 * 16]
	vmovdqu [r13 + 64], xmm0
	mov eax, 1
	mov edi, 1
	mov rsi, r13
	mov edx, 80
	syscall
	mov eax, 60
	xor edi, edi
	syscall
text:	.ascii "the low half....the high half..\n"

	.bss
	.balign 64
area:	.zero 16384

	.section .note.GNU-stack, "", @progbits
