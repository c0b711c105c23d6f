/* Checkpoints in replay: where a run starts and stops, restoring pages, and comparing with them. */
#include "common/base/diag.h"
#include "common/base/hash.h"
#include "common/trace/scan.h"
#include "replayer/replay/session.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

const struct manifest_checkpoint *replay_checkpoint(const struct replay *replay, uint64_t id)
{
	vec_each(checkpoint, &replay->source->manifest.checkpoints)
		if (checkpoint->id == id)
			return checkpoint;
	failure_set(replay->failure,
		    "%s has no checkpoint %lu; calltrace info lists those that it has",
		    replay->source->path, id);
	return NULL;
}

static const struct manifest_checkpoint *first_of_image(const struct replay *replay, uint32_t image)
{
	const struct manifest_checkpoint *checkpoint = replay->source->manifest.checkpoints.items;

	while (checkpoint->image != image)
		checkpoint++;
	return checkpoint;
}

bool replay_set_window(struct replay *replay, struct replay_window window)
{
	const struct manifest_checkpoint *to =
		window.has_to ? replay_checkpoint(replay, window.to) : NULL;
	const struct manifest_checkpoint *from = window.has_from
							 ? replay_checkpoint(replay, window.from)
						 : to ? first_of_image(replay, to->image)
						      : NULL;

	if (failure_is_set(replay->failure))
		return false;
	if (to && from->image != to->image)
		return failure_set(replay->failure,
				   "%s: checkpoints %u and %u are of different processes",
				   replay->source->path, from->id, to->id);
	if (to && from->id >= to->id)
		return failure_set(replay->failure,
				   "%s: the window from checkpoint %u to checkpoint %u is empty",
				   replay->source->path, from->id, to->id);
	replay->window = window;
	replay->from = from;
	return true;
}

void stretches_queue_first(struct replay *replay)
{
	if (replay->from) {
		vec_push(&replay->waiting, replay->from->stream);
		return;
	}
	if (!replay->source->manifest.dropped) {
		vec_push(&replay->waiting, 0);
		return;
	}
	vec_each(checkpoint, &replay->source->manifest.checkpoints)
		if (checkpoint->is_first)
			vec_push(&replay->waiting, checkpoint->stream);
	if (!replay->is_trial)
		replay_mention_start(replay);
}

void stretches_queue_program(struct replay *replay, uint32_t id)
{
	if (!replay->from && !replay->is_driven &&
	    !manifest_has_dropped(&replay->source->manifest, id))
		vec_push(&replay->waiting, id);
}

void replay_mention_start(const struct replay *replay)
{
	const struct manifest *manifest = &replay->source->manifest;
	const struct manifest_checkpoint *first = manifest->checkpoints.items;

	if (manifest_has_gaps(manifest))
		diag_warn("%s starts at checkpoint %u, but has every process only from %.2f s into "
			  "the run: --max-size dropped older stretches",
			  replay->source->path, first->id,
			  (double)manifest->whole_from / NS_PER_SECOND);
	else if (manifest->dropped && manifest->checkpoints.count)
		diag_warn("%s starts at checkpoint %u, %.2f s into the run: --max-size dropped "
			  "what came before",
			  replay->source->path, first->id,
			  (double)first->nanoseconds / NS_PER_SECOND);
}

static uint64_t hash_of(const uint8_t *page)
{
	uint64_t hash[2];

	hash_128(page, PAGE_BYTES, (uint8_t *)hash);
	return hash[0];
}

static size_t count_of(const struct record_pages *record)
{
	return (record->head.size - sizeof *record) / sizeof *record->references;
}

/* Code that is still as in its file keeps the file's translations. */
static void restore_protected(struct replayed *image, uint64_t address, const uint8_t *page)
{
	uint8_t present[PAGE_BYTES];

	if (tracee_peek(&image->tracee, GUEST(address), present, sizeof present) !=
		    sizeof present ||
	    memcmp(present, page, sizeof present) != 0)
		action_poke(image, address, page, PAGE_BYTES);
}

void stretches_restore_pages(struct replayed *image, const struct record_pages *record)
{
	AUTO_FREE uint8_t(*pages)[PAGE_BYTES] = xmalloc(count_of(record) * PAGE_BYTES);
	const size_t count = count_of(record);

	for (size_t i = 0; i < count; i++) {
		const uint8_t *page = page_cache_fetch(&image->source->pages, image->source->fd,
						       &record->references[i]);

		if (!page) {
			AUTO_FREE char *name = stream_name(record->references[i].stream);

			replayed_give_up(
				image,
				"%s, which holds pages of a checkpoint, is damaged or missing",
				name);
			return;
		}
		memcpy(pages[i], page, PAGE_BYTES);
	}
	if (tracee_write(&image->tracee, GUEST(record->address), pages, count * PAGE_BYTES))
		return;
	for (size_t i = 0; i < count; i++)
		restore_protected(image, record->address + i * PAGE_BYTES, pages[i]);
}

