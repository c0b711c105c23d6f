/* The mappings of a recorded process, without calltrace's own. */
#include "recorder/recorder.h"

void program_maps_init(struct program_maps *maps, struct thread *thread)
{
	maps->scratch = (struct map){ 0 };
	vec_each(other, &thread->image->threads) {
		uint64_t scratch[2]; /* its address and size */

		tracee_read(&thread->tracee, THREAD_FIELD(*other, recording.big_scratch), scratch,
			    sizeof scratch);
		if (scratch[0])
			map_set(&maps->scratch, scratch[0], ALIGN_UP(scratch[1], PAGE_BYTES));
	}
	maps_init_detailed(&maps->maps, &thread->tracee);
}

void program_maps_deinit(struct program_maps *maps)
{
	maps_deinit(&maps->maps);
	map_deinit(&maps->scratch);
}

bool program_maps_next(struct program_maps *maps, struct mapping *mapping)
{
	while (maps_next(&maps->maps, mapping)) {
		/* The kernel joins scratch buffers that are neighbours. */
		for (uint64_t size; mapping->start < mapping->end &&
				    (size = map_get(&maps->scratch, mapping->start));)
			mapping->start += size;
		if (!mapping->hidden && mapping->start < mapping->end)
			return true;
	}
	return false;
}
