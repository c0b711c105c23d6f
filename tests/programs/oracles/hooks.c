/* For -finstrument-functions: prints the address of each function entered, and ) as it leaves. */
#include <stdio.h>

__attribute__((no_instrument_function)) void __cyg_profile_func_enter(void *function, void *site)
{
	fprintf(stderr, "%016lx\n", (unsigned long)function);
}

__attribute__((no_instrument_function)) void __cyg_profile_func_exit(void *function, void *site)
{
	fputs(")\n", stderr);
}
