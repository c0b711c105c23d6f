/* Lists the turns of an image's threads. */
#include "replayer/cause/race/turns.h"
#include "replayer/cause/symptom/records.h"

#include <sys/syscall.h>

struct reading {
	turn_list turns;
	struct map ids; /* by serial */
	uint32_t serial;
};

static void on_record(void *context, const struct walk *walk, const struct record *record)
{
	struct reading *reading = context;
	const struct walked_thread *thread = walk->running;

	(void)record;
	if (thread->serial != reading->serial)
		vec_push(&reading->turns,
			 (struct thread_turn){
				 walk->after_point,
				 .thread = map_get_pointer(&reading->ids, thread->serial) ?: "" });
	reading->serial = thread->serial;

	struct thread_turn *turn = vec_last(&reading->turns);

	turn->start.pc = 0;
	turn->stop = thread->point;
	turn->end = thread->has_ended					     ? TURN_FINISHED
		    : thread->is_waiting && thread->call.number == SYS_futex ? TURN_BLOCKED
									     : TURN_INTERRUPTED;
}

turn_list turns_read(const struct run *run, const struct census_image *image)
{
	const struct census_thread *first = image->threads.count ? image->threads.items : NULL;
	struct reading reading = { .serial = first ? first->serial : 0 };
	struct walk walk;

	vec_each(thread, &image->threads)
		map_set_pointer(&reading.ids, thread->serial, thread->id);
	vec_push(&reading.turns, (struct thread_turn){ moment_start(image->number),
						       .thread = first ? first->id : "" });
	walk_image(&walk, run, image, on_record, &reading);
	walk_deinit(&walk);
	map_deinit(&reading.ids);
	return reading.turns;
}

const struct thread_turn *turn_at(const turn_list *turns, struct moment moment)
{
	size_t low = 0, high = turns->count;

	while (high - low > 1) {
		const size_t middle = low + (high - low) / 2;

		if (moment_compare(turns->items[middle].start, moment) <= 0)
			low = middle;
		else
			high = middle;
	}
	return &turns->items[low];
}

const struct thread_turn *turn_before(const turn_list *turns, const char *thread,
				      struct moment moment)
{
	for (const struct thread_turn *turn = turn_at(turns, moment); turn > turns->items; turn--)
		if (turn[-1].thread == thread)
			return turn - 1;
	return NULL;
}

bool image_has_threads(const struct census_image *image)
{
	size_t count = 0;

	vec_each(thread, &image->threads)
		count += !thread->is_own_process;
	return count > 1;
}
