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
	int spared; /* callees that it does not fit after all */
} rules[] = {
	{ ANYONE, ROLE_IGNORED, NOISE_IGNORED, 0 },
	/* These interrupt whatever runs when a child ends, or a scheduler or profiler ticks. */
	{ ANYONE, ROLE_UNTIMELY, NOISE_SIGNALS, 0 },
	/* Whether a module is compiled depends on the runs that came before. */
	{ ROLE_CODE_FINDER, ANYONE, NOISE_BYTECODE, 0 },
	{ ANYONE, ROLE_CODE_CACHE, NOISE_BYTECODE, 0 },
	/* Where a buffer ends depends on the length of all that went through it. */
	{ ROLE_READER, ANYONE, NOISE_BUFFERS, ROLE_NOTABLE },
	{ ANYONE, ROLE_REFILL, NOISE_BUFFERS, ROLE_NOTABLE },
	{ ROLE_PYTHON, ROLE_READ, NOISE_BUFFERS, ROLE_NOTABLE },
	{ ANYONE, ROLE_CUT, NOISE_CUT, 0 },
	{ ANYONE, ROLE_INLINED_BUILTIN, NOISE_BUILTINS, 0 },
	/* The loader and its helpers. The constructors that it runs are the program's. */
	{ ANYONE, ROLE_LOADER, NOISE_LOADER, 0 },
	{ ROLE_LOADER, ROLE_LIBC | ROLE_SYSCALL | ROLE_MAPPING, NOISE_LOADER, 0 },
	/* The inside of a C library function, but not its callbacks or its system calls. */
	{ ROLE_LIBC, ROLE_LIBC | ROLE_WAY_TO_FOLDER, NOISE_LIBC, 0 },
	{ ANYONE, ROLE_BUFFER_END, NOISE_LIBC, 0 },
	/* When these come depends on addresses, and on the size of the environment. */
	{ ANYONE, ROLE_MAPPING, NOISE_MEMORY, 0 },
	/* A lock needs these only when it is contended, and mkstemp as often as it is unlucky. */
	{ ANYONE, ROLE_TIMING, NOISE_TIMING, ROLE_NOTABLE },
};

/* Functions that have a role by their names, which are globs. */
static const struct {
	enum call_kind kind;
	enum role role;
	const char *name;
	const char *in; /* or NULL for any module */
} named_roles[] = {
	{ KIND_SYSCALL, ROLE_READ, "read", NULL },
	{ KIND_SYSCALL, ROLE_TIMING, "futex", NULL },
	{ KIND_SYSCALL, ROLE_TIMING, "clock_gettime", NULL },
	{ KIND_SYSCALL, ROLE_TIMING, "getrandom", NULL },
	{ KIND_NATIVE, ROLE_REFILL, "_IO_*file_read", NULL },
	{ KIND_NATIVE, ROLE_REFILL, "_IO_*file_write", NULL },
	{ KIND_NATIVE, ROLE_REFILL, "__stdio_read", NULL },
	{ KIND_NATIVE, ROLE_BUFFER_END, "__uflow", NULL },
	{ KIND_NATIVE, ROLE_BUFFER_END, "__overflow", NULL },
	{ KIND_NATIVE, ROLE_REFILL, "std::basic_filebuf<*>::underflow*", NULL },
	{ KIND_NATIVE, ROLE_REFILL, "std::basic_streambuf<*>::uflow*", NULL },
	{ KIND_NATIVE, ROLE_READER, "std::getline<*", "libstdc++*" },
	{ KIND_NATIVE, ROLE_READER, "std::operator>><*", "libstdc++*" },
	{ KIND_NATIVE, ROLE_READER, "std::istream::*", "libstdc++*" },
	{ KIND_NATIVE, ROLE_READER, "std::io::*read_until*", NULL },
	{ KIND_NATIVE, ROLE_READER, "std::io::append_to_string*", NULL },
	{ KIND_NATIVE, ROLE_REFILL, "bufio.(\\*Reader).fill", NULL },
	{ KIND_NATIVE, ROLE_READER, "Perl_sv_gets", NULL },
	{ KIND_BUILTIN, ROLE_REFILL, "_io.Buffered*.read1", NULL },
	{ KIND_BUILTIN, ROLE_REFILL, "_io.FileIO.readinto", NULL },
	{ KIND_BUILTIN, ROLE_READER, "_io.Buffered*.read*", NULL },
	{ KIND_BUILTIN, ROLE_READER, "_io.TextIOWrapper.read*", NULL },
	{ KIND_BUILTIN, ROLE_PYTHON, "next", NULL },
	{ KIND_PYTHON, ROLE_REFILL, "*IncrementalDecoder.decode", NULL },
	{ KIND_PYTHON, ROLE_REFILL, "*IncrementalDecoder.getstate", NULL },
	{ KIND_PYTHON, ROLE_CODE_FINDER, "SourceLoader.get_code", "*_bootstrap_external*" },
	{ KIND_PYTHON, ROLE_CODE_CACHE, "FileFinder._fill_cache", "*_bootstrap_external*" },
	{ KIND_PYTHON, ROLE_CODE_CACHE, "_*_pyc", "rewrite.py" },
	{ KIND_PYTHON, ROLE_CODE_CACHE, "_rewrite_test", "rewrite.py" },
	{ KIND_PYTHON, ROLE_CODE_CACHE, "try_makedirs", "rewrite.py" },
	{ KIND_BUILTIN, ROLE_INLINED_BUILTIN | ROLE_PYTHON, "len", NULL },
	{ KIND_BUILTIN, ROLE_INLINED_BUILTIN | ROLE_PYTHON, "isinstance", NULL },
	{ KIND_BUILTIN, ROLE_INLINED_BUILTIN | ROLE_PYTHON, "list.append", NULL },
};

