/* Any text is an expression whose parts lie in it, or is refused with a message. */
#include "common/base/diag.h"
#include "replayer/state/native/path.h"

#include <string.h>

static void check_path(const struct path *path, const char *text)
{
	size_t latest = path->root_start;

	ENSURE(path->stars <= path->root_start && path->root_start < strlen(text));
	ENSURE(path->root == PATH_ADDRESS ? path->stars > 0
					  : *path->name && strstr(text, path->name));
	ENSURE(path->root == PATH_VARIABLE || !path->steps.count);
	vec_each(step, &path->steps) {
		ENSURE(step->start > latest && step->start < strlen(text));
		ENSURE(step->name ? strstr(text + step->start, step->name) != NULL
				  : step->kind == PATH_INDEX);
		latest = step->start;
	}
}

/* NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO_FREE char *text = xcalloc(size + 1, 1);
	struct failure failure = { 0 };
	struct path path;

	memcpy(text, bytes, size);

	const bool is_parsed = path_parse(&path, text, &failure);

	ENSURE(is_parsed != failure_is_set(&failure));
	if (is_parsed)
		check_path(&path, text);
	path_deinit(&path);
	failure_deinit(&failure);
	return 0;
}
