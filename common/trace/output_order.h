/* Puts the output of processes, which replay in any order, back into its recorded order. */
#pragma once

#include "common/base/alloc.h"
#include "common/base/failure.h"
#include "common/base/map.h"

#include <stdio.h>

typedef void output_fn(void *context, int stream, const void *bytes, size_t size);

/* A write that came before its turn. Its bytes wait in a temporary file. */
struct early_write {
	uint64_t sequence, offset, size;
	int stream;
};

struct output_order {
	output_fn *emit;
	void *context;
	struct failure *failure; /* of the temporary file */
	uint64_t next;		 /* the number after the last that was emitted */
	VEC(struct early_write) early;
	struct map by_sequence; /* positions in `early`, plus one */
	FILE *spool;
	uint64_t spool_size;
};

void output_order_init(struct output_order *order, output_fn *emit, void *context,
		       struct failure *failure);

/* The pieces of one write have the same number, and come one after another. */
void output_order_add(struct output_order *order, uint64_t sequence, int stream, const void *bytes,
		      size_t size);

/* Emits what is left, whatever numbers are missing, and frees everything. */
void output_order_finish(struct output_order *order);
