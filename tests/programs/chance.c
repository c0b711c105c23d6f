/* Prints a line for each source of random bytes, and then one of addresses. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <unistd.h>

int main(void)
{
	unsigned long asked, from_device;

	if (getrandom(&asked, sizeof asked, 0) < 0 ||
	    read(open("/dev/urandom", O_RDONLY), &from_device, sizeof from_device) < 0)
		return 1;
	printf("%lx\n%lx\n%lx\n", asked, from_device, *(unsigned long *)getauxval(AT_RANDOM));
	printf("%p,%p\n", (void *)main, (void *)&asked);
	return 0;
}
