// Throws an exception through a C library, and catches it on the other side.
#include <cstdio>
#include <stdexcept>

extern "C" int c_middle(int (*callback)(int), int value);

static int check(int amount)
{
	if (amount < 0)
		throw std::range_error("negative amount");
	return amount;
}

int main()
{
	try {
		c_middle(check, -1);
	} catch (const std::range_error &error) {
		std::printf("caught: %s\n", error.what());
	}
}
