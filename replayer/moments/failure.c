/* Finds the moment `failure`, in the process where the failure began. */
#include "common/base/names.h"
#include "replayer/moments/search.h"

#include <signal.h>

/* From the least to the most likely to be what the user means. */
enum gravity {
	GRAVITY_NONE,
	GRAVITY_STATUS,
	GRAVITY_KILLED, /* by a signal from outside */
	GRAVITY_CRASHED,
};

static enum gravity gravity_of(const struct census_image *image, bool is_main)
{
	if (image->exit.kind != EXIT_SIGNAL)
		return image->exit.kind == EXIT_STATUS && image->exit.code ? GRAVITY_STATUS
									   : GRAVITY_NONE;
	if (image->has_faulted || image->exit.code == SIGABRT || image->exit.code == SIGSEGV)
		return GRAVITY_CRASHED;
	/* Programs end their own helpers with signals. */
	return is_main ? GRAVITY_KILLED : GRAVITY_NONE;
}

/* A shell or a test runner that fails mostly passes on the crash of a child. */
const struct census_image *census_failed(const census *images)
{
	const struct census_image *main = census_main(images), *worst = main;
	enum gravity most = gravity_of(main, true);

	if (most == GRAVITY_CRASHED)
		return main;
	vec_each(image, images) {
		const enum gravity gravity = gravity_of(image, false);

		if (gravity == GRAVITY_CRASHED) {
			worst = image;
			most = gravity;
		}
	}
	return most == GRAVITY_NONE ? NULL : worst;
}

/* A branch to where there is no code never arrives, so it has no tick, and the address of its fault
 * is no moment. The branch stands for it. */
static struct moment place_fault(struct replay *replay, struct moment fault)
{
	struct moment last = { fault.image, fault.points, fault.ticks, 0 };
	enum replay_arrival arrival = replay_go_to(replay, last);

	if (arrival != ARRIVED || space_area_at(replay_view(replay)->space, GUEST(fault.pc)))
		return fault;
	for (; arrival == ARRIVED && (!last.pc || last.pc != fault.pc);
	     arrival = replay_step(replay)) {
		const struct moment now = replay_now(replay);

		if (now.ticks != fault.ticks || now.points != fault.points)
			break;
		last = now;
	}
	return last;
}

static bool take_signal(const struct search *search, const struct census_image *image)
{
	*search->found =
		(struct destination){ .moment = image->has_faulted
							? place_fault(search->replay, image->fault)
							: moment_end(image->number),
				      .kind = WHERE_SIGNAL,
				      .failure = xstrdup(signal_name(image->exit.code).text) };
	return true;
}

/* The last program of the last process that the image started, if that failed; else NULL. */
static const struct census_image *failed_child(const census *images,
					       const struct census_image *image)
{
	const struct census_image *child = NULL;

	vec_each(other, images)
		if (other > image && other->parent == image->number)
			child = other;
	while (child && child->becomes > child->number)
		child = census_image(images, child->becomes);
	return child && gravity_of(child, false) == GRAVITY_STATUS ? child : NULL;
}

/* A shell or make passes on the status of the last command that it ran. */
static bool explain_status(const struct search *search, const struct census_image *image)
{
	for (; image && !failure_is_set(search->failure);
	     image = search->image ? NULL : failed_child(search->images, image))
		if (find_exception(search, image))
			return true;
	return false;
}

bool find_failure(const struct search *search)
{
	const struct census_image *image =
		search->image ? search->image : census_failed(search->images);

	if (!image)
		return false;
	if (image->exit.kind != EXIT_SIGNAL)
		return gravity_of(image, true) == GRAVITY_STATUS && explain_status(search, image);
	/* After a KeyboardInterrupt, Python sends itself the signal again. */
	return (image->exit.code == SIGINT && find_exception(search, image)) ||
	       (!failure_is_set(search->failure) && take_signal(search, image));
}

bool where_find_failure_in(struct replay *replay, const census *images,
			   const struct census_image *image, struct destination *found,
			   struct failure *failure)
{
	*found = (struct destination){ .moment = moment_end(image->number) };
	return find_failure(&(struct search){ replay, images, NULL, image, found, failure });
}
