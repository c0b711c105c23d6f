/* Explains memory that nothing has written, by the mapping that it was in at the time. */
#include "replayer/flow/inputs/private.h"

#include <elf.h>
#include <string.h>

enum {
	GROWTHS_MAX = 64 /* after as many, a mapping is taken for the allocator's */
};

/* The latest change to an address, in an image or in those that it is a fork of. */
struct finding {
	struct image_inputs *image;
	const struct mapping_change *change;   /* NULL if it was never mapped */
	const struct mapping_change *emptying; /* one that came later, or NULL */
};

void history_add(struct mapping_history *history, struct mapping_change change)
{
	vec_push(&history->changes, change);
	layers_add(&history->layers, change.address, change.size);
}

static const struct mapping_change *history_find(struct mapping_history *history,
						 struct moment moment, uint64_t address,
						 uint64_t *size)
{
	/* What an image starts with is there at its very first moment. */
	moment.pc = MAX(moment.pc, 1);

	const size_t index = layers_find(&history->layers, address,
					 COUNT_BEFORE(&history->changes, moment), size);

	return index == NO_LAYER ? NULL : &history->changes.items[index];
}

static struct finding find(struct image_inputs *image, struct moment moment, uint64_t address,
			   uint64_t *size)
{
	struct finding found = { 0 };

	for (;; moment = image->birth, image = image->parent) {
		const struct mapping_change *emptying =
			history_find(&image->emptyings, moment, address, size);

		found.image = image;
		found.change = history_find(&image->mappings, moment, address, size);
		if (!found.emptying && emptying &&
		    (!found.change || moment_compare(emptying->moment, found.change->moment) > 0))
			found.emptying = emptying;
		if (found.change || !image->parent || !image->census->is_fork)
			return found;
	}
}

static bool is_module(const struct inputs *inputs, const struct mapping_change *change)
{
	const struct place start = { .kind = PLACE_FILE, .number = change->place.number };
	uint64_t size = SELFMAG;
	const uint8_t *bytes =
		change->place.kind == PLACE_FILE ? contents_at(inputs, start, &size) : NULL;

	return bytes && size == SELFMAG && !memcmp(bytes, ELFMAG, SELFMAG);
}

/* Follows moves and growths back to the mapping that they began with. `*skip` is within that. */
static const struct mapping_change *first_mapping(struct finding found, uint64_t *skip,
						  uint64_t *size)
{
	uint64_t last_byte = 1; /* of what a growth continues */

	for (unsigned i = 0; i < GROWTHS_MAX && found.change; i++) {
		const struct mapping_change *change = found.change;
		const bool has_grown = change->kind == MAPPING_GROWN;

		if (!has_grown && change->kind != MAPPING_MOVED)
			return change;

		const uint64_t earlier = change->from + *skip;

		if (has_grown)
			size = &last_byte;
		found = find(found.image, change->moment, has_grown ? change->from - 1 : earlier,
			     size);
		*skip = found.change ? earlier - found.change->address : 0;
	}
	return NULL;
}

static struct origin named(const char *name, struct moment moment)
{
	return (struct origin){ .kind = ORIGIN_SYSCALL, .name = name, .moment = moment };
}

static bool is_zeros(const struct channel *channel)
{
	return channel && !strcmp(channel->file.path, "/dev/zero");
}

/* What a mapping holds at first, but for the bytes of a file that is no module. */
static struct origin origin_of(const struct inputs *inputs, const struct mapping_change *change,
			       uint64_t skip)
{
	struct origin origin = { .kind = ORIGIN_UNINITIALISED, .moment = change->moment };

	if (change->kind == MAPPING_SHARED)
		return named(ORIGIN_NAME_SHARED, change->moment);
	if (change->kind == MAPPING_DROPPED)
		return named(ORIGIN_NAME_DROPPED, change->moment);
	if (is_module(inputs, change)) {
		origin.kind = ORIGIN_CODE;
		origin.path = change->path;
		origin.offset = change->kind == MAPPING_FILE ? change->from + skip : 0;
	} else if (change->kind == MAPPING_FILE && !is_zeros(change->channel)) {
		origin.kind = ORIGIN_FILE;
		origin.offset = change->from + skip;
	}
	return origin;
}

/* Adds sources for the first of the bytes, and returns how many those are. */
static uint64_t explain_first(const struct inputs *inputs, struct image_inputs *image,
			      struct moment moment, struct source source, source_list *sources)
{
	const struct finding found = find(image, moment, source.address, &source.size);
	const struct mapping_change *change = found.change;
	uint64_t skip = change ? source.address - change->address : 0;

	if (change && !change->moment.pc && !found.emptying &&
	    first_stack_explain(inputs, found.image, &source)) {
		sources_add(sources, source);
		return source.size;
	}
	if (change && change->kind == MAPPING_MOVED && !found.emptying) {
		source.is_passed_on = true;
		source.earlier_moment = change->moment;
		source.earlier_address = change->from + skip;
	}

	const struct mapping_change *first = first_mapping(found, &skip, &source.size);

	source.origin = (struct origin){ .kind = ORIGIN_UNINITIALISED,
					 .moment = moment_start(found.image->census->number) };
	if (first)
		source.origin = origin_of(inputs, first, skip);
	if (found.emptying && first && first->kind != MAPPING_FILE && first->kind != MAPPING_SHARED)
		source.origin = (struct origin){ .kind = ORIGIN_UNINITIALISED };
	if (first && source.origin.kind == ORIGIN_FILE && first->channel && !source.is_passed_on) {
		explain_take(inputs, first->channel, &first->channel->takes.items[first->take],
			     skip, (struct span){ source.address, source.size }, sources);
		return source.size;
	}
	if (change)
		source.origin.moment = (found.emptying ?: change)->moment;
	sources_add(sources, source);
	return source.size;
}

void inputs_explain_untouched(const struct inputs *inputs, struct moment moment, uint64_t address,
			      uint64_t size, source_list *sources)
{
	struct image_inputs *image = inputs_image(inputs, moment.image);

	if (!image && size)
		sources_add(sources,
			    (struct source){ address, size,
					     .origin = named(ORIGIN_NAME_DROPPED, moment) });
	for (uint64_t done = 0; image && done < size;)
		done += explain_first(
			inputs, image, moment,
			(struct source){ .address = address + done, .size = size - done }, sources);
}

bool inputs_next_module(const struct inputs *inputs, uint32_t image, size_t *position,
			struct input_module *module)
{
	const struct image_inputs *own = inputs_image(inputs, image);

	while (own && *position < own->mappings.changes.count) {
		const struct mapping_change *change = &own->mappings.changes.items[(*position)++];

		if (change->is_code && change->path && change->place.kind == PLACE_FILE) {
			*module = (struct input_module){ change->path,
							 inputs->hashes.items[change->place.number],
							 change->place.number };
			return true;
		}
	}
	return false;
}

const uint8_t *inputs_module_bytes(const struct inputs *inputs, const struct input_module *module,
				   uint64_t *size)
{
	*size = UINT64_MAX;
	return contents_at(inputs, (struct place){ .kind = PLACE_FILE, .number = module->number },
			   size);
}
