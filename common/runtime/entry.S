/* The ways into and out of the runtime, and the only places where it makes system calls.
 * Nothing here touches the program's stack, red zone or vector registers. */
#include "common/runtime/layout.h"

#include <asm/unistd.h>

#define OVERFLOW_BIT 11
#define RESTART_ALWAYS -513
/* CLONE_VM, CLONE_FS, CLONE_SIGHAND, CLONE_VFORK, CLONE_THREAD and CLONE_UNTRACED. */
#define CLONE_APART 0x814b00

	.intel_syntax noprefix
	.hidden control

	.section .entries, "ax"
	.globl _start
_start:
	.set number, 0
	.rept ENTRY_LIMIT
	.balign ENTRY_STRIDE
	mov dword ptr [rip + control + CONTROL_ENTRY], number
	jmp enter
	.set number, number + 1
	.endr

	.org RUNTIME_SYMBOLS_AT
	.globl runtime_symbols
	.hidden runtime_symbols
runtime_symbols:
	.quad reenter, call_and_stop, syscall_and_stop, runtime_attach, runtime_change_socket
	.quad runtime_connect, runtime_lend_file
	.quad gate_check, gate_return, own_return

	.text

/* Moves the registers that need no spill slot to or from the thread, which rsp points to. */
.macro each_register move
	\move rax, 0
	\move rdx, 2
	\move rbx, 3
	\move rbp, 5
	\move rsi, 6
	\move rdi, 7
	\move r8, 8
	\move r9, 9
	\move r10, 10
	\move r12, 12
	\move r13, 13
	\move r14, 14
	\move r15, 15
.endm
.macro save register, number
	mov [rsp + 8 * \number], \register
.endm
.macro load register, number
	mov \register, [rsp + 8 * \number]
.endm

enter:
	mov [rip + control + CONTROL_SPILL_RSP], rsp
	mov rsp, [rip + control + CONTROL_THREAD]
	each_register save
	mov [rsp + THREAD_CONTINUATION], rcx
	mov [rsp + THREAD_PC], r11
	mov rax, [rip + control + CONTROL_SPILL_RCX]
	save rax, 1
	mov rax, [rip + control + CONTROL_SPILL_RSP]
	save rax, 4
	mov rax, [rip + control + CONTROL_SPILL_R11]
	save rax, 11
	pushfq
	pop rax
	mov [rsp + THREAD_FLAGS], rax
	mov esi, [rip + control + CONTROL_ENTRY]
	test eax, UNUSUAL_FLAGS
	jz reenter
	and eax, ~UNUSUAL_FLAGS
	push rax
	popfq
reenter:
	mov rdi, rsp
	call runtime_handle
leave_runtime:
	mov [rip + control + CONTROL_NEXT], rax
	mov ecx, [rsp + THREAD_FLAGS]
	test ecx, UNUSUAL_FLAGS
	jz 1f
	push rcx
	popfq
1:	/* Several times quicker than popf. */
	mov ah, cl
	bt ecx, OVERFLOW_BIT
	setc al
	add al, 0x7f
	sahf
	each_register load
	load rcx, 1
	load r11, 11
	mov [rip + control + CONTROL_SPILL_RCX], rcx
	mov [rip + control + CONTROL_SPILL_R11], r11
	load rsp, 4
	jmp [rip + control + CONTROL_NEXT]

/* The runtime leaves for here after a miss in a table. The arrival starts over, with the target in
 * r11 and the spill slots as the branch left them. */
	.globl runtime_arrive_again
	.hidden runtime_arrive_again, arrival_pc, arrival_code
runtime_arrive_again:
	mov r11, [rip + arrival_pc]
	jmp [rip + arrival_code]

/* int64_t runtime_gate(thread, number, const uint64_t args[6], struct runtime_thread *child)
 *
 * Makes one of the program's calls, with the program's stack pointer, which sigaltstack looks at.
 * The supervisor moves a thread that it stops between gate_check and the call back to gate_check,
 * so the call never starts while a signal is held. If `child` is given, a result of 0 means that
 * this is a new thread, which goes on with that stack. */
	.globl runtime_gate
	.hidden runtime_gate
runtime_gate:
	push rbx
	push rbp
	push r12
	push r13
	mov rbx, rdi
	mov r12, rsi
	mov r13, rcx
	mov rbp, rsp
	mov rdi, [rdx]
	mov rsi, [rdx + 8]
	mov r10, [rdx + 24]
	mov r8, [rdx + 32]
	mov r9, [rdx + 40]
	mov rdx, [rdx + 16]
	mov rsp, [rbx + 8 * 4]
gate_check:
	mov rax, RESTART_ALWAYS
	cmp dword ptr [rbx + THREAD_SIGNAL_PENDING], 0
	jne 1f
	mov rax, r12
	syscall
gate_return:
	test rax, rax
	jnz 1f
	test r13, r13
	jz 1f
	mov rsp, r13
	mov rdi, r13
	call runtime_start_thread
	jmp leave_runtime
1:	mov rsp, rbp
	pop r13
	pop r12
	pop rbp
	pop rbx
	ret

/* int64_t runtime_syscall6(a, b, c, d, e, f, number) */
	.globl runtime_syscall6
	.hidden runtime_syscall6
runtime_syscall6:
	mov rax, [rsp + 8]
	mov r10, rcx
own_syscall:
	syscall
own_return:
	ret

syscall_and_stop:
	mov rax, r12
	call own_syscall
	jmp 1f
call_and_stop:
	call r12
1:	mov r12, rax
	mov eax, HOST_SYSCALL
	movabs r9, HOST_PASSWORD
	call own_syscall
	ud2

/* int64_t runtime_run_apart(function, argument)
 *
 * The new thread starts as if own_syscall returned to it, on the unused part of this stack. */
	.globl runtime_run_apart
	.hidden runtime_run_apart
runtime_run_apart:
	mov r8, rdi
	mov r9, rsi
	lea rsi, [rsp - 128]
	lea rax, [rip + 1f]
	mov [rsi], rax
	mov edi, CLONE_APART
	mov eax, __NR_clone
	jmp own_syscall
1:	and rsp, -16
	mov rdi, r9
	call r8
	xor edi, edi
	mov eax, __NR_exit
	jmp own_syscall

	.globl memcpy, memset
	.hidden memcpy, memset
memcpy:
	mov rax, rdi
	mov rcx, rdx
	rep movsb
	ret
memset:
	mov r8, rdi
	mov eax, esi
	mov rcx, rdx
	rep stosb
	mov rax, r8
	ret

	.section .note.GNU-stack, "", @progbits
