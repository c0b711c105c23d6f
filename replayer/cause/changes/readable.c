/* Times and raw bytes as people read them. */
#include "replayer/cause/changes/private.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

enum {
	DATE_FROM = 1000000000, /* a clock with fewer seconds counts from a boot or a start */
	SHOWN_BYTES = 16,
};

char *readable_time(int64_t seconds, uint64_t nanoseconds)
{
	char date[64], fraction[32] = "";
	struct tm parts;

	if (nanoseconds)
		snprintf(fraction, sizeof fraction, ".%09" PRIu64, nanoseconds);
	if (seconds < DATE_FROM || !gmtime_r(&(time_t){ seconds }, &parts) ||
	    !strftime(date, sizeof date, "%F %T", &parts))
		return xasprintf("%" PRId64 "%s s", seconds, fraction);
	return xasprintf("%s%s UTC", date, fraction);
}

char *readable_bytes(const uint8_t *bytes, size_t size)
{
	char text[3 * SHOWN_BYTES + 1] = "", *end = text;

	for (size_t i = 0; i < MIN(size, SHOWN_BYTES); i++)
		end += snprintf(end, sizeof " ff", "%s%02x", i ? " " : "", bytes[i]);
	return xasprintf("%s%s", text, size > SHOWN_BYTES ? " …" : "");
}
