/* Reads /proc/PID/maps. */
#include "common/tracee/maps.h"

#include "common/base/alloc.h"
#include "common/trace/region.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

enum {
	PERMISSIONS_LENGTH = 4,
};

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
