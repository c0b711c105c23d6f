// A loader publishes new settings before it has filled them in, while a server thread uses
// whichever settings are current.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	REQUESTS = 200,
	RELOADS = 3
};

struct settings {
	const char *greeting;
	int version;
};

static struct settings defaults = { .greeting = "hello" };
static struct settings *_Atomic current = &defaults;

static void *reload(void *unused)
{
	for (int version = 1; version <= RELOADS; version++) {
		struct settings *fresh = calloc(1, sizeof *fresh);

		if (!fresh)
			exit(2);
		current = fresh;
		fresh->version = version;
		fresh->greeting = "welcome";
	}
	return unused;
}

static void *serve(void *sent)
{
	char reply[64];

	for (int request = 0; request < REQUESTS; request++) {
		const struct settings *settings = current;
		size_t length = strlen(settings->greeting);

		*(long *)sent +=
			snprintf(reply, sizeof reply, "%zu %s", length, settings->greeting);
	}
	return NULL;
}

int main(void)
{
	pthread_t server, loader;
	long sent = 0;

	if (pthread_create(&server, NULL, serve, &sent) != 0 ||
	    pthread_create(&loader, NULL, reload, NULL) != 0)
		return 2;
	pthread_join(server, NULL);
	pthread_join(loader, NULL);
	return sent == 0;
}
