/* Lists the files of code that a trace maps, from its records and without replaying it. */
#include "replayer/commands/info_modules.h"

#include "common/symbols/module.h"
#include "common/trace/records.h"
#include "common/trace/stream.h"

#include <string.h>
#include <sys/mman.h>

static void add_mapping(info_module_list *modules, struct file_store *store,
			const struct record_map_file *record)
{
	if (record->head.size <= sizeof *record || !(record->protection & PROT_EXEC) ||
	    !memchr(record->path, 0, record->head.size - sizeof *record))
		return;
	vec_each(known, modules)
		if (!memcmp(&known->hash, &record->hash, sizeof record->hash) &&
		    !strcmp(known->path, record->path))
			return;

	const struct stored_file *file = file_store_get(store, record->hash);

	if (!file)
		return;

	struct module *module = module_open(file->bytes, file->size, record->path);

	vec_push(modules, (struct info_module){ .hash = record->hash,
						.name = xstrdup(module_name(module)),
						.path = xstrdup(record->path),
						.names = module_names_source(module),
						.lacks_names = module_lacks_names(module) });
	module_close(module);
}

static void read_chunk(info_module_list *modules, struct file_store *store, const uint8_t *chunk,
		       size_t size)
{
	for (size_t at = 0; at + sizeof(struct record) <= size;) {
		const struct record *record = (const void *)(chunk + at);

		if (record->size < sizeof *record || record->size > size - at)
			return;
		if (record->kind == RECORD_MAP_FILE)
			add_mapping(modules, store, (const void *)record);
		at += record_span(record);
	}
}

void info_modules_init(info_module_list *modules, int trace_fd, uint32_t images)
{
	/* A manifest may claim any number of streams. */
	enum {
		MISSING_STREAMS_MAX = 1 << 16
	};
	struct file_store *store = file_store_open(trace_fd);
	AUTO_FREE uint8_t *chunk = xmalloc(STREAM_CHUNK_MAX);
	uint32_t missing = 0;

	*modules = (info_module_list){ 0 };
	for (uint32_t image = 0; image < images && missing < MISSING_STREAMS_MAX; image++) {
		struct stream_reader *reader = stream_open(trace_fd, image);
		size_t size;

		if (!reader) {
			missing++;
			continue;
		}
		while (stream_read(reader, chunk, &size) == STREAM_CHUNK)
			read_chunk(modules, store, chunk, size);
		stream_close(reader);
	}
	file_store_close(store);
}

void info_modules_deinit(info_module_list *modules)
{
	vec_each(module, modules) {
		free(module->name);
		free(module->path);
	}
	vec_free(modules);
}
