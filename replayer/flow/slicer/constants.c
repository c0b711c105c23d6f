/* Memory from which a load depends on its address: tables, and the values that Python shares. */
#include "common/process/python_hooks.h"
#include "common/symbols/module.h"
#include "common/tracee/maps.h"
#include "replayer/flow/slicer/private.h"
#include "replayer/state/python/values.h"

#include <ctype.h>
#include <string.h>
#include <sys/mman.h>

#define REFERENCES_MAX (UINT64_C(1) << 33) /* above this, it is the link of a freed block */

enum {
	TABLE_BYTES = 16, /* that are compared at a time */
};

static struct origin mapped_at(const struct inputs *inputs, struct moment now, uint64_t address)
{
	source_list sources = { 0 };

	inputs_explain_untouched(inputs, now, address, 1, &sources);

	const struct origin origin = sources.count
					     ? sources.items->origin
					     : (struct origin){ .kind = ORIGIN_UNINITIALISED };

	vec_free(&sources);
	return origin;
}

static bool is_locale(struct origin origin)
{
	return origin.path && strstr(origin.path, "/locale/");
}

/* A module, or the classes of characters in a locale. */
static bool is_table_file(const struct inputs *inputs, struct moment now, uint64_t address)
{
	const struct origin origin = mapped_at(inputs, now, address);

	return origin.kind == ORIGIN_CODE || is_locale(origin);
}

static bool is_of_c_library(const struct slicer *slicer, uint64_t address)
{
	const struct origin origin = mapped_at(slicer->request->inputs, slicer->now, address);

	vec_each(area, &slicer->space->areas)
		if (origin.path && area->origin && !strcmp(area->origin->facts->path, origin.path))
			return module_is_c_library(area->origin->module);
	return is_locale(origin);
}

void constants_read(struct slicer *slicer, struct replay_view *view)
{
	struct mapping mapping;
	struct maps maps;

	slicer->space = view->space;
	slicer->peek = (struct peek){ .tracee = view->tracee };
	slicer->python = (struct python_process){ 0 };
	python_process_find(&slicer->python, &slicer->peek, view->space);
	maps_init(&maps, view->tracee);
	while (maps_next(&maps, &mapping))
		if (mapping.inode && !mapping.hidden && !mapping.shared &&
		    !(mapping.protection & PROT_WRITE) &&
		    is_table_file(slicer->request->inputs, slicer->now, mapping.start))
			vec_push(&slicer->constants,
				 (struct constant_range){ mapping.start, mapping.end,
							  is_of_c_library(slicer, mapping.start) });
	maps_deinit(&maps);
}

void constants_forget(struct slicer *slicer)
{
	slicer->space = NULL;
	peek_deinit(&slicer->peek);
	map_deinit(&slicer->shared_values);
	map_deinit(&slicer->static_pages);
	map_deinit(&slicer->initial_data);
	slicer->constants.count = 0;
}

const struct constant_range *constants_at(const struct slicer *slicer, uint64_t address)
{
	size_t low = 0, high = slicer->constants.count;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (slicer->constants.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low < slicer->constants.count && slicer->constants.items[low].start <= address
		       ? &slicer->constants.items[low]
		       : NULL;
}

static bool is_as_in_file(struct slicer *slicer, uint64_t address)
{
	uint8_t present[TABLE_BYTES];

	vec_each(area, &slicer->space->areas) {
		const void *initial = area->origin
					      ? module_bytes(area->origin->module,
							     address - area->bias, sizeof present)
					      : NULL;

		if (initial)
			return peek_bytes(&slicer->peek, address, present, sizeof present) &&
			       !memcmp(initial, present, sizeof present);
	}
	return false;
}

bool constants_are_initial(struct slicer *slicer, uint64_t address)
{
	uint64_t answer = map_get(&slicer->initial_data, address / TABLE_BYTES);

	if (!answer) {
		answer = 1U + is_as_in_file(slicer, ALIGN_DOWN(address, TABLE_BYTES));
		map_set(&slicer->initial_data, address / TABLE_BYTES, answer);
	}
	return answer > 1;
}

bool constants_may_be_built(struct slicer *slicer, uint64_t address)
{
	uint64_t answer = map_get(&slicer->static_pages, address / PAGE_BYTES);

	if (!answer) {
		answer = 1U + is_table_file(slicer->request->inputs, slicer->now, address);
		map_set(&slicer->static_pages, address / PAGE_BYTES, answer);
	}
	return answer > 1;
}

static bool is_shared_object(struct slicer *slicer, uint64_t object, uint64_t payload,
			     const char *type)
{
	const struct python_process *python = &slicer->python;
	const uint64_t references =
		peek_word(&slicer->peek, object) & (REFERENCES_MAX * 0x4000 - 1);
	uint64_t address, size;

	if ((!python->reader.layout->free_threaded &&
	     (!references || references > REFERENCES_MAX)) ||
	    !python_object_payload(python, object, &address, &size) || address != payload ||
	    !python_object_is_a(python, object, type))
		return false;
	return python_object_is_shared(python, object);
}

bool constants_share_value(struct slicer *slicer, uint64_t address)
{
	if (!slicer->python.interpreter || address % WORD_BYTES)
		return false;

	const struct python_layout *layout = slicer->python.reader.layout;
	uint64_t answer = map_get(&slicer->shared_values, address);

	if (!answer) {
		answer = 1U +
			 (is_shared_object(slicer, address - layout->object_size - WORD_BYTES,
					   address, "int") ||
			  is_shared_object(slicer, address - layout->string_ascii_data, address,
					   "str") ||
			  is_shared_object(slicer, address - layout->string_data, address, "str") ||
			  is_shared_object(
				  slicer, address - python_bytes_content(&slicer->python.reader, 0),
				  address, "bytes"));
		map_set(&slicer->shared_values, address, answer);
	}
	return answer > 1;
}

void constants_note_stores(struct slicer *slicer, const struct flow_block *block,
			   const uint64_t *words, size_t word_count)
{
	for (const struct flow_store *store = block->stores;
	     store < block->stores + block->store_count; store++)
		if (store->size == 1 && !store->address && store->word < word_count &&
		    words[store->word] % WORD_BYTES == 0)
			map_set(&slicer->shared_values, words[store->word] & ~ENTRY_IS_WORD, 1);
}

bool constants_are_digits(struct slicer *slicer, uint64_t address)
{
	static const char digits[] = "0123456789abcdef";
	char table[sizeof digits] = { 0 };
	const char *own = peek_bytes(&slicer->peek, address, table, 1) && *table
				  ? strchr(digits, tolower((unsigned char)*table))
				  : NULL;
	const size_t index = own ? (size_t)(own - digits) : 0,
		     size = MAX(index + 1, strlen("0123456789"));

	return own && peek_bytes(&slicer->peek, address - index, table, size) &&
	       !strncasecmp(table, digits, size);
}
