/* Stretches of addresses, and sorted lists of addresses to search. */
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

struct place {
	uint64_t address;
	uint64_t value;
};

typedef VEC(struct place) place_list;

static inline void places_add(place_list *places, uint64_t address, uint64_t value)
{
	vec_push(places, (struct place){ address, value });
}

/* Sorts by address in linear time. Places of one address keep their order. */
void places_sort(place_list *places);

/* The index of the first place at or after the address; the count if there is none. */
size_t places_from(const place_list *places, uint64_t address);

/* The last place at or before the address, or NULL. Unless `window` is NULL, cuts it at that place
 * and at the next. */
const struct place *places_around(const place_list *places, uint64_t address, struct span *window);

/* The first place at exactly the address, or NULL. */
const struct place *places_at(const place_list *places, uint64_t address);
