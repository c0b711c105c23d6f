/* Sorted lists of addresses. The sort is by radix, because qsort would take most of the time that
 * the first lookup in a large program needs. */
#include "common/symbols/address_list.h"

enum {
	DIGIT_BITS = 9,
	DIGIT_VALUES = 1 << DIGIT_BITS,
	ADDRESS_BITS = 64,
};

static size_t digit_of(const struct address_entry *entry, unsigned shift)
{
	return (entry->address >> shift) % DIGIT_VALUES;
}

static void sort_by_digit(address_list *from, struct address_entry *to, unsigned shift)
{
	size_t next[DIGIT_VALUES + 1] = { 0 };

	vec_each(entry, from)
		next[digit_of(entry, shift) + 1]++;
	for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
		next[digit] += next[digit - 1];
	vec_each(entry, from)
		to[next[digit_of(entry, shift)]++] = *entry;
}

void address_list_sort(address_list *list)
{
	uint64_t varying = 0;

	vec_each(entry, list)
		varying |= entry->address ^ list->items->address;
	if (!varying)
		return;

	struct address_entry *spare = xmalloc(list->count * sizeof *spare);

	for (unsigned shift = 0; shift < ADDRESS_BITS && varying >> shift; shift += DIGIT_BITS) {
		struct address_entry *sorted = spare;

		sort_by_digit(list, sorted, shift);
		spare = list->items;
		list->items = sorted;
	}
	list->capacity = list->count;
	free(spare);
}

size_t address_list_from(const address_list *list, uint64_t address)
{
	size_t low = 0;
	size_t high = list->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (list->items[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct address_entry *address_list_around(const address_list *list, uint64_t address,
						struct span *window)
{
	size_t next = address == UINT64_MAX ? list->count : address_list_from(list, address + 1);

	if (window && next < list->count)
		span_cut(window, address, list->items[next].address);
	if (window && next)
		span_cut(window, address, list->items[next - 1].address);
	return next ? &list->items[next - 1] : NULL;
}

const struct address_entry *address_list_at(const address_list *list, uint64_t address)
{
	size_t at = address_list_from(list, address);

	return at < list->count && list->items[at].address == address ? &list->items[at] : NULL;
}

const struct address_entry *address_list_next_around(const address_list *list, uint64_t address,
						     size_t *position)
{
	const struct address_entry *last = address_list_around(list, address, NULL);

	if (!last)
		return NULL;

	const size_t at = address_list_from(list, last->address) + (*position)++;

	return at <= (size_t)(last - list->items) ? &list->items[at] : NULL;
}
