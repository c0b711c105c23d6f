/* The few instructions that lead up to one, as text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	LISTING_LINES = 4
};

struct listing {
	char *lines[LISTING_LINES]; /* the caller frees them */
	size_t count;
	uint64_t end;	     /* of the last instruction */
	bool is_conditional; /* it is a conditional jump */
};
