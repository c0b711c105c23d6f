/* Finds output that has the same lines in both runs, which threads or processes gave in another
 * order. */
#include "replayer/cause/race/file_calls.h"
#include "replayer/cause/race/private.h"

#include <stdlib.h>
#include <string.h>

enum {
	SLICE_BUDGET = 6000000
};

static struct memory_access writer_of(const struct run *run, struct moment moment)
{
	turn_list turns = turns_read(run, census_image(&run->images, moment.image));
	const struct memory_access writer = { moment, turn_at(&turns, moment)->thread };

	vec_free(&turns);
	return writer;
}

/* The thread or process that put the bytes in the buffer or the pipe that another emptied. */
static struct memory_access author_of(const struct run *run, const struct destination *at)
{
	const struct seed seed = { at->moment, SEED_MEMORY, .address = at->address, .size = 1 };
	const struct slice_request request = { .timeline = run->flow.timeline,
					       .inputs = run->inputs,
					       .seeds = &seed,
					       .seed_count = 1,
					       .budget = SLICE_BUDGET };
	turn_list turns = turns_read(run, census_image(&run->images, at->moment.image));
	struct memory_access author = { at->moment, turn_at(&turns, at->moment)->thread };
	struct slice slice;

	slice_follow(&request, &slice);
	vec_each(node, &slice.nodes)
		if (node->moment.image != at->moment.image ||
		    turn_at(&turns, node->moment)->thread != author.thread) {
			author = writer_of(run, node->moment);
			break;
		}
	slice_deinit(&slice);
	vec_free(&turns);
	return author;
}

/* Processes that are started one after the other have the order that their parent gave them. */
static bool may_overlap(const struct run *run, struct moment first, uint32_t other)
{
	struct file_calls calls;

	if (first.image == other)
		return true;
	file_calls_init(&calls, run);

	const bool is_ordered = file_calls_precede(&calls, first, moment_start(other)) ||
				file_calls_precede(&calls, moment_end(other), first);

	file_calls_deinit(&calls);
	return !is_ordered;
}

bool find_mixed_output(struct pair *pair, const struct sign *sign, struct race *race)
{
	struct memory_access authors[SIDES];
	const char *usual = NULL;

	if (!sign->has_moved || !sign->is_in[SIDE_A] || !sign->is_in[SIDE_B])
		return false;
	for (int looks_back = 0; looks_back <= 1 && !usual; looks_back++) {
		for (enum side side = 0; side < SIDES; side++)
			authors[side] =
				looks_back ? author_of(&pair->runs[side], &sign->at[side])
					   : writer_of(&pair->runs[side], sign->at[side].moment);
		usual = pair_twin_thread(pair, SIDE_A, authors[SIDE_A].moment.image,
					 authors[SIDE_A].thread);
		if (usual && !strcmp(usual, authors[SIDE_B].thread))
			usual = NULL;
	}

	const struct census_image *twin = pair_twin(pair, SIDE_A, authors[SIDE_A].moment.image);

	if (!usual || !may_overlap(&pair->runs[SIDE_B], authors[SIDE_B].moment, twin->number))
		return false;
	for (enum side side = 0; side < SIDES; side++) {
		struct step *step = tell_place(race, &pair->runs[side], authors[side].moment);

		step->side = side;
		step->values[side] = xstrdup("writes first");
		tell_order(race, side, authors[side].thread, "writes first");
	}
	vec_push(&race->threads, xstrdup(usual));
	tell_title(race, twin->number == authors[SIDE_B].moment.image ? "threads" : "processes",
		   sign->channel);
	race->is_traced = true;
	return true;
}
