/* A tracee's address space, as the kernel lists it. */
#pragma once

#include "common/tracee/tracee.h"

enum mapping_flag {
	MAPPING_GROWS_DOWN = 1 << 0,
	MAPPING_DONT_FORK = 1 << 1,
	MAPPING_WIPE_ON_FORK = 1 << 2,
	MAPPING_LOCKED = 1 << 3,
};

struct mapping {
	uint64_t start, end, offset;
	uint64_t device, inode;
	int protection;
	unsigned flags; /* enum mapping_flag; only in a detailed listing */
	bool shared;
	bool hidden;	  /* calltrace's own, or the vDSO and its data */
	const char *path; /* empty if it has none; lives as long as the listing */
};

struct maps {
	const struct tracee *tracee;
	char *text, *next;
};

void maps_init(struct maps *maps, const struct tracee *tracee);
/* This takes time for each page that is present. */
void maps_init_detailed(struct maps *maps, const struct tracee *tracee);
void maps_deinit(struct maps *maps);

/* Gives the next mapping upwards, or returns false. */
bool maps_next(struct maps *maps, struct mapping *mapping);

/* Visits the part of each mapping that lies in a range, but for the hidden ones. The listing is
 * made first, so `visit` may change them. */
void maps_visit(const struct tracee *tracee, uint64_t start, uint64_t end,
		void (*visit)(void *context, const struct mapping *part), void *context);
/* The mapping that holds an address, without its path. */
bool maps_find(const struct tracee *tracee, guest_addr address, struct mapping *mapping);

/* Parses the first line of a listing. Returns false if it is no mapping's line. `path` is left
 * pointing at the rest of the text. */
bool maps_parse_line(const char *line, struct mapping *mapping);

enum page_choice {
	PAGES_ALL,
	PAGES_PRESENT, /* in its page table */
	PAGES_WRITTEN, /* of a private mapping: those that may differ from zeros or its file */
};

/* `pagemap` is the tracee's file of that name. If it cannot be read, every page is visited. */
void pages_visit(int pagemap, const struct mapping *mapping, enum page_choice choice,
		 void (*visit)(void *context, uint64_t address), void *context);

/* If not, that takes time for every page of a mapping, even those that were never touched. */
bool pages_scan_quickly(int pagemap);

/* Of PAGE_BYTES bytes. */
bool page_is_zero(const uint8_t *page);
