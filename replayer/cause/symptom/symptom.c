/* Chooses the symptom among the runs' endings, their output and their work. */
#include "common/base/text.h"
#include "replayer/cause/symptom/private.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
	WORK_FACTOR = 2,
	NOISE_SIGNS_MAX = 2,
};

static const char *const kind_names[] = {
	[SYMPTOM_SIGNAL] = "signal", [SYMPTOM_EXCEPTION] = "exception", [SYMPTOM_HANG] = "hang",
	[SYMPTOM_STATUS] = "status", [SYMPTOM_OUTPUT] = "output",	[SYMPTOM_WORK] = "work",
};

static void sign_deinit(struct sign *sign)
{
	free(sign->channel);
	for (enum side side = 0; side < SIDES; side++) {
		destination_deinit(&sign->at[side]);
		free(sign->texts[side]);
	}
}

static uint64_t ticks_of(const struct census_image *image)
{
	return image ? image->last_tick - MIN(image->first_tick, image->last_tick) : 0;
}

static void take_work(const struct pair *pair, struct symptom *symptom)
{
	struct sign sign = { SIGN_WORK, .is_in[SIDE_B] = true };
	uint64_t most = 0;

	vec_each(image, &pair->runs[SIDE_B].images) {
		const struct census_image *twin = pair_twin(pair, SIDE_B, image->number);

		if (ticks_of(image) <= ticks_of(twin) + most)
			continue;
		most = ticks_of(image) - ticks_of(twin);
		sign.is_in[SIDE_A] = twin;
		sign.at[SIDE_A].moment = moment_end(twin ? twin->number : 0);
		sign.at[SIDE_B].moment = moment_end(image->number);
	}
	symptom->kind = SYMPTOM_WORK;
	symptom->summary =
		xasprintf("B did %.1f times the work of A",
			  (double)symptom->ticks[SIDE_B] / (double)symptom->ticks[SIDE_A]);
	vec_push(&symptom->signs, sign);
}

const struct sign *signs_first_real(const sign_list *signs)
{
	vec_each(sign, signs)
		if (!sign->is_noise)
			return sign;
	return NULL;
}

static void take_output(struct symptom *symptom, const struct sign *sign)
{
	symptom->kind = SYMPTOM_OUTPUT;
	symptom->summary = xasprintf(
		"%s differs at line %" PRIu64 "%s", sign->channel, sign->line,
		sign->is_noise ? ", only as a time, a pid or a temporary name would" : "");
}

/* Takes over the signs. Noise comes last. */
static void append_output(struct symptom *symptom, sign_list *signs)
{
	size_t noise = 0;

	vec_each(sign, signs)
		if (!sign->is_noise)
			vec_push(&symptom->signs, *sign);
	vec_each(sign, signs)
		if (sign->is_noise && !sign->is_passing && noise++ < NOISE_SIGNS_MAX)
			vec_push(&symptom->signs, *sign);
		else if (sign->is_noise)
			sign_deinit(sign);
	vec_free(signs);
}

static void compare_role(struct pair *pair, const struct activity activities[SIDES],
			 channel_list *channels, enum channel_role role, bool is_aside,
			 sign_list *signs)
{
	channels_load(pair, channels, role, is_aside);
	if (!pair_failure(pair))
		output_compare(pair, activities, channels, role, signs);
}

static void choose(struct pair *pair, const struct activity activities[SIDES],
		   struct symptom *symptom)
{
	channel_list channels = channels_pair(pair, activities);
	const uint64_t *ticks = symptom->ticks;
	sign_list output = { 0 };

	compare_role(pair, activities, &channels, CHANNEL_PRINTED, false, &output);
	endings_compare(pair, activities, &output, symptom);
	compare_role(pair, activities, &channels, CHANNEL_KEPT,
		     symptom->kind || signs_first_real(&output), &output);
	if (!symptom->kind && signs_first_real(&output))
		take_output(symptom, signs_first_real(&output));
	if (!symptom->kind && ticks[SIDE_A] && ticks[SIDE_B] / WORK_FACTOR >= ticks[SIDE_A])
		take_work(pair, symptom);
	if (symptom->kind && pair->runs[SIDE_B].images.count > 1)
		compare_role(pair, activities, &channels, CHANNEL_PASSING, true, &output);
	if (!symptom->kind && output.count)
		take_output(symptom, output.items);
	vec_each(channel, &channels)
		if (!symptom->summary && !symptom->kind && channel->role != CHANNEL_PASSING &&
		    (written_is_cut(&channel->sides[SIDE_A]) ||
		     written_is_cut(&channel->sides[SIDE_B])))
			symptom->summary = xasprintf("too much was written to compare all of %s",
						     channel->name);
	append_output(symptom, &output);
	channels_free(&channels);
}

bool symptom_find(struct pair *pair, struct symptom *symptom)
{
	struct activity activities[SIDES];

	*symptom = (struct symptom){ 0 };
	for (enum side side = 0; side < SIDES; side++) {
		activity_init(&activities[side], &pair->runs[side]);
		vec_each(image, &pair->runs[side].images)
			symptom->ticks[side] += ticks_of(image);
	}
	choose(pair, activities, symptom);
	for (enum side side = 0; side < SIDES; side++)
		activity_deinit(&activities[side]);
	return !pair_failure(pair);
}

void symptom_deinit(struct symptom *symptom)
{
	vec_each(sign, &symptom->signs)
		sign_deinit(sign);
	vec_free(&symptom->signs);
	free(symptom->endings[SIDE_A]);
	free(symptom->endings[SIDE_B]);
	free(symptom->summary);
}

/* NULL, which is JSON's null, for a run that lacks the line. */
static struct json_object *side_json(const struct symptom *symptom, enum side side)
{
	if (symptom->kind == SYMPTOM_WORK)
		return json_object_new_uint64(symptom->ticks[side]);

	const char *text = symptom->kind == SYMPTOM_OUTPUT && symptom->signs.count
				   ? symptom->signs.items->texts[side]
				   : symptom->endings[side];

	return text ? text_to_json(text) : NULL;
}

struct json_object *symptom_json(const struct symptom *symptom)
{
	if (!symptom->kind)
		return NULL;

	struct json_object *object = json_object_new_object();
	const struct sign *sign = symptom->signs.count ? symptom->signs.items : NULL;

	json_add_text(object, "kind", kind_names[symptom->kind]);
	for (enum side side = 0; side < SIDES; side++)
		json_object_object_add(object, side == SIDE_A ? "a" : "b",
				       side_json(symptom, side));
	if (sign && sign->kind == SIGN_BYTES && symptom->kind == SYMPTOM_OUTPUT) {
		json_add_text(object, "channel", sign->channel);
		json_object_object_add(object, "line", json_object_new_uint64(sign->line));
	}
	if (sign)
		json_add_text(object, "failure", sign->at[SIDE_B].failure);
	if (sign && sign->is_in[SIDE_B])
		json_add_text(object, "moment", moment_text(sign->at[SIDE_B].moment).text);
	return object;
}
