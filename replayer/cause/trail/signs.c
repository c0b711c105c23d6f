/* The first leads: the values that a symptom is about, and what led one run alone to it. */
#include "common/base/names.h"
#include "common/base/text.h"
#include "replayer/cause/trail/private.h"
#include "replayer/flow/seeds/seeds.h"

#include <string.h>

enum {
	SIGNS_FOLLOWED = 5,
	CHILDREN_FOLLOWED = 4,
};

bool signs_find_birth(const struct trail *trail, enum side side, uint32_t image,
		      struct moment *birth)
{
	const struct run *run = &trail->pair->runs[side];

	for (const struct census_image *child = census_image(&run->images, image);
	     child && child->parent != child->number;
	     child = census_image(&run->images, child->parent)) {
		const struct census_image *parent = census_image(&run->images, child->parent);

		if (!parent || !pair_twin(trail->pair, side, parent->number))
			continue;
		if (inputs_fork_moment(run->inputs, child->number, birth))
			return true;
		*birth = (struct moment){ parent->number, .ticks = parent->last_tick };
		vec_each(thread, &parent->threads)
			if (thread->is_own_process && child->threads.count &&
			    strcmp(thread->id, child->threads.items[0].id) == 0)
				*birth = thread->first;
		return true;
	}
	return false;
}

/* Returns whether only this run came to the moment. */
static bool follow_arrival(struct trail *trail, enum side side, struct moment moment, uint32_t link)
{
	const bool is_orphan = !pair_twin(trail->pair, side, moment.image);

	if (is_orphan && !signs_find_birth(trail, side, moment.image, &moment))
		return false;

	const struct kin kin = courses_find(trail->courses, side, moment);
	const unsigned doubt = trail->links.items[link].doubt;

	if (kin.kinship == KIN_ALONE)
		trail_follow_detour(trail, kin.tracks, &kin.detour, link);
	else if (kin.kinship == KIN_TWIN && kin.tracks->of[side]->course->is_python)
		vec_push(&trail->questions, (struct question){ side, moment, link, doubt, true });
	return is_orphan || kin.kinship == KIN_ALONE;
}

/* A value that both runs have at one instruction may differ by what only the other has done. */
static void lead_twin(struct trail *trail, enum side side, struct seed seed, uint32_t link)
{
	const struct kin kin = courses_find(trail->courses, side, seed.moment);

	if (seed_is_of_instruction(seed.kind) &&
	    kin_same_instruction(&kin, side, seed.moment, &seed.moment))
		trail_lead(trail, other_side(side), seed, link, 0);
}

static void follow_destination(struct trail *trail, enum side side, const struct destination *at,
			       uint32_t link)
{
	struct failure ignored = { 0 };
	struct subject subject;

	subject_find(&trail->pair->runs[side].flow, at, NULL, &subject, &ignored);
	if (subject.moment.pc) {
		const bool is_alone = follow_arrival(trail, side, subject.moment, link);
		const bool is_fault = at->kind == WHERE_SIGNAL;

		vec_each(seed, &subject.seeds) {
			trail_lead(trail, side, *seed, link,
				   seed->kind == SEED_OBJECT ? DOUBT_ANY_VARIABLE
				   : is_alone && !is_fault   ? DOUBT_ALONE
							     : 0);
			lead_twin(trail, side, *seed, link);
		}
	}
	clues_meet_variable(
		(struct reach){ trail, side, trail->links.items[link].doubt, .link.from = link },
		subject.missing_variable);
	subject_deinit(&subject);
	failure_deinit(&ignored);
}

static const struct census_image *last_program(const census *images,
					       const struct census_image *image)
{
	while (image && image->becomes && census_image(images, image->becomes))
		image = census_image(images, image->becomes);
	return image;
}

static bool is_child_of(const census *images, const struct census_image *image, uint32_t parent)
{
	const struct census_image *before = census_image(images, image->parent);

	return image->number != parent && image->parent == parent && before &&
	       before->becomes != image->number;
}

