/* Who maps which shared memory. */
#include "common/base/descriptors.h"
#include "common/base/diag.h"
#include "recorder/shared/private.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

static struct global *global_of(const struct recorder *recorder)
{
	return (struct global *)recorder->global.view;
}

struct shared_object *object_find(const struct recorder *recorder, enum shared_kind kind,
				  uint64_t device, uint64_t inode)
{
	vec_each(object, &recorder->shared.objects)
		if ((*object)->kind == kind && (*object)->device == device &&
		    (*object)->inode == inode)
			return *object;
	return NULL;
}

/* Runtimes read the list while it changes, so an entry never moves. */
static void watch_file(struct recorder *recorder, const struct shared_object *object, bool watched)
{
	struct global *global = global_of(recorder);
	const struct file_identity file = { object->device, object->inode }, none = { 0 };
	uint32_t at = 0, count = global->watched_count;

	while (at < count &&
	       memcmp(&global->watched[at], watched ? &none : &file, sizeof file) != 0)
		at++;
	if (at == WATCHED_FILES_MAX) {
		recorder_warn(recorder,
			      "more than %d files are mapped as shared; writes to the others "
			      "may make replay fail",
			      WATCHED_FILES_MAX);
		return;
	}
	global->watched[at] = watched ? file : none;
	for (count = MAX(count, at + 1); count && !global->watched[count - 1].inode;)
		count--;
	__atomic_store_n(&global->watched_count, count, __ATOMIC_SEQ_CST);
}

/* Without the file's size, replay would not fault where the program does. */
static int keep_descriptor(struct recorder *recorder, int fd)
{
	if (fd < 0)
		return -1;
	if (descriptors_can_keep(1))
		return fcntl(fd, F_DUPFD_CLOEXEC, 0);
	recorder_warn(recorder,
		      "the program maps more files than ulimit -n lets calltrace keep open; "
		      "replay may fail if one of the others changes");
	return -1;
}

static bool is_in_memory(int fd)
{
	struct statfs system;

	return !fstatfs(fd, &system) && system.f_type == TMPFS_MAGIC;
}

static struct shared_object *hold_object(struct thread *thread, const struct mapping *mapping,
					 enum shared_kind kind, int fd)
{
	struct recorder *recorder = thread->image->recorder;
	struct shared_object *object =
		kind == SHARED_ANONYMOUS
			? NULL
			: object_find(recorder, kind, mapping->device, mapping->inode);

	if (!object) {
		object = xmalloc(sizeof *object);
		*object = (struct shared_object){ .id = ++recorder->shared.last_id,
						  .kind = kind,
						  .device = mapping->device,
						  .inode = mapping->inode,
						  .fd = keep_descriptor(recorder, fd) };
		object->is_on_disk = kind == SHARED_FILE && !is_in_memory(fd);
		object->size_before_write = object_size(object);
		vec_push(&recorder->shared.objects, object);
		if (kind == SHARED_FILE) {
			watch_file(recorder, object, true);
			if (object->fd >= 0)
				outsiders_listen(recorder, object, mapping->path);
		}
	} else {
		outsiders_excuse(recorder, object, IN_OPEN);
	}
	if (kind != SHARED_ANONYMOUS && mapping->shared && !object->is_shared)
		outsiders_check(thread, mapping->start);
	object->is_shared |= mapping->shared;
	object->size = MAX(object->size, mapping->offset + (mapping->end - mapping->start));
	object->views++;
	return object;
}

static void release_object(struct recorder *recorder, struct shared_object *object)
{
	if (--object->views)
		return;
	if (object->kind == SHARED_FILE)
		watch_file(recorder, object, false);
	outsiders_stop(recorder, object);
	vec_each(other, &recorder->shared.objects)
		if (*other == object)
			*other = recorder->shared.objects.items[--recorder->shared.objects.count];
	if (object->fd >= 0)
		close(object->fd);
	news_deinit(&object->news);
	free(object);
}

/* The bounds only grow: that they are not 0 makes the runtime heed must_share at once. */
static struct shared_view *add_view(struct image *image, struct shared_view view)
{
	struct recording_control *control = image->control;

