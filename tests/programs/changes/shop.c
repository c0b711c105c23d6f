/* Two versions of a program: a line that ends with a version's letter is in that one alone. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
/* This line moves all the others. */ // B

#define APART __attribute__((noinline))
#define LIMIT 40 // A
#define LIMIT 41 // B

struct item {
	long price, count;
};

static const int rates[] = { 7, 19, 21, 25 }; // A
static const int rates[] = { 7, 19, 22, 25 }; // B
int threshold = 500; // A
int threshold = 600; // B
const char *names[] = { "tea", "jam" };

static inline long fee(long price)
{
	return price / 8 + 30; // A
	return price / 8 + 35; // B
}

APART void note(const char *text) // B
{ // B
	fprintf(stderr, "note: %s\n", text); // B
} // B

APART long untouched(const struct item *item, int index)
{
	long sum = 0;

	assert(item->count >= 0);
	/* So does this one. */ // B
	for (long i = 0; i < item->count; i++)
		sum += item->price ^ i;
	printf("%s %f\n", names[index & 1], (double)sum * 1.5);
	return sum;
}

APART long with_fee(const struct item *item)
{
	long total = item->price * item->count;

	total += fee(item->price);
	return total;
}

APART void boundary(const struct item *item)
{
	if (item->count > item->price) // A
	if (item->count >= item->price) // B
		puts("many");
}

APART void negated(const struct item *item)
{
	if (item->count == 3) // A
	if (item->count != 3) // B
		puts("three");
	puts("done");
}

APART int macro(int count)
{
	return count > LIMIT;
}

APART int table(int index)
{
	return rates[index];
}

APART int variable(int count)
{
	return count > threshold;
}

APART double fraction(double price)
{
	return price * 1.19; // A
	return price * 1.21; // B
}

APART void text(void)
{
	puts("paid in full"); // A
	puts("paid in part"); // B
}

APART long swapped(long price, long paid)
{
	return price - paid; // A
	return paid - price; // B
}

APART long inserted(struct item *item)
{
	item->count += 2;
	note("counted"); // B
	item->price *= 77;
	return item->price;
}

APART long removed(struct item *item)
{
	if (item->count > 900) // A
		abort(); // A
	item->price *= 77;
	return item->price;
}

int main(int argc, char **argv)
{
	struct item item = { (long)strlen(argv[0]), argc };

	boundary(&item);
	negated(&item);
	text();
	printf("%ld %ld\n", untouched(&item, argc), with_fee(&item));
	printf("%d %d %d\n", macro(argc), table(argc), variable(argc));
	printf("%f %ld\n", fraction(argc), swapped(item.price, item.count));
	printf("%ld\n", inserted(&item));
	printf("%ld\n", removed(&item));
	return 0;
}