static const char *const untimely_signals[] = { "SIGCHLD", "SIGURG", "SIGPROF" };

const struct noise_name noise_names[NOISE_NONE] = {
	[NOISE_LOADER] = { "loader", "of the dynamic loader" },
	[NOISE_LIBC] = { "libc", "inside the C library" },
	[NOISE_MEMORY] = { "memory", "that manage memory" },
	[NOISE_SIGNALS] = { "signals", "under SIGCHLD, SIGURG or SIGPROF" },
	[NOISE_IGNORED] = { "ignored", "that --ignore names" },
	[NOISE_CUT] = { "cut", "that --only or --hide cut" },
	[NOISE_BUFFERS] = { "buffers", "that fill or empty buffers" },
	[NOISE_TIMING] = { "timing", "for locks, clocks or chance" },
	[NOISE_BYTECODE] = { "bytecode", "that load bytecode" },
	[NOISE_BUILTINS] = { "builtins", "of builtins that warm code inlines" },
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

static enum role role_by_name(const struct function *function)
{
	for (size_t i = 0; i < COUNT_OF(named_roles); i++)
		if (named_roles[i].kind == function->kind &&
		    fnmatch(named_roles[i].name, function->name, 0) == 0 &&
		    (!named_roles[i].in ||
		     (function->in && fnmatch(named_roles[i].in, function->in, 0) == 0)))
			return named_roles[i].role;
	return function->kind == KIND_PYTHON ? ROLE_PYTHON : 0;
}

enum role noise_role(const struct noise_options *options, const struct function *function)
{
	const enum role role =
		options->all ? ROLE_PROGRAM : role_of(function) | role_by_name(function);

	if (noise_ignores(options, function->name))
		return ROLE_IGNORED;
	if (selection_choice(options->cut, function))
		return role;
	/* What is kept of the C library then counts as called from outside it. */
	return (role & ~(unsigned)ROLE_LIBC) | ROLE_CUT;
}

enum noise noise_of_call(enum role caller, enum role callee)
{
	const unsigned plain = ROLE_PROGRAM | ROLE_PYTHON | ROLE_NOTABLE;

	if (!((caller | callee) & ~plain))
		return NOISE_NONE;
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if ((rules[i].callers & (int)caller) && (rules[i].callees & (int)callee) &&
		    !(rules[i].spared & (int)callee))
			return rules[i].noise;
	return NOISE_NONE;
}
