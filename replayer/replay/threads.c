/* An image's threads, as register sets that take turns on one real thread. */
#include "common/runtime/berths.h"
#include "replayer/replay/session.h"

#include <string.h>

static struct parked_thread *find(const struct replayed *image, uint64_t serial)
{
	return map_get_pointer(&image->threads, serial);
}

static struct berth *berth_of(const struct replayed *image, uint64_t serial)
{
	return (struct berth *)(image->process.memory.view + (berth_at(serial) - CONTROL_AT));
}

/* Takes back the thread that the runtime keeps there, if any. */
static void recall(const struct replayed *image, struct berth *berth)
{
	struct parked_thread *thread = berth->serial ? find(image, berth->serial) : NULL;
	uint8_t xstate[XSTATE_MAX];

	berth->serial = 0;
	if (!thread)
		return;
	thread->regs = berth->regs;
	thread->fs_base = berth->fs_base;
	thread->gs_base = berth->gs_base;
	thread->stopped_at = berth->stopped_at;
	thread->python = berth->python;
	thread->call_point = berth->call_point;
	memcpy(xstate, berth->xstate, sizeof berth->xstate);
	thread->xstate_size = xstate_tidy(xstate, sizeof berth->xstate);
	free(thread->xstate);
	thread->xstate = xmemdup(xstate, thread->xstate_size);
}

static void recall_all(const struct replayed *image)
{
	for (size_t i = 0; replayed_control(image)->may_switch && i < image->threads.capacity; i++)
		if (image->threads.slots[i].value)
			recall(image, berth_of(image, image->threads.slots[i].key));
}

void threads_set_running(struct replayed *image, uint32_t serial)
{
	image->serial = replayed_control(image)->running = serial;
}

static void destroy(struct parked_thread *thread)
{
	if (!thread)
		return;
	free(thread->name);
	free(thread->xstate);
	free(thread);
}

bool threads_add(struct replayed *image, uint32_t serial, const char *name)
{
	if (!serial || find(image, serial)) {
		divergence_report(image, DIVERGED_RECORD, 0);
		return false;
	}

	struct parked_thread *thread = xcalloc(1, sizeof *thread);

	thread->name = xstrdup(name);
	map_set_pointer(&image->threads, serial, thread);
	return true;
}

const char *threads_current_name(const struct replayed *image)
{
	const struct parked_thread *thread = find(image, image->serial);

	return thread ? thread->name : "?";
}

static void park(struct replayed *image, struct parked_thread *thread,
		 const struct user_regs_struct *machine)
{
	uint8_t xstate[XSTATE_MAX];

	process_saved_regs(&image->process, &image->tracee, &thread->regs);
	thread->fs_base = machine->fs_base;
	thread->gs_base = machine->gs_base;
	thread->stopped_at = replayed_control(image)->stopped_at;
	thread->python = replayed_control(image)->python.thread;
	thread->call_point = replayed_control(image)->call_point;
	thread->xstate_size = tracee_get_xstate(&image->tracee, xstate);
	free(thread->xstate);
	thread->xstate = xmemdup(xstate, thread->xstate_size);
}

static void park_current(struct replayed *image)
{
	struct parked_thread *current = find(image, image->serial);
	struct user_regs_struct machine;

	tracee_get_regs(&image->tracee, &machine);
	if (current)
		park(image, current, &machine);
}

void threads_spawn(struct replayed *image, const struct record_spawn *spawn)
{
	struct user_regs_struct machine;

	if (!threads_add(image, spawn->serial, spawn->name))
		return;

	struct parked_thread *child = find(image, spawn->serial);

	tracee_get_regs(&image->tracee, &machine);
	park(image, child, &machine);
	child->fs_base = spawn->fs_base;
	if (spawn->stack) {
		child->regs.gpr[GPR_RSP] = spawn->stack;
		child->python = (struct python_thread){ 0 };
	}
}

static void load(struct replayed *image, const struct guest_regs *regs,
		 struct user_regs_struct *machine, const uint8_t *xstate, size_t xstate_size)
{
	if (!tracee_set_xstate(&image->tracee, xstate, xstate_size))
		divergence_lack_feature(image, "vector registers");
	process_enter_runtime(&image->process, &image->tracee, machine, regs, ENTRY_RESUME);
}

void threads_switch(struct replayed *image, uint64_t serial)
{
	struct parked_thread *current = find(image, image->serial), *next = find(image, serial);
	struct user_regs_struct machine;

	if (!next) {
		divergence_report(image, DIVERGED_RECORD, 0);
		return;
	}
	if (replayed_control(image)->may_switch) {
		recall(image, berth_of(image, serial));
		if (berth_of(image, image->serial)->serial != image->serial)
			recall(image, berth_of(image, image->serial));
	}
	tracee_get_regs(&image->tracee, &machine);
	if (current)
		park(image, current, &machine);
	threads_set_running(image, (uint32_t)serial);
	replayed_control(image)->stopped_at = next->stopped_at;
	replayed_control(image)->python.thread = next->python;
	replayed_control(image)->call_point = next->call_point;
	machine.fs_base = next->fs_base;
	machine.gs_base = next->gs_base;
	load(image, &next->regs, &machine, next->xstate, next->xstate_size);
}

