/* The content of one mapping of shared memory: hashes its pages, and logs those that changed. */
#include "common/base/hash.h"
#include "recorder/shared/private.h"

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
	PIECE_SIZE = RECORD_PAYLOAD_MAX, /* that is read at once */
	GAP_MIN = 96,			 /* of equal bytes, for which a record is worth ending */
};

struct scan {
	struct shared_view *view;
	struct thread *thread;
	enum scan_mode mode;
};

uint64_t object_size(const struct shared_object *object)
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

static bool words_differ(const uint8_t *a, const uint8_t *b, size_t at)
{
	return memcmp(a + at, b + at, sizeof(uint64_t)) != 0;
}

static void log_difference(const struct scan *scan, uint64_t offset, const uint8_t *old,
			   const uint8_t *page)
{
	for (size_t start = 0, end; start < PAGE_BYTES; start = end) {
		end = start + sizeof(uint64_t);
		if (!words_differ(old, page, start))
			continue;
		for (size_t at = end; at < MIN(end + GAP_MIN, PAGE_BYTES); at += sizeof(uint64_t))
			if (words_differ(old, page, at))
				end = at + sizeof(uint64_t);
		log_shared(scan->view, scan->thread->image, RECORD_SHARED_WRITE, offset + start,
			   page + start, end - start);
	}
}

/* In replay, all the image's views of an object show one file. */
static void note_own_write(const struct scan *scan, uint64_t offset, uint64_t hash)
{
	struct shared_object *object = scan->view->object;

	vec_each(view, &scan->thread->image->shared.views)
		if (view->object == object && view->follows &&
		    offset - view->offset < view_size(view))
			map_set(&view->hashes, offset, hash);
	news_add_page(&object->news, offset, hash);
}

/* Returns true if the page is still to be logged whole. */
static bool take_page(const struct scan *scan, uint64_t offset, const uint8_t *page, uint64_t hash)
{
	const uint64_t old_hash = map_get(&scan->view->hashes, offset);

	if (hash != old_hash)
		map_set(&scan->view->hashes, offset, hash);
	if (scan->mode == SCAN_LOG_ALL || hash == old_hash)
		return scan->mode == SCAN_LOG_ALL;

	const bool is_tracked = scan->thread->image->recorder->tracks_pages;
	const uint8_t *old = is_tracked && old_hash ? recent_find(old_hash) : NULL;

	if (scan->mode == SCAN_ACCEPT)
		note_own_write(scan, offset, hash);
	else if (old)
		log_difference(scan, offset, old, page);
	if (scan->mode == SCAN_ACCEPT || old)
		recent_add(hash, page);
	return scan->mode == SCAN_LOG_CHANGED && !old;
}

static void scan_piece(const struct scan *scan, uint64_t offset, const uint8_t *bytes, size_t size)
{
	size_t run = 0;

	for (size_t at = 0; at <= size; at += PAGE_BYTES) {
		if (at < size && take_page(scan, offset + at, bytes + at, page_hash(bytes + at)))
			continue;
		if (at > run)
			log_shared(scan->view, scan->thread->image, RECORD_SHARED_WRITE,
				   offset + run, bytes + run, at - run);
		run = at + PAGE_BYTES;
	}
}

typedef VEC(uint64_t) offset_list;

/* The pages of a range that the view does not know as zeros. */
static offset_list known_pages(const struct shared_view *view, uint64_t start, uint64_t end)
{
	const struct map *hashes = &view->hashes;
	offset_list found = { 0 };

	if ((end - start) / PAGE_BYTES <= hashes->capacity) {
		for (uint64_t at = start; at < end; at += PAGE_BYTES)
			if (map_get(hashes, at))
				vec_push(&found, at);
		return found;
	}
	for (const struct map_slot *slot = hashes->slots; slot < hashes->slots + hashes->capacity;
	     slot++)
		if (slot->value && slot->key >= start && slot->key < end)
			vec_push(&found, slot->key);
	return found;
}

