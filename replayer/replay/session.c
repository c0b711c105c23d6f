/* Opens a trace, and runs its images one after another, each fork before the rest of its parent. */
#include "replayer/replay/session.h"

#include "common/base/diag.h"
#include "common/base/names.h"
#include "common/base/progress.h"
#include "replayer/replay/jit_logs.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

struct replay *replay_open(const char *path)
{
	struct replay *replay = xcalloc(1, sizeof *replay);
	struct rlimit files;

	replay->path = path;
	replay->trace_fd = manifest_open_trace(path, &replay->manifest);
	if (replay->manifest.region != REGION_BASE)
		diag_fail("%s was recorded with calltrace's region at %#lx, and this build has it "
			  "at %#lx",
			  path, replay->manifest.region, REGION_BASE);
	replay->files = file_store_open(replay->trace_fd);
	if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, replay->sockets))
		diag_fail("cannot make a socket pair: %s", strerror(errno));
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	signal(SIGCHLD, SIG_DFL);
	return replay;
}

void replay_close(struct replay *replay)
{
	if (replay->cache)
		cache_release(replay->cache);
	page_cache_clear(&replay->pages);
	vec_each(module, &replay->modules) {
		if ((*module)->origin.builtins)
			python_builtins_close((*module)->origin.builtins);
		if ((*module)->origin.module)
			module_close((*module)->origin.module);
		free((void *)(*module)->origin.python);
		free((*module)->path);
		free(*module);
	}
	vec_free(&replay->modules);
	vec_free(&replay->waiting);
	vec_free(&replay->running);
	map_deinit(&replay->seen_images);
	file_store_close(replay->files);
	manifest_deinit(&replay->manifest);
	close(replay->sockets[0]);
	close(replay->sockets[1]);
	close(replay->trace_fd);
	free(replay);
}

const struct manifest *replay_manifest(const struct replay *replay)
{
	return &replay->manifest;
}

struct replay_module *const *replay_modules(const struct replay *replay, size_t *count)
{
	*count = replay->modules.count;
	return replay->modules.items;
}

void replayed_give_up(struct replayed *image, const char *format, ...)
{
	struct replay *replay = image->replay;
	char message[PAGE_BYTES];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof message, format, args);
	va_end(args);
	if (!replay->partial)
		diag_warn("%s is partial: %s", replay->path, message);
	replay->partial = image->ended = true;
}

bool replayed_open_stream(struct replayed *image, uint64_t id)
{
	struct replay *replay = image->replay;

	if (id >= TRACE_IMAGES_MAX || map_get(&replay->seen_images, id))
		diag_fail("%s is damaged: it leads to stream %lu more than once", replay->path, id);
	map_set(&replay->seen_images, id, true);

	struct stream_reader *stream = stream_open(replay->trace_fd, (uint32_t)id);

	if (!stream) {
		const char *reason = strerror(errno);
		AUTO_FREE char *name = stream_name((uint32_t)id);

		if (!id)
			diag_fail("cannot read %s/%s: %s", replay->path, name, reason);
		replayed_give_up(image, "cannot read %s: %s", name, reason);
		return false;
	}
	if (image->stream)
		stream_close(image->stream);
	image->stream = stream;
	image->id = (uint32_t)id;
	image->records = 0;
	return true;
}

struct replayed *replayed_create(struct replay *replay, uint64_t id)
{
	struct replayed *image = xcalloc(1, sizeof *image);

	image->replay = replay;
	if (!replayed_open_stream(image, id)) {
		free(image);
		return NULL;
	}
	image->first_id = image->id;
	image->view.tracee = &image->tracee;
	image->frame = xmalloc(STREAM_FRAME_MAX);
	image->view.space = &image->process.space;
	vec_push(&replay->running, image);
	return image;
}

static void replayed_destroy(struct replayed *image)
{
	const struct replay_observer *observer = image->replay->observer;

	if (observer->end)
		observer->end(&image->view);
	tracee_kill(&image->tracee);
	process_deinit(&image->process);
	threads_deinit(image);
	memory_deinit(image);
	jit_logs_destroy(image->jit_logs);
	stream_close(image->stream);
	free(image->frame);
	free(image);
}

static void start_exec_image(struct replay *replay, uint32_t id)
{
	const struct replay_observer *observer = replay->observer;
	struct replayed *image = replayed_create(replay, id);

	if (!image)
		return;
	blank_start(image);
	if (observer->begin)
		observer->begin(observer->context, &image->view, NULL, NULL);
}

