/* Finds the modules that a stopped interpreter has imported. */
#pragma once

#include "common/python/types.h"
#include "replayer/state/suspended/suspended.h"

struct python_imports {
	uint64_t state;	  /* a thread state of the interpreter */
	uint64_t modules; /* its sys.modules */
};

typedef VEC(struct python_imports) python_imports_list;

/* One for each interpreter that a thread is in. The caller frees the list. */
python_imports_list python_imports_find(const struct python_process *python,
					const struct in_use *in_use);

/* A global of a module, or 0. */
uint64_t python_imported(const struct python_process *python, const struct python_imports *imports,
			 const char *module, const char *name);

/* The size of the header that every object has. */
static inline uint64_t python_header_size(const struct python_process *python)
{
	return python->reader.layout->object_size;
}

/* The object that a weak reference leads to; None if that is gone. */
static inline uint64_t python_referent(const struct python_process *python, uint64_t reference)
{
	return python_read_word(&python->reader, reference + python_header_size(python));
}
