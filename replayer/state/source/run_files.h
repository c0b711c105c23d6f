/* What a trace's records say of the files that its run used. They are scanned with no replay, and
 * only as far as takes a moment: programs load their code early. */
#pragma once

#include "common/base/macros.h"
#include "common/base/map.h"
#include "common/trace/files.h"
#include "common/trace/manifest.h"

#define SOURCE_FILE_MAX MIB(16)

/* A file of the user's own that the run read. */
struct read_file {
	char *path;
	VEC(uint8_t) bytes; /* from its start */
	bool is_whole;
	bool has_changed; /* two reads disagree */

	/* Python ran its cached bytecode, which was made from a file of this size and time. */
	bool ran_from_cache;
	uint32_t cached_size, cached_mtime;
};

struct run_files {
	struct map read; /* of struct read_file, by a hash of the path */
	bool has_moved;	 /* some process changed its working folder */
};

void run_files_init(struct run_files *files, int trace_fd, const struct manifest *manifest);
void run_files_deinit(struct run_files *files);

/* NULL if the run did not read it. The path is one from path_within. */
const struct read_file *run_files_find(const struct run_files *files, const char *path);

/* `path` as seen from `folder`, with no "." or empty parts. The caller frees it. */
char *path_within(const char *folder, const char *path);
