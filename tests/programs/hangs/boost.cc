// Leaves one of Boost's fibers suspended and one finished, and aborts.
#include <boost/context/fiber.hpp>
#include <cstdlib>

using boost::context::fiber;

__attribute__((noinline)) static fiber waits(fiber &&home)
{
	home = std::move(home).resume();
	return std::move(home);
}

__attribute__((noinline)) static fiber finishes(fiber &&home)
{
	return std::move(home);
}

int main()
{
	fiber waiting = fiber(waits).resume();

	fiber(finishes).resume();
	abort();
}
