/* When the owner of a robust lock is killed, the kernel writes to the lock. If others share that
 * memory, the death waits until none of them is running, and they wait until it is over. Each then
 * logs the write as it would another process's. */
#include "recorder/recorder.h"

static bool has_left_by_itself(struct thread *thread)
{
	uint32_t parked;

	tracee_read(&thread->tracee, THREAD_FIELD(thread, recording.parked), &parked,
		    sizeof parked);
	return parked == PARKED_FOR_GOOD;
}

void death_on_stop(struct thread *thread)
{
	if (!thread->image || !thread->image->shared.shares || has_left_by_itself(thread)) {
		tracee_resume(&thread->tracee, 0);
		return;
	}

	struct recorder *recorder = thread->image->recorder;

	thread->death = DEATH_HELD;
	recorder->dying++;
	vec_each(image, &recorder->images)
		if ((*image)->shared.shares)
			__atomic_store_n(&(*image)->control->must_share, true, __ATOMIC_SEQ_CST);
	death_allow(recorder);
}

/* One that was killed as it ran never says that it has stopped. One that is in `exec` is waiting
 * for the deaths of its other threads. */
static bool is_running(const struct image *image)
{
	vec_each(thread, &image->threads)
		if ((*thread)->death && (thread_has_turn(*thread) || image->control->holder))
			return false;
	return image->shared.shares && image_is_busy(image);
}

void death_allow(struct recorder *recorder)
{
	if (!recorder->dying)
		return;
	vec_each(image, &recorder->images)
		if (is_running(*image))
			return;
	shared_end_turn(recorder);
	vec_each(image, &recorder->images) {
		vec_each(thread, &(*image)->threads) {
			if ((*thread)->death != DEATH_HELD)
				continue;
			(*thread)->death = DEATH_ALLOWED;
			tracee_resume(&(*thread)->tracee, 0);
		}
	}
}

void death_forget(struct recorder *recorder, struct thread *thread)
{
	struct global *global = (struct global *)recorder->global.view;

	if (!thread->death)
		return;
	recorder->dying--;
	__atomic_store_n(&global->turn.last_image, 0, __ATOMIC_SEQ_CST);
}
