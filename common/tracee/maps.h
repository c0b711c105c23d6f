/* A tracee's address space, as the kernel lists it. */
#pragma once

#include "common/tracee/tracee.h"

struct mapping {
	uint64_t start, end, offset;
	uint64_t device, inode;
	int protection;
	bool shared;
	bool hidden;	  /* calltrace's own, or the vDSO and its data */
	const char *path; /* empty if it has none; lives as long as the listing */
};

struct maps {
	char *text, *next;
};

void maps_init(struct maps *maps, const struct tracee *tracee);
void maps_deinit(struct maps *maps);

/* Gives the next mapping upwards, or returns false. */
bool maps_next(struct maps *maps, struct mapping *mapping);

/* The mapping that holds an address, without its path. */
bool maps_find(const struct tracee *tracee, guest_addr address, struct mapping *mapping);

/* Parses the first line of a listing. Returns false if it is no mapping's line. `path` is left
 * pointing at the rest of the text. */
bool maps_parse_line(const char *line, struct mapping *mapping);

enum page_choice {
	PAGES_ALL,
	PAGES_WRITTEN, /* of a private mapping: those that may differ from zeros or its file */
};

/* `pagemap` is the tracee's file of that name. If it cannot be read, every page is visited. */
void pages_visit(int pagemap, const struct mapping *mapping, enum page_choice choice,
		 void (*visit)(void *context, uint64_t address), void *context);

/* If not, that takes time for every page of a mapping, even those that were never touched. */
bool pages_scan_quickly(int pagemap);

/* Of PAGE_BYTES bytes. */
bool page_is_zero(const uint8_t *page);
