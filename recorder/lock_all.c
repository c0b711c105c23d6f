/* Locks all of the program's memory, and none of calltrace's. */
#include "recorder/recorder.h"

#include <sys/mman.h>
#include <sys/syscall.h>

static int64_t call_on(struct thread *thread, uint64_t number, const struct mapping *mapping,
		       uint64_t flags)
{
	return process_syscall(
		&thread->image->process, &thread->tracee, number,
		(uint64_t[6]){ mapping->start, mapping->end - mapping->start, flags });
}

/* Locking on fault fails only at the limit. Filling the pages may fail, as mlockall allows. */
int64_t lock_all(struct thread *thread, bool on_fault)
{
	VEC(struct mapping) tried = { 0 };
	struct program_maps maps;
	struct mapping mapping;
	int64_t error = 0;

	program_maps_init(&maps, thread);
	while (!error && program_maps_next(&maps, &mapping)) {
		error = call_on(thread, SYS_mlock2, &mapping, MLOCK_ONFAULT);
		vec_push(&tried, mapping);
	}
	vec_each(each, &tried) {
		if (error && !(each->flags & MAPPING_LOCKED))
			call_on(thread, SYS_munlock, each, 0);
		else if (!error && !on_fault)
			call_on(thread, SYS_mlock, each, 0);
	}
	program_maps_deinit(&maps);
	vec_free(&tried);
	return error;
}
