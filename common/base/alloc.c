/* Allocation that ends the program when memory runs out, growing arrays, and scope-exit cleanup. */
#include "common/base/alloc.h"

#include "common/base/diag.h"
#include "common/base/macros.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void *checked(void *memory)
{
	if (!memory)
		diag_fail("out of memory");
	return memory;
}

void *xmalloc(size_t size)
{
	return checked(malloc(MAX(size, 1)));
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xrealloc(void *old, size_t size)
{
	return checked(realloc(old, MAX(size, 1)));
}

void *xmemdup(const void *bytes, size_t size)
{
	void *copy = xmalloc(size);

	return size ? memcpy(copy, bytes, size) : copy;
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;

	return checked(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	return text;
}

void cleanup_free(void *pointer_to_pointer)
{
	free(*(void **)pointer_to_pointer);
}

void cleanup_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	*capacity = MAX(MAX(wanted, 8), *capacity * 2);
	return checked(reallocarray(items, *capacity, item_size));
}
