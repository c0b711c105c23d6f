// build: -O1
// tree: main(lift_by_load(leaf),leaf,lift_like_ffi(leaf),leaf,lift_by_pop(leaf,leaf),leaf,caller(sink),leaf)
// marks: lift_by_load=returned lift_like_ffi=returned lift_by_pop=returned sink=returned
// Functions that move their return address before they return to it: upwards, as libffi's call
// does, and downwards, as V8's prologue for baseline code does.
#define KEEP __attribute__((noipa))
#define FUNCTION(name, code)                                                                       \
	__asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n"                \
		".cfi_startproc\n" code ".cfi_endproc\n.size " #name ", . - " #name "\n")

static volatile int steps;

KEEP void leaf(void)
{
	steps++;
}

/* These two take over 64 bytes that their caller has put on the stack. */
FUNCTION(lift_by_load, "mov (%rsp), %rax\n mov %rax, 64(%rsp)\n lea 24(%rsp), %rax\n"
		       "mov %rax, %rsp\n call leaf\n lea 40(%rsp), %rax\n mov %rax, %rsp\n ret\n");
FUNCTION(lift_like_ffi, "mov (%rsp), %rax\n mov %rax, 64(%rsp)\n mov %rsp, %rax\n"
			"lea 24(%rax), %rsp\n call leaf\n add $40, %rsp\n ret\n");
FUNCTION(lift_by_pop, "pop %rbx\n call leaf\n call leaf\n push %rbx\n ret\n");

/* It leaves 32 bytes on the stack for its caller. */
FUNCTION(sink, "pop %rax\n sub $32, %rsp\n push %rax\n ret\n");
FUNCTION(caller, "sub $8, %rsp\n call sink\n add $40, %rsp\n ret\n");
FUNCTION(main, "push %rbx\n sub $64, %rsp\n call lift_by_load\n call leaf\n "
	       "sub $64, %rsp\n call lift_like_ffi\n call leaf\n call lift_by_pop\n"
	       "call leaf\n call caller\n call leaf\n pop %rbx\n xor %eax, %eax\n ret\n");