	control->shared_low =
		control->shared_high ? MIN(control->shared_low, view.start) : view.start;
	control->shared_high = MAX(control->shared_high, view.end);
	control->maps_shared |= !view.is_private;
	vec_push(&image->shared.views, view);
	if (view_is_large(image->recorder, &view))
		touches_publish_views(image);
	return vec_last(&image->shared.views);
}

static struct shared_view copy_view(const struct shared_view *view)
{
	struct shared_view copy = *view;

	copy.object->views++;
	copy.touched = (range_list){ 0 };
	map_copy(&copy.hashes, &view->hashes);
	return copy;
}

static struct shared_view view_of(struct shared_object *object, const struct mapping *mapping,
				  bool is_private)
{
	return (struct shared_view){ .object = object,
				     .start = mapping->start,
				     .end = mapping->end,
				     .offset = mapping->offset,
				     .last_news = object->news.last_number,
				     .is_private = is_private,
				     .follows = !is_private };
}

/* Whether the image's replay has no use for what it may still have of the object. */
static bool is_fresh(const struct image *image, const struct shared_object *object)
{
	vec_each(view, &image->shared.views)
		if (view->object == object && view->follows)
			return false;
	return true;
}

/* A private mapping is replayed from the stored file for as long as nothing can have changed that.
 */
void views_follow_changing_files(struct thread *thread)
{
	vec_each(view, &thread->image->shared.views) {
		const struct shared_object *object = view->object;

		if (!view->follows && object->fd >= 0 && (object->is_shared || object->was_written))
			view_follow(view, thread, is_fresh(thread->image, object));
	}
}

void shared_map(struct thread *thread, const struct mapping *mapping, enum shared_kind kind, int fd)
{
	struct image *image = thread->image;
	const bool is_private = kind == SHARED_PRIVATE_VIEW;
	struct shared_object *object =
		hold_object(thread, mapping, is_private ? SHARED_FILE : kind, fd);
	const bool is_copy = shared_view_at(image, mapping->start); /* its file was not stored */
	const bool fresh = is_fresh(image, object);

	shared_unmap(image, mapping->start, mapping->end);

	const bool had_large_view = image->control->large_views.count;
	struct shared_view *view = add_view(image, view_of(object, mapping, is_private));

	view->is_copy = is_copy;
	if (!had_large_view)
		touches_begin(thread);
	if (object->is_shared)
		turns_share_object(image, object);
	if (!is_private) {
		view_log_mapping(view, image, mapping, fresh);
		view_log_changes(view, thread, 0, kind == SHARED_ANONYMOUS ? 0 : UINT64_MAX,
				 !fresh);
	}
	views_follow_changing_files(thread);
}

bool shared_has_writer(const struct recorder *recorder, uint64_t device, uint64_t inode)
{
	const struct shared_object *object = object_find(recorder, SHARED_FILE, device, inode);

	return object && object->is_shared;
}

void shared_note_copy(struct thread *thread, const struct mapping *mapping)
{
	struct mapping copy = *mapping;

	copy.shared = false;
	if (!shared_view_at(thread->image, copy.start))
		add_view(thread->image,
			 view_of(hold_object(thread, &copy, SHARED_COPY, -1), &copy, true));
	vec_each(view, &thread->image->shared.views)
		view->is_copy |= view->start < copy.end && view->end > copy.start;
}

void shared_dropped_pages(struct thread *thread, uint64_t start, uint64_t end)
{
	vec_each(view, &thread->image->shared.views) {
		const uint64_t from = MAX(start, view->start), to = MIN(end, view->end);

		if (view->is_copy && from < to)
			image_append_memory(thread, RECORD_POKE, from, to - from);
	}
}

void shared_unmap(struct image *image, uint64_t start, uint64_t end)
{
	if (turns_may_have_written(image) && !image->control->has_reported_writes)
		shared_announce(image, start, end);
	for (size_t i = image->shared.views.count; i--;) {
		struct shared_view *view = &image->shared.views.items[i];

		if (view->end <= start || view->start >= end)
			continue;
		if (view->end > end) {
			struct shared_view upper = copy_view(view);

			upper.offset += end - upper.start;
			upper.start = end;
			add_view(image, upper);
			view = &image->shared.views.items[i];
		}
		view->end = start;
		vec_free(&view->touched);
		if (view->start < start)
			continue;
		map_deinit(&view->hashes);
		release_object(image->recorder, view->object);
		*view = image->shared.views.items[--image->shared.views.count];
	}
	if (image->control->large_views.count)
		touches_publish_views(image);
}

