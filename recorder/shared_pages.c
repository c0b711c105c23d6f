/* The content of one mapping of shared memory: hashes its pages, and logs those that changed. */
#include "common/base/hash.h"
#include "recorder/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum scan_mode {
	SCAN_ACCEPT,
	SCAN_LOG_CHANGED,
	SCAN_LOG_ALL,
};

enum {
	HASH_OF_NO_PAGE = 2,
};

static uint64_t object_size(const struct shared_object *object)
{
	struct stat file;

	return object->fd >= 0 && !fstat(object->fd, &file) ? (uint64_t)file.st_size : object->size;
}

uint64_t page_hash(const uint8_t *page)
{
	return page_is_zero(page) ? 0 : hash_64(page, PAGE_BYTES, 0) | 1;
}

/* Reading the file touches no page of the program's, and works after its threads have died. */
static size_t read_pages(const struct shared_view *view, struct thread *reader, uint64_t offset,
			 uint8_t *to, size_t size)
{
	if (view->object->fd < 0)
		return tracee_peek(&reader->tracee, GUEST(view->start + (offset - view->offset)),
				   to, size);

	ssize_t got = pread(view->object->fd, to, size, (off_t)offset);
	size_t filled = got < 0 ? 0 : (size_t)got;

	memset(to + filled, 0, ALIGN_UP(filled, PAGE_BYTES) - filled);
	return ALIGN_UP(filled, PAGE_BYTES);
}

static void log_shared(const struct shared_view *view, struct image *image, enum record_kind kind,
		       uint64_t offset, const uint8_t *bytes, size_t size)
{
	struct record_shared *record = image_append(image, kind, 0, sizeof *record + size);

	record->object = view->object->id;
	record->offset = offset;
	memcpy(record->bytes, bytes, size);
}

static void scan_piece(struct shared_view *view, struct thread *thread, uint64_t offset,
		       const uint8_t *bytes, size_t size, enum scan_mode mode)
{
	size_t run = 0;

	for (size_t at = 0; at <= size; at += PAGE_BYTES) {
		bool logged = false;

		if (at < size) {
			uint64_t hash = page_hash(bytes + at);
			bool changed = hash != map_get(&view->hashes, offset + at);

			if (changed)
				map_set(&view->hashes, offset + at, hash);
			logged = mode == SCAN_LOG_ALL || (changed && mode == SCAN_LOG_CHANGED);
		}
		if (logged)
			continue;
		if (at > run)
			log_shared(view, thread->image, RECORD_SHARED_WRITE, offset + run,
				   bytes + run, at - run);
		run = at + PAGE_BYTES;
	}
}

static void scan(struct shared_view *view, struct thread *thread, uint64_t from, uint64_t size,
		 enum scan_mode mode)
{
	static uint8_t buffer[RECORD_PAYLOAD_MAX];
	uint64_t end = MIN(view->offset + (view->end - view->start), object_size(view->object));
	uint64_t at = MAX(ALIGN_DOWN(from, PAGE_BYTES), view->offset);

	end = from < end && size ? ALIGN_UP(from + MIN(size, end - from), PAGE_BYTES) : 0;
	for (size_t got = 1; at < end && got; at += got) {
		got = read_pages(view, thread, at, buffer, MIN(end - at, sizeof buffer));
		scan_piece(view, thread, at, buffer, got, mode);
	}
}

void view_accept(struct shared_view *view, struct thread *reader)
{
	scan(view, reader, 0, UINT64_MAX, SCAN_ACCEPT);
}

static void log_size(struct shared_view *view, struct thread *thread, uint64_t now)
{
	log_shared(view, thread->image, RECORD_SHARED_SIZE, now, (const uint8_t *)"", 0);
	for (uint64_t at = ALIGN_DOWN(now, PAGE_BYTES); at < view->size && view->hashes.count;
	     at += PAGE_BYTES)
		map_set(&view->hashes, at, at < now ? HASH_OF_NO_PAGE : 0);
}

void view_log_changes(struct shared_view *view, struct thread *thread, uint64_t offset,
		      uint64_t size, bool all)
{
	const uint64_t now = object_size(view->object);

	if (now != view->size)
		log_size(view, thread, now);
	view->size = now;
	scan(view, thread, offset, size, all ? SCAN_LOG_ALL : SCAN_LOG_CHANGED);
}

void view_log_mapping(const struct shared_view *view, struct image *image,
		      const struct mapping *mapping, bool fresh)
{
	struct record_map_shared *record =
		image_append(image, RECORD_MAP_SHARED, fresh, sizeof *record);

	record->address = MAX(view->start, mapping->start);
	record->size = MIN(view->end, mapping->end) - record->address;
	record->offset = view->offset + (record->address - view->start);
	record->object = view->object->id;
	record->protection = (uint32_t)mapping->protection;
	record->is_private = view->is_private;
}

static void log_own_page(void *thread, uint64_t address)
{
	image_append_memory(thread, RECORD_POKE, address, PAGE_BYTES);
}

void view_follow(struct shared_view *view, struct thread *thread, bool fresh)
{
	AUTO_CLOSE int pagemap = tracee_open_proc(&thread->tracee, O_RDONLY, "pagemap");
	struct program_maps maps;
	struct mapping part;

	view->follows = true;
	view->is_copy = false;
	space_change(&thread->image->process.space, GUEST(view->start), GUEST(view->end),
		     CODE_UNMAPPED);
	program_maps_init(&maps, thread);
	while (program_maps_next(&maps, &part)) {
		part.start = MAX(part.start, view->start);
		part.end = MIN(part.end, view->end);
		if (part.start >= part.end)
			continue;
		view_log_mapping(view, thread->image, &part, fresh);
		view_log_changes(view, thread, view->offset + (part.start - view->start),
				 part.end - part.start, true);
		pages_visit(pagemap, &part, PAGES_WRITTEN, log_own_page, thread);
		mapping_log_advice(thread->image, &part);
		fresh = false;
	}
	program_maps_deinit(&maps);
}
