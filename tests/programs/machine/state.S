/* Checks that translation leaves the machine's state alone. Exits with the line that failed,
 * modulo 256. */
#define EXPECT(condition) j##condition 99f; mov $__LINE__, %edi; jmp leave_with; 99:
#define SAME(a, b) cmp a, b; EXPECT(e)
#define ARITHMETIC_FLAGS 0x8d5
#define DIRECTION_FLAG 0x400
#define FLAGS (ARITHMETIC_FLAGS | DIRECTION_FLAG)
#define SYS_GETPID 39
#define SYS_EXIT_GROUP 231
#define ROUNDS 3000 /* the first translates, and the rest take the linked paths */
#define FUNCTION(name) .type name, @function; name
#define EACH_GPR .irp r, rax, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
#define EACH_VECTOR .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15

/* Each kind of branch, with no other effect. Only the calls touch the stack. */
.macro jumps
	jmp 1f
2:	jmp *onward\@(%rip)
1:	jmp 2b
.Lonward\@:
	jo 4f
	jno 4f
5:	jmp 6f
4:	jc 5b
	jnc 5b
6:
	.pushsection .data
onward\@: .quad .Lonward\@
	.popsection
.endm

.macro calls
	call nothing
	call *pointer(%rip)
	call tail_caller
.endm

	.text
FUNCTION(nothing):
	ret
FUNCTION(tail_caller):
	jmp *pointer(%rip)
FUNCTION(leave_with):
	mov $SYS_EXIT_GROUP, %eax
	syscall

FUNCTION(check_flags):
	.irp flags, 0, FLAGS, 0x1, 0x4, 0x10, 0x40, 0x80, 0x800
	push $\flags
	popf
	jumps
	calls
	pushf
	pop %rax
	cld
	and $FLAGS, %eax
	SAME($\flags, %eax)
	.endr
	ret

FUNCTION(check_registers):
	.set value, 1
	EACH_GPR
	mov $-value, %\r
	.set value, value + 1
	.endr
	jumps
	calls
	.set value, 1
	EACH_GPR
	SAME($-value, %\r)
	.set value, value + 1
	.endr
	ret

FUNCTION(check_red_zone):
	mov $-16, %rdx
7:	mov %rdx, (%rsp,%rdx,8)
	inc %rdx
	jnz 7b
	jumps
	mov $SYS_GETPID, %eax
	syscall
	rdtsc
	mov $-16, %rdx
7:	SAME(%rdx, (%rsp,%rdx,8))
	inc %rdx
	jnz 7b
	ret

FUNCTION(check_vectors):
	EACH_VECTOR
	movdqu pattern+\n(%rip), %xmm\n
	.endr
	jumps
	calls
	mov $SYS_GETPID, %eax
	syscall
	EACH_VECTOR
	movdqu %xmm\n, scratch(%rip)
	.irp half, 0, 8
	mov scratch+\half(%rip), %rax
	SAME(pattern+\n+\half(%rip), %rax)
	.endr
	.endr
	ret

FUNCTION(check_syscall):
	.irp flags, 0, ARITHMETIC_FLAGS
	mov $SYS_GETPID, %eax
	push $\flags
	popf
	syscall
7:	pushf
	pop %rdx
	and $FLAGS, %edx
	SAME($\flags, %edx)
	and $FLAGS, %r11d
	SAME($\flags, %r11d)
	lea 7b(%rip), %rax
	SAME(%rax, %rcx)
	.endr
	ret

