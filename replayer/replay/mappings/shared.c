/* Stand-ins for shared memory: a file for each object, which only one replayed process has.
 *
 * An image keeps only so many open. When one that was closed is needed again, what is mapped of it
 * moves to a new file. The rest does not matter, as the trace gives each new mapping its content.
 */
#include "common/base/diag.h"
#include "common/base/file_io.h"
#include "replayer/replay/session.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_NAME "shared"

enum {
	FILES_BETWEEN_SWEEPS = 128,
	SHARE_OF_DESCRIPTORS = 32, /* an image takes one in this many */
};

static struct shared_file *find_file(const struct replayed *image, uint64_t object)
{
	vec_each(file, &image->shared)
		if (file->object == object)
			return file;
	return NULL;
}

static void close_file(struct shared_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	file->fd = -1;
}

static void make_room(struct replayed *image)
{
	struct rlimit limit;
	size_t open = 0;

	getrlimit(RLIMIT_NOFILE, &limit);
	vec_each(file, &image->shared)
		open += file->fd >= 0 && !file->stays_open;
	if (open > limit.rlim_cur / SHARE_OF_DESCRIPTORS)
		vec_each(file, &image->shared)
			if (!file->stays_open)
				close_file(file);
}

static void check_written(const struct replayed *image, int error)
{
	if (error)
		failure_set(image->replay->failure, "%s: cannot rebuild shared memory: %s",
			    image->source->path, diag_write_reason(-error).text);
}

/* Gives the object a new, empty file. */
static void renew(struct replayed *image, struct shared_file *file)
{
	struct stat status = { 0 };

	close_file(file);
	make_room(image);
	file->fd = memfd_create(FILE_NAME, MFD_CLOEXEC);
	check_written(image, file->fd < 0 || fstat(file->fd, &status) ? -errno : 0);
	file->inode = status.st_ino;
}

static void copy_mapped(struct replayed *image, const struct shared_file *file,
			const struct mapping *mapping)
{
	const uint64_t end = MIN(mapping->offset + (mapping->end - mapping->start), file->size);
	uint8_t page[PAGE_BYTES];

	for (uint64_t at = mapping->offset; at < end; at += PAGE_BYTES)
		if (tracee_peek(&image->tracee, GUEST(mapping->start + (at - mapping->offset)),
				page, sizeof page) &&
		    !page_is_zero(page))
			check_written(image, file_write_at(file->fd, page,
							   MIN(sizeof page, end - at), at));
}

/* Moves the object to a new file, whose content comes from `source` if that is open. */
struct saved_page {
	uint64_t address;
	uint8_t bytes[PAGE_BYTES];
};

struct saved_pages {
	struct tracee *tracee;
	VEC(struct saved_page) pages;
};

static void save_page(void *context, uint64_t address)
{
	struct saved_pages *saved = context;
	struct saved_page page = { .address = address };

	if (tracee_peek(saved->tracee, GUEST(address), page.bytes, sizeof page.bytes))
		vec_push(&saved->pages, page);
}

/* A private mapping keeps the pages that the program has written to. */
static void map_again(struct replayed *image, int fd, const struct mapping *mapping)
{
	AUTO_CLOSE int pagemap =
		mapping->shared ? -1 : tracee_open_proc(&image->tracee, O_RDONLY, "pagemap");
	struct saved_pages saved = { .tracee = &image->tracee };

	if (!mapping->shared)
		pages_visit(pagemap, mapping, PAGES_WRITTEN, save_page, &saved);
	process_map_shared(&image->process, &image->tracee, fd, mapping);
	vec_each(page, &saved.pages)
		tracee_write_forced(&image->tracee, GUEST(page->address), page->bytes, PAGE_BYTES);
	vec_free(&saved.pages);
	memory_set_advice(image, mapping, true);
}

/* The mappings of an image's stand-ins, without their paths. */
struct stand_in_maps {
	VEC(struct mapping) mappings;
};

static struct stand_in_maps list_mappings(const struct replayed *image)
{
	struct stand_in_maps listing = { 0 };
	struct mapping mapping;
	struct maps maps;

	memory_list(image, &maps);
	while (maps_next(&maps, &mapping))
		if (!mapping.hidden && !strcmp(mapping.path, "/memfd:" FILE_NAME " (deleted)"))
			vec_push(&listing.mappings, mapping);
	maps_deinit(&maps);
	return listing;
}

/* Moves the object to a new file, whose content comes from `source` if that is open. */
static void move_to_new_file(struct replayed *image, const struct stand_in_maps *listing,
			     struct shared_file *file, int source)
{
	const uint64_t old_inode = file->inode;

