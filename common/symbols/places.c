/* Sorted lists of addresses. The sort is by radix, because qsort would take most of the time that
 * the first lookup in a large program needs. */
#include "common/symbols/places.h"

enum {
	DIGIT_BITS = 9,
	DIGIT_VALUES = 1 << DIGIT_BITS,
	ADDRESS_BITS = 64,
};

static size_t digit_of(const struct place *place, unsigned shift)
{
	return (place->address >> shift) % DIGIT_VALUES;
}

static void sort_by_digit(place_list *from, struct place *to, unsigned shift)
{
	size_t next[DIGIT_VALUES + 1] = { 0 };

	vec_each(place, from)
		next[digit_of(place, shift) + 1]++;
	for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
		next[digit] += next[digit - 1];
	vec_each(place, from)
		to[next[digit_of(place, shift)]++] = *place;
}

void places_sort(place_list *places)
{
	uint64_t varying = 0;

	vec_each(place, places)
		varying |= place->address ^ places->items->address;
	if (!varying)
		return;

	struct place *spare = xmalloc(places->count * sizeof *spare);

	for (unsigned shift = 0; shift < ADDRESS_BITS && varying >> shift; shift += DIGIT_BITS) {
		struct place *sorted = spare;

		sort_by_digit(places, sorted, shift);
		spare = places->items;
		places->items = sorted;
	}
	places->capacity = places->count;
	free(spare);
}

size_t places_from(const place_list *places, uint64_t address)
{
	size_t low = 0;
	size_t high = places->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (places->items[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct place *places_around(const place_list *places, uint64_t address, struct span *window)
{
	size_t next = address == UINT64_MAX ? places->count : places_from(places, address + 1);

	if (window && next < places->count)
		span_cut(window, address, places->items[next].address);
	if (window && next)
		span_cut(window, address, places->items[next - 1].address);
	return next ? &places->items[next - 1] : NULL;
}

const struct place *places_at(const place_list *places, uint64_t address)
{
	size_t at = places_from(places, address);

	return at < places->count && places->items[at].address == address ? &places->items[at]
									  : NULL;
}
