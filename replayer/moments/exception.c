/* Finds the raise of the exception that made a Python process fail. */
#include "replayer/moments/raises.h"
#include "replayer/state/python_process.h"

#include <string.h>

enum {
	GROWTH = 4 /* of the number of stretches, from one try to the next */
};

/* Costs a plain replay of the last stretch, which spares other programs the search. */
static bool has_python(const struct search *search, const struct census_image *image)
{
	const struct replay_observer observer = { .reads_modules = true };
	struct python_process python;

	replay_observe(search->replay, &observer);

	const bool is_found =
		replay_go_to(search->replay, moment_end(image->number)) != ARRIVAL_FAILED &&
		python_process_find(&python, NULL, replay_view(search->replay)->space);

	replay_observe(search->replay, NULL);
	return is_found;
}

/* The checkpoint that so many of the image's stretches follow. If it has fewer, this is the one at
 * which it begins, or else NULL; `*is_whole` says so. */
static const struct manifest_checkpoint *checkpoint_before(const struct search *search,
							   const struct census_image *image,
							   size_t stretches, bool *is_whole)
{
	const struct manifest *manifest = replay_manifest(search->replay);

	*is_whole = true;
	for (size_t i = manifest->checkpoints.count; i--;) {
		const struct manifest_checkpoint *from = &manifest->checkpoints.items[i];

		if (from->image != image->number)
			continue;
		*is_whole = from->stream == image->stream;
		if (*is_whole || !--stretches)
			return from;
	}
	*is_whole = true;
	return NULL;
}

static struct raises find_ending(const struct search *search, const struct census_image *image)
{
	for (size_t stretches = 1;; stretches *= GROWTH) {
		bool is_whole;
		struct raises raises = raises_follow(
			search, image, checkpoint_before(search, image, stretches, &is_whole),
			false);

		if (is_whole || failure_is_set(search->failure) ||
		    (raises.has_program && (!raises.text || raises.last.is_certain)))
			return raises;
		raises_deinit(&raises);
	}
}

/* Deeper ones were mostly expected, as by assertRaises. */
static bool is_better(const struct escape *later, const struct escape *earlier)
{
	if (later->is_assertion != earlier->is_assertion)
		return later->is_assertion;
	if (later->own_depth != earlier->own_depth)
		return later->own_depth < earlier->own_depth;
	return !later->is_assertion;
}

static bool take(const struct search *search, struct raise raise, const char *text)
{
	*search->found = (struct destination){ .moment = raise.moment,
					       .kind = WHERE_EXCEPTION,
					       .failure = xstrdup(text) };
	return true;
}

/* Unless a library chose to exit, what it caught is a failure only if it is a runner. */
static bool find_escape(const struct search *search, const struct census_image *image,
			bool is_library_exit)
{
	bool is_whole;
	struct raises raises = raises_follow(
		search, image, checkpoint_before(search, image, SIZE_MAX, &is_whole), true);
	const struct escape *best = NULL;

	vec_each(escape, &raises.escapes)
		if (escape->text && (escape->is_for_runner || is_library_exit) &&
		    (!best || is_better(escape, best)))
			best = escape;

	const bool is_found = best && take(search, best->raise, best->text);

	raises_deinit(&raises);
	return is_found;
}

bool find_exception(const struct search *search, const struct census_image *image)
{
	if (!has_python(search, image))
		return false;

	struct raises raises = find_ending(search, image);
	const bool is_library_exit = raises.text && raises.is_exit && !raises.last.is_in_own_code;
	const bool may_have_escape =
		image->exit.kind == EXIT_STATUS &&
		(is_library_exit || (raises.has_runner && (!raises.text || raises.is_exit)));
	const bool is_of_thread =
		raises.text && (!search->thread || strcmp(search->thread, raises.thread) == 0);
	const bool is_found = !failure_is_set(search->failure) &&
			      ((may_have_escape && find_escape(search, image, is_library_exit)) ||
			       (is_of_thread && take(search, raises.last, raises.text)));

	raises_deinit(&raises);
	return is_found;
}

bool where_find_escape_before(struct replay *replay, const census *images, struct moment moment,
			      struct destination *found, struct failure *failure)
{
	const struct search search = { replay, images, NULL, census_image(images, moment.image),
				       found,  failure };
	bool is_whole;
	struct raises raises =
		raises_follow(&search, search.image,
			      checkpoint_before(&search, search.image, SIZE_MAX, &is_whole), true);
	const struct escape *last = NULL;

	vec_each(escape, &raises.escapes)
		if (escape->text && moment_compare(escape->raise.moment, moment) < 0)
			last = escape;

	const bool is_found = last && take(&search, last->raise, last->text);

	raises_deinit(&raises);
	return is_found;
}
