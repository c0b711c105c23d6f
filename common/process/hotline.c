/* Serves requests for translations with no stop. They come in bursts, and in a virtual machine
 * waking a core twice for each takes longer than translating. So after one, the supervisor watches
 * the control memory for a while, and the runtime spins until it has its answer. */
#include "common/base/fast_paths.h"
#include "common/process/process.h"

#include <x86intrin.h>

enum {
	PATIENCE_CYCLES = 1 << 20,
	SKIPPED_MAX = 255,
	WORTHWHILE_REQUESTS = 2,
};

/* Returns false once the hotline is closed. */
static bool take_request(struct control *control, bool should_close)
{
	const uint64_t start = __rdtsc();

	while (__atomic_load_n(&control->hotline, __ATOMIC_ACQUIRE) == HOTLINE_OPEN) {
		if (should_close || __rdtsc() - start > PATIENCE_CYCLES)
			control_change_hotline(control, HOTLINE_OPEN, HOTLINE_CLOSED);
		_mm_pause();
	}
	return control_change_hotline(control, HOTLINE_ASKED, HOTLINE_TAKEN);
}

/* What is harder than this needs the process stopped, and so gets no answer here. */
static void answer(struct process *process, struct tracee *tracee)
{
	struct control *control = process->control;
	const guest_addr pc = GUEST(control->request_args[0]);
	const uint64_t arrival = control->request_args[1];
	const struct code_area *area = space_area_at(&process->space, pc);
	cache_addr code = { 0 };

	if (!area || area->state == STATE_DOUBTFUL || arrival > ENTRY_STALE ||
	    space_translate(&process->space, tracee, pc, (enum runtime_entry)arrival, &code) !=
		    SPACE_TRANSLATED)
		code.value = 0;
	control->reply = (int64_t)code.value;
}

void hotline_init(struct hotline_use *use)
{
	*use = (struct hotline_use){ .is_on = fast_path_is_on(FAST_PATH_HOTLINE) };
}

/* Listening is in vain where requests are few, or the process needs this very core. So each time
 * that it was makes it rarer. */
void hotline_serve(struct hotline_use *use, struct process *process, struct tracee *tracee,
		   void (*prepare)(void *context), void *context)
{
	struct control *control = process->control;
	unsigned served = 0;

	if (!use->is_on || (use->to_skip && use->to_skip--))
		return;
	__atomic_store_n(&control->hotline, HOTLINE_OPEN, __ATOMIC_RELEASE);
	for (bool should_close = false; take_request(control, should_close); served++) {
		if (prepare)
			prepare(context);
		answer(process, tracee);
		__atomic_store_n(&control->hotline, should_close ? HOTLINE_CLOSED : HOTLINE_OPEN,
				 __ATOMIC_RELEASE);
		should_close = tracee_any_has_stopped(tracee);
	}
	use->skipped = served >= WORTHWHILE_REQUESTS ? use->skipped / 4
						     : MIN(2 * use->skipped + 1, SKIPPED_MAX);
	use->to_skip = use->skipped / 4;
}
