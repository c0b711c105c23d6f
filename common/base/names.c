/* The names of signals and error numbers. */
#include "common/base/names.h"

#include "common/base/macros.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

/* Real-time signals are counted as glibc and `kill -l` count them. The numbers are fixed here,
 * and not asked of the C library, so that a trace reads the same on every machine. */
enum {
	FIRST_REALTIME_SIGNAL = 34,
	LAST_SIGNAL = 64,
};

#define NAMED(constant) [constant] = #constant

static const char *const signal_names[] = {
	NAMED(SIGHUP),	  NAMED(SIGINT),  NAMED(SIGQUIT),  NAMED(SIGILL),  NAMED(SIGTRAP),
	NAMED(SIGABRT),	  NAMED(SIGBUS),  NAMED(SIGFPE),   NAMED(SIGKILL), NAMED(SIGUSR1),
	NAMED(SIGSEGV),	  NAMED(SIGUSR2), NAMED(SIGPIPE),  NAMED(SIGALRM), NAMED(SIGTERM),
	NAMED(SIGSTKFLT), NAMED(SIGCHLD), NAMED(SIGCONT),  NAMED(SIGSTOP), NAMED(SIGTSTP),
	NAMED(SIGTTIN),	  NAMED(SIGTTOU), NAMED(SIGURG),   NAMED(SIGXCPU), NAMED(SIGXFSZ),
	NAMED(SIGVTALRM), NAMED(SIGPROF), NAMED(SIGWINCH), NAMED(SIGIO),   NAMED(SIGPWR),
	NAMED(SIGSYS),
};

/* Codes that the kernel keeps to itself, but that a tracer sees. */
static const struct {
	int number;
	const char *name;
} kernel_errors[] = {
	{ 512, "ERESTARTSYS" }, { 513, "ERESTARTNOINTR" },	  { 514, "ERESTARTNOHAND" },
	{ 515, "ENOIOCTLCMD" }, { 516, "ERESTART_RESTARTBLOCK" }, { 524, "ENOTSUPP" },
};

struct short_name signal_name(int number)
{
	struct short_name name;

	if (number > 0 && number < (int)COUNT_OF(signal_names))
		snprintf(name.text, sizeof name.text, "%s", signal_names[number]);
	else if (number == FIRST_REALTIME_SIGNAL)
		snprintf(name.text, sizeof name.text, "SIGRTMIN");
	else if (number > FIRST_REALTIME_SIGNAL && number <= LAST_SIGNAL)
		snprintf(name.text, sizeof name.text, "SIGRTMIN+%d",
			 number - FIRST_REALTIME_SIGNAL);
	else
		snprintf(name.text, sizeof name.text, "SIG%d", number);
	return name;
}

int signal_number(const char *name)
{
	/* A wait status has seven bits for the signal. */
	for (int number = 1; number <= 0x7f; number++)
		if (strcmp(signal_name(number).text, name) == 0)
			return number;
	return 0;
}

struct short_name errno_name(int number)
{
	const char *known = number > 0 ? strerrorname_np(number) : NULL;
	struct short_name name;

	for (size_t i = 0; i < COUNT_OF(kernel_errors); i++)
		if (kernel_errors[i].number == number)
			known = kernel_errors[i].name;
	if (known)
		snprintf(name.text, sizeof name.text, "%s", known);
	else
		snprintf(name.text, sizeof name.text, "E%d", number);
	return name;
}
