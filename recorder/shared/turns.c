/* When the processes that share memory have to take turns, and what is logged as those change. */
#include "recorder/shared/private.h"

#include <sys/inotify.h>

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

void turns_share_object(struct image *image, const struct shared_object *object)
{
	vec_each(other, &image->recorder->images)
		if (*other != image && maps_object(*other, object))
			shared_take_turns(image, *other);
}

void turns_share_with_child(struct image *parent, struct image *child)
{
	ask_to_share(child);
	ask_to_share(parent);
	parent->shared.unsettled = child->shared.unsettled = false;
}

void turns_accept_writes(struct image *image)
{
	if (!image->threads.count)
		return;

	struct thread *reader = *vec_last(&image->threads);
	const bool knows_touches = touches_collect(image);

	vec_each(view, &image->shared.views) {
		if (view->is_private)
			continue;
		if (!knows_touches || !view_is_large(image->recorder, view)) {
			view_accept(view, reader, 0, UINT64_MAX);
			continue;
		}
		vec_each(run, &view->touched)
			view_accept(view, reader, view->offset + (run->address - view->start),
				    run->size);
	}
	image->shared.touches.are_whole = false;
}

bool turns_may_have_written(const struct image *image)
{
	return !shared_has_made_way(image) || image == image->recorder->shared.last_runner;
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
		turns_accept_writes(image);
		image->shared.unsettled = false;
	}
	thread->image->control->must_share = !settled;
	return settled;
}

void shared_end_turn(struct recorder *recorder)
{
	if (recorder->shared.last_runner)
		turns_accept_writes(recorder->shared.last_runner);
	recorder->shared.last_runner = NULL;
}

static void catch_up(struct thread *thread)
{
	views_follow_changing_files(thread);
	vec_each(view, &thread->image->shared.views) {
		if (!view->follows)
			continue;
		if (view_is_large(thread->image->recorder, view) && !view->is_doubtful) {
			view_log_news(view, thread);
			continue;
		}
		view_log_changes(view, thread, 0, UINT64_MAX, false);
		view->last_news = view->object->news.last_number;
		view->is_doubtful = false;
	}
}

void shared_announce(struct image *image, uint64_t start, uint64_t end)
{
	vec_each(view, &image->shared.views) {
		const uint64_t from = MAX(start, view->start), to = MIN(end, view->end);

		if (!view->is_private && from < to)
			news_add_range(&view->object->news, view->offset + (from - view->start),
				       to - from);
	}
}

void shared_log_news(struct thread *thread)
{
	views_follow_changing_files(thread);
	vec_each(view, &thread->image->shared.views)
		if (view->follows)
			view_log_news(view, thread);
}

void shared_turn(struct thread *thread)
{
	struct image *image = thread->image;
	struct recorder *recorder = image->recorder;

	shared_end_turn(recorder);
	catch_up(thread);
	touches_begin(thread);
	if (!recorder->dying) /* else it will not run before it has asked again */
		recorder->shared.last_runner = image;
}

void shared_opened_file(struct thread *thread, uint64_t device, uint64_t inode, bool cut_short)
{
	struct recorder *recorder = thread->image->recorder;
	struct shared_object *object = object_find(recorder, SHARED_FILE, device, inode);

	if (object)
		outsiders_excuse(recorder, object, IN_OPEN | (cut_short ? IN_MODIFY : 0));
}

void shared_will_write_file(struct thread *thread, uint64_t device, uint64_t inode)
{
	struct image *image = thread->image;
	struct shared_object *object = object_find(image->recorder, SHARED_FILE, device, inode);

	thread->writing_object = object ? object->id : 0;
	if (!object)
		return;
	outsiders_look(image->recorder);
	object->is_being_written = object->was_written = true;
	object->size_before_write = MAX(object->size_before_write, object_size(object));
	turns_share_object(image, object);
}

/* A file that was cut short may have its old size again before another process looks. Cutting a
 * large page also takes the rest of that out of the page tables. */
static void announce_write(struct image *writer, struct shared_object *object, uint64_t offset,
			   uint64_t size)
{
	const uint64_t end = object_size(object);

	if (end < object->size_before_write) {
		news_add_range(&object->news, end, object->size_before_write - end);
		writer->shared.touches.are_whole &= !maps_object(writer, object);
	}
	object->size_before_write = end;
	news_add_range(&object->news, offset, size);
}

void shared_wrote_file(struct thread *thread, uint64_t offset, uint64_t size)
{
	struct recorder *recorder = thread->image->recorder;

	vec_each(object, &recorder->shared.objects) {
		if ((*object)->id != thread->writing_object)
			continue;
		outsiders_excuse(recorder, *object, IN_MODIFY);
		(*object)->is_being_written = false;
		announce_write(thread->image, *object, offset, size);
	}
	views_follow_changing_files(thread);
	vec_each(view, &thread->image->shared.views)
		if (view->object->id == thread->writing_object && view->follows)
			view_log_changes(view, thread, offset, size, true);
}

void shared_removes_pages(struct thread *thread, uint64_t start, uint64_t size, bool is_done)
{
	struct image *image = thread->image;

	vec_each(view, &image->shared.views) {
		if (view->is_private || view->end <= start ||
		    (view->start > start && view->start - start >= size))
			continue;
		view->object->is_being_written = !is_done;
		outsiders_excuse(image->recorder, view->object, is_done ? IN_MODIFY : 0);
		image->shared.touches.are_whole = false;
	}
	image->control->has_reported_writes = false;
}
