/* A table of descriptors, holding the path that each was opened with. */
#include "replayer/build/private.h"

enum {
	DESCRIPTORS_MAX = 1 << 20 /* higher ones go without a path */
};

struct descriptors {
	VEC(char *) paths;
	unsigned users;
};

struct descriptors *descriptors_create(void)
{
	return descriptors_share(xcalloc(1, sizeof(struct descriptors)));
}

struct descriptors *descriptors_copy(const struct descriptors *table)
{
	struct descriptors *copy = descriptors_create();

	vec_each(path, &table->paths)
		vec_push(&copy->paths, *path ? xstrdup(*path) : NULL);
	return copy;
}

struct descriptors *descriptors_share(struct descriptors *table)
{
	table->users++;
	return table;
}

void descriptors_release(struct descriptors *table)
{
	if (--table->users)
		return;
	descriptors_close_range(table, 0, UINT32_MAX);
	vec_free(&table->paths);
	free(table);
}

const char *descriptors_get(const struct descriptors *table, uint64_t fd)
{
	return (uint32_t)fd < table->paths.count ? table->paths.items[(uint32_t)fd] : NULL;
}

void descriptors_set(struct descriptors *table, uint64_t fd, const char *path)
{
	uint32_t at = (uint32_t)fd;

	if (at >= DESCRIPTORS_MAX || (!path && at >= table->paths.count))
		return;
	while (table->paths.count <= at)
		vec_push(&table->paths, NULL);

	char *old = table->paths.items[at];

	table->paths.items[at] = path ? xstrdup(path) : NULL;
	free(old);
}

void descriptors_close_range(struct descriptors *table, uint32_t first, uint32_t last)
{
	for (uint64_t fd = first; fd <= last && fd < table->paths.count; fd++)
		descriptors_set(table, fd, NULL);
}
