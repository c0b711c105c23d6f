/* The pages of checkpoints, each stored once. */
#pragma once

#include "common/base/alloc.h"
#include "common/base/map.h"
#include "common/trace/records.h"

#include <stdbool.h>

struct recorder;

struct stored_page {
	struct page_reference reference;
	uint64_t second_hash;
};

struct page_store {
	struct map by_hash; /* positions in `pages`, plus one */
	VEC(struct stored_page) pages;

	/* The stream that takes the new pages of the checkpoint in hand. */
	struct stream_writer *writer;
	uint32_t stream, pending_count;
	uint8_t *pending;
};

/* With `standing_alone`, no page of an earlier checkpoint is used, so that those can be dropped. */
void page_store_begin(struct recorder *recorder, bool standing_alone);
struct page_reference page_store_add(struct recorder *recorder, const uint8_t *page);
void page_store_end(struct recorder *recorder);
