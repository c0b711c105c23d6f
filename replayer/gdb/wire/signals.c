/* The protocol's own numbers for signals. */
#include "replayer/gdb/wire/signals.h"

#include <signal.h>

enum {
	FIRST_REALTIME = 32,
	LAST_REALTIME = 64,
	WIRE_33 = 45, /* those up to 63 follow it */
	WIRE_32 = 77,
	WIRE_64 = 78,
	WIRE_UNKNOWN = 143,
};

static const uint8_t classic[FIRST_REALTIME] = {
	[SIGHUP] = 1,	[SIGINT] = 2,	  [SIGQUIT] = 3,  [SIGILL] = 4,
	[SIGTRAP] = 5,	[SIGABRT] = 6,	  [SIGBUS] = 10,  [SIGFPE] = 8,
	[SIGKILL] = 9,	[SIGUSR1] = 30,	  [SIGSEGV] = 11, [SIGUSR2] = 31,
	[SIGPIPE] = 13, [SIGALRM] = 14,	  [SIGTERM] = 15, [SIGSTKFLT] = WIRE_UNKNOWN,
	[SIGCHLD] = 20, [SIGCONT] = 19,	  [SIGSTOP] = 17, [SIGTSTP] = 18,
	[SIGTTIN] = 21, [SIGTTOU] = 22,	  [SIGURG] = 16,  [SIGXCPU] = 24,
	[SIGXFSZ] = 25, [SIGVTALRM] = 26, [SIGPROF] = 27, [SIGWINCH] = 28,
	[SIGIO] = 23,	[SIGPWR] = 32,	  [SIGSYS] = 12,
};

uint8_t signal_on_wire(int number)
{
	if (number < 0 || number > LAST_REALTIME)
		return WIRE_UNKNOWN;
	if (number < FIRST_REALTIME)
		return classic[number];
	return number == FIRST_REALTIME	 ? WIRE_32
	       : number == LAST_REALTIME ? WIRE_64
					 : (uint8_t)(WIRE_33 + number - (FIRST_REALTIME + 1));
}
