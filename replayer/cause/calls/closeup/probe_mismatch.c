/* Finds the first result that differs: one replay notes a digest of each, a second compares them,
 * and a third goes back for the first run's side. */
#include "common/base/hash.h"
#include "common/base/macros.h"
#include "common/base/map.h"
#include "common/base/text.h"
#include "replayer/build/from_trace.h"
#include "replayer/build/source/values.h"
#include "replayer/cause/calls/closeup/probe.h"
#include "replayer/select/select.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/syscall.h>

enum {
	/* A larger number in an untyped result is as likely to be a piece of an address. */
	UNTYPED_MAX = 1 << 20,
	EVENTS_MAX = 1 << 22, /* in each replay */
};

/* What the C library's functions of these names return differs in any two runs. */
static const char *const unsteady[] = { "get*id", "*fork", "wait*", "*clone", "*time*", "clock*" };

struct digest {
	uint32_t name;
	uint32_t result; /* 0 if it is not to be compared */
};

struct thread_digests {
	VEC(struct digest) digests;
	size_t seen; /* in this replay */
	bool astray; /* its calls are no longer the same */
};

struct search {
	enum {
		NOTING,
		COMPARING,
		FETCHING
	} pass;
	struct map threads; /* by the hash of their ids */
	const struct noise_options *options;
	const struct thread_digests *found;
	size_t found_at;
	struct probe_mismatch *mismatch;
};

static uint64_t hash_text(const char *text)
{
	return hash_64(text, strlen(text), 0);
}

static const struct module *module_of(const struct listener *listener, const struct open_call *call)
{
	const struct code_area *area =
		call && call->has_arguments
			? space_area_at(listener_view(listener)->space, GUEST(call->arguments.pc))
			: NULL;

	return area && area->origin ? area->origin->module : NULL;
}

static bool is_system(const struct module *module)
{
	return module && (module_is_c_library(module) || module_is_loader(module));
}

/* How the system's own code goes about its work depends on addresses. */
static bool is_compared(const struct listener *listener, const struct open_call *call)
{
	const struct module *module = module_of(listener, call);
	const struct open_call *parent = open_call_parent(call);

	if (!is_system(module))
		return call->has_arguments;
	for (size_t i = 0; i < COUNT_OF(unsteady); i++)
		if (fnmatch(unsteady[i], listener_function(listener, call)->name, 0) == 0)
			return false;
	return module_is_c_library(module) && parent && parent->has_arguments &&
	       !is_system(module_of(listener, parent));
}

/* The start of what a `write` system call sends, which its wrapper's arguments point to. */
static char *written_text(const struct open_call *call)
{
	const struct open_call *wrapper = open_call_parent(call);
	const struct record_syscall *record = call->syscall;

	if (!record || !wrapper || !wrapper->has_arguments)
		return NULL;

	const struct event_values *values = &wrapper->arguments;
	const uint64_t size = MIN(MIN(values->text_sizes[1], VALUE_TEXT_MAX), record->args[2]);

	if (record->number != SYS_write || values->words[1] != record->args[1])
		return NULL;
	return xasprintf("%.*s", (int)size, values->texts[1]);
}

static char *comparable_result(const struct listener *listener, const struct open_call *call)
{
	if (!call->result)
		return NULL;
	if (call->signature)
		return call->signature->result.type == TYPE_POINTER
			       ? NULL
			       : values_result_text(listener_view(listener)->space, call);

	const uint64_t word = call->result->words[0];
	const int64_t number = word >> 32 ? (int64_t)word : (int32_t)word;

	return number > -UNTYPED_MAX && number < UNTYPED_MAX
		       ? values_result_text(listener_view(listener)->space, call)
		       : NULL;
}

static struct thread_digests *thread_of(struct search *search, const char *id)
{
	struct thread_digests *thread = map_get_pointer(&search->threads, hash_text(id));

	if (!thread) {
		thread = xcalloc(1, sizeof *thread);
		map_set_pointer(&search->threads, hash_text(id), thread);
	}
	return thread;
}

static void describe(struct listener *listener, const struct open_call *call, const char *written,
		     struct probe_call *side)
{
	*side = probe_call_describe(listener, call);
	if (written) {
		free(side->arguments);
		side->arguments = text_quoted(written);
	}
	listener_leave(listener);
}

