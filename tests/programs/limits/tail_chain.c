/* As many tail calls as the argument says, all on one return address. Needs clang.
 * Each function jumps to the other, as a jump to its own start would be a loop. */
#include <stdlib.h>

long ping(long left), pong(long left);
static long (*volatile to_ping)(long) = ping;

__attribute__((noinline)) long ping(long left)
{
	if (!left)
		return 0;
	__attribute__((musttail)) return pong(left - 1);
}

__attribute__((noinline)) long pong(long left)
{
	if (!left)
		return 0;
	__attribute__((musttail)) return to_ping(left - 1);
}

int main(int argc, char **argv)
{
	return ping(atol(argv[1])) != 0;
}
