/* Opens two traces, and pairs their images. */
#include "replayer/cause/pair.h"
#include "common/base/hash.h"

#include <string.h>

static const char *program_of(const struct census_image *image)
{
	const char *path = image && image->command.count ? image->command.items[0] : "";
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const char *run_program(const struct run *run, uint32_t image)
{
	return program_of(census_image(&run->images, image));
}

static bool run_open(struct run *run, const char *trace)
{
	run->trace = trace;
	run->replay = replay_open(trace, &run->failure);
	if (!run->replay)
		return false;
	run->images = census_take(run->replay);
	run->inputs = inputs_open(run->replay, &run->images);
	run->flow = (struct flow_run){ .timeline = timeline_open(run->replay, &run->failure),
				       .inputs = run->inputs,
				       .texts = source_texts_open(trace) };
	return !failure_is_set(&run->failure);
}

static void run_close(struct run *run)
{
	if (run->replay) {
		source_texts_close(run->flow.texts);
		timeline_close(run->flow.timeline);
		inputs_close(run->inputs);
		census_free(&run->images);
		replay_close(run->replay);
	}
	failure_deinit(&run->failure);
}

/* What two images must share to be twins, from the most to the least. */
enum likeness {
	LIKE_IN_THREAD_AND_COMMAND,
	LIKE_IN_COMMAND, /* one run started a child more, which moved the ids of the rest */
	LIKE_IN_THREAD_AND_PROGRAM,
	LIKE_IN_PROGRAM,
	LIKE_IN_THREAD, /* the program has another name */
	LIKENESSES,
};

static uint64_t hash_text(uint64_t hash, const char *text)
{
	return hash_64(text, strlen(text), hash);
}

static uint64_t key_of(const census *images, const struct census_image *image, enum likeness like)
{
	uint64_t key = image->is_fork;

	if (like != LIKE_IN_COMMAND && like != LIKE_IN_PROGRAM && image->threads.count)
		key = hash_text(key, image->threads.items[0].id);
	if (like == LIKE_IN_THREAD)
		return key | 1;
	/* A fork is known by what it becomes. */
	if (image->is_fork && image->becomes && census_image(images, image->becomes))
		image = census_image(images, image->becomes);
	key = hash_text(key, program_of(image));
	for (size_t i = 1; like <= LIKE_IN_COMMAND && i < image->command.count; i++)
		key = hash_text(key, image->command.items[i]);
	return key | 1;
}

/* Among images that have no twin yet, pairs the Nth of A with the Nth of B that is like it. */
static void pair_images(struct pair *pair, enum likeness like)
{
	const census *in_a = &pair->runs[SIDE_A].images, *in_b = &pair->runs[SIDE_B].images;
	AUTO_FREE uint64_t *next = xcalloc(in_a->count + 1, sizeof *next);
	struct map first = { 0 };

	for (size_t i = in_a->count; i; i--) {
		const struct census_image *image = &in_a->items[i - 1];
		const uint64_t key = key_of(in_a, image, like);

		if (pair_twin(pair, SIDE_A, image->number))
			continue;
		next[i] = map_get(&first, key);
		map_set(&first, key, i);
	}
	vec_each(image, in_b) {
		const uint64_t key = key_of(in_b, image, like), i = map_get(&first, key);

		if (!i || pair_twin(pair, SIDE_B, image->number))
			continue;
		map_set(&first, key, next[i]);
		map_set(&pair->twins[SIDE_A], in_a->items[i - 1].number + 1, image->number + 1);
		map_set(&pair->twins[SIDE_B], image->number + 1, in_a->items[i - 1].number + 1);
	}
	map_deinit(&first);
}

bool pair_open(struct pair *pair, const char *const traces[SIDES])
{
	*pair = (struct pair){ 0 };
	for (enum side side = 0; side < SIDES; side++)
		if (!run_open(&pair->runs[side], traces[side]))
			return false;
	for (enum likeness like = 0; like < LIKENESSES; like++)
		pair_images(pair, like);
	return true;
}

void pair_close(struct pair *pair)
{
	for (enum side side = 0; side < SIDES; side++) {
		run_close(&pair->runs[side]);
		map_deinit(&pair->twins[side]);
	}
}

const char *pair_failure(const struct pair *pair)
{
	const char *in_a = pair->runs[SIDE_A].failure.message;

	return in_a ? in_a : pair->runs[SIDE_B].failure.message;
}

const struct census_image *pair_twin(const struct pair *pair, enum side side, uint32_t image)
{
	const uint64_t twin = map_get(&pair->twins[side], (uint64_t)image + 1);

	return twin ? census_image(&pair->runs[other_side(side)].images, (uint32_t)(twin - 1))
		    : NULL;
}

const char *pair_twin_thread(const struct pair *pair, enum side side, uint32_t image,
			     const char *thread)
{
	const struct census_image *own = census_image(&pair->runs[side].images, image);
	const struct census_image *twin = pair_twin(pair, side, image);

	if (!own || !twin || !own->threads.count || !twin->threads.count)
		return NULL;
	/* An id gives a thread's descent, so twins differ only in their processes' part of it. */
	const char *own_first = own->threads.items[0].id, *twin_first = twin->threads.items[0].id;

	if (strncmp(thread, own_first, strlen(own_first)) != 0)
		return NULL;
	vec_each(other, &twin->threads)
		if (strncmp(other->id, twin_first, strlen(twin_first)) == 0 &&
		    strcmp(other->id + strlen(twin_first), thread + strlen(own_first)) == 0)
			return other->id;
	return NULL;
}
