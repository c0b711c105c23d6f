/* Names the places of two courses by what they have in common, and hashes their calls. */
#include "common/base/hash.h"
#include "common/symbols/module.h"
#include "replayer/cause/course/course.h"

#include <string.h>

struct sealing {
	struct code_changes *code;
	struct map symbols; /* by key */
};

static uint32_t symbol_of(struct sealing *sealing, const uint64_t *words, size_t count)
{
	const uint64_t key = hash_64(words, count * sizeof *words, 0);

	if (!map_get(&sealing->symbols, key))
		map_set(&sealing->symbols, key, sealing->symbols.count + 1);
	return (uint32_t)map_get(&sealing->symbols, key);
}

/* A call is known by where it returns to, which is all that a stack tells of one. */
static uint32_t native_symbol(struct sealing *sealing, enum side side, const struct place *place)
{
	const bool is_call = place->kind == PLACE_CALL || place->kind == PLACE_CALL_INDIRECT;
	uint64_t words[] = { is_call ? PLACE_CALL : place->kind,
			     (is_call ? place->after : place->pc) - place->bias, 0 };

	if (place->module && code_module_differs(sealing->code, side, place->module)) {
		words[1] = code_key_of_native(sealing->code, side, place->module,
					      place->last_pc - place->bias);
	} else if (place->module && !module_is_program(place->module)) {
		const char *name = module_name(place->module);

		words[2] = hash_64(name, strlen(name), 0);
	}
	return symbol_of(sealing, words, COUNT_OF(words));
}

static uint32_t python_symbol(struct sealing *sealing, const struct place *place)
{
	const struct routine *routine = place->routine;
	const uint64_t words[] = {
		place->kind, routine ? routine->symbol : 0,
		place->callee ? place->callee->symbol : 0,
		routine ? code_key_of_python_line(sealing->code, routine->code, place->line) : 0
	};

	return symbol_of(sealing, words, COUNT_OF(words));
}

static void name_routines(struct sealing *sealing, struct course *course)
{
	for (size_t i = 0; i < course->routines.capacity; i++) {
		struct routine *routine = (void *)(uintptr_t)course->routines.slots[i].value;

		if (routine)
			routine->symbol = symbol_of(
				sealing, &(uint64_t){ code_key_of_python(routine->code) }, 1);
	}
}

static uint32_t mix(uint32_t hash, uint32_t more)
{
	const uint64_t product = ((uint64_t)hash << 32 | more) * HASH_MULTIPLIER;

	return (uint32_t)((product ^ product >> 29) * HASH_MULTIPLIER >> 32);
}

/* From the last event to the first, so that each is whole before it is mixed into its call's. */
static void hash_track(struct track *track)
{
	track_close_to(track, 0);
	vec_free(&track->open);
	for (uint32_t i = (uint32_t)track->events.count; i--;) {
		struct course_event *event = &track->events.items[i];
		struct course_event *parent = &track->events.items[event->parent];

		event->hash = mix(event->hash, track_place(track, i)->symbol);
		if (i)
			parent->hash = mix(parent->hash, event->hash);
	}
}

void course_seal_pair(struct course courses[SIDES], struct code_changes *code)
{
	struct sealing sealing = { .code = code };

	for (struct course *course = courses; course < courses + SIDES; course++) {
		name_routines(&sealing, course);
		vec_each(place, &course->places)
			place->symbol = place->kind >= PLACE_LINE
						? python_symbol(&sealing, place)
						: native_symbol(&sealing, course->side, place);
		vec_each(track, &course->tracks)
			hash_track(*track);
		map_deinit(&course->numbers);
	}
	map_deinit(&sealing.symbols);
}
