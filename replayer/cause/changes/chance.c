/* Compares what differs by chance: clocks, random bytes and process ids. Each is one change. The
 * twin of a reading is the one of its kind and place in the order, in the twin image. */
#include "common/base/hash.h"
#include "common/trace/manifest.h"
#include "replayer/cause/changes/private.h"

#include <inttypes.h>
#include <string.h>
#include <sys/syscall.h>

enum chance {
	CHANCE_CLOCK,
	CHANCE_RANDOM,
	CHANCE_PID,
	CHANCES,
};

enum {
	READING_BYTES = 64, /* that are compared */
	NS_PER_MICROSECOND = 1000,
	HASH_SECRET_BYTES = 24, /* which CPython asks for as it starts */
};

typedef VEC(struct moment) moment_list;

struct chance_changes {
	struct map series[SIDES]; /* from an image and a kind of call to a moment_list */
	struct entry *entries[CHANCES];
};

struct reading {
	struct origin origin;
	uint32_t number; /* of its call */
	bool is_hash_seed;
	size_t size; /* 0 if the trace does not give it here */
	union {
		uint8_t bytes[READING_BYTES];
		int64_t words[2];
	};
};

static const struct {
	const char *name;
	enum origin_kind kind;
} chances[CHANCES] = {
	[CHANCE_CLOCK] = { "the clock", ORIGIN_CLOCK },
	[CHANCE_RANDOM] = { "random bytes", ORIGIN_RANDOM },
	[CHANCE_PID] = { "process ids", ORIGIN_SYSCALL },
};

static const uint32_t pid_calls[] = { SYS_getpid,  SYS_gettid, SYS_getppid, SYS_getpgrp,
				      SYS_getpgid, SYS_getsid, SYS_setsid,  SYS_set_tid_address,
				      SYS_fork,	   SYS_vfork,  SYS_clone,   SYS_clone3 };

static bool is_random_device(const char *path)
{
	return path && (!strcmp(path, "/dev/urandom") || !strcmp(path, "/dev/random"));
}

/* CHANCES if it is none. */
static enum chance chance_of_call(const struct input_call *call)
{
	if (call->origin.error)
		return CHANCES;
	if (call->origin.kind == ORIGIN_CLOCK)
		return CHANCE_CLOCK;
	if (call->origin.kind == ORIGIN_RANDOM ||
	    (call->number == SYS_read && is_random_device(call->origin.path)))
		return CHANCE_RANDOM;
	for (size_t i = 0; i < COUNT_OF(pid_calls); i++)
		if (pid_calls[i] == call->number)
			return CHANCE_PID;
	return CHANCES;
}

static enum chance chance_of(const struct changes *changes, enum side side,
			     const struct origin *origin)
{
	struct input_call call;

	if (origin->kind == ORIGIN_CLOCK || origin->kind == ORIGIN_RANDOM)
		return origin->kind == ORIGIN_CLOCK ? CHANCE_CLOCK : CHANCE_RANDOM;
	if (origin->kind == ORIGIN_SYSCALL &&
	    inputs_call_at(inputs_of(changes, side), origin->moment, &call) &&
	    call.origin.name == origin->name && chance_of_call(&call) == CHANCE_PID)
		return CHANCE_PID;
	return CHANCES;
}

bool chance_has(const struct changes *changes, enum side side, const struct origin *origin)
{
	return chance_of(changes, side, origin) != CHANCES;
}

/* Calls are of one kind if they read the same clock, or ask for as many random bytes. */
static uint64_t series_key(uint32_t image, const struct input_call *call)
{
	const uint32_t parts[] = { image, call->number,
				   call->number == SYS_clock_gettime ? call->args[0]
				   : call->number == SYS_getrandom   ? call->args[1]
								     : 0 };

	return hash_64(parts, sizeof parts, 0);
}

static void gather(struct changes *changes, enum side side, uint32_t image)
{
	struct map *series = &changes->chance->series[side];
	struct input_call call;

	for (size_t i = 0; inputs_call(inputs_of(changes, side), image, i, &call); i++) {
		if (chance_of_call(&call) == CHANCES)
			continue;

		moment_list *moments = map_get_pointer(series, series_key(image, &call));

		if (!moments)
			map_set_pointer(series, series_key(image, &call),
					moments = xcalloc(1, sizeof *moments));
		vec_push(moments, call.origin.moment);
	}
}

