/* Compares how two runs ended, and finds the process in which B's failure began. */
#include "common/base/names.h"
#include "replayer/cause/symptom/private.h"
#include "replayer/flow/why.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum {
	CHAIN_SEARCHED = 3, /* of the images that pass a failure on, besides the command's own */
	WAITERS_MAX = 8,
};

/* How one image ended. */
struct ending {
	const struct census_image *image;
	enum symptom_kind kind; /* SYMPTOM_NONE if it succeeded */
	struct destination at;	/* of a signal or an exception; else its `failure` is NULL */
	const struct interruption *interruption;
};

struct judging {
	struct pair *pair;
	const struct activity *activities;
	struct symptom *symptom;
	VEC(struct ending) chain; /* from B's command down to where the failure began */
};

static bool has_failed(const struct census_image *image)
{
	return !image->becomes && (image->exit.kind != EXIT_STATUS || image->exit.code);
}

static bool ends_alike(const struct census_image *image, const struct census_image *twin)
{
	return twin && image->exit.kind == twin->exit.kind && image->exit.code == twin->exit.code;
}

static bool has_crashed(const struct census_image *image)
{
	return image->exit.kind == EXIT_SIGNAL &&
	       (image->has_faulted || image->exit.code == SIGABRT || image->exit.code == SIGSEGV);
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static struct ending ending_of(const struct judging *judging, enum side side,
			       const struct census_image *image)
{
	struct run *run = &judging->pair->runs[side];
	struct ending ending = { .image = image };

	if (!has_failed(image))
		return ending;
	if (!has_crashed(image))
		ending.interruption =
			activity_interruption(&judging->activities[side], image->number);
	if (ending.interruption) {
		ending.kind = SYMPTOM_HANG;
		return ending;
	}
	why_find_failure_in(run->replay, &run->images, image, &ending.at, &run->failure);
	if (ending.at.kind == WHERE_SIGNAL)
		ending.kind = SYMPTOM_SIGNAL;
	else if (ending.at.failure && !starts_with(ending.at.failure, "SystemExit"))
		ending.kind = SYMPTOM_EXCEPTION;
	else
		ending.kind = SYMPTOM_STATUS;
	return ending;
}

/* The image that started this one's process, and not the one that it was before an exec. */
static bool is_child_of(const census *images, const struct census_image *image,
			const struct census_image *parent)
{
	for (const struct census_image *before; image->parent < image->number; image = before) {
		before = census_image(images, image->parent);
		if (!before || before == parent || before->becomes != image->number)
			return before == parent;
	}
	return false;
}

/* How likely it is that a parent passes on the failure of this image of B; 0 if it is not. */
static unsigned blame_of(const struct judging *judging, const struct census_image *image,
			 const struct census_image *parent)
{
	const struct census_image *twin = pair_twin(judging->pair, SIDE_B, image->number);

	if (!has_failed(image) || ends_alike(image, twin) ||
	    (image->exit.kind == EXIT_SIGNAL && image->exit.code == SIGPIPE))
		return 0;
	if (has_crashed(image))
		return 3;
	return twin ? 2 : ends_alike(image, parent);
}

/* Of children with equal blame it takes the last, as a shell does. */
static const struct census_image *failed_child(const struct judging *judging,
					       const struct census_image *parent)
{
	const census *images = &judging->pair->runs[SIDE_B].images;
	const struct census_image *child = NULL;
	unsigned most = 1;

	vec_each(image, images) {
		const unsigned blame = image > parent ? blame_of(judging, image, parent) : 0;

		if (blame >= most && is_child_of(images, image, parent)) {
			child = image;
			most = blame;
		}
	}
	return child;
}

static void follow_chain(struct judging *judging, const struct census_image *top)
{
	for (const struct census_image *image = top; image; image = failed_child(judging, image))
		vec_push(&judging->chain, (struct ending){ image, .kind = SYMPTOM_STATUS });
	for (size_t i = 0; i < judging->chain.count; i++)
		if (!i || i + CHAIN_SEARCHED >= judging->chain.count)
			judging->chain.items[i] =
				ending_of(judging, SIDE_B, judging->chain.items[i].image);
}

/* A parent that fails may end its children, so their hang counts only if it did not, or if its
 * failure is that they took too long. */
static const struct ending *choose_origin(const struct judging *judging)
{
	const struct ending *origin = vec_last(&judging->chain), *failure = NULL, *hang = NULL;

	vec_each(ending, &judging->chain) {
		if (ending->kind == SYMPTOM_SIGNAL || ending->kind == SYMPTOM_EXCEPTION)
			failure = ending;
		else if (ending->kind == SYMPTOM_HANG)
			hang = ending;
	}
	if (hang && (!failure || strstr(failure->at.failure, "Timeout") ||
		     (failure->kind == SYMPTOM_SIGNAL && !has_crashed(failure->image))))
		return hang;
	return failure ?: origin;
}

static void add_waits(struct symptom *symptom, const struct interruption *interruption)
{
	/* A thread that still ran says more than those that wait, perhaps for it. */
	for (int is_in_call = 0, count = 0; is_in_call <= 1; is_in_call++)
		vec_each(waiter, &interruption->waiters)
			if (waiter->is_in_call == is_in_call && count++ < WAITERS_MAX)
				vec_push(&symptom->signs,
					 (struct sign){ SIGN_WAIT, .is_in[SIDE_B] = true,
							.at[SIDE_B].moment = waiter->moment });
}

static void add_failure(struct symptom *symptom, enum side side, const struct ending *ending)
{
	struct sign sign = { .kind = SIGN_FAILURE };

	sign.is_in[side] = true;
	sign.at[side] = ending->at;
	sign.at[side].failure = xstrdup(ending->at.failure);
	vec_push(&symptom->signs, sign);
}

static void add_signs(const struct judging *judging, const struct ending *ending)
{
	const struct census_image *image = ending->image;
	const struct census_image *twin = pair_twin(judging->pair, SIDE_B, image->number);
	struct sign sign = { SIGN_EXIT, .is_in = { twin && twin->exit.kind == EXIT_STATUS, true },
			     .at[SIDE_B].moment = moment_end(image->number) };

	if (ending->interruption) {
		add_waits(judging->symptom, ending->interruption);
	} else if (ending->at.failure) {
		add_failure(judging->symptom, SIDE_B, ending);
	} else if (image->exit.kind == EXIT_STATUS) {
		sign.at[SIDE_A].moment = moment_end(twin ? twin->number : 0);
		vec_push(&judging->symptom->signs, sign);
	}
}

static char *exit_text(const struct census_image *image)
{
	if (image->exit.kind == EXIT_STATUS)
		return xasprintf("exit status %d", image->exit.code);
	return xstrdup(image->exit.kind == EXIT_SIGNAL ? signal_name(image->exit.code).text
						       : "no end in the trace");
}

/* " at app.py:8", " in cc1", both, or nothing. */
static char *place_text(const struct run *run, struct moment moment)
{
	const bool is_main = moment.image == census_main(&run->images)->number;
	struct flow_site site = { 0 };
	const char *src = site_at(&run->flow, moment, &site) ? site.src : NULL;
	const char *slash = src ? strrchr(src, '/') : NULL;
	char *text = xasprintf("%s%s%s%s", src ? " at " : "", slash ? slash + 1 : src ?: "",
			       is_main ? "" : " in ", is_main ? "" : run_program(run, moment.image));

	site_deinit(&site);
	return text;
}

static char *ending_text(const struct run *run, const struct ending *ending, struct moment moment)
{
	if (ending->kind == SYMPTOM_NONE || ending->kind == SYMPTOM_STATUS)
		return exit_text(census_main(&run->images));

	AUTO_FREE char *place = place_text(run, moment);
	const char *failure = ending->at.failure;

	if (!ending->interruption)
		return xasprintf("%.*s%s", (int)strcspn(failure, ":\n"), failure, place);
	if (!ending->interruption->signal)
		return xasprintf("hung%s until the trace ends", place);
	return xasprintf("hung%s until %s", place, signal_name(ending->interruption->signal).text);
}

/* A run may pass over a child's failure, which is then the symptom only if it is a crash. */
static const struct census_image *find_crash(const struct pair *pair)
{
	vec_each(image, &pair->runs[SIDE_B].images)
		if (has_crashed(image) &&
		    !ends_alike(image, pair_twin(pair, SIDE_B, image->number)))
			return image;
	return NULL;
}

/* The last image that failed only in B, and printed to standard error as a traceback would. */
static const struct census_image *find_complaint(const struct judging *judging)
{
	const write_list *writes = &judging->activities[SIDE_B].outlets.items[OUTLET_STDERR].writes;

	for (size_t i = writes->count; i--;) {
		const struct census_image *image = census_image(&judging->pair->runs[SIDE_B].images,
								writes->items[i].moment.image);

		if (has_failed(image) &&
		    !ends_alike(image, pair_twin(judging->pair, SIDE_B, image->number)))
			return image;
	}
	return NULL;
}

static bool fail_alike(const struct ending *in_a, const struct ending *in_b)
{
	return in_a->kind == in_b->kind &&
	       (in_b->kind != SYMPTOM_EXCEPTION || !strcmp(in_a->at.failure, in_b->at.failure));
}

static void take_chain(struct judging *judging, const struct ending *origin)
{
	struct symptom *symptom = judging->symptom;
	const struct run *run = &judging->pair->runs[SIDE_B];

	symptom->kind = origin->kind ?: SYMPTOM_STATUS;
	add_signs(judging, origin);
	if (symptom->signs.count) {
		free(symptom->endings[SIDE_B]);
		symptom->endings[SIDE_B] =
			ending_text(run, origin, symptom->signs.items->at[SIDE_B].moment);
	}
	if (origin->kind == SYMPTOM_STATUS && origin != judging->chain.items)
		symptom->summary = xasprintf("%s ended with exit status %d",
					     run_program(run, origin->image->number),
					     origin->image->exit.code);
	/* A parent that only passes a status on has nothing to add. */
	for (size_t i = judging->chain.count; i--;) {
		const struct ending *ending = &judging->chain.items[i];

		if (ending != origin && (ending > origin || ending->kind != SYMPTOM_STATUS))
			add_signs(judging, ending);
	}
}

static void judge(struct judging *judging, const struct census_image *top, bool is_main_alike)
{
	struct run *run = &judging->pair->runs[SIDE_A];
	struct ending in_a = ending_of(judging, SIDE_A, census_main(&run->images));

	follow_chain(judging, top);

	const struct ending *origin = choose_origin(judging);
	const bool is_of_main = origin->image == census_main(&judging->pair->runs[SIDE_B].images);

	if (in_a.at.failure) {
		free(judging->symptom->endings[SIDE_A]);
		judging->symptom->endings[SIDE_A] = ending_text(run, &in_a, in_a.at.moment);
	}
	if (!is_main_alike ||
	    (origin->kind != SYMPTOM_STATUS && !(is_of_main && fail_alike(&in_a, origin))))
		take_chain(judging, origin);
	if (judging->symptom->kind && in_a.at.failure)
		add_failure(judging->symptom, SIDE_A, &in_a);
	destination_deinit(&in_a.at);
}

/* Python reports an exception that ends a thread, and goes on. */
static void take_thread_ending(struct judging *judging, const sign_list *printed)
{
	struct run *run = &judging->pair->runs[SIDE_B];
	struct symptom *symptom = judging->symptom;
	struct ending ending = { .kind = SYMPTOM_EXCEPTION };

	vec_each(sign, printed)
		if (!ending.at.failure && !sign->is_noise && sign->is_in[SIDE_B] &&
		    starts_with(sign->texts[SIDE_B], "Exception in thread "))
			where_find_escape_before(run->replay, &run->images, sign->at[SIDE_B].moment,
						 &ending.at, &run->failure);
	if (!ending.at.failure)
		return;
	add_failure(symptom, SIDE_B, &ending);
	if (!symptom->kind) {
		symptom->kind = SYMPTOM_EXCEPTION;
		free(symptom->endings[SIDE_B]);
		symptom->endings[SIDE_B] = ending_text(run, &ending, ending.at.moment);
	}
	destination_deinit(&ending.at);
}

void endings_compare(struct pair *pair, const struct activity activities[SIDES],
		     const sign_list *printed, struct symptom *symptom)
{
	const struct census_image *in_a = census_main(&pair->runs[SIDE_A].images);
	const struct census_image *in_b = census_main(&pair->runs[SIDE_B].images);
	const bool is_alike = ends_alike(in_b, in_a);
	struct judging judging = { pair, activities, .symptom = symptom };
	const struct census_image *top = is_alike ? find_crash(pair) : in_b;

	symptom->endings[SIDE_A] = exit_text(in_a);
	symptom->endings[SIDE_B] = exit_text(in_b);
	if (!top && signs_first_real(printed))
		top = has_failed(in_b) ? in_b : find_complaint(&judging);
	if (top)
		judge(&judging, top, is_alike);
	take_thread_ending(&judging, printed);
	vec_each(ending, &judging.chain)
		destination_deinit(&ending->at);
	vec_free(&judging.chain);
}
