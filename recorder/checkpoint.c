/* Periodic checkpoints. Each ends its image's stream, writes the whole state to a stream of its
 * own, and starts a new one for what follows. */
#include "recorder/recorder.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

enum {
	LEAST_INTERVAL = 2000 * 1000 * 1000,
	RUN_FOR_EACH_CHECKPOINT = 25, /* so that they take 4% of the time at most */
	NANOSECONDS_PER_BYTE = 6,     /* to read, hash, compress and write new pages */
	STRETCHES_IN_MAX_SIZE = 4,
	WHOLE_ID_MAX = 32, /* a shorter id is left whole, for whoever reads the manifest */
};

/* Pages on their way into a record. */
struct page_run {
	struct thread *thread;
	bool skips_zeros;
	uint64_t start;
	size_t count;
};

static uint64_t status_bytes(const char *status, const char *name)
{
	const char *line = strstr(status, name);

	return line ? KIB(strtoull(line + strlen(name), NULL, 10)) : 0;
}

static uint64_t estimate_cost(const struct image *image)
{
	const struct tracee *tracee = &(*vec_last(&image->threads))->tracee;
	AUTO_CLOSE int fd = tracee_open_proc(tracee, O_RDONLY, "status");
	AUTO_CLOSE int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	AUTO_FREE char *status = tracee_read_text(fd, NULL);
	uint64_t bytes = status_bytes(status, "\nRssAnon:") + shared_size(image);

	if (!pages_scan_quickly(pagemap))
		bytes += status_bytes(status, "\nVmSize:") / PAGE_BYTES;
	return MAX(bytes * NANOSECONDS_PER_BYTE, image->checkpoint_cost);
}

static bool is_due(const struct image *image, uint64_t now)
{
	const struct recorder *recorder = image->recorder;
	const struct record_options *options = recorder->options;
	const struct stream_note *stretch = &recorder->history.streams.items[image->stream_id];

	if (options->max_size &&
	    (stretch->dropped || stretch->size > options->max_size / STRETCHES_IN_MAX_SIZE))
		return true;
	if (options->checkpoint_every)
		return now - image->checkpoint_time >= options->checkpoint_every;

	/* The other processes wait for the supervisor meanwhile, so the budget is for them all. */
	return now - image->checkpoint_time >= LEAST_INTERVAL &&
	       now - MAX(image->checkpoint_time, recorder->checkpoint_time) >=
		       RUN_FOR_EACH_CHECKPOINT * estimate_cost(image);
}

void checkpoint_plan(struct recorder *recorder)
{
	uint64_t now = recorder_now();

	vec_each(image, &recorder->images)
		if (!(*image)->control->checkpoint_due && (*image)->stream && is_due(*image, now))
			(*image)->control->checkpoint_due = true;
}

static void log_references(struct image *image, uint64_t address,
			   const struct page_reference *references, size_t count)
{
	if (!count)
		return;

	struct record_pages *record =
		image_append(image, RECORD_PAGES, 0, sizeof *record + count * sizeof *references);

	record->address = address;
	memcpy(record->references, references, count * sizeof *references);
}

static void log_run(struct page_run *run)
{
	static uint8_t pages[PAGES_IN_CHUNK][PAGE_BYTES];
	struct image *image = run->thread->image;
	struct page_reference references[PAGES_IN_CHUNK];
	size_t got = run->count ? tracee_peek(&run->thread->tracee, GUEST(run->start), pages,
					      run->count * PAGE_BYTES) /
					  PAGE_BYTES
				: 0;
	size_t first = 0;

	for (size_t i = 0; i <= got; i++) {
		if (i < got && !(run->skips_zeros && page_is_zero(pages[i]))) {
			references[i] = page_store_add(image->recorder, pages[i]);
			continue;
		}
		log_references(image, run->start + first * PAGE_BYTES, references + first,
			       i - first);
		first = i + 1;
	}
	run->count = 0;
}

