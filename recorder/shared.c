/* Who maps which shared memory, and when they have to start taking turns. */
#include "common/base/descriptors.h"
#include "common/base/diag.h"
#include "recorder/recorder.h"

#include <fcntl.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

static struct global *global_of(const struct recorder *recorder)
{
	return (struct global *)recorder->global.view;
}

static struct shared_object *find_object(const struct recorder *recorder, enum shared_kind kind,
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

static struct shared_object *hold_object(struct thread *thread, const struct mapping *mapping,
					 enum shared_kind kind, int fd)
{
	struct recorder *recorder = thread->image->recorder;
	struct shared_object *object =
		kind == SHARED_ANONYMOUS
			? NULL
			: find_object(recorder, kind, mapping->device, mapping->inode);

	if (!object) {
		object = xmalloc(sizeof *object);
		*object = (struct shared_object){ .id = ++recorder->shared.last_id,
						  .kind = kind,
						  .device = mapping->device,
						  .inode = mapping->inode,
						  .fd = keep_descriptor(recorder, fd) };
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
	free(object);
}

static bool maps_object(const struct image *image, const struct shared_object *object)
{
	vec_each(view, &image->shared.views)
		if (view->object == object)
			return true;
	return false;
}

static void ask_to_share(struct image *image)
{
	image->shared.unsettled |= !image->shared.shares;
	image->shared.shares = true;
	__atomic_store_n(&image->control->must_share, true, __ATOMIC_SEQ_CST);
}

void shared_take_turns(struct image *image, struct image *other)
{
	if (!other->shared.shares)
		ask_to_share(other);
	ask_to_share(image);
}

bool shared_has_made_way(const struct image *image)
{
	return image->shared.shares && !image->shared.unsettled;
}

static void share_with_mappers(struct image *image, const struct shared_object *object)
{
	vec_each(other, &image->recorder->images)
		if (*other != image && maps_object(*other, object))
			shared_take_turns(image, *other);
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
	return vec_last(&image->shared.views);
}

static struct shared_view copy_view(const struct shared_view *view)
{
	struct shared_view copy = *view;

	copy.object->views++;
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
static void follow_changing_files(struct thread *thread)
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

	struct shared_view *view = add_view(image, view_of(object, mapping, is_private));

	view->is_copy = is_copy;
	if (object->is_shared)
		share_with_mappers(image, object);
	if (!is_private) {
		view_log_mapping(view, image, mapping, fresh);
		view_log_changes(view, thread, 0, kind == SHARED_ANONYMOUS ? 0 : UINT64_MAX,
				 !fresh);
	}
	follow_changing_files(thread);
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
		if (view->start < start)
			continue;
		map_deinit(&view->hashes);
		release_object(image->recorder, view->object);
		*view = image->shared.views.items[--image->shared.views.count];
	}
}

/* The kernel moves as one the neighbours that it has joined, up to `end`. */
static void gather_pieces(const struct image *image, struct shared_view *first, uint64_t end)
{
	vec_each(view, &image->shared.views) {
		if (view->start < first->end || view->start >= end)
			continue;
		first->is_copy |= view->is_copy;
		for (uint64_t at = 0; at < view->end - view->start; at += PAGE_BYTES)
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
		size += view->end - view->start;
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

static void accept_all(struct image *image)
{
	if (!image->threads.count)
		return;
	vec_each(view, &image->shared.views)
		if (view->follows)
			view_accept(view, *vec_last(&image->threads));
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
	if (shares)
		accept_all(image);
	vec_each(view, &image->shared.views)
		add_view(child->image, copy_view(view));
	if (image->shared.views.count && image->control->has_fork_advice)
		drop_missing_views(child);
	if (!shares)
		return;
	ask_to_share(child->image);
	ask_to_share(image);
	image->shared.unsettled = child->image->shared.unsettled = false;
}

void shared_forget_image(struct image *image)
{
	if (image->recorder->shared.last_runner == image)
		image->recorder->shared.last_runner = NULL;
	shared_unmap(image, 0, UINT64_MAX);
	vec_free(&image->shared.views);
}

/* An image that has been asked to share runs none of the program's code until it does. Its own
 * writes so far are noted before anybody else's can hide among them. */
bool shared_settled(struct thread *thread)
{
	bool settled = !thread->image->recorder->dying;

	vec_each(other, &thread->image->recorder->images) {
		struct image *image = *other;

		if (!image->shared.unsettled)
			continue;
		if (image_is_busy(image)) {
			signal_move_stop(image);
			settled = false;
			continue;
		}
		accept_all(image);
		image->shared.unsettled = false;
	}
	thread->image->control->must_share = !settled;
	return settled;
}

void shared_end_turn(struct recorder *recorder)
{
	if (recorder->shared.last_runner)
		accept_all(recorder->shared.last_runner);
	recorder->shared.last_runner = NULL;
}

void shared_log_changes(struct thread *thread)
{
	follow_changing_files(thread);
	vec_each(view, &thread->image->shared.views)
		if (view->follows)
			view_log_changes(view, thread, 0, UINT64_MAX, false);
}

void shared_turn(struct thread *thread)
{
	struct image *image = thread->image;
	struct recorder *recorder = image->recorder;

	shared_end_turn(recorder);
	shared_log_changes(thread);
	if (!recorder->dying) /* else it will not run before it has asked again */
		recorder->shared.last_runner = image;
}

void shared_opened_file(struct thread *thread, uint64_t device, uint64_t inode, bool cut_short)
{
	struct recorder *recorder = thread->image->recorder;
	struct shared_object *object = find_object(recorder, SHARED_FILE, device, inode);

	if (object)
		outsiders_excuse(recorder, object, IN_OPEN | (cut_short ? IN_MODIFY : 0));
}

void shared_will_write_file(struct thread *thread, uint64_t device, uint64_t inode)
{
	struct image *image = thread->image;
	struct shared_object *object = find_object(image->recorder, SHARED_FILE, device, inode);

	thread->writing_object = object ? object->id : 0;
	if (!object)
		return;
	outsiders_look(image->recorder);
	object->is_being_written = object->was_written = true;
	share_with_mappers(image, object);
}

void shared_wrote_file(struct thread *thread, uint64_t offset, uint64_t size)
{
	struct recorder *recorder = thread->image->recorder;

	vec_each(object, &recorder->shared.objects) {
		if ((*object)->id != thread->writing_object)
			continue;
		outsiders_excuse(recorder, *object, IN_MODIFY);
		(*object)->is_being_written = false;
	}
	follow_changing_files(thread);
	vec_each(view, &thread->image->shared.views)
		if (view->object->id == thread->writing_object && view->follows)
			view_log_changes(view, thread, offset, size, true);
}
