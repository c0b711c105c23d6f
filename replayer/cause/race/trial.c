/* Tries out whether a read would have sent its thread another way, had it come later. */
#include "common/tracee/tracee.h"
#include "replayer/cause/race/private.h"

#include <string.h>

enum {
	TRIAL_STEPS = 24,
	PYTHON_TRIAL_STEPS = 240,
	TRIAL_TICKS = 32,
	OBJECT_WORDS = 16,
	IDENTITY_WORDS = 3,    /* after a Python object's count: its type, and its size or value */
	SPARE_DEPTH = 1 << 15, /* below the stack pointer */
	LASTING_COUNT = 1 << 20,
};

/* What a cell holds, with the beginning of the Python object that it points to. */
struct content {
	uint64_t bits;
	uint64_t object[OBJECT_WORDS];
};

static void peek_object(struct replay *replay, uint64_t address, uint64_t object[OBJECT_WORDS])
{
	tracee_peek(replay_view(replay)->tracee, GUEST(address), object,
		    OBJECT_WORDS * sizeof *object);
}

static struct content content_of(struct replay *replay, const struct cell *cell)
{
	struct content content = { 0 };

	tracee_peek(replay_view(replay)->tracee, GUEST(cell->address), &content.bits, cell->size);
	if (cell->name && !cell->container)
		peek_object(replay, content.bits, content.object);
	return content;
}

/* An object that has not been made yet is put on the unused stack. Returns where it is. */
static uint64_t provide_object(struct replay *copy, struct content content)
{
	const uint64_t spare =
		ALIGN_DOWN(replay_regs(copy).gpr[GPR_RSP] - SPARE_DEPTH, sizeof content.object);
	uint64_t present[OBJECT_WORDS] = { 0 };

	peek_object(copy, content.bits, present);
	if (present[0] &&
	    !memcmp(present + 1, content.object + 1, IDENTITY_WORDS * sizeof *present))
		return content.bits;
	content.object[0] = LASTING_COUNT;
	return replay_write(copy, spare, content.object, sizeof content.object) ? spare
										: content.bits;
}

/* A copy that is loose from the trace, and has just made the read and got this content. */
static struct replay *read_instead(struct replay *at_read, const struct cell *cell,
				   struct content content, struct failure *failure)
{
	const uint64_t own = content_of(at_read, cell).bits;
	struct replay *copy = replay_copy(at_read, failure);

	if (!copy)
		return NULL;
	replay_detach(copy);

	const uint64_t bits = content.object[0] ? provide_object(copy, content) : content.bits;

	replay_write(copy, cell->address, &bits, cell->size);
	if (replay_step(copy) == ARRIVED)
		replay_write(copy, cell->address, &own, cell->size);
	return copy;
}

/* The first instructions are compared one by one, as both ways may soon call the same function. */
static bool go_apart(struct replay *const copies[2], size_t steps)
{
	for (size_t step = 0; step < steps + TRIAL_TICKS; step++) {
		const struct moment now = replay_now(copies[0]);
		const struct moment next = { now.image, .ticks = now.ticks + 1 };

		for (size_t i = 0; i < 2; i++)
			if ((step < steps ? replay_step(copies[i])
					  : replay_run_to(copies[i], next)) != ARRIVED ||
			    replay_fault(copies[i]))
				return false;
		if (replay_regs(copies[0]).pc != replay_regs(copies[1]).pc)
			return true;
	}
	return false;
}

bool trial_goes_another_way(struct run *run, const struct cell *cell, struct moment read,
			    struct moment later)
{
	struct replay *replay = timeline_visit(run->flow.timeline, later);

	if (!replay)
		return false;

	const struct content instead = content_of(replay, cell);

	replay_close(replay);
	replay = timeline_visit(run->flow.timeline, read);
	if (!replay)
		return false;

	struct failure failure = { 0 };
	struct replay *const copies[] = { read_instead(replay, cell, content_of(replay, cell),
						       &failure),
					  read_instead(replay, cell, instead, &failure) };
	const bool differs =
		!failure.message && go_apart(copies, cell->name ? PYTHON_TRIAL_STEPS : TRIAL_STEPS);

	for (size_t i = 0; i < COUNT_OF(copies); i++)
		if (copies[i])
			replay_close(copies[i]);
	replay_close(replay);
	failure_deinit(&failure);
	return differs;
}
