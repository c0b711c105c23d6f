/* Pairs the streams, files and pipes that two runs wrote to. */
#include "replayer/cause/symptom/channels.h"
#include "common/base/hash.h"
#include "replayer/diff/paths.h"

#include <string.h>

enum {
	LINE_WRITES_MAX = 64 /* the line that differs may have begun so many writes before */
};

static const char *const cache_marks[] = { "__pycache__/", ".pyc", ".cache/", "_cache/" };

/* What two outlets must share to be twins, from the most to the least. */
enum likeness {
	LIKE_IN_NAME,
	LIKE_IN_MASKED_NAME,
	LIKE_IN_WRITER,
	LIKENESSES,
};

struct pairing {
	const struct pair *pair;
	const struct activity *activities;
	struct path_rules rules;
	struct map paired; /* outlets */
	channel_list channels;
};

static const char *name_of(const struct pairing *pairing, enum side side,
			   const struct outlet *outlet)
{
	const char *folder = replay_manifest(pairing->pair->runs[side].replay)->directory;
	const size_t length = folder ? strlen(folder) : 0;

	if (outlet->kind == OUTLET_PIPE)
		return strcmp(outlet->path, "<socket>") == 0 ? "a socket" : "a pipe";
	return length && !strncmp(outlet->path, folder, length) && outlet->path[length] == '/'
		       ? outlet->path + length + 1
		       : outlet->path;
}

static bool is_wanted(const struct pairing *pairing, enum side side, const struct outlet *outlet)
{
	if (!outlet->writes.count || map_get(&pairing->paired, (uintptr_t)outlet))
		return false;
	for (size_t i = 0; i < COUNT_OF(cache_marks); i++)
		if (strstr(name_of(pairing, side, outlet), cache_marks[i]))
			return false;
	return true;
}

/* 0 if it can have no twin in this way. */
static uint64_t key_of(struct pairing *pairing, enum side side, const struct outlet *outlet,
		       enum likeness like)
{
	const struct write_call *first = outlet->writes.items;
	const char *name = name_of(pairing, side, outlet);

	if (like != LIKE_IN_WRITER && outlet->kind == OUTLET_PIPE)
		return 0;
	if (like == LIKE_IN_NAME)
		return hash_64(name, strlen(name), outlet->kind) | 1;
	if (outlet->kind < OUTLET_FILE)
		return 0;
	if (like == LIKE_IN_MASKED_NAME)
		return path_hash(&pairing->rules, name);

	const struct census_image *twin = pair_twin(pairing->pair, side, first->moment.image);
	const uint64_t facts[] = { side == SIDE_A && twin ? twin->number : first->moment.image,
				   outlet->kind, first->fd };

	return twin ? hash_64(facts, sizeof facts, 0) | 1 : 0;
}

static enum channel_role role_of(const struct outlet *outlet, bool has_fixed_name)
{
	if (outlet->kind < OUTLET_FILE)
		return CHANNEL_PRINTED;
	if (outlet->kind == OUTLET_PIPE || outlet->is_removed)
		return CHANNEL_PASSING;
	return outlet->is_exclusive && !outlet->is_renamed && !has_fixed_name ? CHANNEL_PASSING
									      : CHANNEL_KEPT;
}

static size_t count_same_writes(const write_list *in_a, const write_list *in_b)
{
	size_t same = 0;

	while (same < MIN(in_a->count, in_b->count) &&
	       in_a->items[same].size == in_b->items[same].size &&
	       in_a->items[same].digest == in_b->items[same].digest)
		same++;
	return same;
}

/* Either may be NULL. */
static void add_channel(struct pairing *pairing, const struct outlet *in_a,
			const struct outlet *in_b, bool has_fixed_name)
{
	const struct outlet *either = in_b ?: in_a;
	struct output_channel channel = { role_of(either, has_fixed_name),
					  name_of(pairing, in_b ? SIDE_B : SIDE_A, either),
					  { { .outlet = in_a }, { .outlet = in_b } } };

	map_set(&pairing->paired, (uintptr_t)in_a, true);
	map_set(&pairing->paired, (uintptr_t)in_b, true);
	if (channel.role == CHANNEL_PRINTED && in_a && in_b) {
		const size_t same = count_same_writes(&in_a->writes, &in_b->writes);

		if (same == in_a->writes.count && same == in_b->writes.count)
			return;

		channel.sides[SIDE_A].first = channel.sides[SIDE_B].first =
			same - MIN(same, LINE_WRITES_MAX);
	}
	vec_push(&pairing->channels, channel);
}

/* Pairs the Nth outlet of A with the Nth of B that is like it. */
static void pair_outlets(struct pairing *pairing, enum likeness like)
{
	const __typeof__(pairing->activities->outlets) *in_a = &pairing->activities[SIDE_A].outlets;
	AUTO_FREE uint64_t *next = xcalloc(in_a->count + 1, sizeof *next);
	struct map first = { 0 };

	for (size_t i = in_a->count; i; i--) {
		const struct outlet *outlet = &in_a->items[i - 1];
		const uint64_t key = is_wanted(pairing, SIDE_A, outlet)
					     ? key_of(pairing, SIDE_A, outlet, like)
					     : 0;

		next[i] = map_get(&first, key);
		map_set(&first, key, key ? i : 0);
	}
	vec_each(outlet, &pairing->activities[SIDE_B].outlets) {
		const uint64_t key = is_wanted(pairing, SIDE_B, outlet)
					     ? key_of(pairing, SIDE_B, outlet, like)
					     : 0;
		const uint64_t i = map_get(&first, key);

		if (!i)
			continue;
		map_set(&first, key, next[i]);
		add_channel(pairing, &in_a->items[i - 1], outlet, like == LIKE_IN_NAME);
	}
	map_deinit(&first);
}

channel_list channels_pair(const struct pair *pair, const struct activity activities[SIDES])
{
	struct pairing pairing = { .pair = pair, .activities = activities };

	path_rules_init(&pairing.rules);
	for (enum likeness like = 0; like < LIKENESSES; like++)
		pair_outlets(&pairing, like);
	vec_each(outlet, &activities[SIDE_B].outlets)
		if (is_wanted(&pairing, SIDE_B, outlet))
			add_channel(&pairing, NULL, outlet, false);
	vec_each(outlet, &activities[SIDE_A].outlets)
		if (is_wanted(&pairing, SIDE_A, outlet))
			add_channel(&pairing, outlet, NULL, false);
	path_rules_deinit(&pairing.rules);
	map_deinit(&pairing.paired);
	return pairing.channels;
}

void channels_free(channel_list *channels)
{
	vec_each(channel, channels)
		for (enum side side = 0; side < SIDES; side++)
			vec_free(&channel->sides[side].bytes);
	vec_free(channels);
}
