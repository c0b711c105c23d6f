/* The expressions that name a value: `*list->items[i].id`, `$rax` or `*0x1000`. */
#pragma once

#include "common/base/alloc.h"
#include "common/base/failure.h"

#include <stdint.h>

struct path_step {
	enum {
		PATH_FIELD, /* `.name` or `->name` */
		PATH_INDEX, /* `[name]`; or with no name, `[index]` */
	} kind;
	char *name;
	int64_t index;
	size_t start; /* in the text; what the step applies to ends here */
};

struct path {
	size_t stars; /* they apply last */
	enum {
		PATH_VARIABLE,
		PATH_REGISTER, /* its name is without the `$` */
		PATH_ADDRESS,  /* it has a star */
	} root;
	size_t root_start; /* in the text */
	char *name;
	uint64_t address;
	VEC(struct path_step) steps; /* only a variable has any */
};

/* The caller calls path_deinit even if this fails. */
bool path_parse(struct path *path, const char *text, struct failure *failure);
void path_deinit(struct path *path);
