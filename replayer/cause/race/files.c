/* Finds a process that saw a file in another state than in the good run, while a second process
 * was free to change it. */
#include "common/base/hash.h"
#include "common/base/names.h"
#include "common/base/text.h"
#include "replayer/cause/race/file_calls.h"
#include "replayer/cause/race/private.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
	COMPARISONS_MAX = 1 << 22
};

typedef VEC(const struct file_call *) call_list;

struct file_search {
	const struct ancestry *ancestry;
	struct file_calls sides[SIDES];
	struct map in_a;    /* by key_of */
	struct map by_path; /* B's calls on the files that it changes, each a call_list */
	uint64_t comparisons;
};

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* What the Nth such call of an image has in both runs. Temporary names differ, so none counts. */
static uint64_t key_of(struct map *counts, uint32_t image_of_b, const struct file_call *call)
{
	const uint64_t key = hash_64(call->verb, strlen(call->verb), image_of_b);
	const uint64_t count = map_get(counts, key) + 1;

	map_set(counts, key, count);
	return key + count;
}

static void index_calls(struct file_search *search)
{
	struct map changed = { 0 }, counts = { 0 };

	for (enum side side = 0; side < SIDES; side++)
		vec_each(call, &search->sides[side].calls)
			if (call->changes)
				map_set(&changed, (uintptr_t)call->path, true);
	vec_each(call, &search->sides[SIDE_A].calls) {
		const struct census_image *twin =
			pair_twin(search->ancestry->pair, SIDE_A, call->moment.image);

		if (twin && map_get(&changed, (uintptr_t)call->path))
			map_set_pointer(&search->in_a, key_of(&counts, twin->number, call), call);
	}
	vec_each(call, &search->sides[SIDE_B].calls) {
		call_list *calls = map_get_pointer(&search->by_path, (uintptr_t)call->path);

		if (!calls && map_get(&changed, (uintptr_t)call->path))
			map_set_pointer(&search->by_path, (uintptr_t)call->path,
					calls = xcalloc(1, sizeof *calls));
		if (calls)
			vec_push(calls, call);
	}
	map_deinit(&changed);
	map_deinit(&counts);
}

static bool precedes(struct file_search *search, const struct file_call *first,
		     const struct file_call *second)
{
	search->comparisons++;
	return file_calls_precede(&search->sides[SIDE_B], first->moment, second->moment);
}

/* A call on the same file that has no order with this one: a change, or else a read of the same. */
static const struct file_call *find_rival(struct file_search *search, const struct file_call *call,
					  bool is_change)
{
	const call_list *calls = map_get_pointer(&search->by_path, (uintptr_t)call->path);

	vec_each(other, calls)
		if ((is_change ? (*other)->changes
			       : (*other)->is_read && (*other)->outcome == call->outcome) &&
		    !precedes(search, *other, call) && !precedes(search, call, *other))
			return *other;
	return NULL;
}

/* The first write that surely came after a call, or NULL. */
static const struct file_call *next_write(struct file_search *search, const struct file_call *call)
{
	const call_list *calls = map_get_pointer(&search->by_path, (uintptr_t)call->path);
	const struct file_call *next = NULL;

	vec_each(other, calls)
		if (*other != call && !strcmp((*other)->verb, "writes") &&
		    precedes(search, call, *other) && (!next || precedes(search, *other, next)))
			next = *other;
	return next;
}

static char *deed_text(const struct file_call *call)
{
	AUTO_FREE char *line = xasprintf("%.*s", (int)strcspn(call->text, "\n"), call->text);
	AUTO_FREE char *quoted = text_quoted(line);

	if (call->error)
		return xasprintf("%s it: %s", call->verb, errno_name(call->error).text);
	return xasprintf("%s %s", call->verb,
			 !call->is_read	 ? "it"
			 : call->outcome ? quoted
					 : "nothing");
}

static struct step *tell_call(struct race *race, struct run *run, const struct file_call *call)
{
	struct step *step = tell_place(race, run, call->moment);
	AUTO_FREE char *who =
		xasprintf("%s (%s)", step->site.thread, run_program(run, call->moment.image));

	if (!step->site.src) {
		free(step->site.function);
		step->site.function = xstrdup(run_program(run, call->moment.image));
	}
	step->name = xstrdup(base_name(call->path));
	step->values[SIDE_B] = deed_text(call);
	tell_order(race, SIDE_B, who, step->values[SIDE_B]);
	return step;
}

