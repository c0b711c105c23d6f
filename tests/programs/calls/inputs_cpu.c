// build: -O1 -mrdrnd
// Instructions that answer differently each time, with no system call involved.
#include <cpuid.h>
#include <stdio.h>
#include <x86intrin.h>
#define KEEP __attribute__((noipa))

KEEP void by_rdrand(void)
{
}
KEEP void by_rdtscp(void)
{
}
KEEP void by_apic_id(void)
{
}

static void repeat(void (*step)(void), const char *name, unsigned long long value)
{
	unsigned long long n = 1 + value % 997;
	for (unsigned long long i = 0; i < n; i++)
		step();
	printf("calls %s %llu\n", name, n);
}

int main(void)
{
	unsigned long long bits;
	unsigned a, b, c, d;

	while (!_rdrand64_step(&bits))
		;
	repeat(by_rdrand, "by_rdrand", bits);
	bits = __rdtscp(&a);
	repeat(by_rdtscp, "by_rdtscp", bits + a);
	__cpuid(1, a, b, c, d);
	repeat(by_apic_id, "by_apic_id", b >> 24);
	return 0;
}
