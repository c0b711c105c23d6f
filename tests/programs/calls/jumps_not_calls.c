// build: -Os -fcf-protection=none
// tree: main(drain_counter,run_opcodes(op_double,op_bump,op_double))
// Jumps that look like tail calls and are not: a loop whose head is the
// function's first instruction, and computed gotos inside one function.
#define KEEP __attribute__((noipa))

static volatile int counter = 5;

KEEP void drain_counter(volatile int *left)
{
	while (--*left > 0)
		;
}

KEEP int op_double(int n)
{
	return 2 * n;
}
KEEP int op_bump(int n)
{
	return n + 1;
}

KEEP int run_opcodes(const char *code, int acc)
{
	static void *const target[] = { &&halt, &&twice, &&bump };
	goto *target[(int)*code++];
twice:
	acc = op_double(acc);
	goto *target[(int)*code++];
bump:
	acc = op_bump(acc);
	goto *target[(int)*code++];
halt:
	return acc;
}

int main(void)
{
	drain_counter(&counter);
	return run_opcodes("\1\2\1", 3) != 14 || counter != 0;
}
