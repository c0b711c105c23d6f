// Two versions of a program: a line that ends with a version's letter is in that one alone.
#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>
// This line moves all the others. // B

#define APART __attribute__((noinline))

namespace shop {

struct Basket {
	std::vector<long> prices;
	std::map<std::string, int> counts;

	APART void untouched(const std::string &name, long price)
	{
		prices.push_back(price);
		// So does this one. // B
		counts[name + "!"]++;
	}

	APART long capped(long price) const
	{
		return std::min(price, 100L); // A
		return std::min(price, 120L); // B
	}

	APART long capped(int price) const
	{
		return std::max(price, 7);
	}
};

template <typename Number> APART Number scaled(Number price)
{
	return price * 13; // A
	return price * 1300; // B
}

} // namespace shop

int main(int argc, char **argv)
{
	shop::Basket basket;

	basket.untouched(argv[0], argc);
	std::printf("%ld %ld\n", basket.capped(long{ argc }), basket.capped(argc));
	std::printf("%ld\n", shop::scaled(long{ argc }));
}
