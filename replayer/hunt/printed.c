/* Reads what a run prints, a line at a time, and keeps only what a hunt needs of it. */
#include "replayer/hunt/printed.h"

#include "common/base/macros.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define MESSAGE_START "calltrace: "

enum {
	READ_BYTES = KIB(64),
	LINE_BYTES_MAX = MIB(1), /* a longer line is taken in pieces */
	/* They empty the largest pipe. A process that is not recorded may go on filling it. */
	LAST_READS = 32,
};

void printed_init(struct printed *printed, int fd, const regex_t *sought)
{
	*printed = (struct printed){ .fd = fd, .sought = sought };
}

void printed_deinit(struct printed *printed)
{
	cleanup_close(&printed->fd);
	vec_free(&printed->line);
	free(printed->complaint);
}

static void end_line(struct printed *printed)
{
	regmatch_t whole = { .rm_eo = (regoff_t)printed->line.count };

	vec_push(&printed->line, '\0');
	printed->line.count = 0;

	const char *line = printed->line.items;

	if (!strncmp(line, MESSAGE_START, strlen(MESSAGE_START))) {
		free(printed->complaint);
		printed->complaint = xstrdup(line + strlen(MESSAGE_START));
	} else if (printed->sought && !printed->has_match) {
		printed->has_match = !regexec(printed->sought, line, 1, &whole, REG_STARTEND);
	}
}

bool printed_read(struct printed *printed)
{
	char bytes[READ_BYTES];
	const ssize_t size = printed->fd < 0 ? 0 : read(printed->fd, bytes, sizeof bytes);

	if (!size || (size < 0 && errno != EAGAIN)) {
		cleanup_close(&printed->fd);
		printed->fd = -1;
	}
	for (ssize_t i = 0; i < size; i++) {
		if (bytes[i] != '\n')
			vec_push(&printed->line, bytes[i]);
		if (bytes[i] == '\n' || printed->line.count == LINE_BYTES_MAX)
			end_line(printed);
	}
	return size > 0;
}

void printed_finish(struct printed *printed)
{
	for (int reads = 0; reads < LAST_READS && printed_read(printed);)
		reads++;
	if (printed->line.count)
		end_line(printed);
}
