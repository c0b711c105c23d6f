/* Any text is refused, or is a tree that can be written, read again and compared. */
#include "common/base/diag.h"
#include "common/base/file_io.h"
#include "replayer/formats/read_tree.h"
#include "replayer/formats/write_tree.h"
#include "tests/unit/tree_reports.h"

#include <sys/mman.h>
#include <unistd.h>

/* Returns whether the file is a tree. Either way it needs `unload`. */
static bool load(struct tree *tree, int fd)
{
	ENSURE(lseek(fd, 0, SEEK_SET) == 0);
	*tree = (struct tree){ .functions = functions_create() };
	tree->store = store_create(MIB(1));

	AUTO_FREE char *error = tree_read_json(tree, fd);

	return !error;
}

static void unload(struct tree *tree)
{
	store_destroy(tree->store);
	functions_destroy(tree->functions);
	tree_deinit(tree);
}

/* NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO_CLOSE int given = memfd_create("given", 0);
	AUTO_CLOSE int written = memfd_create("written", 0);
	struct tree trees[SIDES];

	ENSURE(file_write_at(given, bytes, size, 0) == 0);
	if (load(&trees[SIDE_A], given)) {
		ENSURE(tree_write_json(&trees[SIDE_A], written) == 0);
		ENSURE(load(&trees[SIDE_B], written));
		report_both_ways(trees);
		unload(&trees[SIDE_B]);
	}
	unload(&trees[SIDE_A]);
	return 0;
}