static void add_page(void *context, uint64_t address)
{
	struct page_run *run = context;

	if (run->count == PAGES_IN_CHUNK || address != run->start + run->count * PAGE_BYTES)
		log_run(run);
	if (!run->count++)
		run->start = address;
}

/* Logs a mapping of a data file that nothing has written to. The store has its content already, so
 * only the pages that the program has changed are left. */
static bool log_unchanged_file(struct thread *thread, const struct mapping *mapping)
{
	const struct shared_view *view = shared_view_at(thread->image, mapping->start);

	if (!view || view->is_copy || view->object->fd < 0 || view->object->is_shared ||
	    view->object->was_written || mapping->protection & PROT_EXEC)
		return false;
	mapping_log_file(thread, view->object->fd, mapping, false);
	return true;
}

static void log_mapping(struct thread *thread, int pagemap, const struct mapping *mapping)
{
	const bool follows = shared_log_again(thread, mapping);
	const bool has_file =
		follows || (mapping->inode && (mapping_log_again(thread->image, mapping) ||
					       log_unchanged_file(thread, mapping)));
	const bool is_copy = mapping->inode && !has_file;
	struct page_run run = { thread, !has_file, 0, 0 };

	if (follows && mapping->shared)
		return;
	if (!has_file)
		mapping_log_anonymous(thread->image, mapping,
				      mapping->flags & MAPPING_GROWS_DOWN ? MAP_GROWSDOWN : 0);
	pages_visit(pagemap, mapping, is_copy ? PAGES_ALL : PAGES_WRITTEN, add_page, &run);
	log_run(&run);
	if (is_copy)
		mapping_finish_copy(thread, mapping);
}

static void log_memory(struct thread *thread)
{
	AUTO_CLOSE int pagemap = tracee_open_proc(&thread->tracee, O_RDONLY, "pagemap");
	struct program_maps maps;
	struct mapping mapping;

	program_maps_init(&maps, thread);
	while (program_maps_next(&maps, &mapping)) {
		log_mapping(thread, pagemap, &mapping);
		mapping_log_advice(thread->image, &mapping);
	}
	program_maps_deinit(&maps);
}

static void log_thread(struct thread *running, const struct thread *thread,
		       const struct runtime_thread *saved)
{
	struct image *image = running->image;
	const struct recording_thread *own = &saved->recording;
	size_t name_size = strlen(thread->name) + 1;
	struct record_parked *parked = image_append(
		image, RECORD_PARKED, own->parked == PARKED_IN_CALL ? POINT_SYSCALL : POINT_TICK,
		sizeof *parked + name_size);
	struct user_regs_struct machine = { .fs_base = own->fs_base, .gs_base = own->gs_base };
	uint8_t xstate[XSTATE_MAX];

	parked->serial = thread->serial;
	parked->started = thread->started;
	memcpy(parked->name, thread->name, name_size);
	regs_to_machine(&saved->regs, &machine);
	memcpy(xstate, own->xstate, sizeof own->xstate);
	image_append_state(image, REGISTERS_PARKED, &machine, xstate,
			   xstate_tidy(xstate, sizeof own->xstate));
}

/* Returns NULL if a thread has not saved its state, as when job control has stopped it. */
static struct runtime_thread *read_threads(struct thread *running)
{
	const struct image *image = running->image;
	struct runtime_thread *saved = aligned_alloc(_Alignof(struct runtime_thread),
						     image->threads.count * sizeof *saved);

	for (size_t i = 0; saved && i < image->threads.count; i++) {
		if (!tracee_read(&running->tracee, thread_runtime(image->threads.items[i]),
				 &saved[i], sizeof *saved) ||
		    saved[i].recording.parked == NOT_PARKED) {
			free(saved);
			return NULL;
		}
	}
	return saved;
}

