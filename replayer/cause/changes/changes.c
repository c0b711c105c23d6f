/* Keeps the list of changes, and hands each question to the file that knows the kind. */
#include "common/base/text.h"
#include "replayer/cause/changes/private.h"
#include "replayer/flow/why.h"

static struct entry *new_entry(struct changes *changes, struct input_change *change, size_t index)
{
	struct entry *entry = xcalloc(1, sizeof *entry);

	entry->index = index;
	change->title = change->title ?: xstrdup(change->name);
	vec_push(&changes->entries, entry);
	return entry;
}

struct entry *entry_add(struct changes *changes, struct input_change change)
{
	struct entry *entry = new_entry(changes, &change, changes->list.count);

	vec_push(&changes->list, change);
	return entry;
}

struct entry *entry_add_unlisted(struct changes *changes, struct input_change change)
{
	struct entry *entry = new_entry(changes, &change, UNLISTED);

	entry->own = change;
	return entry;
}

struct input_change *entry_change(const struct changes *changes, struct entry *entry)
{
	return entry->index == UNLISTED ? &entry->own : &changes->list.items[entry->index];
}

static void change_deinit(struct input_change *change)
{
	free(change->values[SIDE_A]);
	free(change->values[SIDE_B]);
	free(change->title);
	free(change->name);
}

void entry_focus(struct changes *changes, struct entry *entry, struct input_change part)
{
	struct input_change *change = entry_change(changes, entry);

	free(change->title);
	change->title = xstrdup(part.title ?: part.name);
	for (enum side side = 0; side < SIDES; side++) {
		free(change->values[side]);
		change->values[side] = part.values[side] ? xstrdup(part.values[side]) : NULL;
		change->origins[side] = part.origins[side];
		change->origins[side].kind = change->kind;
		change->lines[side] = part.lines[side];
	}
	change_deinit(&part);
}

struct contact entry_contact(struct entry *entry, enum side side, const struct origin *origin,
			     enum touch otherwise)
{
	if (!entry)
		return (struct contact){ 0 };
	if (!origin->size || ranges_meet(&entry->ranges[side], origin->offset, origin->size))
		return (struct contact){ TOUCH_BYTES, entry };
	return (struct contact){ otherwise, otherwise ? entry : NULL };
}

struct changes *changes_find(struct pair *pair)
{
	struct changes *changes = xcalloc(1, sizeof *changes);

	changes->pair = pair;
	start_compare(changes);
	changes->twins = twins_open(changes);
	paths_gather(changes);
	files_compare(changes);
	paths_compare(changes);
	chance_compare(changes);
	return changes;
}

void changes_free(struct changes *changes)
{
	if (!changes)
		return;
	vec_each(change, &changes->list)
		change_deinit(change);
	vec_each(entry, &changes->entries) {
		change_deinit(&(*entry)->own);
		vec_free(&(*entry)->ranges[SIDE_A]);
		vec_free(&(*entry)->ranges[SIDE_B]);
		free(*entry);
	}
	vec_free(&changes->list);
	vec_free(&changes->entries);
	start_free(changes->start);
	twins_close(changes->twins);
	paths_free(changes->paths);
	files_free(changes->files);
	chance_free(changes->chance);
	free(changes);
}

const struct input_change *changes_list(const struct changes *changes, size_t *count)
{
	*count = changes->list.count;
	return changes->list.items;
}

static struct contact contact_of(const struct changes *changes, enum side side,
				 const struct origin *origin)
{
	if (chance_has(changes, side, origin))
		return chance_contact(changes, side, origin);
	switch (origin->kind) {
	case ORIGIN_ENV:
	case ORIGIN_ARGUMENT:
	case ORIGIN_DIRECTORY:
		return start_contact(changes, side, origin);
	case ORIGIN_FILE:
	case ORIGIN_CODE:
		return files_contact(changes, side, origin);
	case ORIGIN_SYSCALL:
		return paths_contact(changes, side, origin);
	default:
		return (struct contact){ 0 };
	}
}

const struct input_change *changes_touch(const struct changes *changes, enum side side,
					 const struct origin *origin, enum touch *touch)
{
	const struct contact contact = contact_of(changes, side, origin);

	*touch = contact.entry ? contact.touch : TOUCH_NONE;
	return contact.entry ? entry_change(changes, contact.entry) : NULL;
}

void changes_focus(struct changes *changes, enum side side, const struct origin *origin)
{
	if (chance_has(changes, side, origin))
		chance_focus(changes, side, origin);
	else if (origin->kind == ORIGIN_FILE)
		files_focus(changes, side, origin);
}

struct json_object *change_json(const struct changes *changes, const struct input_change *change)
{
	static const char *const keys[SIDES] = { "a", "b" };
	const enum side shown = change->is_in[SIDE_B] ? SIDE_B : SIDE_A;
	const struct finding finding = { .origin = change->origins[shown],
					 .line = change->lines[shown] };
	struct json_object *object = why_finding_json(inputs_of(changes, shown), &finding);

	for (enum side side = 0; side < SIDES; side++)
		json_object_object_add(object, keys[side],
				       change->values[side] ? text_to_json(change->values[side])
							    : NULL);
	return object;
}
