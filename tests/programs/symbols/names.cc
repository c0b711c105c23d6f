// C++ functions of many kinds. A "line:" comment gives the name of the one defined there.
#include <map>
#include <stdexcept>
#include <string>

#define KEEP __attribute__((noinline, used))

static volatile int total;

namespace shop
{
struct Cart {
	int add(int price);
};

KEEP int Cart::add(int price) // line: shop::Cart::add
{
	if (price < 0)
		throw std::range_error(std::to_string(price));
	return total + price;
}

template <typename T> KEEP T twice(T value) // line: shop::twice<long>
{
	return value * total;
}
} // namespace shop

KEEP int operator"" _dozen(unsigned long long boxes) // line: operator"" _dozen
{
	return total + (int)boxes * 12;
}

int main(int argc, char **argv) // line: main
{
	struct Local {
		KEEP static int get() // line: main::Local::get
		{
			return total;
		}
	};
	std::map<std::string, int> counts;

	counts[argv[0]] = shop::Cart().add(argc);
	return (int)shop::twice<long>(argc) + 2_dozen + Local::get();
}