void threads_set_registers(struct replayed *image, const struct record_registers *record)
{
	const struct replay_source *source = image->source;
	const size_t size = record->head.size - sizeof *record;
	struct user_regs_struct machine;

	tracee_get_regs(&image->tracee, &machine);
	machine.fs_base = record->fs_base;
	machine.gs_base = record->gs_base;
	if (record->head.detail != REGISTERS_PARKED)
		replayed_control(image)->stopped_at = POINT_TICK;
	if (!source->is_foreign) {
		load(image, &record->regs, &machine, record->xstate, size);
		return;
	}

	uint8_t xstate[XSAVE_SIZE_MAX];

	xsave_convert(xstate, &source->own_xsave, record->xstate, size, &source->recorded_xsave);
	load(image, &record->regs, &machine, xstate, sizeof xstate);
}

/* Its registers come next. */
void threads_restore(struct replayed *image, const struct record_parked *record)
{
	const bool is_first = !image->threads.count;

	threads_add(image, record->serial, record->name);
	park_current(image);
	threads_set_running(image, record->serial);
	if (is_first)
		moved_code_find_all(image);
	replayed_control(image)->stopped_at = record->head.detail;
	replayed_control(image)->python.thread = (struct python_thread){ 0 };
}

bool threads_regs(struct replayed *image, uint32_t serial, struct guest_regs *regs)
{
	const struct parked_thread *thread = find(image, serial);

	recall_all(image);
	if (serial == image->serial)
		park_current(image);
	if (thread)
		*regs = thread->regs;
	return thread;
}

void replay_view_threads(struct replay_view *view,
			 void (*visit)(void *context, const char *name,
				       const struct guest_regs *regs, uint64_t fs_base),
			 void *context)
{
	struct replayed *image = replayed_of_view(view);

	recall_all(image);
	park_current(image);
	for (size_t i = 0; i < image->threads.capacity; i++) {
		const struct parked_thread *thread =
			(const void *)(uintptr_t)image->threads.slots[i].value;

		if (thread)
			visit(context, thread->name, &thread->regs, thread->fs_base);
	}
}

static bool is_running(const struct replayed *image, const char *name)
{
	return !name || strcmp(name, threads_current_name(image)) == 0;
}

static const struct parked_thread *find_named(const struct replayed *image, const char *name)
{
	recall_all(image);
	for (size_t i = 0; i < image->threads.capacity; i++) {
		const struct parked_thread *thread =
			(const void *)(uintptr_t)image->threads.slots[i].value;

		if (thread && strcmp(thread->name, name) == 0)
			return thread;
	}
	return NULL;
}

size_t replay_view_xstate(struct replay_view *view, const char *name, uint8_t state[XSTATE_MAX])
{
	struct replayed *image = replayed_of_view(view);

	if (is_running(image, name))
		return tracee_get_xstate(&image->tracee, state);

	const struct parked_thread *thread = find_named(image, name);

	if (!thread || !thread->xstate)
		return 0;
	memcpy(state, thread->xstate, thread->xstate_size);
	return thread->xstate_size;
}

uint64_t replay_view_gs_base(struct replay_view *view, const char *name)
{
	struct replayed *image = replayed_of_view(view);
	struct user_regs_struct machine = { 0 };

	if (!is_running(image, name)) {
		const struct parked_thread *thread = find_named(image, name);

		return thread ? thread->gs_base : 0;
	}
	tracee_get_regs(&image->tracee, &machine);
	return machine.gs_base;
}

void threads_end_current(struct replayed *image)
{
	destroy(find(image, image->serial));
	map_set(&image->threads, image->serial, 0);
	threads_set_running(image, 0);
}

void threads_copy(struct replayed *copy, const struct replayed *original)
{
	recall_all(original);
	map_copy(&copy->threads, &original->threads);
	for (size_t i = 0; i < copy->threads.capacity; i++) {
		uint64_t *slot = &copy->threads.slots[i].value;

		if (!*slot)
			continue;

		struct parked_thread *thread = xmemdup((void *)(uintptr_t)*slot, sizeof *thread);

		thread->name = xstrdup(thread->name);
		thread->xstate = xmemdup(thread->xstate, thread->xstate_size);
		*slot = (uintptr_t)thread;
	}
	threads_set_running(copy, original->serial);
}

void threads_deinit(struct replayed *image)
{
	for (size_t i = 0; i < image->threads.capacity; i++)
		destroy((struct parked_thread *)(uintptr_t)image->threads.slots[i].value);
	map_deinit(&image->threads);
}
