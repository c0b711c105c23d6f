/* Finds output:TEXT: the write that first printed it, or that printed the end of it. */
#include "common/base/text.h"
#include "replayer/moments/search.h"

#include <string.h>

enum {
	STREAMS = 2
};

struct output_hunt {
	const struct search *search;
	const char *text;
	size_t length;
	size_t longest; /* how much of its beginning has been printed anywhere */

	bool is_found;
	uint64_t found_sequence;
	uint64_t next_sequence; /* all that came before this one have been seen */
	struct map early;	/* those beyond it that have */
	bool has_had_enough;
};

/* What an image wrote last to each stream, since the text may span writes. */
struct tails {
	VEC(char) bytes[STREAMS];
};

static void note_match(struct output_hunt *hunt, const struct replay_output *output, size_t end)
{
	const size_t size = MIN(end, hunt->length);

	if (hunt->is_found && hunt->found_sequence <= output->sequence)
		return;
	hunt->is_found = true;
	hunt->found_sequence = output->sequence;
	*hunt->search->found = (struct destination){ .moment = output->moment,
						     .kind = WHERE_OUTPUT,
						     .address = output->address + end - size,
						     .size = size };
}

static void search_write(struct output_hunt *hunt, struct tails *tails,
			 const struct replay_output *output)
{
	__typeof__(&*tails->bytes) tail = &tails->bytes[(unsigned)output->stream % STREAMS];
	const size_t old = tail->count, size = old + output->size,
		     kept = MIN(size, hunt->length - 1);

	vec_reserve(tail, size + 1);
	memcpy(tail->items + old, output->bytes, output->size);

	const char *match = memmem(tail->items, size, hunt->text, hunt->length);

	if (match)
		note_match(hunt, output, (size_t)(match - tail->items) + hunt->length - old);
	while (!match && memmem(tail->items, size, hunt->text, hunt->longest + 1))
		hunt->longest++;
	memmove(tail->items, tail->items + size - kept, kept);
	tail->count = kept;
}

static void on_output(void *context, struct replay_view *view, const struct replay_output *output)
{
	struct output_hunt *hunt = context;

	if (!hunt->search->thread || !strcmp(hunt->search->thread, replay_view_thread(view)))
		search_write(hunt, view->state, output);
	if (output->sequence >= hunt->next_sequence)
		map_set(&hunt->early, output->sequence, true);
	for (; map_get(&hunt->early, hunt->next_sequence); hunt->next_sequence++)
		map_set(&hunt->early, hunt->next_sequence, 0);
	hunt->has_had_enough = hunt->is_found && hunt->found_sequence <= hunt->next_sequence;
}

static void on_begin(void *context, struct replay_view *view, const struct replay_view *parent,
		     const struct record_spawn *spawn)
{
	(void)context, (void)parent, (void)spawn;
	view->state = xcalloc(1, sizeof(struct tails));
}

static void on_end(struct replay_view *view)
{
	AUTO_FREE struct tails *tails = view->state;

	for (size_t i = 0; i < STREAMS; i++)
		vec_free(&tails->bytes[i]);
}

bool find_output(const struct search *search, const char *text)
{
	struct output_hunt hunt = { .search = search, .text = text, .length = strlen(text) };
	const struct replay_observer observer = { .context = &hunt,
						  .jobs = replay_default_jobs(),
						  .enough = &hunt.has_had_enough,
						  .begin = on_begin,
						  .end = on_end,
						  .unordered_output = on_output };

	if (!*text)
		return failure_set(
			search->failure,
			"output: needs the text that was printed, as in 'output:not found'");
	replay_set_window(search->replay, (struct replay_window){ 0 });
	replay_run(search->replay, &observer);
	map_deinit(&hunt.early);
	if (hunt.is_found)
		return true;
	if (hunt.longest < hunt.length / 2 || !hunt.longest)
		return failure_set(search->failure,
				   "'%s' was never printed; calltrace replay shows what was", text);
	return failure_set(search->failure, "'%s' was never printed, though '%.*s' was", text,
			   (int)hunt.longest, text);
}