/* The displacement is followed by an immediate of each size, or by none. */
FUNCTION(check_rip_relative):
	EACH_GPR
	lea pattern(%rip), %\r
	SAME(pattern_address(%rip), %\r)
	mov %\r, scratch(%rip)
	sub scratch(%rip), %\r
	EXPECT(z)
	.endr
	/* Neighbours share a register, which must be none that any of them names in any way. */
	.irp r, r8, r9, r10, r11, r12, r13, r14, r15
	mov $3, %\r
	lea scratch-24(%rip), %rbx
	lea scratch(%rip), %rcx
	.irp use, "add scratch(%rip), %\r", "xchg %\r, %rax; xchg %rax, %\r", "bswap %\r; bswap %\r", \
		"add (%rbx, %\r, 8), %rcx", "lea (%\r, %rbx), %rbx", "push %\r; pop %\r"
	movq $0, scratch(%rip)
	\use
	orq $0, scratch(%rip)
	SAME($3, %\r)
	.endr
	lea scratch-21(%rip), %rax
	SAME(%rax, %rbx)
	.endr
	mov $0x1234, %ebx
	movq $0, scratch(%rip)
	mov %bh, scratch(%rip)
	mov %bl, scratch+1(%rip)
	add %bh, scratch(%rip)
	mov %ax, scratch+2(%rip)
	mov scratch(%rip), %al
	SAME($0x24, %al)
	cmpw $0x3424, scratch(%rip)
	EXPECT(e)
	movq $0x11223344, scratch(%rip)
	movw $0x5566, scratch(%rip)
	movb $0x77, scratch(%rip)
	lock incq scratch(%rip)
	imul $2, scratch(%rip), %rax
	SAME($2 * 0x11225578, %rax)
	push scratch(%rip)
	pop scratch+8(%rip)
	mov $0x11225578, %eax
	xor %edx, %edx
	mov $5, %ebx
	mov $6, %ecx
	lock cmpxchg8b scratch+8(%rip)
	EXPECT(z)
	mov scratch+12(%rip), %ah
	SAME($6, %ah)
	pshufd $1, scratch(%rip), %xmm0
	pinsrb $0, scratch+8(%rip), %xmm0
	movd %xmm0, %eax
	SAME($5, %eax)
	fildl scratch+8(%rip)
	fistpl scratch(%rip)
	cmpl $5, scratch(%rip)
	EXPECT(e)
	lea pattern(%eip), %eax
	SAME(pattern_address(%rip), %eax)
7:	movzbl 7b(%rip), %eax /* the program reads its own code */
	SAME($0x0f, %eax)
#ifdef __AVX2__
	vmovdqu pattern(%rip), %ymm9
	jumps
	calls
	vpcmpeqb pattern(%rip), %ymm9, %ymm1
	vpmovmskb %ymm1, %eax
	vzeroupper
	SAME($-1, %eax)
	rorx $1, scratch+12(%rip), %eax
	SAME($3, %eax)
#endif
	ret

FUNCTION(check_loops):
	xor %eax, %eax
	mov $5, %ecx
1:	inc %eax
	loop 1b
	SAME($5, %eax)
	mov $9, %ecx
1:	cmp $7, %ecx
	loopne 1b
	SAME($6, %ecx)
1:	cmp $6, %ecx
	loope 1b
	SAME($4, %ecx)
	mov $1 << 32, %rcx
	jrcxz 1f
	inc %eax
1:	jecxz 1f
	inc %eax
1:	xor %ecx, %ecx
	jrcxz 1f
	inc %eax
1:	SAME($6, %eax)
	ret

FUNCTION(pops_arguments):
	mov (%rsp), %rax
	ret $16
FUNCTION(check_return):
	mov %rsp, %rdx
	push %rax
	push %rax
	call pops_arguments
1:	SAME(%rsp, %rdx)
	lea 1b(%rip), %rdx
	SAME(%rax, %rdx)
	ret

	.globl main
FUNCTION(main):
	.irp check, flags, registers, red_zone, vectors, syscall, rip_relative, loops, return
	call check_\check
	.endr
	decl rounds_left(%rip)
	jnz main
	xor %edi, %edi
	call leave_with

	.data
	.balign 16
scratch: .zero 16
pattern: .ascii "0123456789abcdefghijklmnopqrstuv"
pattern_address: .quad pattern
pointer: .quad nothing
rounds_left: .long ROUNDS
	.section .note.GNU-stack, "", @progbits
