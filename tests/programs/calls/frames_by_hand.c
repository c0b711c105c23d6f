// build: -O1
// tree: main(enter(leaf*401,throw_to,leaf*2),after,grow(leaf*50),after)
// marks: enter=returned grow=returned leaf=returned throw_to=unwound
// Calls whose own part of the stack is so large that it is taken for a fiber. An interpreter in
// generated code, like the JVM's, pushes its frames by hand and loads rsp as it leaves each.
#include <string.h>
#include <sys/mman.h>

#define KEEP __attribute__((noipa))

static volatile int steps;

KEEP void leaf(void)
{
	steps++;
}

KEEP void after(void)
{
	steps++;
}

void throw_to(void *sp, void *pc);
__asm__(".text\n.globl throw_to\n.type throw_to, @function\nthrow_to:\n.cfi_startproc\n"
	"mov %rdi, %rsp\n jmp *%rsi\n.cfi_endproc\n.size throw_to, . - throw_to\n");

/* It takes `leaf` and `throw_to`. Each `jmp *%rax` is a dispatch. */
extern const char interpreter[], interpreter_end[];
__asm__(".section .rodata\n"
	"interpreter: push %rbx\n push %rbp\n push %r12\n push %r13\n push %r14\n"
	"mov %rdi, %rbx\n mov %rsi, %r13\n mov %rsp, %rbp\n sub $51200, %rsp\n"
	/* It leaves 400 frames, and calls from each. */
	"1: lea 128(%rsp), %r12\n mov %r12, %rsp\n lea 2f(%rip), %rax\n jmp *%rax\n"
	"2: call *%rbx\n cmp %rbp, %rsp\n jne 1b\n"
	/* Deep down again, it throws out of a call. */
	"sub $51200, %rsp\n mov %rsp, %r12\n mov %r12, %rsp\n lea 3f(%rip), %rax\n jmp *%rax\n"
	"3: call *%rbx\n lea 128(%rsp), %rdi\n lea 4f(%rip), %rsi\n call *%r13\n ud2\n"
	"4: call *%rbx\n mov %rbp, %rsp\n lea 5f(%rip), %rax\n jmp *%rax\n"
	"5: call *%rbx\n pop %r14\n pop %r13\n pop %r12\n pop %rbp\n pop %rbx\n ret\n"
	"interpreter_end:\n.text\n");

KEEP void enter(void (*code)(void *, void *))
{
	code(leaf, throw_to);
	steps++;
}

/* The loop loads rsp to free its array. */
KEEP void grow(int rounds)
{
	for (int round = 0; round < rounds; round++) {
		volatile char array[20000 + 64 * round];

		array[0] = 0;
		leaf();
		steps += array[0];
	}
}

int main(void)
{
	const size_t size = (size_t)(interpreter_end - interpreter);
	void *code = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	enter(memcpy(code, interpreter, size));
	after();
	grow(50);
	after();
}