static int compare_moments(const void *a, const void *b)
{
	return moment_compare(*(const struct moment *)a, *(const struct moment *)b);
}

/* If the twin image made fewer calls of the kind, its last one stands in. */
static bool find_twin_call(const struct changes *changes, enum side side,
			   const struct input_call *call, struct input_call *twin)
{
	const struct moment moment = call->origin.moment;
	const struct census_image *image = pair_twin(changes->pair, side, moment.image);
	const struct map *series = changes->chance->series;
	const moment_list *own = map_get_pointer(&series[side], series_key(moment.image, call));
	const moment_list *other =
		image ? map_get_pointer(&series[other_side(side)], series_key(image->number, call))
		      : NULL;
	const struct moment *found = own && other ? bsearch(&moment, own->items, own->count,
							    sizeof moment, compare_moments)
						  : NULL;

	return found &&
	       inputs_call_at(inputs_of(changes, other_side(side)),
			      other->items[MIN((size_t)(found - own->items), other->count - 1)],
			      twin);
}

static bool asks_for_hash_seed(const struct inputs *inputs, const struct input_call *call)
{
	struct input_module module;

	if (call->number != SYS_getrandom || call->args[1] != HASH_SECRET_BYTES)
		return false;
	for (size_t at = 0; inputs_next_module(inputs, call->origin.moment.image, &at, &module);)
		if (strstr(basename(module.path), "python"))
			return true;
	return false;
}

static struct reading reading_of_call(const struct inputs *inputs, const struct input_call *call)
{
	struct reading reading = { call->origin, call->number, asks_for_hash_seed(inputs, call),
				   sizeof call->result, .words = { call->result } };

	if (chance_of_call(call) != CHANCE_PID && call->number != SYS_time &&
	    call->number != SYS_times)
		reading.size = inputs_call_bytes(inputs, call->origin.moment, reading.bytes,
						 READING_BYTES);
	return reading;
}

static struct reading reading_at_start(const struct inputs *inputs, uint32_t image)
{
	const struct input_start *start = inputs_start_of(inputs, image);
	struct reading reading = { .origin = { ORIGIN_RANDOM, "AT_RANDOM",
					       .moment = moment_start(image) } };

	if (start) {
		reading.size = sizeof start->random;
		memcpy(reading.bytes, start->random, sizeof start->random);
	}
	return reading;
}

static void find_readings(const struct changes *changes, enum side side,
			  const struct origin *origin, struct reading readings[SIDES])
{
	const enum side other = other_side(side);
	const struct census_image *image = pair_twin(changes->pair, side, origin->moment.image);
	struct input_call call, twin;

	readings[side] = (struct reading){ .origin = *origin };
	readings[other] = (struct reading){ .origin = { origin->kind, .name = origin->name } };
	if (origin->kind == ORIGIN_RANDOM && !origin->moment.pc) {
		readings[side] = reading_at_start(inputs_of(changes, side), origin->moment.image);
		if (image)
			readings[other] =
				reading_at_start(inputs_of(changes, other), image->number);
	} else if (inputs_call_at(inputs_of(changes, side), origin->moment, &call)) {
		readings[side] = reading_of_call(inputs_of(changes, side), &call);
		if (find_twin_call(changes, side, &call, &twin))
			readings[other] = reading_of_call(inputs_of(changes, other), &twin);
	}
}

static bool are_equal(const struct reading readings[SIDES], uint64_t offset, uint64_t size)
{
	return readings[SIDE_A].size == readings[SIDE_B].size &&
	       offset + size <= readings[SIDE_A].size && size &&
	       !memcmp(readings[SIDE_A].bytes + offset, readings[SIDE_B].bytes + offset, size);
}

static char *value_of(enum chance chance, const struct reading *reading)
{
	const uint64_t fraction = (uint64_t)reading->words[1];

	if (!reading->size)
		return NULL;
	if (chance == CHANCE_PID || reading->number == SYS_times)
		return xasprintf("%" PRId64, reading->words[0]);
	if (reading->number == SYS_clock_gettime || reading->number == SYS_time)
		return readable_time(reading->words[0], fraction);
	if (reading->number == SYS_gettimeofday || reading->number == SYS_getrusage)
		return readable_time(reading->words[0], fraction * NS_PER_MICROSECOND);
	return readable_bytes(reading->bytes, reading->size);
}

