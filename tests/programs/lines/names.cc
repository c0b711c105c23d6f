// Inlined functions of C++, and an exception that leaves one.
#define INLINED inline __attribute__((always_inline))

volatile int seen;

__attribute__((noinline)) int report(int value)
{
	if (value < 0)
		throw value;
	return seen = value;
}

namespace shop
{
template <typename T> INLINED T twice(T value)
{
	return report(value) * 2;
}

struct Till {
	INLINED int ring(int cents)
	{
		return report(cents) + seen;
	}
};

static INLINED int hidden(int value)
{
	return report(value) + seen;
}
} // namespace shop

namespace
{
INLINED int local(int value)
{
	return report(value) + seen;
}
} // namespace

__attribute__((noinline)) int sell(int cents)
{
	shop::Till till;
	auto add = [](int value) __attribute__((always_inline))
	{
		return report(value) + seen; // <lambda>
	};

	seen = shop::twice<long>(cents);
	seen = till.ring(cents);
	seen = add(cents);
	seen = shop::hidden(cents); // <next>
	try {
		seen = local(-cents);
	} catch (int) {
		return 0;
	}
	return 1;
}

int main(int argc, char **)
{
	return sell(argc);
}
