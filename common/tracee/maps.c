/* Reads /proc/PID/maps. */
#include "common/tracee/maps.h"

#include "common/base/alloc.h"
#include "common/runtime/control.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
	PERMISSIONS_LENGTH = 4,
	PAGES_AT_ONCE = 2048,
};

/* Bits of an entry in /proc/PID/pagemap. */
#define PAGE_PRESENT (1UL << 63)
#define PAGE_SWAPPED (1UL << 62)
#define PAGE_OF_FILE (1UL << 61)

void maps_init(struct maps *maps, const struct tracee *tracee)
{
	AUTO_CLOSE int fd = tracee_open_proc(tracee, O_RDONLY, "maps");

	maps->text = maps->next = tracee_read_text(fd, NULL);
}

void maps_deinit(struct maps *maps)
{
	free(maps->text);
}

bool maps_parse_line(const char *line, struct mapping *mapping)
{
	char *at;

	mapping->start = strtoull(line, &at, 16);
	if (at == line || *at != '-')
		return false;
	mapping->end = strtoull(at + 1, &at, 16);
	if (strnlen(at, PERMISSIONS_LENGTH + 1) <= PERMISSIONS_LENGTH)
		return false;
	mapping->protection = (at[1] == 'r' ? PROT_READ : 0) | (at[2] == 'w' ? PROT_WRITE : 0) |
			      (at[3] == 'x' ? PROT_EXEC : 0);
	mapping->shared = at[4] == 's';
	mapping->offset = strtoull(at + PERMISSIONS_LENGTH + 1, &at, 16);

	unsigned high = (unsigned)strtoul(at, &at, 16);
	unsigned low = (unsigned)strtoul(at + (*at == ':'), &at, 16);

	mapping->device = makedev(high, low);
	mapping->inode = strtoull(at, &at, 10);
	mapping->path = at + strspn(at, " ");
	mapping->hidden = region_overlaps(mapping->start, mapping->end - mapping->start) ||
			  (!mapping->inode && !strncmp(mapping->path, "[v", strlen("[v")));
	return true;
}

bool maps_next(struct maps *maps, struct mapping *mapping)
{
	char *line = strsep(&maps->next, "\n");

	return line && maps_parse_line(line, mapping);
}

bool maps_find(const struct tracee *tracee, guest_addr address, struct mapping *mapping)
{
	struct maps maps;
	bool found = false;

	maps_init(&maps, tracee);
	while (!found && maps_next(&maps, mapping))
		found = address.value >= mapping->start && address.value < mapping->end;
	maps_deinit(&maps);
	mapping->path = "";
	return found;
}

static bool is_written(uint64_t entry)
{
	return entry & (PAGE_PRESENT | PAGE_SWAPPED) && !(entry & PAGE_OF_FILE);
}

void pages_visit(int pagemap, const struct mapping *mapping, enum page_choice choice,
		 void (*visit)(void *context, uint64_t address), void *context)
{
	uint64_t entries[PAGES_AT_ONCE];

	for (uint64_t at = mapping->start; at < mapping->end; at += PAGES_AT_ONCE * PAGE_BYTES) {
		size_t count = MIN((mapping->end - at) / PAGE_BYTES, PAGES_AT_ONCE);
		size_t size = count * sizeof *entries;
		bool known = choice == PAGES_WRITTEN &&
			     pread(pagemap, entries, size,
				   (off_t)(at / PAGE_BYTES * sizeof *entries)) == (ssize_t)size;

		for (size_t i = 0; i < count; i++)
			if (!known || is_written(entries[i]))
				visit(context, at + i * PAGE_BYTES);
	}
}
