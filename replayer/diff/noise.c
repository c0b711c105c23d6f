/* The rules for which calls a diff leaves out. */
#include "replayer/diff/noise.h"

#include "common/base/macros.h"
#include "common/symbols/system_files.h"
#include "common/syscalls/syscalls.h"
#include "replayer/select/select.h"

#include <fnmatch.h>
#include <string.h>

enum {
	ANYONE = ~0,
	SYSCALL_NUMBERS = 1024,
};

/* The first rule that fits decides. */
static const struct {
	int callers, callees;
	enum noise noise;
} rules[] = {
	{ ANYONE, ROLE_IGNORED, NOISE_IGNORED },
	/* These interrupt whatever runs when a child ends, or a scheduler or profiler ticks. */
	{ ANYONE, ROLE_UNTIMELY, NOISE_SIGNALS },
	{ ANYONE, ROLE_CUT, NOISE_CUT },
	/* The loader and its helpers. The constructors that it runs are the program's. */
	{ ANYONE, ROLE_LOADER, NOISE_LOADER },
	{ ROLE_LOADER, ROLE_LIBC | ROLE_SYSCALL | ROLE_MAPPING, NOISE_LOADER },
	/* The inside of a C library function, but not its callbacks or its system calls. */
	{ ROLE_LIBC, ROLE_LIBC, NOISE_LIBC },
	/* When these come depends on addresses, and on the size of the environment. */
	{ ANYONE, ROLE_MAPPING, NOISE_MEMORY },
};

static const char *const untimely_signals[] = { "SIGCHLD", "SIGURG", "SIGPROF" };

const struct noise_name noise_names[NOISE_NONE] = {
	[NOISE_LOADER] = { "loader", "of the dynamic loader" },
	[NOISE_LIBC] = { "libc", "inside the C library" },
	[NOISE_MEMORY] = { "memory", "that manage memory" },
	[NOISE_SIGNALS] = { "signals", "under SIGCHLD, SIGURG or SIGPROF" },
	[NOISE_IGNORED] = { "ignored", "that --ignore names" },
	[NOISE_CUT] = { "cut", "that --only or --hide cut" },
};

bool noise_ignores(const struct noise_options *options, const char *text)
{
	for (size_t i = 0; i < options->ignore.count; i++)
		if (strcmp(options->ignore.items[i], text) == 0 ||
		    fnmatch(options->ignore.items[i], text, 0) == 0)
			return true;
	return false;
}

static bool manages_memory(const char *name)
{
	for (uint64_t number = 0; number < SYSCALL_NUMBERS; number++) {
		const struct syscall_row *row = syscall_row(number);

		if (row && (row->flags & SYSCALL_MEMORY) && strcmp(row->name, name) == 0)
			return true;
	}
	return false;
}

static enum role role_of(const struct function *function)
{
	if (function->kind == KIND_SYSCALL)
		return manages_memory(function->name) ? ROLE_MAPPING : ROLE_SYSCALL;
	for (size_t i = 0; function->kind == KIND_SIGNAL && i < COUNT_OF(untimely_signals); i++)
		if (!strcmp(untimely_signals[i], function->name))
			return ROLE_UNTIMELY;
	if (!function->in || (call_kind_name(function->kind) && function->kind != KIND_LINE))
		return ROLE_PROGRAM;
	/* musl is its own loader, and counts as the C library so that calls into it are shown. */
	if (system_file_is_c_library(function->in))
		return ROLE_LIBC;
	return system_file_is_loader(function->in) ? ROLE_LOADER : ROLE_PROGRAM;
}

enum role noise_role(const struct noise_options *options, const struct function *function)
{
	const enum role role = options->all ? ROLE_PROGRAM : role_of(function);

	if (noise_ignores(options, function->name))
		return ROLE_IGNORED;
	if (selection_choice(options->cut, function))
		return role;
	/* What is kept of the C library then counts as called from outside it. */
	return (role & ~(unsigned)ROLE_LIBC) | ROLE_CUT;
}

enum noise noise_of_call(enum role caller, enum role callee)
{
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if ((rules[i].callers & (int)caller) && (rules[i].callees & (int)callee))
			return rules[i].noise;
	return NOISE_NONE;
}
