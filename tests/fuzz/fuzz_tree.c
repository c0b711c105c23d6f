/* Any text is refused, or is a tree that can be written, read again and compared. */
#include "common/base/diag.h"
#include "common/base/file_io.h"
#include "replayer/cause/calls/describe.h"
#include "replayer/cause/calls/report.h"
#include "replayer/formats/read_tree.h"
#include "replayer/formats/write_tree.h"
#include "replayer/select/select.h"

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

static void compare(struct tree trees[SIDES])
{
	AUTO_CLOSE int fd = memfd_create("report", 0);
	const struct noise_options options = { .cut = &(struct selection){ .depth = 0 } };
	struct comparison comparison;
	struct output out;

	output_init(&out, fd);
	comparison_init(&comparison, trees, (const char *[]){ "a", "b" }, &options);

	const bool differ = report_json(&comparison, 0, NULL, &out);
	struct call_report *report = call_report_create(&comparison, 0, true);
	struct draft draft;

	draft_init(&draft);
	call_report_print(draft.file, report);
	free(draft_finish(&draft));
	ENSURE((call_report_verdict(report)->count != 0) == differ);
	call_report_destroy(report);
	ENSURE(output_finish(&out) == 0);
	comparison_deinit(&comparison);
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
		compare(trees);
		unload(&trees[SIDE_B]);
	}
	unload(&trees[SIDE_A]);
	return 0;
}
