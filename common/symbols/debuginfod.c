/* Debug files from debuginfod. Its client is loaded on first need: it brings in libcurl and dozens
 * of other libraries, which would slow every start, and need not be installed. */
#include "common/symbols/debuginfod.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/diag.h"

#define LIBRARY "libdebuginfod.so.1"

static struct {
	bool tried;
	void *handle; /* kept, so that its connections are used again */
	int (*find)(void *handle, const unsigned char *id, int size, char **path);
} client;

static void start_client(void)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY);

	client.tried = true;
	if (!library) {
		diag_warn("DEBUGINFOD_URLS is ignored: %s", dlerror());
		return;
	}

	void *(*begin)(void) = dlsym(library, "debuginfod_begin");

	client.find = dlsym(library, "debuginfod_find_debuginfo");
	client.handle = begin && client.find ? begin() : NULL;
	if (!client.handle)
		diag_warn("DEBUGINFOD_URLS is ignored: " LIBRARY " did not start");
}

char *debuginfod_fetch(const uint8_t *id, size_t size)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	char *path = NULL;

	if (!servers || !*servers)
		return NULL;
	if (!client.tried)
		start_client();

	int fd = client.handle ? client.find(client.handle, id, (int)size, &path) : -1;

	if (fd < 0)
		return NULL;
	close(fd);
	return path;
}
