// build: -O2
// compilers: gcc
// tree: main(hop_direct(hop_indirect(hop_last)),is_even(is_odd(is_even(is_odd))),sort_pair(order_ints),hop_last)
// marks: hop_direct=called hop_indirect=tail is_odd=tail hop_direct=returned
// Direct, indirect, mutual and into-libc tail calls: one ret closes many frames.
#include <stdlib.h>
#define KEEP __attribute__((noipa))

KEEP int hop_last(int n)
{
	return n + 1;
}
static int (*volatile next_hop)(int) = hop_last;
KEEP int hop_indirect(int n)
{
	return next_hop(n + 1);
}
KEEP int hop_direct(int n)
{
	return hop_indirect(n + 1);
}

int is_odd(int n);
KEEP int is_even(int n)
{
	return n == 0 ? 1 : is_odd(n - 1);
}
KEEP int is_odd(int n)
{
	return n == 0 ? 0 : is_even(n - 1);
}

KEEP int order_ints(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

KEEP void sort_pair(int *pair)
{
	qsort(pair, 2, sizeof *pair, order_ints);
}

int main(void)
{
	int pair[2] = { 9, 4 };
	int hops = hop_direct(0);
	int even = is_even(3);
	sort_pair(pair);
	hops = hop_last(hops);
	return !(hops == 4 && !even && pair[0] == 4);
}
