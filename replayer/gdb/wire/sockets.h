/* The sockets on which a debugger is awaited. Each function fails with a message. */
#pragma once

/* `address` is a loopback port, as PORT, :PORT or localhost:PORT, or else the path of a Unix socket
 * that only the user can open. Says where it listens, and returns the first connection. The path is
 * then removed, as it is if a signal ends the wait. */
int sockets_await(const char *address);

/* Listens on a socket that has no name. A child reaches it as /proc/self/fd/N, N being `*handle`.
 */
int sockets_listen_unnamed(int *handle);

/* The next connection, or -1 if there is none in that time. A negative time has no end. */
int sockets_accept(int listener, int milliseconds);