	renew(image, file);
	if (source >= 0)
		check_written(image, file_copy_range(file->fd, source, 0, file->size));
	else
		check_written(image, ftruncate(file->fd, (off_t)file->size) ? -errno : 0);
	vec_each(mapping, &listing->mappings) {
		if (mapping->inode != old_inode)
			continue;
		if (source < 0)
			copy_mapped(image, file, mapping);
		map_again(image, file->fd, mapping);
	}
}

/* NULL if the image has no such object. */
static struct shared_file *open_file(struct replayed *image, uint64_t object)
{
	struct shared_file *file = find_file(image, object);

	if (!file || file->fd >= 0)
		return file;

	struct stand_in_maps listing = list_mappings(image);

	move_to_new_file(image, &listing, file, -1);
	vec_free(&listing.mappings);
	return file;
}

static void forget_unmapped(struct replayed *image)
{
	struct stand_in_maps listing = list_mappings(image);
	struct map mapped = { 0 };
	size_t kept = 0;

	vec_each(mapping, &listing.mappings)
		map_set(&mapped, mapping->inode, true);
	vec_free(&listing.mappings);
	vec_each(file, &image->shared) {
		if (map_get(&mapped, file->inode))
			image->shared.items[kept++] = *file;
		else
			close_file(file);
	}
	image->shared.count = kept;
	map_deinit(&mapped);
}

void shared_files_map(struct replayed *image, const struct record_map_shared *record)
{
	struct shared_file *file = find_file(image, record->object);
	const bool is_fresh = !file || record->head.detail;

	if (!file) {
		if ((image->shared.count + 1) % FILES_BETWEEN_SWEEPS == 0)
			forget_unmapped(image);
		vec_push(&image->shared,
			 (struct shared_file){ .object = record->object, .fd = -1 });
		file = vec_last(&image->shared);
	}
	if (is_fresh) {
		file->size = 0;
		renew(image, file);
	}
	file->stays_open |= record->is_private;
	process_send_descriptor(image->process.socket, open_file(image, record->object)->fd);
	memory_clear_code(image, record->address, record->size);
}

void shared_files_change(struct replayed *image, const struct record_shared *record)
{
	struct shared_file *file = open_file(image, record->object);

	if (!file) {
		divergence_report(image, DIVERGED_RECORD, 0);
	} else if (record->head.kind == RECORD_SHARED_SIZE) {
		file->size = record->offset;
		check_written(image, ftruncate(file->fd, (off_t)file->size) ? -errno : 0);
	} else if (record->offset < file->size) {
		const size_t size =
			MIN(record->head.size - sizeof *record, file->size - record->offset);
		const bool is_watched =
			replayed_control(image)->sight.kinds & LOOK_BIT(LOOK_ACCESS);
		AUTO_FREE uint8_t *before = is_watched ? xcalloc(size + 1, 1) : NULL;

		if (before)
			file_read_at(file->fd, before, size, record->offset);
		check_written(image, file_write_at(file->fd, record->bytes, size, record->offset));
		if (before)
			watches_note_shared(image, file->inode, record, before, size);
	}
}

void shared_files_clear(struct replayed *image, const struct record_hole *record)
{
	const struct shared_file *file = open_file(image, record->object);

	if (!file)
		divergence_report(image, DIVERGED_RECORD, 0);
	else if (fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			   (off_t)record->offset, (off_t)record->size))
		check_written(image, -errno);
}

bool shared_files_have(struct replayed *image, const struct record_shared *record)
{
	const struct shared_file *file = open_file(image, record->object);

	if (!file || record->offset >= file->size)
		return file;

	const size_t size = MIN(record->head.size - sizeof *record, file->size - record->offset);
	AUTO_FREE uint8_t *bytes = xmalloc(size);

	return file_read_at(file->fd, bytes, size, record->offset) == (ssize_t)size &&
	       !memcmp(bytes, record->bytes, size);
}

void shared_files_fork(struct replayed *child, const struct replayed *parent)
{
	if (!parent->shared.count)
		return;
	vec_copy(&child->shared, &parent->shared);
	vec_each(file, &child->shared)
		file->fd = -1;
	forget_unmapped(child);

	struct stand_in_maps listing = list_mappings(child);

	vec_each(file, &child->shared)
		move_to_new_file(child, &listing, file, find_file(parent, file->object)->fd);
	vec_free(&listing.mappings);
}

void shared_files_deinit(struct replayed *image)
{
	vec_each(file, &image->shared)
		close_file(file);
	vec_free(&image->shared);
}
