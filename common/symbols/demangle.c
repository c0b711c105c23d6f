/* Demangling with libiberty.
 *
 * A mangled name can refer back to its own parts, so a few hundred crafted bytes keep libiberty
 * busy for ever, sometimes without printing. Its callback interfaces keep their state on the stack,
 * which lets a jump abandon them once they pass a limit on output or on processor time. */
#include "common/symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/time.h>

#include "common/base/macros.h"

enum {
	MAX_NAME_BYTES = KIB(64),
	MAX_MICROSECONDS = 250 * 1000, /* a real name takes a few */
};

/* Static, since a signal handler has no other way to reach it. */
static struct {
	sigjmp_buf abandon;
	size_t length;
	char text[MAX_NAME_BYTES];
} output;

static void append(const char *piece, size_t length, void *unused)
{
	(void)unused;
	if (length >= sizeof output.text - output.length)
		siglongjmp(output.abandon, 1);
	memcpy(output.text + output.length, piece, length);
	output.length += length;
}

static void on_timeout(int signal)
{
	siglongjmp(output.abandon, signal);
}

/* Rust goes first, because its older names are valid C++ names too. */
static bool run_demanglers(const char *name, const char *stem)
{
	output.length = 0;
	if (rust_demangle_callback(name, DMGL_NO_OPTS, append, NULL))
		return true;
	output.length = 0;
	if (!cplus_demangle_v3_callback(stem, DMGL_ANSI, append, NULL))
		return false;

	const char *suffix = name + strlen(stem);

	append(suffix, strlen(suffix), NULL);
	return true;
}

static bool run_with_limits(const char *name, const char *stem)
{
	static const struct itimerval limit = { .it_value.tv_usec = MAX_MICROSECONDS };
	static const struct itimerval stopped;
	struct sigaction action = { .sa_handler = on_timeout, .sa_flags = SA_NODEFER };
	struct sigaction before;
	volatile bool done = false;

	sigaction(SIGVTALRM, &action, &before);
	if (sigsetjmp(output.abandon, 0) == 0) {
		setitimer(ITIMER_VIRTUAL, &limit, NULL);
		done = run_demanglers(name, stem);
	}
	setitimer(ITIMER_VIRTUAL, &stopped, NULL);
	sigaction(SIGVTALRM, &before, NULL);
	return done;
}

const char *demangle(const char *name)
{
	static char stem[MAX_NAME_BYTES];
	size_t stem_length = strcspn(name, ".");

	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R') || stem_length >= sizeof stem)
		return NULL;
	/* The C++ demangler drops a suffix that tells functions apart, like "._omp_fn.0". */
	memcpy(stem, name, stem_length);
	stem[stem_length] = '\0';
	if (!run_with_limits(name, stem) || !output.length)
		return NULL;
	output.text[output.length] = '\0';
	return output.text;
}