static struct input_change describe(enum chance chance, const struct reading readings[SIDES])
{
	const struct origin *shown = &readings[readings[SIDE_B].size ? SIDE_B : SIDE_A].origin;
	const char *source = shown->path ?: shown->name;
	struct input_change change = { .kind = chances[chance].kind,
				       .weight = WEIGHT_NOISE,
				       .is_in = { true, true },
				       .name = xstrdup(chances[chance].name) };

	for (enum side side = 0; side < SIDES; side++) {
		change.origins[side] = readings[side].origin;
		change.origins[side].kind = change.kind;
		change.values[side] = value_of(chance, &readings[side]);
	}
	if (readings[SIDE_A].is_hash_seed || readings[SIDE_B].is_hash_seed)
		change.title =
			xasprintf("%s, from %s: Python's hash seed, which PYTHONHASHSEED sets",
				  change.name, source);
	else if (source)
		change.title = xasprintf(
			"%s, from %s", chance == CHANCE_PID ? "a process id" : change.name, source);
	return change;
}

static void compare_reading(struct changes *changes, enum chance chance,
			    const struct origin *origin)
{
	struct reading readings[SIDES];

	if (chance == CHANCES || changes->chance->entries[chance])
		return;
	find_readings(changes, SIDE_B, origin, readings);
	if (readings[SIDE_A].size && readings[SIDE_B].size &&
	    !are_equal(readings, 0, readings[SIDE_B].size))
		changes->chance->entries[chance] = entry_add(changes, describe(chance, readings));
}

/* A program may read the clock with no call, by rdtsc. */
static void compare_starting_times(struct changes *changes)
{
	const struct manifest *manifests[SIDES];
	struct reading readings[SIDES];

	for (enum side side = 0; side < SIDES; side++) {
		manifests[side] = replay_manifest(changes->pair->runs[side].replay);
		readings[side] = (struct reading){ .number = SYS_time,
						   .size = sizeof manifests[side]->started,
						   .words = { manifests[side]->started } };
	}
	if (manifests[SIDE_A]->started != manifests[SIDE_B]->started ||
	    manifests[SIDE_A]->nanoseconds != manifests[SIDE_B]->nanoseconds)
		changes->chance->entries[CHANCE_CLOCK] =
			entry_add(changes, describe(CHANCE_CLOCK, readings));
}

void chance_compare(struct changes *changes)
{
	const struct inputs *inputs = inputs_of(changes, SIDE_B);
	struct input_call call;

	changes->chance = xcalloc(1, sizeof *changes->chance);
	for (enum side side = 0; side < SIDES; side++)
		vec_each(image, &changes->pair->runs[side].images)
			gather(changes, side, image->number);
	vec_each(image, &changes->pair->runs[SIDE_B].images) {
		for (size_t i = 0; inputs_call(inputs, image->number, i, &call); i++)
			compare_reading(changes, chance_of_call(&call), &call.origin);
		compare_reading(
			changes, CHANCE_RANDOM,
			&(struct origin){ ORIGIN_RANDOM, .moment = moment_start(image->number) });
	}
	if (!changes->chance->entries[CHANCE_CLOCK])
		compare_starting_times(changes);
}

void chance_free(struct chance_changes *chance)
{
	for (enum side side = 0; side < SIDES; side++) {
		for (size_t i = 0; i < chance->series[side].capacity; i++) {
			moment_list *moments =
				(void *)(uintptr_t)chance->series[side].slots[i].value;

			if (moments)
				vec_free(moments);
		}
		map_deinit_with_values(&chance->series[side]);
	}
	free(chance);
}

struct contact chance_contact(const struct changes *changes, enum side side,
			      const struct origin *origin)
{
	const enum chance chance = chance_of(changes, side, origin);
	struct entry *entry = changes->chance->entries[chance];
	struct reading readings[SIDES];

	if (!entry)
		return (struct contact){ 0 };
	find_readings(changes, side, origin, readings);
	if (are_equal(readings, 0, readings[side].size))
		return (struct contact){ 0 };
	if (chance == CHANCE_CLOCK && are_equal(readings, origin->offset, origin->size))
		return (struct contact){ TOUCH_NEAR, entry };
	return (struct contact){ TOUCH_BYTES, entry };
}

void chance_focus(struct changes *changes, enum side side, const struct origin *origin)
{
	const enum chance chance = chance_of(changes, side, origin);
	struct reading readings[SIDES];

	find_readings(changes, side, origin, readings);
	if (changes->chance->entries[chance])
		entry_focus(changes, changes->chance->entries[chance], describe(chance, readings));
}
