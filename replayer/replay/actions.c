/* The records that the runtime cannot apply by itself. */
#include "common/base/diag.h"
#include "replayer/replay/session.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>

/* A replay that is driven has one image, and leaves it only for the next on its route. */
static bool takes_fork(struct replay *replay, uint32_t id)
{
	if (!replay->is_driven)
		return !manifest_has_dropped(&replay->source->manifest, id);
	if (!replay->route.count || *vec_last(&replay->route) != id)
		return false;
	replay->route.count--;
	return true;
}

static void fork_image(struct replayed *parent, const struct record_spawn *spawn,
		       struct guest_regs regs)
{
	struct replayed *child = takes_fork(parent->replay, spawn->image)
					 ? replayed_create(parent->replay, spawn->image, parent)
					 : NULL;
	struct user_regs_struct machine;

	if (!child)
		return;
	parent->child = child;
	if (!sandbox_fork(child, parent) || !threads_add(child, spawn->serial, spawn->name))
		return;
	threads_set_running(child, spawn->serial);
	if (spawn->stack)
		regs.gpr[GPR_RSP] = spawn->stack;
	tracee_get_regs(&child->tracee, &machine);
	machine.fs_base = spawn->fs_base;
	process_enter_runtime(&child->process, &child->tracee, &machine, &regs, ENTRY_RESUME);
	replayed_begin(child, spawn);
}

bool action_pass_output(struct replayed *image, const struct record_output *output)
{
	AUTO_FREE uint8_t *buffer = xmalloc(MIN(output->size, RECORD_PAYLOAD_MAX));
	const struct replay_observer *observer = image->replay->observer;
	uint64_t done = 0;

	do {
		size_t size = MIN(output->size - done, RECORD_PAYLOAD_MAX);

		if (!tracee_read(&image->tracee, GUEST(output->address + done), buffer, size))
			return false;
		if (observer->unordered_output)
			observer->unordered_output(
				observer->context, &image->view,
				&(struct replay_output){
					output->sequence, output->head.detail, buffer, size,
					output->address + done,
					replayed_moment(image,
							&replayed_control(image)->call_point) });
		else if (observer->output && image->replay->is_driven)
			observer->output(observer->context, output->head.detail, buffer, size);
		else if (observer->output)
			output_order_add(&image->replay->output, output->sequence,
					 output->head.detail, buffer, size);
		done += size;
	} while (done < output->size);
	return true;
}

/* A stack overflows in replay where it did when it was recorded. */
static void limit_stack(struct replayed *image, uint64_t size)
{
	struct rlimit limit;

	getrlimit(RLIMIT_STACK, &limit);
	limit.rlim_cur = MIN(size, limit.rlim_max);
	prlimit(image->tracee.tid, RLIMIT_STACK, &limit, NULL);
}

static bool poke(struct replayed *image, uint64_t address, const void *bytes, size_t size)
{
	if (region_overlaps(address, size) ||
	    !tracee_write_forced(&image->tracee, GUEST(address), bytes, size))
		return false;
	space_change(&image->process.space, GUEST(ALIGN_DOWN(address, PAGE_BYTES)),
		     GUEST(ALIGN_UP(address + size, PAGE_BYTES)), CODE_PROTECTED);
	return true;
}

void action_poke(struct replayed *image, uint64_t address, const void *bytes, size_t size)
{
	if (!poke(image, address, bytes, size))
		divergence_fail(image, "the trace writes to memory at %#lx that is not there",
				address);
}

bool replay_write(struct replay *replay, uint64_t address, const void *bytes, size_t size)
{
	return poke(replay->driven, address, bytes, size);
}

/* The runtime has its own share of these to do, and then moves the cursor itself. */
static bool assist_runtime(struct replayed *image, const struct record *record)
{
	if (record->kind == RECORD_OUTPUT) {
		if (!action_pass_output(image, (const void *)record))
			divergence_fail(image, "what the program wrote is not in its memory");
		return true;
	}
	if (record->kind == RECORD_MAP_FILE)
		memory_map_file(image, (const void *)record);
	else if (record->kind == RECORD_MAP_SHARED)
		shared_files_map(image, (const void *)record);
	else if (record->kind == RECORD_MEMORY && record->detail == SYS_mremap)
		image->process.control->reply = memory_remap_pieces(image, (const void *)record);
	else
		return false;
	return true;
}

static void apply(struct replayed *image, const struct record *record,
		  const struct guest_regs *regs)
{
	const struct record_value *value = (const void *)record;
	const struct record_image *first = (const void *)record;
	const struct record_write *write = (const void *)record;
	struct control *control = image->process.control;

	switch (record->kind) {
	case RECORD_IMAGE:
		threads_add(image, first->serial, first->strings);
		threads_set_running(image, first->serial);
		break;
	case RECORD_SHARED_SIZE:
	case RECORD_SHARED_WRITE:
		shared_files_change(image, (const void *)record);
		break;
	case RECORD_SHARED_HOLE:
		shared_files_clear(image, (const void *)record);
		break;
	case RECORD_POKE:
		action_poke(image, write->address, write->bytes, record->size - sizeof *write);
		break;
	case RECORD_STATE:
		control->ticks_ceiling +=
			((const struct record_state *)record)->ticks - control_ticks(control);
		break;
	case RECORD_PAGES:
		stretches_restore_pages(image, (const void *)record);
		break;
	case RECORD_PARKED:
		threads_restore(image, (const void *)record);
		break;
	case RECORD_CONTINUE:
		stretches_continue(image, (const void *)record);
		break;
	case RECORD_REGISTERS:
		threads_set_registers(image, (const void *)record);
		break;
	case RECORD_THREAD:
		threads_switch(image, value->value);
		break;
	case RECORD_SPAWN:
		if (record->detail == SPAWN_FORK)
			fork_image(image, (const void *)record, *regs);
		else
			threads_spawn(image, (const void *)record);
		break;
	case RECORD_EXEC:
		stretches_queue_program(image->replay, (uint32_t)MIN(value->value, UINT32_MAX));
		break;
	case RECORD_THREAD_END:
		threads_end_current(image);
		break;
	case RECORD_STACK_LIMIT:
		limit_stack(image, value->value);
		break;
	case RECORD_END:
		image->ended = true;
		break;
	case RECORD_SIGNAL:
		break;
	default:
		divergence_report(image, DIVERGED_RECORD, 0);
	}
}

/* A turn mostly begins with many, and one stop will do for them unless each is looked at. */
static void apply_more_writes(struct replayed *image)
{
	for (const struct record *record;
	     !replayed_control(image)->sight.kinds && !replay_has_had_enough(image->replay) &&
	     !image->replay->is_halting && (record = feeder_current(image)) &&
	     record->kind == RECORD_SHARED_WRITE;) {
		shared_files_change(image, (const void *)record);
		feeder_consume(image, NULL);
	}
}

void action_on_record(struct replayed *image)
{
	const struct record *record = feeder_current(image);
	struct guest_regs regs = { 0 };

	if (!record)
		divergence_report(image, DIVERGED_RECORD, 0);
	if (!record || assist_runtime(image, record))
		return;

	bool needs_regs = record->kind == RECORD_SIGNAL || record->kind == RECORD_SPAWN;

	if (needs_regs)
		process_saved_regs(&image->process, &image->tracee, &regs);
	apply(image, record, &regs);
	if (!failure_is_set(image->replay->failure))
		feeder_consume(image, needs_regs ? &regs : NULL);
	if (record->kind == RECORD_SHARED_WRITE && image->source->may_switch)
		apply_more_writes(image);
}
