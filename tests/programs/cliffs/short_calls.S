/* Short functions of every shape that the translator may copy into a caller, and some that it must
 * not. `shapes` lists their callers, each a long f(long n, long *word). Callees come first, so that
 * their calls tick. */
	.intel_syntax noprefix

.macro function name, body:vararg
	.text
	.type \name, @function
\name:	\body
.endm
.macro end name
	.size \name, . - \name
.endm

/* Calls with the carry set as n's lowest bit, and adds the flags and r11 that come back. A callee
 * that returns four bytes further on leaves out an addition. */
.macro caller callee
function call_\callee
	mov rax, rdi
	lea r11, [rdi + 3]
	cmp rdi, 7
	bt edi, 0
	call \callee
	lea rax, [rax + 100]
	adc rax, r11
	ret
end call_\callee

function call_\callee\()_and_forget_flags
	mov rax, rdi
	mov r11, rdi
	bt edi, 1
	call \callee
	add rax, 100
	add rax, r11
	ret
end call_\callee\()_and_forget_flags
	.data
	.quad call_\callee, call_\callee\()_and_forget_flags
.endm

function getter, mov rax, [rsi]
	ret
end getter

function takes_carry, adc rax, 0
	ret
end takes_carry

function gives_carry, cmp dil, 77
	ret
end gives_carry

function writes_r11, test dil, 1
	jz 1f
	lea r11, [rdi * 4]
1:	test dil, 2
	jz 2f
	inc r11
	ret
2:	mov [rsi + 8], r11
	ret
end writes_r11

function many_ways, push rbx
	sub rsp, 8
	mov ebx, edi
	and ebx, 7
	jz 3f
	cmp ebx, 2
	jb 2f
	je 4f
1:	add rax, rbx
	dec ebx
	jnz 1b
	jmp 3f
2:	mov rax, [rip + constant]
3:	add rsp, 8
	pop rbx
	clc
	ret
4:	add rsp, 8
	pop rbx
	jmp getter
end many_ways

function reads_return_address, mov rax, [rsp]
	movzx eax, byte ptr [rax]
	ret
end reads_return_address

function skips_in_place, add qword ptr [rsp], 4
	ret
end skips_in_place

function skips_by_pointer, lea rdx, [rsp]
	add qword ptr [rdx], 4
	ret
end skips_by_pointer

function skips_by_push, pop rdx
	add rdx, 4
	push rdx
	ret
end skips_by_push

function two_depths, lea rdx, [rip + gives_carry]
	test dil, 1
	jz 1f
	push rdx
1:	ret
end two_depths

function hidden_depth, lea rdx, [rip + gives_carry]
	push rdx
	push rdx
	push rdx
	pop rdx
	pop rdx
	lea rsp, [rsp - 8]
	pop rdx
	ret
end hidden_depth

/* The jump leads into the middle of the mov, to an inc and a ret. */
function overlapping, test dil, 1
	jz 1f + 1
1:	mov eax, 0x90c3c0ff
	ret
end overlapping

function recursive, and edi, 7
	jz 1f
	dec edi
	call recursive
	add rax, 3
1:	ret
end recursive

	.data
	.globl shapes
constant:
	.quad 41
shapes:
.irp callee, getter, takes_carry, gives_carry, writes_r11, many_ways, reads_return_address
	caller \callee
.endr
.irp callee, skips_in_place, skips_by_pointer, skips_by_push, two_depths, hidden_depth, overlapping
	caller \callee
.endr
	caller recursive
	caller ahead
	.quad 0

function ahead, lea rax, [rdi + rdi]
	ret
end ahead

/* long count_diversions(long *is_done): publishes its return slot and two addresses that will do in
 * it, and counts the returns to the second. */
	.globl count_diversions, diversion
function count_diversions, xor edx, edx
	lea rax, [rsp - 8]
	mov [rip + diversion], rax
	mov rsi, rdi
1:	call getter
usual:	test rax, rax
	jz 1b
	mov rax, rdx
	ret
diverted:
	inc rdx
	jmp usual
end count_diversions

	.data
diversion:
	.quad 0, diverted

	.section .note.GNU-stack, "", @progbits
