/* The names of signals and error numbers. */
#pragma once

struct short_name {
	char text[32];
};

/* "SIGSEGV", "SIGRTMIN+2", or "SIG99". */
struct short_name signal_name(int number);

/* The inverse of signal_name; 0 if the text is no such name. */
int signal_number(const char *name);

/* "ENOENT", the kernel's restart codes such as "ERESTARTSYS", or "E9999". */
struct short_name errno_name(int number);
