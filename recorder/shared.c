/* Who maps which shared memory, and when they have to start taking turns. */
#include "common/base/diag.h"
#include "recorder/recorder.h"

#include <fcntl.h>
#include <string.h>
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
		*object =
			(struct shared_object){ .id = ++recorder->shared.last_id,
						.kind = kind,
						.device = mapping->device,
						.inode = mapping->inode,
						.fd = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0) };
		vec_push(&recorder->shared.objects, object);
		if (kind == SHARED_FILE)
			watch_file(recorder, object, true);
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

static void share_with_mappers(struct image *image, const struct shared_object *object)
{
	vec_each(other, &image->recorder->images) {
		if (*other != image && maps_object(*other, object)) {
			if (!(*other)->shared.shares)
				ask_to_share(*other);
			ask_to_share(image);
		}
	}
}

/* The bounds only grow: that they are not 0 is what makes the runtime heed must_share. */
static struct shared_view *add_view(struct image *image, struct shared_view view)
{
	struct recording_control *control = image->control;

	control->shared_low =
		control->shared_high ? MIN(control->shared_low, view.start) : view.start;
	control->shared_high = MAX(control->shared_high, view.end);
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

static void log_view(struct image *image, const struct shared_view *view, int protection,
		     bool fresh)
{
	struct record_map_shared *record =
		image_append(image, RECORD_MAP_SHARED, fresh, sizeof *record);

	record->address = view->start;
	record->size = view->end - view->start;
	record->offset = view->offset;
	record->object = view->object->id;
	record->protection = (uint32_t)protection;
}

void shared_map(struct thread *thread, const struct mapping *mapping, enum shared_kind kind, int fd)
{
	struct image *image = thread->image;
	bool is_private = kind == SHARED_PRIVATE_VIEW;
	struct shared_object *object =
		hold_object(thread, mapping, is_private ? SHARED_FILE : kind, fd);
	bool fresh = true;

	vec_each(other, &image->shared.views)
		fresh &= other->object != object || other->is_private;

	struct shared_view *view = add_view(image, (struct shared_view){ object,
									 mapping->start,
									 mapping->end,
									 mapping->offset,
									 is_private,
									 0,
									 { 0 } });

	if (object->is_shared)
		share_with_mappers(image, object);
	if (is_private)
		return;
	log_view(image, view, mapping->protection, fresh);
	view_log_changes(view, thread, 0, kind == SHARED_ANONYMOUS ? 0 : UINT64_MAX, !fresh);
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

bool shared_move(struct thread *thread, uint64_t from, uint64_t old_size, uint64_t to,
		 uint64_t size)
{
	struct image *image = thread->image;
	struct shared_view moved = { 0 };

	vec_each(view, &image->shared.views)
		if (from >= view->start && from < view->end)
			moved = copy_view(view);
	shared_unmap(image, from, from + old_size);
	shared_unmap(image, to, to + size);
	if (!moved.object)
		return false;
	moved.offset += from - moved.start;
	moved.start = to;
	moved.end = to + size;
	view_log_changes(add_view(image, moved), thread, moved.offset + old_size,
			 size > old_size ? size - old_size : 0, true);
	return !moved.is_private;
}

const struct shared_view *shared_view_at(const struct image *image, uint64_t address)
{
	vec_each(view, &image->shared.views)
		if (address >= view->start && address < view->end)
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
		struct shared_view part = { view->object, start,
					    end,	  view->offset + (start - view->start),
					    false,	  0,
					    { 0 } };

		if (start >= end)
			continue;
		log_view(thread->image, &part, mapping->protection, false);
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
		view_accept(view, *vec_last(&image->threads));
}

void shared_fork(struct thread *parent, struct image *child)
{
	struct image *image = parent->image;
	bool shares = false;

	vec_each(view, &image->shared.views)
		shares |= view->object->is_shared;
	if (shares)
		accept_all(image);
	vec_each(view, &image->shared.views)
		add_view(child, copy_view(view));
	if (!shares)
		return;
	ask_to_share(child);
	ask_to_share(image);
	image->shared.unsettled = child->shared.unsettled = false;
}

void shared_forget_image(struct image *image)
{
	shared_unmap(image, 0, UINT64_MAX);
	vec_free(&image->shared.views);
}

/* An image that has been asked to share runs none of the program's code until it does. Its own
 * writes so far are noted before anybody else's can hide among them. */
bool shared_settled(struct thread *thread)
{
	bool settled = true;

	vec_each(other, &thread->image->recorder->images) {
		struct image *image = *other;

		if (!image->shared.unsettled)
			continue;
		if (__atomic_load_n(&image->control->in_program, __ATOMIC_SEQ_CST)) {
			settled = false;
			continue;
		}
		accept_all(image);
		image->shared.unsettled = false;
	}
	thread->image->control->must_share = !settled;
	return settled;
}

void shared_turn(struct thread *thread, uint32_t last_image)
{
	struct image *image = thread->image;

	vec_each(other, &image->recorder->images)
		if ((*other)->id == last_image && *other != image)
			accept_all(*other);
	vec_each(view, &image->shared.views)
		view_log_changes(view, thread, 0, UINT64_MAX, false);
}

void shared_will_write_file(struct thread *thread, uint64_t device, uint64_t inode)
{
	struct image *image = thread->image;
	const struct shared_object *object =
		find_object(image->recorder, SHARED_FILE, device, inode);

	thread->writing_object = object ? object->id : 0;
	if (object)
		share_with_mappers(image, object);
}

void shared_wrote_file(struct thread *thread, uint64_t offset, uint64_t size)
{
	vec_each(view, &thread->image->shared.views)
		if (view->object->id == thread->writing_object)
			view_log_changes(view, thread, offset, size, true);
}
