/* Logs a process's memory as the records that rebuild it. */
#include "common/tracee/maps.h"
#include "recorder/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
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

	if (fd < 0 || !mapping_log_file(thread, fd, mapping->path, mapping, is_main))
		mapping_log_copy(thread, mapping);
}

void checkpoint_log_memory(struct thread *thread)
{
	AUTO_CLOSE int pagemap = tracee_open_proc(&thread->tracee, O_RDONLY, "pagemap");
	AUTO_FREE char *program = tracee_read_link(&thread->tracee, "exe");
	struct mapping mapping;
	struct maps maps;

	maps_init(&maps, &thread->tracee);
	while (maps_next(&maps, &mapping)) {
		if (mapping.hidden)
			continue;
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
