/* Opens and closes the comparison of two runs' code. */
#include "replayer/cause/changes/code/private.h"

#include <stdlib.h>

struct code_changes *code_changes_open(struct pair *pair)
{
	struct code_changes *changes = xcalloc(1, sizeof *changes);

	changes->contrasts.pair = pair;
	return changes;
}

void code_changes_close(struct code_changes *changes)
{
	natives_free(changes->natives);
	pythons_free(changes->pythons);
	contrasts_deinit(&changes->contrasts);
	free(changes);
}
