/* How to find the variables of a module whose places the loader chooses. */
#pragma once

#include "common/symbols/variables/catalog.h"

struct tls_anchor {
	enum {
		TLS_UNKNOWN,
		TLS_FIXED,     /* the block is at the thread pointer plus `offset` */
		TLS_BY_OFFSET, /* the same, plus the word that the loader has put in `slot` */
		TLS_BY_ID,     /* `slot` has its index in the thread's vector of blocks */
	} kind;
	uint64_t slot, offset;
};

const struct tls_anchor *linking_tls_anchor(struct catalog *catalog);

/* In split DWARF, clang gives a variable's offset in the block, but gcc its address in the file.
 * This makes either an offset. False if it could be both. */
bool linking_tls_offset(struct catalog *catalog, uint64_t *number);

/* A variable that a library exports. The program, or another library, may have the real one. */
struct exported {
	const char *name;
	uint64_t slot; /* where the loader puts its real address; 0 if the library does not ask */
};

/* The one at exactly the address, or NULL. */
const struct exported *linking_exported(struct catalog *catalog, uint64_t address);
