// build: -O2 -mindirect-branch=thunk -mfunction-return=thunk -fcf-protection=none
// compilers: gcc
// tree: main(apply_twice(add_three,add_three),apply_last(negate_value),add_three)
// Indirect calls and all returns go through __x86_*_thunk code, which uses a
// call that never returns and a ret that is a jump. The thunks are not frames.
#define KEEP __attribute__((noipa))

KEEP int add_three(int n)
{
	return n + 3;
}
KEEP int negate_value(int n)
{
	return -n;
}
KEEP int apply_twice(int (*step)(int), int n)
{
	return step(step(n)) + 1;
}
KEEP int apply_last(int (*step)(int), int n)
{
	return step(n);
}

int main(void)
{
	int n = apply_twice(add_three, 0);
	n = apply_last(negate_value, n);
	return add_three(n) != -4;
}
