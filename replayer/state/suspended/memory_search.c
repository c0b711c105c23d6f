/* Goes through an image's written pages, many at a time. */
#include "replayer/state/suspended/memory_search.h"

#include "common/base/macros.h"
#include "common/tracee/maps.h"

#include <fcntl.h>
#include <sys/mman.h>

#define RUN_BYTES KIB(256)

struct search {
	struct tracee *tracee;
	const word_list *values;
	uint64_t lowest, highest; /* of those */
	size_t limit;
	int pagemap;
	uint64_t start, end; /* the run of pages that is yet to be read */
	uint64_t *words;
	word_list found;
};

static bool is_wanted(const struct search *search, uint64_t word)
{
	vec_each(value, search->values)
		if (*value == word)
			return true;
	return false;
}

static void search_run(struct search *search)
{
	const uint64_t *words = search->words, lowest = search->lowest;
	const uint64_t spread = search->highest - lowest;
	const size_t size = search->found.count < search->limit ? search->end - search->start : 0;
	const size_t count =
		tracee_peek(search->tracee, GUEST(search->start), search->words, size) /
		sizeof *words;

	for (size_t i = 0; i < count; i++)
		if (words[i] - lowest <= spread && search->found.count < search->limit &&
		    is_wanted(search, words[i]))
			vec_push(&search->found, search->start + i * sizeof *words);
	search->start = search->end;
}

static void add_page(void *context, uint64_t address)
{
	struct search *search = context;

	if (address != search->end || search->end - search->start == RUN_BYTES) {
		search_run(search);
		search->start = address;
	}
	search->end = address + PAGE_BYTES;
}

static void add_mapping(void *context, const struct mapping *mapping)
{
	struct search *search = context;

	if (!mapping->shared && mapping->protection & PROT_WRITE)
		pages_visit(search->pagemap, mapping, PAGES_WRITTEN, add_page, search);
}

word_list memory_search(struct tracee *tracee, const word_list *values, size_t limit)
{
	if (!values->count)
		return (word_list){ 0 };

	AUTO_CLOSE int pagemap = tracee_open_proc(tracee, O_RDONLY, "pagemap");
	AUTO_FREE uint64_t *words = xmalloc(RUN_BYTES);
	struct search search = {
		tracee,	       values, .lowest = UINT64_MAX, .limit = limit, .pagemap = pagemap,
		.words = words
	};

	vec_each(value, values) {
		search.lowest = MIN(search.lowest, *value);
		search.highest = MAX(search.highest, *value);
	}
	maps_visit(tracee, 0, USER_SPACE_END, add_mapping, &search);
	search_run(&search);
	return search.found;
}
