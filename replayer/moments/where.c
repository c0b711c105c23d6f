/* Reads WHERE, and hands it to the search for its form. */
#include "common/base/text.h"
#include "replayer/moments/search.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define OUTPUT_PREFIX "output:"
#define END_WORD "end"

struct moment_text moment_text(struct moment moment)
{
	struct moment_text text;

	if (moment.ticks == UINT64_MAX)
		snprintf(text.text, sizeof text.text, "@%u." END_WORD, moment.image);
	else
		snprintf(text.text, sizeof text.text, "@%u.%" PRIu64 ".%u.%" PRIx64, moment.image,
			 moment.ticks, moment.points, moment.pc);
	return text;
}

void destination_deinit(struct destination *destination)
{
	free(destination->failure);
	destination->failure = NULL;
}

char *search_times_text(const struct search *search, uint64_t count)
{
	return xasprintf("%" PRIu64 " time%s%s%s", count, count == 1 ? "" : "s",
			 search->thread ? " in thread " : "", search->thread ? search->thread : "");
}

/* Takes digits, and the dot that may follow them. */
static bool take_number(const char **text, int base, uint64_t most, uint64_t *number)
{
	char *end;

	if (!isxdigit((unsigned char)**text))
		return false;
	errno = 0;
	*number = strtoull(*text, &end, base);
	if (errno || end == *text || *number > most)
		return false;
	*text = end + (*end == '.' && end[1]);
	return true;
}

static bool find_printed(const struct search *search, const char *where)
{
	const char *rest = where + strlen("@");
	uint64_t image, ticks = UINT64_MAX, points = 0, pc = 0;
	bool is_sound = take_number(&rest, 10, UINT32_MAX, &image);

	if (is_sound && strcmp(rest, END_WORD) != 0)
		is_sound = take_number(&rest, 10, UINT64_MAX - 1, &ticks) &&
			   (!*rest || take_number(&rest, 10, UINT32_MAX, &points)) &&
			   (!*rest || take_number(&rest, 16, UINT64_MAX, &pc)) && !*rest;
	if (!is_sound)
		return failure_set(search->failure,
				   "'%s' is no moment: give one as a report printed it", where);

	const struct census_image *found = census_image(search->images, (uint32_t)image);

	if (!found || (ticks != UINT64_MAX && ticks > found->last_tick))
		return failure_set(search->failure,
				   "the trace has no moment %s: is it from another trace?", where);
	search->found->moment = (struct moment){ (uint32_t)image, (uint32_t)points, ticks, pc };
	return true;
}

static bool find_edge(const struct search *search, bool is_end)
{
	const struct census_image *image;
	const struct census_thread *thread =
		search->thread ? census_thread(search->images, search->thread, &image) : NULL;

	if (thread && !thread->has_run)
		return failure_set(search->failure, "thread %s never ran", search->thread);
	if (thread)
		search->found->moment = is_end ? thread->last : thread->first;
	else
		search->found->moment = is_end ? moment_end(census_main(search->images)->number)
					       : moment_start(search->images->items->number);
	return true;
}

/* Cuts it off the text. A name may have a # of its own, as C++ lambdas do. */
static bool take_ordinal(const struct search *search, char *text, struct ordinal *ordinal)
{
	char *mark = strrchr(text, '#');

	*ordinal = (struct ordinal){ .number = 1 };
	if (!mark || strchr(mark, '}'))
		return true;
	ordinal->is_from_end = mark[1] == '-';

	const char *digits = mark + 1 + ordinal->is_from_end;

	if (!take_number(&digits, 10, UINT64_MAX, &ordinal->number) || *digits || !ordinal->number)
		return failure_set(search->failure,
				   "in '%s', a number from 1 up must follow the #, or from -1 down "
				   "to count from the end",
				   text);
	*mark = '\0';
	return true;
}

static bool find_counted(const struct search *search, const char *where)
{
	AUTO_FREE char *text = xstrdup(where);
	struct ordinal ordinal;
	uint64_t line;

	if (!take_ordinal(search, text, &ordinal))
		return false;
	if (!*text)
		return failure_set(search->failure,
				   "'%s' names no place: give start, end, failure, FUNCTION#N, "
				   "FILE:LINE#N or output:TEXT",
				   where);

	char *colon = strrchr(text, ':');
	const char *digits = colon ? colon + 1 : "";

	if (!*digits || digits[strspn(digits, "0123456789")])
		return find_call(search, text, ordinal);
	if (colon == text || !take_number(&digits, 10, INT32_MAX, &line) || !line)
		return failure_set(search->failure, "'%s' needs a file, and a line from 1 up",
				   where);
	*colon = '\0';
	return find_line(search, text, (uint32_t)line, ordinal);
}

bool where_find_among(struct replay *replay, const census *images, const char *where,
		      const char *thread, struct destination *found, struct failure *failure)
{
	struct search search = { replay, images, thread, NULL, found, failure };

	*found = (struct destination){ .kind = WHERE_PLAIN };
	if (thread && !census_thread(images, thread, &search.image))
		return failure_set(failure,
				   "the trace has no thread '%s'; calltrace tree --format text "
				   "--depth 1 lists them",
				   thread);
	if (!strcmp(where, "start") || !strcmp(where, END_WORD))
		return find_edge(&search, !strcmp(where, END_WORD));
	if (!strcmp(where, "failure"))
		return find_failure(&search) ||
		       (!failure_is_set(failure) && find_edge(&search, true));
	if (*where == '@')
		return find_printed(&search, where);
	if (!strncmp(where, OUTPUT_PREFIX, strlen(OUTPUT_PREFIX)))
		return find_output(&search, where + strlen(OUTPUT_PREFIX));
	return find_counted(&search, where);
}

bool where_find(struct replay *replay, const char *where, const char *thread,
		struct destination *found, struct failure *failure)
{
	census images = census_take(replay);
	const bool is_found = where_find_among(replay, &images, where, thread, found, failure);

	census_free(&images);
	return is_found;
}
