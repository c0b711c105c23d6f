/* Allocation that ends the program when memory runs out, growing arrays, and scope-exit cleanup. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

ALLOCATES void *xmalloc(size_t size);
ALLOCATES void *xcalloc(size_t count, size_t size);
ALLOCATES void *xrealloc(void *old, size_t size);
ALLOCATES void *xmemdup(const void *bytes, size_t size);
ALLOCATES char *xstrdup(const char *text);
ALLOCATES char *xasprintf(const char *format, ...) __attribute__((format(printf, 1, 2)));
ALLOCATES char *xvasprintf(const char *format, va_list args) __attribute__((format(printf, 1, 0)));

void cleanup_free(void *pointer_to_pointer);
void cleanup_close(const int *fd);

/* Frees a pointer, or closes a descriptor that is not negative, when it goes out of scope. */
#define AUTO_FREE __attribute__((cleanup(cleanup_free)))
#define AUTO_CLOSE __attribute__((cleanup(cleanup_close)))

/* A growing array. All zeros is an empty one. Growth moves the items. */
#define VEC(type)                                                                                  \
	struct {                                                                                   \
		type *items; /* NOLINT(bugprone-macro-parentheses) */                              \
		size_t count, capacity;                                                            \
	}

ALLOCATES void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

#define vec_reserve(vec, wanted)                                                                   \
	((wanted) > (vec)->capacity                                                                \
		 ? (void)((vec)->items = vec_grow((vec)->items, &(vec)->capacity, wanted,          \
						  sizeof(__typeof__(*(vec)->items))))              \
		 : (void)0)
#define vec_push(vec, ...)                                                                         \
	(vec_reserve(vec, (vec)->count + 1), (void)((vec)->items[(vec)->count] = (__VA_ARGS__)),   \
	 (void)(vec)->count++)
#define vec_last(vec) (&(vec)->items[(vec)->count - 1])
#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)
#define vec_each(item, vec)                                                                        \
	for (__typeof__ (&*(vec)->items)(item) = (vec)->items;                                     \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

/* Makes `to` a view of `from`'s items, which must be neither changed nor freed through it. */
#define vec_borrow(to, from) ((to)->items = (from)->items, (to)->count = (from)->count)

/* Makes `to`, which owns nothing yet, a copy of `from`. */
#define vec_copy(to, from)                                                                         \
	((to)->items = xmemdup((from)->items, (from)->count * sizeof(__typeof__(*(from)->items))), \
	 (to)->count = (to)->capacity = (from)->count)