static void follow_end(struct trail *trail, enum side side, const struct census_image *image,
		       uint32_t link)
{
	struct destination at = { .moment = moment_end(image->number) };

	if (image->has_faulted)
		at = (struct destination){ image->fault, WHERE_SIGNAL,
					   .failure = xstrdup(signal_name(image->exit.code).text) };
	follow_destination(trail, side, &at, link);
	destination_deinit(&at);
}

void signs_follow_children(struct trail *trail, enum side side, uint32_t image, uint32_t link)
{
	const census *images = &trail->pair->runs[side].images;
	size_t followed = 0;

	for (size_t i = images->count; i-- && followed < CHILDREN_FOLLOWED;) {
		const struct census_image *child = last_program(images, &images->items[i]);
		const struct census_image *twin = pair_twin(trail->pair, side, child->number);

		if (!is_child_of(images, &images->items[i], image) ||
		    (twin ? twin->exit.kind == child->exit.kind &&
				     twin->exit.code == child->exit.code
			  : !child->exit.code))
			continue;
		followed++;
		follow_end(trail, side, child, link);
		if (twin)
			follow_end(trail, other_side(side), twin, link);
	}
}

/* The good run's status seldom tells more than B's, and it may have run for much longer. */
static bool is_plain_success(const struct trail *trail, const struct sign *sign, enum side side)
{
	return side == SIDE_A && sign->kind == SIGN_EXIT && sign->is_in[SIDE_B] &&
	       trail->effort < EFFORT_ADDRESSES;
}

static void follow_sign(struct trail *trail, const struct sign *sign, unsigned doubt)
{
	const enum side shown = sign->is_in[SIDE_B] ? SIDE_B : SIDE_A;
	struct trail_link link = { LINK_SIGN,	  NO_LINK,
				   doubt,	  .is_of_further_sign = doubt,
				   .side = shown, .moment = sign->at[shown].moment };

	for (enum side side = 0; side < SIDES; side++) {
		const char *text = sign->kind == SIGN_BYTES ? sign->texts[side]
				   : sign->kind == SIGN_WAIT && sign->is_in[side]
					   ? "waits"
					   : sign->at[side].failure;

		link.values[side] = text_copy(text);
	}
	link.name = text_copy(sign->channel);

	const uint32_t number = trail_link(trail, link);

	/* B is first, so that the courses are chosen around where it went wrong. */
	for (enum side side = SIDES; side--;)
		if (sign->is_in[side] && !is_plain_success(trail, sign, side))
			follow_destination(trail, side, &sign->at[side], number);
}

/* A status or a wait says little, so the next sign is as telling. */
static bool is_followed(const struct trail *trail, size_t index)
{
	const struct sign *signs = trail->symptom->signs.items;

	if (signs[index].kind == SIGN_WORK || (signs[index].is_noise && !signs[0].is_noise))
		return false;
	return !index || trail->effort == EFFORT_ADDRESSES ||
	       (index == 1 && (signs[0].kind == SIGN_EXIT || signs[0].kind == SIGN_WAIT));
}

void signs_start(struct trail *trail)
{
	const struct symptom *symptom = trail->symptom;
	const struct trail_link start = { LINK_START, .from = NO_LINK };
	struct trail_link loose = start;

	loose.doubt = DOUBT_LOOSE;
	loose.is_loose = true;
	if (symptom->kind == SYMPTOM_NONE) {
		partings_start(trail, start, false);
		return;
	}
	if (trail->effort == EFFORT_LOOSE || symptom->kind == SYMPTOM_HANG)
		partings_start(trail, loose, false);
	if (trail->effort == EFFORT_LOOSE)
		return;
	if (symptom->kind == SYMPTOM_WORK ||
	    (symptom->kind == SYMPTOM_HANG && symptom->ticks[SIDE_B] / 2 > symptom->ticks[SIDE_A]))
		partings_start(trail, start, true);
	for (size_t i = 0; i < MIN(symptom->signs.count, SIGNS_FOLLOWED); i++)
		if (is_followed(trail, i))
			follow_sign(trail, &symptom->signs.items[i], i ? DOUBT_FURTHER_SIGN : 0);
}
