/* The strings, containers and smart pointers of libstdc++, libc++ and Rust: where they keep what
 * they stand for. */
#pragma once

#include "common/symbols/variables/types.h"

enum library_form {
	LIBRARY_NONE,
	LIBRARY_COUNTED,     /* `first` points to as many elements as `second` says */
	LIBRARY_BOUNDED,     /* `first` points to elements, and `second` past them */
	LIBRARY_SHORT_TEXT,  /* libc++'s string, which holds a short text in itself */
	LIBRARY_SHARED_TEXT, /* libstdc++'s string before C++11: its length is before its text */
	LIBRARY_WRAPPER,     /* it is its member `first` */
	LIBRARY_OPTIONAL,    /* likewise, if the byte at `second` is set */
	LIBRARY_OWNER,	     /* `first` points to its one element */
};

struct library_layout {
	enum library_form form;
	uint64_t first, second;	 /* offsets in the object */
	struct type *first_type; /* NULL if the object's type is incomplete */
	struct type *element;
	uint64_t skipped; /* the bytes between where an owner points and its element */
	bool is_text;
	bool is_bits; /* each element is one bit; if bounded, a count of more follows `second` */
};

/* Never NULL. A string that is only declared gets its size from this. */
const struct library_layout *library_layout(struct type *type);