static bool is_events_guard(const struct replayed *image, const siginfo_t *info,
			    const struct user_regs_struct *machine)
{
	uint64_t end = replayed_control(image)->events_end;

	return info->si_signo == SIGSEGV && (uint64_t)info->si_addr == end && machine->rcx == end &&
	       cache_contains(machine->rip);
}

/* Returns the size of a buffer of events that is now full, or 0. */
static uint32_t on_signal(struct replayed *image)
{
	struct user_regs_struct machine;
	struct guest_regs regs;
	siginfo_t info;

	tracee_get_siginfo(&image->tracee, &info);
	if (!siginfo_is_fault(&info))
		return 0; /* from the terminal, say */
	tracee_get_regs(&image->tracee, &machine);
	if (is_events_guard(image, &info, &machine)) {
		uint32_t full = feeder_swap_events(image);

		machine.rcx = image->process.control->events_cursor;
		tracee_set_regs(&image->tracee, &machine);
		return full;
	}
	if (!process_fault_regs(&image->process, &machine, &regs))
		divergence_fail(image, "the trace refers to memory at %p that is not there (%s)",
				info.si_addr, signal_name(info.si_signo).text);
	process_enter_runtime(&image->process, &image->tracee, &machine, &regs, ENTRY_FAULT);
	return 0;
}

static uint32_t on_request(struct replayed *image)
{
	const struct control *control = image->process.control;
	uint32_t request = control->request;

	if (request == HOST_EVENTS)
		return feeder_swap_events(image);
	if (request == HOST_DIVERGED)
		divergence_report(image, (enum divergence)control->request_args[0],
				  control->request_args[1]);
	feeder_catch_up(image);
	if (request == HOST_TRANSLATE || request == HOST_CODE_CHANGED)
		process_serve_code(&image->process, &image->tracee);
	else if (request == HOST_LOG)
		feeder_refill(image);
	else if (request == HOST_RECORD)
		action_on_record(image);
	else
		divergence_fail(image, "the program has overwritten calltrace's memory");
	return 0;
}

static bool has_had_enough(const struct replay *replay)
{
	return replay->observer->enough && *replay->observer->enough;
}

/* Runs it until it ends or forks. */
static void run_image(struct replayed *image)
{
	uint32_t full = 0;

	while (!image->ended && *vec_last(&image->replay->running) == image) {
		if (has_had_enough(image->replay)) {
			image->ended = true;
			break;
		}
		progress_show("replaying", 0);
		tracee_resume(&image->tracee, 0);
		if (full)
			feeder_drain_full(image, full);

		struct stop stop = tracee_wait(&image->tracee);

		if (stop.kind == STOP_GONE || stop.kind == STOP_SPAWN)
			divergence_fail(image,
					"the replayed process was killed, or did what it may not");
		full = stop.kind == STOP_HOST	  ? on_request(image)
		       : stop.kind == STOP_SIGNAL ? on_signal(image)
						  : 0;
	}
}

/* Translations serve the next run too. */
static void use_flavour(struct replay *replay, enum flavour flavour)
{
	if (replay->cache && replay->cache->flavour == flavour)
		return;
	if (replay->cache)
		cache_release(replay->cache);
	replay->cache = cache_create(flavour, cache_default_size());
}

enum replay_status replay_run(struct replay *replay, const struct replay_observer *observer)
{
	replay->observer = observer;
	use_flavour(replay, observer->events ? FLAVOUR_TREE | observer->extras : FLAVOUR_REPLAY);
	output_order_init(&replay->output, observer->output, observer->context);
	map_deinit(&replay->seen_images);
	replay->waiting.count = 0;
	stretches_queue_first(replay);
	for (size_t next = 0;
	     (next < replay->waiting.count && !has_had_enough(replay)) || replay->running.count;) {
		if (!replay->running.count) {
			cache_renew_if_crowded(&replay->cache);
			start_exec_image(replay, replay->waiting.items[next++]);
			continue;
		}

		struct replayed *image = *vec_last(&replay->running);

		run_image(image);
		if (image->ended) {
			replay->running.count--;
			replayed_destroy(image);
		}
	}
	output_order_finish(&replay->output);
	if (!replay->partial && !replay->manifest.complete && !replay->window.has_to) {
		diag_warn("%s is partial: the recording did not run to its end", replay->path);
		replay->partial = true;
	}
	return replay->partial ? REPLAY_PARTIAL : REPLAY_WHOLE;
}