static void scan_hole(const struct scan *scan, uint64_t start, uint64_t end)
{
	offset_list known = known_pages(scan->view, start, end);

	vec_each(offset, &known)
		scan_piece(scan, *offset, recent_find(0), PAGE_BYTES);
	vec_free(&known);
	if (scan->mode != SCAN_LOG_ALL)
		return;

	struct record_hole *hole =
		image_append(scan->thread->image, RECORD_SHARED_HOLE, 0, sizeof *hole);

	hole->object = scan->view->object->id;
	hole->offset = start;
	hole->size = end - start;
}

/* Where the hole at `start` ends, as far as the file system tells. */
static uint64_t skip_hole(const struct shared_object *object, uint64_t start, uint64_t end)
{
	if (object->fd < 0 || end - start <= PIECE_SIZE)
		return start;

	const off_t data = lseek(object->fd, (off_t)start, SEEK_DATA);

	if (data < 0)
		return errno == ENXIO ? end : start;
	return MIN(ALIGN_DOWN((uint64_t)data, PAGE_BYTES), end);
}

static void scan_range(const struct scan *scan, uint64_t from, uint64_t size)
{
	static uint8_t buffer[PIECE_SIZE];
	struct shared_view *view = scan->view;
	uint64_t end = MIN(view->offset + view_size(view), object_size(view->object));
	uint64_t at = MAX(ALIGN_DOWN(from, PAGE_BYTES), view->offset);

	end = from < end && size ? ALIGN_UP(from + MIN(size, end - from), PAGE_BYTES) : 0;
	for (size_t got = 1; at < end && got; at += got) {
		const uint64_t data = skip_hole(view->object, at, end);

		if (data > at) {
			scan_hole(scan, at, data);
			got = data - at;
			continue;
		}
		got = read_pages(view, scan->thread, at, buffer, MIN(end - at, sizeof buffer));
		scan_piece(scan, at, buffer, got);
	}
	if (at < end && scan->mode == SCAN_ACCEPT) /* the process has died */
		news_add_range(&view->object->news, at, end - at);
}

void view_accept(struct shared_view *view, struct thread *thread, uint64_t offset, uint64_t size)
{
	scan_range(&(struct scan){ view, thread, SCAN_ACCEPT }, offset, size);
}

static void log_size(struct shared_view *view, struct thread *thread)
{
	const uint64_t now = object_size(view->object), last_page = ALIGN_DOWN(now, PAGE_BYTES);

	if (now == view->size)
		return;
	log_shared(view, thread->image, RECORD_SHARED_SIZE, now, (const uint8_t *)"", 0);

	offset_list lost = known_pages(view, last_page, MAX(view->size, last_page));

	vec_each(offset, &lost)
		map_set(&view->hashes, *offset, *offset < now ? HASH_UNKNOWN : 0);
	vec_free(&lost);
	view->size = now;
}

void view_log_changes(struct shared_view *view, struct thread *thread, uint64_t offset,
		      uint64_t size, bool all)
{
	/* Others may still be running, and may undo what is seen now before they announce it. */
	view->is_doubtful |= all && thread->image->control->must_share;
	log_size(view, thread);
	scan_range(&(struct scan){ view, thread, all ? SCAN_LOG_ALL : SCAN_LOG_CHANGED }, offset,
		   size);
}

static void log_item(const struct scan *scan, const struct news_item *item)
{
	const struct shared_view *view = scan->view;
	const uint8_t *page = recent_find(item->hash);

	if (!page)
		scan_range(scan, item->offset, item->size);
	else if (item->offset - view->offset < view_size(view) && item->offset < view->size &&
		 take_page(scan, item->offset, page, item->hash))
		log_shared(view, scan->thread->image, RECORD_SHARED_WRITE, item->offset, page,
			   PAGE_BYTES);
}

void view_log_news(struct shared_view *view, struct thread *thread)
{
	const struct shared_news *news = &view->object->news;
	const struct scan scan = { view, thread, SCAN_LOG_CHANGED };

	log_size(view, thread);
	for (size_t i = news_after(news, view->last_news); i < news->items.count; i++) {
		const struct news_item *item = &news->items.items[i];

		if (item->size && (item->hash == HASH_UNKNOWN ||
				   item->hash != map_get(&view->hashes, item->offset)))
			log_item(&scan, item);
	}
	view->last_news = news->last_number;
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
	view->last_news = view->object->news.last_number;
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
