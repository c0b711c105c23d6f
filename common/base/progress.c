/* One line on standard error that shows long work going on. It appears only on a terminal. */
#include "common/base/progress.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

enum {
	MS_PER_SECOND = 1000,
	NS_PER_MS = 1000000,
	MEGABYTE = 1000000,
	FIRST_DELAY_MS = 1000,
	INTERVAL_MS = 200,
};

static struct {
	bool enabled, showing;
	int64_t start, due;
} line;

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * MS_PER_SECOND + now.tv_nsec / NS_PER_MS;
}

void progress_enable(void)
{
	const char *terminal = getenv("TERM");

	line.enabled = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
	line.start = now_ms();
	line.due = line.start + FIRST_DELAY_MS;
}

bool progress_is_enabled(void)
{
	return line.enabled;
}

void progress_disable(void)
{
	progress_clear();
	line.enabled = false;
}

void progress_show(const char *work, uint64_t bytes)
{
	if (!line.enabled || now_ms() < line.due)
		return;
	line.due = now_ms() + INTERVAL_MS;
	if (tcgetpgrp(STDERR_FILENO) != getpgrp())
		return; /* a job in the background would write over the prompt */
	fprintf(stderr, ERASE_LINE "calltrace: %s, %" PRId64 " s", work,
		(now_ms() - line.start) / MS_PER_SECOND);
	if (bytes)
		fprintf(stderr, ", %" PRIu64 " MB", bytes / MEGABYTE);
	line.showing = true;
}

void progress_clear(void)
{
	if (line.showing)
		fputs(ERASE_LINE, stderr);
	line.showing = false;
}
