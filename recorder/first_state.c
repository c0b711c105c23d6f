/* Logs the state of a process that has just been through exec, as the records that rebuild it. */
#include "common/tracee/maps.h"
#include "recorder/recorder.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static void log_page(void *thread, uint64_t address)
{
	image_append_memory(thread, RECORD_WRITE, address, PAGE_BYTES);
}

static void log_file(struct thread *thread, const struct mapping *mapping, const char *program)
{
	bool is_main = program && !strcmp(mapping->path, program);
	AUTO_CLOSE int fd =
		is_main ? tracee_open_proc(&thread->tracee, O_RDONLY, "exe")
			: tracee_open_proc(&thread->tracee, O_RDONLY, "root%s", mapping->path);

	mapping_log_file(thread, fd, mapping, is_main);
}

void first_state_log_memory(struct thread *thread)
{
	AUTO_CLOSE int pagemap = tracee_open_proc(&thread->tracee, O_RDONLY, "pagemap");
	AUTO_FREE char *program = tracee_read_link(&thread->tracee, "exe");
	struct mapping mapping;
	struct maps maps;

	maps_init(&maps, &thread->tracee);
	while (maps_next(&maps, &mapping)) {
		if (mapping.hidden) {
			vdso_note_mapping(thread->image, &mapping);
			continue;
		}
		if (mapping.inode)
			log_file(thread, &mapping, program);
		else
			mapping_log_anonymous(thread->image, &mapping,
					      strcmp(mapping.path, "[stack]") ? 0 : MAP_GROWSDOWN);

		/* Of a new program's memory, the kernel has written only to what is writable. */
		if (mapping.protection & PROT_WRITE)
			pages_visit(pagemap, &mapping, PAGES_WRITTEN, log_page, thread);
	}
	maps_deinit(&maps);
}

static enum descriptor_role role_of(const struct descriptor_roles *roles, int fd)
{
	for (uint32_t i = 0; i < MIN(roles->count, DESCRIPTOR_ROLES_MAX); i++)
		if (roles->items[i].fd == fd)
			return roles->items[i].role;
	return ROLE_NONE;
}

/* The streams that record was given go by fixed names: where they lead is no part of the run. */
static char *name_descriptor(struct thread *thread, int fd, enum descriptor_role role)
{
	if (role == ROLE_STDOUT || role == ROLE_STDERR)
		return xstrdup(role == ROLE_STDOUT ? "<stdout>" : "<stderr>");

	char *path = tracee_read_link(&thread->tracee, "fd/%d", fd);
	const struct tracee self = { .tid = getpid() };
	AUTO_FREE char *own = fd == STDIN_FILENO ? tracee_read_link(&self, "fd/0") : NULL;

	if (path && (!own || strcmp(path, own) != 0))
		return path;
	free(path);
	return xstrdup(own ? "<stdin>" : "");
}

static void log_descriptor(struct thread *thread, int fd, const struct descriptor_roles *before,
			   struct descriptor_roles *after)
{
	enum descriptor_role role = role_of(before, fd);
	AUTO_FREE char *path = name_descriptor(thread, fd, role);
	struct record_path *record = image_append(thread->image, RECORD_DESCRIPTOR, 0,
						  sizeof *record + strlen(path) + 1);

	record->fd = fd;
	memcpy(record->path, path, strlen(path));
	if (role) {
		after->items[after->count].fd = fd;
		after->items[after->count++].role = role;
	}
}

struct descriptor_roles first_state_log_descriptors(struct thread *thread,
						    const struct descriptor_roles *before)
{
	DIR *folder = fdopendir(tracee_open_proc(&thread->tracee, O_RDONLY | O_DIRECTORY, "fd"));
	struct descriptor_roles after = { 0 };

	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			log_descriptor(thread, (int)strtol(entry->d_name, NULL, 10), before,
				       &after);
	if (folder)
		closedir(folder);
	return after;
}

/* Unlike prlimit, this needs no rights over the process. */
void first_state_log_stack_limit(struct thread *thread)
{
	static const char name[] = "Max stack size";
	AUTO_CLOSE int fd = tracee_open_proc(&thread->tracee, O_RDONLY, "limits");
	AUTO_FREE char *limits = tracee_read_text(fd, NULL);
	const char *line = strstr(limits, name);
	char *end;

	if (!line)
		return;

	const uint64_t size = strtoull(line + strlen(name), &end, 10);

	image_append_value(thread->image, RECORD_STACK_LIMIT,
			   end == line + strlen(name) ? RLIM_INFINITY : size);
}
