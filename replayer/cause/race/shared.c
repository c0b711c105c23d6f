/* Finds a race between processes on memory that they share. Each process replays alone, and its
 * trace has what the others changed but not who did. So the writer is known by the value. */
#include "common/tracee/tracee.h"
#include "replayer/cause/race/private.h"
#include "replayer/cause/symptom/records.h"

enum {
	WORDS_MAX = 4,
	SHARERS_MAX = 16,
	TRIALS_MAX = 6, /* for each process */
	WRITES_COMPARED = 256,
	UPDATE_BUDGET = 1000000,
};

struct shared_mapping {
	uint32_t image;
	uint64_t address, size, object, offset;
};

/* A process that has the word, as the only cell of its list. */
struct sharer {
	turn_list turns;
	cell_list cells;
};

struct shared_search {
	struct run *run;
	VEC(struct shared_mapping) mappings; /* oldest first */
	uint64_t object, offset, size;	     /* of the word */
	VEC(struct sharer) sharers;
};

static void note_mapping(void *context, const struct walk *walk, const struct record *record)
{
	struct shared_search *search = context;
	const struct record_map_shared *mapped = (const void *)record;

	if (record->kind == RECORD_MAP_SHARED && !mapped->is_private)
		vec_push(&search->mappings,
			 (struct shared_mapping){ walk->image->number, mapped->address,
						  mapped->size, mapped->object, mapped->offset });
}

static void list_mappings(struct shared_search *search)
{
	vec_each(image, &search->run->images) {
		struct walk walk;

		for (size_t i = 0; image->is_fork && i < search->mappings.count; i++) {
			struct shared_mapping inherited = search->mappings.items[i];

			inherited.image = image->number;
			if (search->mappings.items[i].image == image->parent &&
			    image->parent != image->number)
				vec_push(&search->mappings, inherited);
		}
		walk_image(&walk, search->run, image, note_mapping, search);
		walk_deinit(&walk);
	}
}

/* False if that memory is not shared. */
static bool choose_word(struct shared_search *search, const struct flow_node *load)
{
	search->size = 0;
	vec_each(mapping, &search->mappings) {
		if (mapping->image != load->moment.image ||
		    load->address - mapping->address >= mapping->size)
			continue;
		search->object = mapping->object;
		search->offset = mapping->offset + (load->address - mapping->address);
		search->size = MIN(load->size, sizeof(uint64_t));
	}
	return search->size;
}

/* 0 if the image does not have the word. */
static uint64_t address_in(const struct shared_search *search, uint32_t image)
{
	uint64_t address = 0;

	vec_each(mapping, &search->mappings)
		if (mapping->image == image && mapping->object == search->object &&
		    search->offset - mapping->offset < mapping->size)
			address = mapping->address + (search->offset - mapping->offset);
	return address;
}

static void watch_sharers(struct shared_search *search)
{
	vec_each(image, &search->run->images) {
		const uint64_t address = address_in(search, image->number);

		if (!address || search->sharers.count == SHARERS_MAX)
			continue;

		struct sharer sharer = { .turns = turns_read(search->run, image) };

		cells_add(&sharer.cells, address, search->size)->is_shared = true;
		history_take(search->run, &sharer.turns, &sharer.cells);
		vec_push(&search->sharers, sharer);
	}
}

static void forget_sharers(struct shared_search *search)
{
	vec_each(sharer, &search->sharers) {
		vec_free(&sharer->turns);
		cells_free(&sharer->cells);
	}
	vec_free(&search->sharers);
}

struct arrival {
	const struct shared_search *search;
	struct moment by;
	uint64_t value;
};

static void note_change(void *context, const struct walk *walk, const struct record *record)
{
	struct arrival *arrival = context;
	const struct record_shared *change = (const void *)record;
	const struct shared_search *search = arrival->search;
	struct moment now = walk->after_point;

	now.pc = 0;
	if (record->kind == RECORD_SHARED_WRITE && change->object == search->object &&
	    change->offset <= search->offset &&
	    search->offset + search->size <= change->offset + record->size - sizeof *change &&
	    moment_compare(now, arrival->by) <= 0)
		memcpy(&arrival->value, change->bytes + (search->offset - change->offset),
		       search->size);
}

/* What other processes had last put in the word by this moment. */
static uint64_t foreign_value(const struct shared_search *search, struct moment by)
{
	struct arrival arrival = { search, .by = by };
	struct walk walk;

	walk_image(&walk, search->run, census_image(&search->run->images, by.image), note_change,
		   &arrival);
	walk_deinit(&walk);
	return arrival.value;
}

