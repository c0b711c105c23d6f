/* A gdb that calltrace starts, and that ends when calltrace does. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct launched_gdb {
	pid_t pid; /* 0 once it has ended */
	int status;
	int listener, handle; /* as sockets_listen_unnamed gives them */

	/* The protocol cannot tell gdb that the process has changed under it, or tell us that a
	 * command has ended. So hooks make gdb run this file after some commands. */
	int follow_up;
};

enum follow_up {
	FOLLOW_UP_NONE,
	FOLLOW_UP_DROP,	     /* the copy in which a call has run */
	FOLLOW_UP_RECONNECT, /* and so learn the program, its threads and their frames afresh */
};

/* The gdb in PATH, which the caller frees. Fails with a message if there is none. */
char *launch_find_gdb(void);

/* `args` end with NULL. Fails with a message. */
void launch_start(struct launched_gdb *gdb, const char *program, char *const *args);

/* Waits for its next connection. Returns -1 once it has ended. */
int launch_await(struct launched_gdb *gdb);

void launch_set_follow_up(const struct launched_gdb *gdb, enum follow_up follow_up);

/* Waits for it to end. */
void launch_finish(struct launched_gdb *gdb);
