/* Finds the traces that tree files came from. */
#include "replayer/cause/calls/traces.h"

#include "common/trace/layout.h"
#include "replayer/calls/tree.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Many a folder has a manifest of another kind. */
static bool looks_like_trace(const char *path)
{
	AUTO_FREE char *manifest = xasprintf("%s/" TRACE_MANIFEST, path);
	AUTO_FREE char *streams = xasprintf("%s/" TRACE_STREAMS, path);
	struct stat status;

	return stat(manifest, &status) == 0 && S_ISREG(status.st_mode) &&
	       access(streams, X_OK) == 0;
}

static bool has_id(const char *path, const char *id)
{
	struct failure failure = { 0 };
	struct manifest manifest;
	const int fd = looks_like_trace(path) ? manifest_open_trace(path, &manifest, &failure) : -1;

	failure_deinit(&failure);
	if (fd < 0)
		return false;

	AUTO_FREE char *own = tree_trace_id(&manifest);

	close(fd);
	manifest_deinit(&manifest);
	return strcmp(own, id) == 0;
}

/* `prefix` is empty, or ends in a slash. Of several copies, the first by name is taken. */
static char *find_in(const char *prefix, const char *id)
{
	DIR *folder = opendir(*prefix ? prefix : ".");
	char *found = NULL;

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (entry->d_type == DT_REG || strcmp(entry->d_name, "..") == 0)
			continue;

		AUTO_FREE char *path = xasprintf("%s%s", prefix, entry->d_name);

		if ((!found || strcmp(path, found) < 0) && has_id(path, id)) {
			free(found);
			found = xstrdup(path);
		}
	}
	if (folder)
		closedir(folder);
	return found;
}

char *trace_find(const char *id, const char *file)
{
	const char *slash = file ? strrchr(file, '/') : NULL;
	AUTO_FREE char *beside = slash ? xasprintf("%.*s/", (int)(slash - file), file) : NULL;
	char *found = beside ? find_in(beside, id) : NULL;

	return found ? found : find_in("", id);
}