static bool leaves_value(struct run *run, const struct cell *cell, struct moment write,
			 uint64_t value)
{
	struct replay *replay = timeline_visit(run->flow.timeline, write);
	uint64_t bits = 0;

	if (!replay)
		return false;
	replay_step(replay);
	tracee_peek(replay_view(replay)->tracee, GUEST(cell->address), &bits, cell->size);
	replay_close(replay);
	return bits == value;
}

static void tell_intruder(const struct shared_search *search, const struct interleaving *found,
			  struct race *race)
{
	const uint64_t value = foreign_value(search, found->intruder->last_write);

	vec_each(sharer, &search->sharers) {
		const struct cell *cell = sharer->cells.items;

		for (size_t i = cell->bursts.count, compared = 0;
		     cell != found->cell && i-- && compared < WRITES_COMPARED;) {
			const struct moment write = cell->bursts.items[i].last_write;

			compared += write.pc != 0;
			if (write.pc && leaves_value(search->run, cell, write, value)) {
				tell_deed(race, search->run, cell, write, DEED_WRITES);
				return;
			}
		}
	}
	tell_order(race, SIDE_B, "another process", "writes");
}

static bool writes_what_it_read(struct run *run, const struct interleaving *found)
{
	const struct seed seed = { found->after->first_write, .kind = SEED_OPERANDS };
	const struct slice_request request = { run->flow.timeline, run->inputs, &seed, 1,
					       .budget = UPDATE_BUDGET };
	struct slice slice;
	bool passes = false;

	slice_follow(&request, &slice);
	vec_each(node, &slice.nodes)
		passes |= !moment_compare(node->moment, found->before->last_read);
	slice_deinit(&slice);
	return passes;
}

static bool is_lost_update(struct run *run, const struct interleaving *found)
{
	return found->after->ends_update || writes_what_it_read(run, found);
}

/* It takes the latest. A lost update has no read after the gap. */
static void search_cell(const struct shared_search *search, const struct cell *cell,
			bool wants_update, struct race *race)
{
	for (size_t i = cell->bursts.count, trials = 0; i-- && trials < TRIALS_MAX;) {
		struct interleaving found = { cell, .after = &cell->bursts.items[i] };

		if (!found.after->thread || (wants_update && found.after->first_read.pc) ||
		    !interleaving_find_gap(&found) || found.intruder->thread ||
		    found.before->last_read.pc == found.after->first_read.pc)
			continue;
		trials++;
		if (!(wants_update ? is_lost_update : interleaving_is_stale_check)(search->run,
										   &found))
			continue;
		tell_deed(race, search->run, cell, found.before->last_read, DEED_READS);
		tell_intruder(search, &found, race);
		interleaving_tell_use(race, search->run, &found);
		tell_title(race, "processes", race->steps.items->name ?: ORIGIN_NAME_SHARED);
		race->is_traced = true;
		return;
	}
}

static void search_word(struct shared_search *search, struct race *race)
{
	watch_sharers(search);
	for (int wants_update = 1; wants_update >= 0; wants_update--)
		vec_each(sharer, &search->sharers)
			if (!race->title)
				search_cell(search, sharer->cells.items, wants_update, race);
	forget_sharers(search);
}

/* The instructions on the way to the symptom that read what another process had written. */
static bool is_foreign_load(const struct slice *slice, const struct flow_end *end)
{
	return end->origin.name && !strcmp(end->origin.name, ORIGIN_NAME_SHARED) &&
	       slice->nodes.items[end->node].size;
}

bool find_shared_race(const struct ancestry *ancestry, struct race *race)
{
	struct shared_search search = { .run = ancestry->run };
	struct map tried = { 0 };
	size_t words = 0;

	vec_each(slice, &ancestry->slices)
		vec_each(end, &slice->ends) {
			const struct flow_node *load = &slice->nodes.items[end->node];

			if (race->title || words == WORDS_MAX || !is_foreign_load(slice, end) ||
			    map_get(&tried, load->address))
				continue;
			map_set(&tried, load->address, true);
			if (!words++)
				list_mappings(&search);
			if (choose_word(&search, load))
				search_word(&search, race);
		}
	map_deinit(&tried);
	vec_free(&search.mappings);
	return race->title;
}
