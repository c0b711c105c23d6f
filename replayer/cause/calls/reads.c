/* Finds the modules that changed, and the paths from which other bytes were read. */
#include "replayer/cause/calls/reads.h"

#include "replayer/diff/modules.h"
#include "replayer/diff/threads.h"

#define READS_WINDOW MIB(8)

/* Steps through calls that a "repeat" stands for. The rest is bounded by the file's size. */
#define REPEATED_STEPS_MAX (UINT64_C(1) << 25)

/* A's reads of one path, as a linked list in the spool. */
struct read_record {
	uint64_t data, repeat, next;
};

struct path_reads {
	uint64_t first; /* the record that B's next read is compared with; 0 if none is left */
	uint64_t last;
};

struct open_call {
	struct child child; /* with the repeats that are still to come */
	enum role role;
	bool is_shown;
	bool is_muted; /* nothing under it is shown */
	bool again;    /* it, or a call around it, is past its first round */
};

struct finder {
	struct reads *inputs;
	struct spool records;
	struct map path_numbers;
	VEC(struct path_reads) paths;

	/* The tree that is being walked. */
	struct view *view;
	enum side side;
	struct store_walk walk;
	VEC(struct open_call) open;
	uint64_t position, repeated_steps;
};

static void note_read(struct finder *finder, struct path_reads *path, uint64_t data,
		      uint64_t repeat)
{
	uint64_t offset;
	struct read_record *record = spool_append(&finder->records, sizeof *record, &offset);

	*record = (struct read_record){ data, repeat, 0 };
	if (path->last) {
		record = spool_edit(&finder->records, path->last);
		record->next = offset;
	} else {
		path->first = offset;
	}
	path->last = offset;
}

static void check_read(struct finder *finder, struct path_reads *path,
		       const struct call_detail *detail, uint64_t repeat)
{
	for (uint64_t done = 0; path->first && done < repeat;) {
		struct read_record *record = spool_edit(&finder->records, path->first);
		uint64_t count = MIN(repeat - done, record->repeat);

		if (record->data != detail->data) {
			vec_push(finder->inputs,
				 (struct changed_read){ xstrdup(detail->path), NULL,
							count_add(finder->position, done) });
			path->first = 0;
			return;
		}
		done += count;
		record->repeat -= count;
		if (!record->repeat)
			path->first = record->next;
	}
}

static void visit_read(struct finder *finder, struct child child)
{
	const struct call_detail *detail = store_call(finder->view->tree->store, child.node).detail;
	uint64_t hash = path_hash(finder->view->paths, detail->path);

	if (!map_get(&finder->path_numbers, hash)) {
		vec_push(&finder->paths, (struct path_reads){ 0 });
		map_set(&finder->path_numbers, hash, finder->paths.count);
	}

	struct path_reads *path = &finder->paths.items[map_get(&finder->path_numbers, hash) - 1];

	if (finder->side == SIDE_A)
		note_read(finder, path, detail->data, child.repeat);
	else
		check_read(finder, path, detail, child.repeat);
}

static void begin_round(struct finder *finder)
{
	struct open_call *call = vec_last(&finder->open);

	call->child.repeat--;
	finder->position = count_add(finder->position, call->is_shown);
	store_walk_enter(&finder->walk, call->child.node);
}

static void visit_call(struct finder *finder, struct child child)
{
	struct open_call parent = *vec_last(&finder->open);
	struct summary summary = *view_summary(finder->view, child.node);
	enum noise noise = noise_of_call(parent.role, summary.role);
	bool is_muted = parent.is_muted || noise_takes_children(noise);
	bool is_shown = noise == NOISE_NONE && !is_muted;

	if (noise_takes_children(noise) && !noise_keeps_reads(noise))
		return;
	if ((noise == NOISE_NONE || noise_keeps_reads(noise)) && summary.is_read)
		visit_read(finder, child);
	if (summary.below.reads) {
		vec_push(&finder->open, (struct open_call){ child, summary.role, is_shown, is_muted,
							    parent.again });
		begin_round(finder);
	} else if (!is_muted) {
		finder->position = count_add(
			finder->position,
			count_times(count_add(summary.below.shown, is_shown), child.repeat));
	}
}

/* Goes down only where there are reads. */
static void walk_thread(struct finder *finder, const struct tree_thread *thread)
{
	struct child child;

	vec_push(&finder->open, (struct open_call){ { thread->calls, 1 }, .role = ROLE_PROGRAM });
	begin_round(finder);
	while (finder->open.count && finder->repeated_steps < REPEATED_STEPS_MAX) {
		struct open_call *call = vec_last(&finder->open);

		finder->repeated_steps += call->again;
		if (store_walk_next(finder->view->tree->store, &finder->walk, &child)) {
			visit_call(finder, child);
		} else if (call->child.repeat) {
			call->again = true;
			begin_round(finder);
		} else {
			finder->open.count--;
		}
	}
	finder->inputs->gave_up |= finder->open.count != 0;
	finder->open.count = finder->walk.count = 0;
}

static void find_reads(struct reads *inputs, struct view views[SIDES])
{
	struct thread_pairs pairs = threads_pair(views[SIDE_A].tree, views[SIDE_B].tree);
	struct finder finder = { .inputs = inputs };

	spool_init(&finder.records, READS_WINDOW);
	for (finder.side = 0; finder.side < SIDES; finder.side++) {
		finder.view = &views[finder.side];
		finder.position = finder.repeated_steps = 0;
		vec_each(pair, &pairs)
			if (pair->threads[finder.side])
				walk_thread(&finder, pair->threads[finder.side]);
	}
	spool_deinit(&finder.records);
	map_deinit(&finder.path_numbers);
	vec_free(&finder.paths);
	vec_free(&finder.walk);
	vec_free(&finder.open);
	vec_free(&pairs);
}

void reads_init(struct reads *inputs, struct view views[SIDES])
{
	const struct tree *b = views[SIDE_B].tree;

	*inputs = (struct reads){ 0 };
	for (size_t i = 0; i < b->modules.count; i++) {
		const struct tree_module *module = &b->modules.items[i];

		if (module_changed(b, module, views[SIDE_A].tree))
			vec_push(inputs,
				 (struct changed_read){
					 xstrdup(module->path ? module->path : module->name),
					 module->name, 0 });
	}
	if (views[SIDE_A].total.reads && views[SIDE_B].total.reads)
		find_reads(inputs, views);
}

void reads_deinit(struct reads *inputs)
{
	vec_each(input, inputs)
		free(input->path);
	vec_free(inputs);
}