static void log_state(struct thread *running, const struct runtime_thread *saved)
{
	struct image *image = running->image;
	struct record_state *record =
		image_append(image, RECORD_STATE, 0, sizeof *record + image->command_size);

	record->ticks = control_ticks(image->process.control);
	memcpy(record->command, image->command, image->command_size);
	first_state_log_stack_limit(running);
	log_memory(running);
	for (size_t i = 0; i < image->threads.count; i++)
		if (saved[i].recording.parked != PARKED_FOR_GOOD)
			log_thread(running, image->threads.items[i], &saved[i]);
	image_append_value(image, RECORD_THREAD, running->serial);
	first_state_log_descriptors(running, &image->control->roles);
}

static int compare_ids(const void *id, const void *checkpoint)
{
	const uint32_t wanted = *(const uint32_t *)id;
	const uint32_t found = ((const struct manifest_checkpoint *)checkpoint)->id;

	return (wanted > found) - (wanted < found);
}

/* The next checkpoint's `thread_base`. */
static uint32_t find_base(const struct manifest *manifest, struct lineage lineage)
{
	const struct manifest_checkpoint *all = manifest->checkpoints.items;
	const struct manifest_checkpoint *base =
		all && lineage.id_length > WHOLE_ID_MAX
			? bsearch(&lineage.checkpoint, all, manifest->checkpoints.count,
				  sizeof *all, compare_ids)
			: NULL;

	return base ? (uint32_t)(all + manifest->checkpoints.count - base) : 0;
}

void checkpoint_add_to_manifest(const struct thread *thread, uint32_t stream)
{
	const struct image *image = thread->image;
	struct recorder *recorder = image->recorder;
	struct lineage *lineage = &recorder->history.streams.items[image->stream_id].lineage;
	const uint32_t base = find_base(&recorder->manifest, *lineage);
	const char *rest = thread->name + (base ? lineage->id_length : 0);

	if (stream == image->id)
		*lineage =
			(struct lineage){ recorder->checkpoints, (uint32_t)strlen(thread->name) };
	vec_push(&recorder->manifest.checkpoints,
		 (struct manifest_checkpoint){
			 .id = recorder->checkpoints++,
			 .stream = stream,
			 .image = image->id,
			 .is_first = history_is_first(&recorder->history, image->stream_id),
			 .thread = xstrdup(rest),
			 .thread_base = base,
			 .ticks = control_ticks(image->process.control),
			 .nanoseconds = recorder_now() - recorder->started });
	recorder->manifest_changed = true;
}

static void log_continuation(struct image *image, enum continuation kind, uint32_t state)
{
	struct record_continue *record = image_append(image, RECORD_CONTINUE, kind, sizeof *record);

	record->checkpoint = image->recorder->checkpoints;
	record->state = state;
	record->next = state + 2; /* behind its pages */
}

static void take(struct thread *thread)
{
	struct image *image = thread->image;
	struct recorder *recorder = image->recorder;
	const uint32_t before = image->stream_id, state = recorder->manifest.streams;
	const uint64_t start = recorder_now();
	AUTO_FREE struct runtime_thread *saved = image->stream ? read_threads(thread) : NULL;

	image->control->checkpoint_due = false;
	if (!saved)
		return;
	log_continuation(image, CONTINUE_PAST_CHECKPOINT, state);
	image_next_stream(image);
	page_store_begin(recorder, recorder->options->max_size);
	log_state(thread, saved);
	page_store_end(recorder);
	log_continuation(image, CONTINUE_FROM_STATE, state);
	image_next_stream(image);

	/* A process that was killed meanwhile has left only part of its memory to be read. */
	tracee_event_message(&thread->tracee);

	bool is_whole = !thread->tracee.dead && !recorder->failed;

	history_note_stretch(recorder, image->stream_id, before, is_whole ? state : NO_STREAM,
			     state + 1);
	if (is_whole)
		checkpoint_add_to_manifest(thread, state);
	history_trim(recorder);
	image->checkpoint_time = recorder->checkpoint_time = recorder_now();
	image->checkpoint_cost = image->checkpoint_time - start;
}

/* Since the image was asked to share, others may have been writing to it. It asks for the
 * checkpoint again when it has the global turn and has logged what they wrote. */
void checkpoint_take(struct thread *thread)
{
	if (!thread->image->control->must_share)
		take(thread);
}