struct comparison {
	struct replayed *image;
	uint32_t checkpoint;
	struct map listed; /* the pages that the checkpoint has */
	uint32_t serial;   /* of the thread that it has just named */
};

static void fail_at(const struct comparison *comparison, uint64_t address)
{
	divergence_fail(comparison->image, "the page at %#lx is not as checkpoint %u has it",
			address, comparison->checkpoint);
}

static void compare_pages(struct comparison *comparison, const struct record_pages *record)
{
	AUTO_FREE uint8_t(*pages)[PAGE_BYTES] = xmalloc(count_of(record) * PAGE_BYTES);
	size_t got = tracee_peek(&comparison->image->tracee, GUEST(record->address), pages,
				 count_of(record) * PAGE_BYTES);

	for (size_t i = 0; i < count_of(record); i++) {
		uint64_t address = record->address + i * PAGE_BYTES;

		if (i >= got / PAGE_BYTES || hash_of(pages[i]) != record->references[i].hash)
			fail_at(comparison, address);
		map_set(&comparison->listed, address, true);
	}
}

static void expect_listed_or_zero(void *context, uint64_t address)
{
	struct comparison *comparison = context;
	uint8_t page[PAGE_BYTES];

	if (!map_get(&comparison->listed, address) &&
	    tracee_peek(&comparison->image->tracee, GUEST(address), page, sizeof page) ==
		    sizeof page &&
	    !page_is_zero(page))
		fail_at(comparison, address);
}

static void compare_unlisted(struct comparison *comparison)
{
	AUTO_CLOSE int pagemap = tracee_open_proc(&comparison->image->tracee, O_RDONLY, "pagemap");
	struct mapping mapping;
	struct maps maps;

	maps_init(&maps, &comparison->image->tracee);
	while (maps_next(&maps, &mapping))
		if (!mapping.hidden && !mapping.inode)
			pages_visit(pagemap, &mapping, PAGES_WRITTEN, expect_listed_or_zero,
				    comparison);
	maps_deinit(&maps);
}

static void compare_record(struct comparison *comparison, const struct record *record)
{
	const struct record_registers *registers = (const void *)record;
	struct guest_regs regs;

	if (record->kind == RECORD_PAGES)
		compare_pages(comparison, (const void *)record);
	if (record->kind == RECORD_PARKED)
		comparison->serial = ((const struct record_parked *)record)->serial;
	if (record->kind == RECORD_SHARED_WRITE &&
	    !shared_files_have(comparison->image, (const void *)record))
		divergence_fail(comparison->image, "shared memory is not as checkpoint %u has it",
				comparison->checkpoint);
	if (record->kind == RECORD_REGISTERS &&
	    (!threads_regs(comparison->image, comparison->serial, &regs) ||
	     regs.pc != registers->regs.pc ||
	     guest_regs_digest(&regs) != guest_regs_digest(&registers->regs)))
		divergence_fail(comparison->image,
				"a thread's registers are not as checkpoint %u has them",
				comparison->checkpoint);
}

static void verify(struct replayed *image, const struct record_continue *record)
{
	struct comparison comparison = { .image = image, .checkpoint = record->checkpoint };
	struct scan scan;

	scan_init(&scan, image->source->fd, record->state);
	for (const struct record *next; (next = scan_next(&scan));)
		compare_record(&comparison, next);
	if (scan.status == STREAM_END) {
		compare_unlisted(&comparison);
	} else {
		AUTO_FREE char *name = stream_name(record->state);

		replayed_give_up(image, "%s, the state of checkpoint %u, is damaged or missing",
				 name, record->checkpoint);
	}
	scan_deinit(&scan);
	map_deinit(&comparison.listed);
}

/* A recorder that was killed, or whose program was, may not have listed its last checkpoint. */
static bool is_listed(const struct replay *replay, const struct record_continue *record)
{
	vec_each(checkpoint, &replay->source->manifest.checkpoints)
		if (checkpoint->stream == record->state)
			return true;
	return false;
}

/* A window takes in the children that it forks, until they have checkpoints of their own. */
static bool ends_window(const struct replayed *image, const struct record_continue *record)
{
	const struct replay *replay = image->replay;

	return replay->from && (image->parent || replay->window.one_stretch ||
				(replay->window.has_to && record->checkpoint == replay->window.to));
}

void stretches_continue(struct replayed *image, const struct record_continue *record)
{
	if (!image->replay->is_driven && record->head.detail == CONTINUE_PAST_CHECKPOINT &&
	    is_listed(image->replay, record)) {
		if (image->replay->window.verifies)
			verify(image, record);
		if (ends_window(image, record))
			image->ended = image->view.is_cut = true;
	}
	if (!image->ended)
		replayed_open_stream(image, record->next);
}