static void note_path(const struct listener *listener, const struct open_call *call,
		      struct probe_mismatch *mismatch)
{
	mismatch->thread = xstrdup(listener_thread_id(listener, call));
	while ((call = open_call_parent(call)))
		vec_push(&mismatch->path, xstrdup(listener_function(listener, call)->name));
	for (size_t i = 0; i < mismatch->path.count / 2; i++) {
		char **low = &mismatch->path.items[i], **high = vec_last(&mismatch->path) - i;
		char *name = *low;

		*low = *high;
		*high = name;
	}
}

static bool differs(struct thread_digests *thread, size_t at, struct digest digest)
{
	thread->astray |=
		at >= thread->digests.count || thread->digests.items[at].name != digest.name;
	return !thread->astray && digest.result && thread->digests.items[at].result &&
	       digest.result != thread->digests.items[at].result;
}

/* A call's note says whether it is ignored, or under one that is. */
static void on_open(struct listener *listener, const struct open_call *call)
{
	const struct search *search = listener->context;
	const struct open_call *parent = open_call_parent(call);

	*(bool *)listener_note(listener, call) =
		(parent && *(bool *)listener_note(listener, parent)) ||
		noise_ignores(search->options, listener_function(listener, call)->name) ||
		(call->detail && call->detail->path &&
		 noise_ignores(search->options, call->detail->path));
}

static bool is_left_out(const struct listener *listener, const struct open_call *call)
{
	const struct search *search = listener->context;

	return *(bool *)listener_note(listener, call) ||
	       !selection_choice(search->options->cut, listener_function(listener, call));
}

static void on_close(struct listener *listener, const struct open_call *call)
{
	struct search *search = listener->context;
	AUTO_FREE char *written = written_text(call);

	if ((!written && !is_compared(listener, call)) || is_left_out(listener, call))
		return;

	AUTO_FREE char *result = written ? xstrdup(written) : comparable_result(listener, call);
	const struct digest digest = { (uint32_t)hash_text(listener_function(listener, call)->name),
				       result ? (uint32_t)hash_text(result) | 1 : 0 };
	struct thread_digests *thread = thread_of(search, listener_thread_id(listener, call));
	const size_t at = thread->seen++;

	if (search->pass == NOTING) {
		vec_push(&thread->digests, digest);
	} else if (search->pass == COMPARING && differs(thread, at, digest)) {
		search->found = thread;
		search->found_at = at;
		note_path(listener, call, search->mismatch);
		describe(listener, call, written, &search->mismatch->b);
	} else if (search->pass == FETCHING && thread == search->found && at == search->found_at) {
		describe(listener, call, written, &search->mismatch->a);
	}
}

static struct thread_digests *thread_in(const struct search *search, size_t slot)
{
	return (struct thread_digests *)(uintptr_t)search->threads.slots[slot].value;
}

static void run_pass(struct search *search, const char *trace)
{
	struct listener listener = { .context = search,
				     .note_size = sizeof(bool),
				     .needs_values = true,
				     .patience = EVENTS_MAX,
				     .open = on_open,
				     .close = on_close };

	listen_to_trace(&listener, trace, NULL);
	for (size_t i = 0; i < search->threads.capacity; i++)
		if (thread_in(search, i))
			thread_in(search, i)->seen = 0;
	search->pass++;
}

bool probe_find_mismatch(struct probe_mismatch *mismatch, const char *const traces[2],
			 const struct noise_options *options)
{
	struct search search = { .mismatch = mismatch, .options = options };

	*mismatch = (struct probe_mismatch){ 0 };
	run_pass(&search, traces[0]);
	run_pass(&search, traces[1]);
	if (search.found)
		run_pass(&search, traces[0]);
	for (size_t i = 0; i < search.threads.capacity; i++) {
		if (thread_in(&search, i))
			vec_free(&thread_in(&search, i)->digests);
		free(thread_in(&search, i));
	}
	map_deinit(&search.threads);
	if (!mismatch->a.name)
		probe_mismatch_deinit(mismatch);
	return mismatch->a.name;
}

void probe_mismatch_deinit(struct probe_mismatch *mismatch)
{
	free(mismatch->thread);
	mismatch->thread = NULL;
	vec_each(name, &mismatch->path)
		free(*name);
	vec_free(&mismatch->path);
	probe_call_deinit(&mismatch->a);
	probe_call_deinit(&mismatch->b);
}
