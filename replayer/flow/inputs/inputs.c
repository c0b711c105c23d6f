/* Makes and frees the index of inputs, and lists what is in it. */
#include "common/base/hash.h"
#include "replayer/flow/inputs/private.h"

#include <string.h>

const char *inputs_intern(struct inputs *inputs, const char *text)
{
	for (uint64_t key = hash_string(text, 0);; key++) {
		char *known = map_get_pointer(&inputs->texts, key);

		if (!known)
			map_set_pointer(&inputs->texts, key, known = xstrdup(text));
		if (!strcmp(known, text))
			return known;
	}
}

void *inputs_allocate(struct inputs *inputs, size_t size)
{
	vec_push(&inputs->owned, xcalloc(1, size));
	return *vec_last(&inputs->owned);
}

struct image_inputs *inputs_image(const struct inputs *inputs, uint32_t number)
{
	const struct census_image *image = census_image(inputs->census, number);

	return image ? &inputs->images[image - inputs->census->items] : NULL;
}

size_t count_before(const void *items, size_t count, size_t item_size, struct moment moment)
{
	size_t low = 0, high = count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;
		const struct moment *at = (const void *)((const char *)items + middle * item_size);

		if (moment_compare(*at, moment) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool is_same_moment(struct moment a, struct moment b)
{
	return a.image == b.image && !moment_compare(a, b);
}

static bool continues(const struct source *last, const struct source *next)
{
	const struct origin *a = &last->origin, *b = &next->origin;
	const bool has_offset = a->kind == ORIGIN_FILE || a->kind == ORIGIN_ENV ||
				a->kind == ORIGIN_ARGUMENT || a->kind == ORIGIN_DIRECTORY;

	if (last->address + last->size != next->address || last->is_passed_on != next->is_passed_on)
		return false;
	if (last->is_passed_on && (!is_same_moment(last->earlier_moment, next->earlier_moment) ||
				   last->earlier_address + last->size != next->earlier_address))
		return false;
	return a->kind == b->kind && a->name == b->name && a->path == b->path &&
	       a->index == b->index && a->file == b->file && a->read == b->read &&
	       is_same_moment(a->moment, b->moment) &&
	       (!has_offset || a->offset + a->size == b->offset);
}

void sources_add(source_list *sources, struct source source)
{
	source.origin.size = source.size;
	if (sources->count && continues(vec_last(sources), &source))
		vec_last(sources)->origin.size = vec_last(sources)->size += source.size;
	else
		vec_push(sources, source);
}

static void list_failures(struct inputs *inputs, const struct image_inputs *image, struct map *seen)
{
	vec_each(call, &image->calls) {
		if (call->result >= 0)
			continue;

		const struct origin origin = inputs_explain_result(inputs, call->moment);
		const uint64_t facts[] = { call->number, (uintptr_t)origin.path,
					   (uint64_t)origin.error };
		const uint64_t key = hash_64(facts, sizeof facts, 0);

		if (origin.error && !map_get(seen, key)) {
			map_set(seen, key, true);
			vec_push(&inputs->failures, origin);
		}
	}
}

struct inputs *inputs_open(struct replay *replay, const census *images)
{
	const struct manifest *manifest = replay_manifest(replay);
	struct inputs *inputs = xmalloc(sizeof *inputs);
	struct map seen = { 0 };

	*inputs = (struct inputs){ .replay = replay,
				   .census = images,
				   .images = xcalloc(images->count + 1, sizeof *inputs->images),
				   .has_unseen_writes = manifest->dropped || !manifest->complete,
				   .contents = contents_open(replay_trace_fd(replay)),
				   .visitor = visitor_open(replay) };
	for (size_t i = 0; i < images->count; i++)
		inputs->images[i] =
			(struct image_inputs){ .census = &images->items[i], .reaped = UINT64_MAX };
	for (size_t i = 0; i < images->count; i++)
		gather_image(inputs, &inputs->images[i]);
	simulate(inputs);
	vec_each(channel, &inputs->read_channels)
		vec_push(&inputs->files, (*channel)->file);
	for (size_t i = 0; i < images->count; i++)
		list_failures(inputs, &inputs->images[i], &seen);
	map_deinit(&seen);
	return inputs;
}

static void image_deinit(struct image_inputs *image)
{
	vec_free(&image->calls);
	vec_free(&image->pieces);
	vec_free(&image->late_writes);
	vec_free(&image->mappings.changes);
	layers_deinit(&image->mappings.layers);
	vec_free(&image->emptyings.changes);
	layers_deinit(&image->emptyings.layers);
	vec_free(&image->stack.start.arguments);
	vec_free(&image->stack.start.variables);
	vec_free(&image->stack.strings);
	vec_free(&image->events);
}

static void channel_free(struct channel *channel)
{
	vec_each(take, &channel->takes)
		free(take->lines);
	vec_free(&channel->takes);
	vec_free(&channel->puts);
	vec_free(&channel->head.turns);
	vec_free(&channel->tail.turns);
	layers_deinit(&channel->take_layers);
	layers_deinit(&channel->put_layers);
	map_deinit(&channel->verdicts);
	map_deinit(&channel->findings);
	given_free(channel->given);
	free(channel);
}

void inputs_close(struct inputs *inputs)
{
	if (!inputs)
		return;
	visitor_close(inputs->visitor);
	contents_close(inputs->contents);
	for (size_t i = 0; i < inputs->census->count; i++)
		image_deinit(&inputs->images[i]);
	vec_each(channel, &inputs->channels)
		channel_free(*channel);
	vec_each(position, &inputs->positions)
		vec_free(&(*position)->turns);
	vec_free(&inputs->positions);
	vec_each(block, &inputs->owned)
		free(*block);
	vec_free(&inputs->channels);
	vec_free(&inputs->read_channels);
	vec_free(&inputs->files);
	vec_free(&inputs->failures);
	vec_free(&inputs->hashes);
	vec_free(&inputs->owned);
	map_deinit_with_values(&inputs->texts);
	map_deinit(&inputs->seen_streams);
	free(inputs->images);
	free(inputs);
}

const census *inputs_census(const struct inputs *inputs)
{
	return inputs->census;
}

bool inputs_fork_moment(const struct inputs *inputs, uint32_t image, struct moment *moment)
{
	const struct image_inputs *child = inputs_image(inputs, image);

	if (!child || !child->parent || !child->census->is_fork)
		return false;
	*moment = child->birth;
	return true;
}

const struct input_start *inputs_start_of(const struct inputs *inputs, uint32_t image)
{
	const struct image_inputs *found = inputs_image(inputs, image);

	while (found && found->parent && found->census->is_fork)
		found = found->parent;
	return found ? &found->stack.start : NULL;
}

const char *inputs_value_of(const struct inputs *inputs, const struct origin *origin)
{
	const struct input_start *start = inputs_start_of(inputs, origin->moment.image);

	if (origin->kind == ORIGIN_DIRECTORY)
		return origin->path;
	if (start && origin->kind == ORIGIN_ARGUMENT && origin->index < start->arguments.count)
		return start->arguments.items[origin->index];
	if (!start || origin->kind != ORIGIN_ENV || !origin->name)
		return NULL;
	if (origin->index < start->variables.count &&
	    start->variables.items[origin->index].name == origin->name)
		return start->variables.items[origin->index].value;
	vec_each(variable, &start->variables)
		if (!strcmp(variable->name, origin->name))
			return variable->value;
	return NULL;
}

const struct input_file *inputs_files(const struct inputs *inputs, size_t *count)
{
	*count = inputs->files.count;
	return inputs->files.items;
}

const struct origin *inputs_failures(const struct inputs *inputs, size_t *count)
{
	*count = inputs->failures.count;
	return inputs->failures.items;
}
