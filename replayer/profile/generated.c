/* Copies generated code as the translator is about to read it.
 *
 * A process that asks for a translation stays stopped while its events are told and until it has
 * the translation. So memory that is copied after the last event holds the blocks of those sites
 * that are new at the next one. */
#include "replayer/profile/generated.h"

#include "common/tracee/tracee.h"
#include "common/translate/batch.h"

enum {
	COPY_SIZE = 2 * (BATCH_REACH + PAGE_BYTES),
	RECORDS_EVENT_LENGTH = 2, /* with its payload */
};

/* There is no copy if no event came first, as when a window or a fork starts in generated code. */
static uint8_t *read_block(const struct generated_code *code, const struct replay_view *view,
			   const struct site *site)
{
	const size_t size = site->after - site->target;

	if (code->copy_start <= site->target && site->after <= code->copy_end)
		return xmemdup(code->copy + (site->target - code->copy_start), size);

	uint8_t *bytes = xmalloc(size);

	if (tracee_peek(view->tracee, GUEST(site->target), bytes, size) == size)
		return bytes;
	free(bytes);
	return NULL;
}

void generated_before_events(struct generated_code *code, const struct replay_view *view)
{
	const struct unit *own = view->space->own;

	if (own) {
		const uint64_t first = site_key(own->cache, own->place.first_site);

		for (size_t i = map_get(&code->taken, first); i < own->sites.count; i++)
			if (own->sites.items[i].kind == SITE_BLOCK)
				map_set_pointer(&code->blocks, first + i,
						read_block(code, view, &own->sites.items[i]));
		map_set(&code->taken, first, own->sites.count);
	}
	code->copy_start = code->copy_end = 0;
}

void generated_after_events(struct generated_code *code, const struct replay_view *view,
			    size_t left)
{
	const struct control *control = view->space->control;

	if (left > RECORDS_EVENT_LENGTH || control->request != HOST_TRANSLATE)
		return;

	const uint64_t pc = control->request_args[0], page = pc - pc % PAGE_BYTES;
	const struct code_area *area = space_area_at(view->space, GUEST(pc));

	if (area && area->state == STATE_FILE)
		return;
	if (!code->copy)
		code->copy = xmalloc(COPY_SIZE);

	/* A read ends at the first page that is not there, which may lie below the code. */
	for (size_t below = MIN(page, BATCH_REACH) + PAGE_BYTES; below && code->copy_end <= pc;) {
		below -= PAGE_BYTES;
		code->copy_start = page - below;
		code->copy_end =
			code->copy_start +
			tracee_peek(view->tracee, GUEST(code->copy_start), code->copy, COPY_SIZE);
	}
}

const uint8_t *generated_bytes(const struct generated_code *code, const struct code_cache *cache,
			       uint32_t site)
{
	return map_get_pointer(&code->blocks, site_key(cache, site));
}

void generated_deinit(struct generated_code *code)
{
	for (size_t i = 0; i < code->blocks.capacity; i++)
		free((void *)(uintptr_t)code->blocks.slots[i].value);
	map_deinit(&code->blocks);
	map_deinit(&code->taken);
	free(code->copy);
}
