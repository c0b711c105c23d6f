/* Finds what a call that the table lacks has written, by hashing all writable memory twice. */
#include "recorder/recorder.h"

#include <fcntl.h>
#include <sys/mman.h>

static void compare_page(void *context, uint64_t address)
{
	struct thread *thread = context;
	struct image *image = thread->image;
	uint8_t page[PAGE_BYTES];

	if (!tracee_read(&thread->tracee, GUEST(address), page, sizeof page))
		return;

	uint64_t hash = page_hash(page);

	if (!image->comparing)
		map_set(&image->snapshot, address, hash);
	else if (hash != map_get(&image->snapshot, address))
		image_append_bytes(image, RECORD_WRITE, address, page, sizeof page);
}

static void compare_memory(struct thread *thread)
{
	AUTO_CLOSE int pagemap = tracee_open_proc(&thread->tracee, O_RDONLY, "pagemap");
	struct mapping mapping;
	struct program_maps maps;

	program_maps_init(&maps, thread);
	while (program_maps_next(&maps, &mapping))
		if (mapping.protection & PROT_WRITE)
			pages_visit(pagemap, &mapping, mapping.inode ? PAGES_ALL : PAGES_WRITTEN,
				    compare_page, thread);
	program_maps_deinit(&maps);
}

void snapshot_take(struct thread *thread)
{
	thread->image->comparing = false;
	compare_memory(thread);
}

void snapshot_log_changes(struct thread *thread)
{
	thread->image->comparing = true;
	compare_memory(thread);
	map_deinit(&thread->image->snapshot);
}