/* The trace has no order between processes, but what the call saw tells which came first. */
static void tell_file(struct file_search *search, const struct file_call *call,
		      const struct file_call *usual, struct race *race)
{
	const struct file_call *same =
		call->is_read && call->outcome ? find_rival(search, call, false) : NULL;
	const struct file_call *rival = find_rival(search, call, true);
	const struct file_call *own = same ? next_write(search, call) : NULL;
	const struct file_call *order[4] = { rival, call };

	if (own && next_write(search, same)) {
		memcpy(order,
		       (const struct file_call *[]){ same, call, next_write(search, same), own },
		       sizeof order);
	} else if (call->is_read && !call->outcome && !strcmp(rival->verb, "empties")) {
		order[2] = next_write(search, rival);
	} else if (call->error ? call->error == ENOENT && *rival->verb != 'r'
			       : call->is_read && !call->outcome) {
		order[0] = NULL;
		order[2] = rival;
	}
	for (size_t i = 0; i < COUNT_OF(order); i++) {
		struct step *step =
			order[i] ? tell_call(race, search->ancestry->run, order[i]) : NULL;

		if (step && order[i] == call && usual)
			step->values[SIDE_A] = deed_text(usual);
	}
	tell_title(race, "processes", base_name(call->path));
}

/* A short text may pass through tables of characters, where the slice loses it. */
static bool is_printed(const struct ancestry *ancestry, const struct file_call *call)
{
	const char *line = ancestry->sign->texts[SIDE_B], *usual = ancestry->sign->texts[SIDE_A];
	AUTO_FREE char *text = xasprintf("%.*s", (int)strcspn(call->text, "\n"), call->text);

	return line && usual && *text && strstr(line, text) && !strstr(usual, text);
}

/* Whether the symptom's data came through the file, or its process failed on what it saw there. */
static bool leads_to_symptom(const struct file_search *search, const struct file_call *call)
{
	const struct ancestry *ancestry = search->ancestry;
	const call_list *calls = map_get_pointer(&search->by_path, (uintptr_t)call->path);

	if (ancestry->sign->channel &&
	    !strcmp(base_name(ancestry->sign->channel), base_name(call->path)))
		return true;
	vec_each(slice, &ancestry->slices)
		vec_each(end, &slice->ends)
			if (end->origin.path == call->path)
				return true;
	vec_each(other, calls)
		if (ancestry_passes(ancestry, (*other)->moment) || is_printed(ancestry, *other))
			return true;
	return call->moment.image == ancestry->start.image && (call->error || !call->outcome) &&
	       call == *vec_last(calls);
}

/* A process that fails never makes some calls, so a call with no twin counts if it went wrong. */
static bool search_calls(struct file_search *search, struct race *race)
{
	const struct file_call *best = NULL, *best_usual = NULL;
	struct map counts = { 0 };

	vec_each(call, &search->sides[SIDE_B].calls) {
		if (!map_get(&search->by_path, (uintptr_t)call->path) || race->is_traced ||
		    search->comparisons > COMPARISONS_MAX)
			continue;

		const struct file_call *usual =
			map_get_pointer(&search->in_a, key_of(&counts, call->moment.image, call));

		if ((usual ? usual->outcome == call->outcome : !call->error) ||
		    !find_rival(search, call, true))
			continue;
		race->is_traced = leads_to_symptom(search, call);
		if (!best || race->is_traced) {
			best = call;
			best_usual = usual;
		}
	}
	map_deinit(&counts);
	if (best)
		tell_file(search, best, best_usual, race);
	return best;
}

bool find_file_race(const struct ancestry *ancestry, struct race *race)
{
	struct file_search search = { .ancestry = ancestry };

	if (ancestry->run->images.count < 2)
		return false;
	for (enum side side = 0; side < SIDES; side++)
		file_calls_init(&search.sides[side], &ancestry->pair->runs[side]);
	index_calls(&search);

	const bool is_found = search_calls(&search, race);

	for (size_t i = 0; i < search.by_path.capacity; i++)
		if (search.by_path.slots[i].value)
			vec_free((call_list *)(uintptr_t)search.by_path.slots[i].value);
	map_deinit_with_values(&search.by_path);
	map_deinit(&search.in_a);
	for (enum side side = 0; side < SIDES; side++)
		file_calls_deinit(&search.sides[side]);
	return is_found;
}
