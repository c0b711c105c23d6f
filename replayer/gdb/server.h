/* Serves gdb's remote protocol for a debuggee. */
#pragma once

#include "replayer/gdb/debuggee/debuggee.h"
#include "replayer/gdb/launch.h"

/* Answers one connection, until it ends or the debuggee fails, and closes it. `gdb` is NULL unless
 * calltrace has started the debugger. */
void server_run(struct debuggee *debuggee, const char *trace, const struct launched_gdb *gdb,
		int fd);
