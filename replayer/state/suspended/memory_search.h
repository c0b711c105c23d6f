/* Finds words in all the private memory that a stopped image has written. */
#pragma once

#include "common/base/alloc.h"
#include "common/tracee/tracee.h"

typedef VEC(uint64_t) word_list;

/* The addresses, upwards, of up to `limit` aligned words that have one of the values. The caller
 * frees the list. */
word_list memory_search(struct tracee *tracee, const word_list *values, size_t limit);