/* The kernel moves as one the neighbours that it has joined, up to `end`. */
static void gather_pieces(const struct image *image, struct shared_view *first, uint64_t end)
{
	vec_each(view, &image->shared.views) {
		if (view->start < first->end || view->start >= end)
			continue;
		first->is_copy |= view->is_copy;
		first->last_news = MIN(first->last_news, view->last_news);
		for (uint64_t at = 0; at < view_size(view); at += PAGE_BYTES)
			map_set(&first->hashes, view->offset + at,
				map_get(&view->hashes, view->offset + at));
	}
}

bool shared_move(struct thread *thread, uint64_t from, uint64_t old_size, uint64_t to,
		 uint64_t size)
{
	struct image *image = thread->image;
	struct shared_view moved = { 0 };

	vec_each(view, &image->shared.views)
		if (from >= view->start && from < view->end)
			moved = copy_view(view);
	if (moved.object)
		gather_pieces(image, &moved, from + old_size);
	shared_unmap(image, from, from + old_size);
	shared_unmap(image, to, to + size);
	if (!moved.object)
		return false;
	moved.offset += from - moved.start;
	moved.start = to;
	moved.end = to + size;

	struct shared_view *view = add_view(image, moved);

	if (moved.follows)
		view_log_changes(view, thread, moved.offset + old_size,
				 size > old_size ? size - old_size : 0, true);
	return moved.follows;
}

const struct shared_view *shared_view_at(const struct image *image, uint64_t address)
{
	vec_each(view, &image->shared.views)
		if (address >= view->start && address < view->end)
			return view;
	return NULL;
}

const struct shared_view *shared_segment_piece(const struct image *image, uint64_t address)
{
	vec_each(view, &image->shared.views)
		if (view->object->kind == SHARED_SEGMENT && view->start - view->offset == address)
			return view;
	return NULL;
}

uint64_t shared_size(const struct image *image)
{
	uint64_t size = 0;

	vec_each(view, &image->shared.views)
		size += view_size(view);
	return size;
}

/* The kernel may have joined several views into one mapping, or split one. */
bool shared_log_again(struct thread *thread, const struct mapping *mapping)
{
	bool found = false;

	vec_each(view, &thread->image->shared.views) {
		uint64_t start = MAX(view->start, mapping->start),
			 end = MIN(view->end, mapping->end);
		struct shared_view part = { .object = view->object,
					    .start = start,
					    .end = end,
					    .offset = view->offset + (start - view->start) };

		if (start >= end || !view->follows)
			continue;
		view_log_mapping(view, thread->image, mapping, false);
		view_log_changes(&part, thread, 0, UINT64_MAX, false);
		map_deinit(&part.hashes);
		found = true;
	}
	return found;
}

/* What the parent had marked with MADV_DONTFORK. */
static void drop_missing_views(struct thread *child)
{
	uint64_t covered = 0;
	struct mapping mapping;
	struct maps maps;

	maps_init(&maps, &child->tracee);
	for (; maps_next(&maps, &mapping); covered = mapping.end)
		if (covered < mapping.start)
			shared_unmap(child->image, covered, mapping.start);
	maps_deinit(&maps);
}

void shared_fork(struct thread *parent, struct thread *child)
{
	struct image *image = parent->image;
	bool shares = false;

	vec_each(view, &image->shared.views)
		shares |= view->object->is_shared;
	if (shares) {
		turns_accept_writes(image);
		touches_begin(parent);
	}
	vec_each(view, &image->shared.views)
		add_view(child->image, copy_view(view));
	if (image->shared.views.count && image->control->has_fork_advice)
		drop_missing_views(child);
	if (shares)
		turns_share_with_child(image, child->image);
}

void shared_forget_image(struct image *image)
{
	if (image->shared.views.count)
		shared_unmap(image, 0, UINT64_MAX);
	if (image->recorder->shared.last_runner == image)
		image->recorder->shared.last_runner = NULL;
	touches_deinit(image);
	vec_free(&image->shared.views);
}
