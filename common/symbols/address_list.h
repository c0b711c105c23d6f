/* Spans of addresses, and sorted lists of addresses to search. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/alloc.h"

struct span {
	uint64_t start, end;
};

#define EVERYWHERE ((struct span){ 0, UINT64_MAX })

static inline bool span_holds(struct span span, uint64_t address)
{
	return span.start <= address && address < span.end;
}

/* Cuts the window at a boundary, and keeps the side that holds the address. */
static inline void span_cut(struct span *window, uint64_t address, uint64_t boundary)
{
	if (boundary <= address && boundary > window->start)
		window->start = boundary;
	else if (boundary > address && boundary < window->end)
		window->end = boundary;
}

struct address_entry {
	uint64_t address;
	uint64_t value;
};

typedef VEC(struct address_entry) address_list;

static inline void address_list_add(address_list *list, uint64_t address, uint64_t value)
{
	vec_push(list, (struct address_entry){ address, value });
}

/* Sorts by address in linear time. Entries of one address keep their order. */
void address_list_sort(address_list *list);

/* The index of the first entry at or after the address; the count if there is none. */
size_t address_list_from(const address_list *list, uint64_t address);

/* The last entry at or before the address, or NULL. Unless `window` is NULL, cuts it at that entry
 * and at the next. */
const struct address_entry *address_list_around(const address_list *list, uint64_t address,
						struct span *window);

/* The first entry at exactly the address, or NULL. */
const struct address_entry *address_list_at(const address_list *list, uint64_t address);

/* Lists the entries that have the address of that which address_list_around finds: returns the
 * next, or NULL. `*position` starts as 0. */
const struct address_entry *address_list_next_around(const address_list *list, uint64_t address,
						     size_t *position);
