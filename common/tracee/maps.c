/* Reads /proc/PID/maps. */
#include "common/tracee/maps.h"

#include "common/base/alloc.h"
#include "common/base/macros.h"
#include "common/trace/region.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

enum {
	PERMISSIONS_LENGTH = 4,
};

static void read_listing(struct maps *maps, const struct tracee *tracee, const char *name)
{
	AUTO_CLOSE int fd = tracee_open_proc(tracee, O_RDONLY, "%s", name);

	maps->tracee = tracee;
	maps->text = maps->next = tracee_read_text(fd, NULL);
}

void maps_init(struct maps *maps, const struct tracee *tracee)
{
	read_listing(maps, tracee, "maps");
}

void maps_init_detailed(struct maps *maps, const struct tracee *tracee)
{
	read_listing(maps, tracee, "smaps");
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
	mapping->flags = 0;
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

static unsigned parse_flags(const char *line)
{
	return (strstr(line, " gd") ? MAPPING_GROWS_DOWN : 0) |
	       (strstr(line, " dc") ? MAPPING_DONT_FORK : 0) |
	       (strstr(line, " wf") ? MAPPING_WIPE_ON_FORK : 0) |
	       (strstr(line, " lo") ? MAPPING_LOCKED : 0);
}

/* A listing writes a newline as \012, and a backslash as itself, so only the link can tell. */
static void restore_newlines(const struct maps *maps, struct mapping *mapping)
{
	AUTO_FREE char *path =
		tracee_read_link(maps->tracee, "map_files/%lx-%lx", mapping->start, mapping->end);

	if (path && strlen(path) < strlen(mapping->path))
		memcpy((char *)mapping->path, path, strlen(path) + 1);
}

bool maps_next(struct maps *maps, struct mapping *mapping)
{
	char *line = strsep(&maps->next, "\n");

	if (!line || !maps_parse_line(line, mapping))
		return false;
	if (strstr(mapping->path, "\\012"))
		restore_newlines(maps, mapping);
	while (maps->next && isupper((unsigned char)*maps->next)) {
		line = strsep(&maps->next, "\n");
		if (!strncmp(line, "VmFlags:", strlen("VmFlags:")))
			mapping->flags = parse_flags(line);
	}
	return true;
}

void maps_visit(const struct tracee *tracee, uint64_t start, uint64_t end,
		void (*visit)(void *context, const struct mapping *part), void *context)
{
	struct mapping part;
	struct maps maps;

	maps_init(&maps, tracee);
	while (maps_next(&maps, &part) && part.start < end) {
		if (part.hidden || part.end <= start)
			continue;
		part.offset += MAX(part.start, start) - part.start;
		part.start = MAX(part.start, start);
		part.end = MIN(part.end, end);
		visit(context, &part);
	}
	maps_deinit(&maps);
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
