/* Compares the listings of a folder: the names that only one run saw, and the order of the rest. */
#include "common/base/hash.h"
#include "replayer/cause/changes/files/file_pair.h"

#include <dirent.h>
#include <stddef.h>
#include <string.h>

enum {
	NAME_AT = offsetof(struct dirent64, d_name),
	LISTED_MAX = 200, /* names of one folder */
};

struct listed_name {
	const char *text;
	struct byte_range record;
};

struct folder_listing {
	char *bytes;
	VEC(struct listed_name) names;
	struct map known; /* their hashes */
};

/* The old getdents has a name's first letter where getdents64 has its type. */
static struct folder_listing listing_read(const struct inputs *inputs,
					  const struct input_file *file)
{
	uint64_t size = inputs_given_range(inputs, file, 0).size;
	struct folder_listing listing = { .bytes = xcalloc(1, size + 1) };
	uint16_t length;

	size = inputs_given_bytes(inputs, file, 0, listing.bytes, size);
	for (uint64_t at = 0; at + NAME_AT < size; at += length) {
		const char *name = listing.bytes + at + NAME_AT;

		memcpy(&length, listing.bytes + at + offsetof(struct dirent64, d_reclen),
		       sizeof length);
		if (length <= NAME_AT)
			break;
		name -= (uint8_t)name[-1] > DT_WHT;
		if (!strcmp(name, ".") || !strcmp(name, "..") ||
		    map_get(&listing.known, hash_string(name, 0)))
			continue;
		map_set(&listing.known, hash_string(name, 0), true);
		vec_push(&listing.names, (struct listed_name){ name, { at, length } });
	}
	return listing;
}

static struct origin origin_of(const struct changes *changes, const struct file_pair *pair,
			       enum side side, const char *name)
{
	struct inputs *inputs = inputs_of(changes, side);
	const struct input_file *folder = pair->files[side];

	return (struct origin){ .kind = ORIGIN_FILE,
				.path = inputs_resolve(inputs, folder->path, name),
				.moment = folder->first,
				.lacks_offset = true };
}

/* A name matters more if the run that saw it went on to use it. */
static struct entry *add_name(struct changes *changes, const struct file_pair *pair, enum side side,
			      const char *name, bool may_be_listed)
{
	struct input_change change = { .kind = ORIGIN_FILE,
				       .origins = { origin_of(changes, pair, SIDE_A, name),
						    origin_of(changes, pair, SIDE_B, name) } };
	const char *path = change.origins[side].path;

	change.weight = python_is_cache(path)		 ? WEIGHT_NOISE
			: paths_has(changes, side, path) ? pair->weight
							 : MIN(pair->weight, WEIGHT_USUAL);
	change.is_in[side] = true;
	change.values[side] = xstrdup(name);
	change.name = xstrdup(start_short_path(changes, side, path));
	change.title = xasprintf("%s, which only %c's folder lists", change.name, "AB"[side]);
	return may_be_listed || change.weight == WEIGHT_STRONG
		       ? entry_add(changes, change)
		       : entry_add_unlisted(changes, change);
}

/* The first name in each run's order that the other run has too, and has elsewhere. */
static struct entry *compare_orders(struct changes *changes, const struct file_pair *pair,
				    const struct folder_listing listings[SIDES])
{
	struct input_change change = { .kind = ORIGIN_FILE,
				       .weight = MIN(pair->weight, WEIGHT_USUAL),
				       .is_in = { true, true } };
	const char *names[SIDES] = { "", "" };

	for (size_t at[SIDES] = { 0 }; !strcmp(names[SIDE_A], names[SIDE_B]);)
		for (enum side side = 0; side < SIDES; side++)
			do {
				if (at[side] == listings[side].names.count)
					return NULL;
				names[side] = listings[side].names.items[at[side]++].text;
			} while (!map_get(&listings[other_side(side)].known,
					  hash_string(names[side], 0)));
	for (enum side side = 0; side < SIDES; side++) {
		change.origins[side] = origin_of(changes, pair, side, ".");
		change.values[side] =
			xasprintf("%s before %s", names[side], names[other_side(side)]);
	}
	change.name = xasprintf("the order of the names in %s",
				start_short_path(changes, SIDE_B, pair->files[SIDE_B]->path));
	return entry_add(changes, change);
}

void folders_compare(struct changes *changes, struct file_pair *pair)
{
	struct folder_listing listings[SIDES];

	for (enum side side = 0; side < SIDES; side++)
		listings[side] = listing_read(inputs_of(changes, side), pair->files[side]);
	for (enum side side = 0; side < SIDES; side++)
		vec_each(name, &listings[side].names) {
			if (!pair->files[other_side(side)]->has_ended ||
			    map_get(&listings[other_side(side)].known, hash_string(name->text, 0)))
				continue;
			vec_push(&pair->records[side], name->record);
			map_set_pointer(&pair->names[side], name->record.offset,
					add_name(changes, pair, side, name->text,
						 pair->records[side].count <= LISTED_MAX));
		}
	pair->order = compare_orders(changes, pair, listings);
	for (enum side side = 0; side < SIDES; side++) {
		free(listings[side].bytes);
		vec_free(&listings[side].names);
		map_deinit(&listings[side].known);
	}
}

struct contact folders_contact(const struct file_pair *pair, enum side side,
			       const struct origin *origin)
{
	const struct byte_range *record =
		ranges_meet(&pair->records[side], origin->offset, MAX(origin->size, 1));

	if (record)
		return (struct contact){ TOUCH_BYTES,
					 map_get_pointer(&pair->names[side], record->offset) };
	return (struct contact){ TOUCH_NEAR, pair->order };
}
