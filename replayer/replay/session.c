/* Opens a trace, and makes and ends its images. */
#include "replayer/replay/session.h"

#include "common/base/diag.h"
#include "replayer/replay/jit_logs.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

struct replay *replay_open(const char *path)
{
	struct replay *replay = xcalloc(1, sizeof *replay);
	struct rlimit files;

	replay->path = path;
	replay->trace_fd = manifest_open_trace(path, &replay->manifest);
	if (replay->manifest.region != REGION_BASE)
		diag_fail("%s was recorded with calltrace's region at %#lx, and this build has it "
			  "at %#lx",
			  path, replay->manifest.region, REGION_BASE);
	replay->files = file_store_open(replay->trace_fd);
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	signal(SIGCHLD, SIG_DFL);
	return replay;
}

void replay_close(struct replay *replay)
{
	if (replay->cache)
		cache_release(replay->cache);
	page_cache_clear(&replay->pages);
	vec_each(module, &replay->modules) {
		if ((*module)->under_python.builtins)
			python_builtins_close((*module)->under_python.builtins);
		if ((*module)->origin.module)
			module_close((*module)->origin.module);
		free((void *)(*module)->origin.python);
		free((*module)->path);
		free((*module)->first_thread);
		free(*module);
	}
	vec_free(&replay->modules);
	vec_free(&replay->waiting);
	vec_free(&replay->paused);
	vec_free(&replay->running);
	map_deinit(&replay->seen_images);
	file_store_close(replay->files);
	manifest_deinit(&replay->manifest);
	close(replay->trace_fd);
	free(replay);
}

const struct manifest *replay_manifest(const struct replay *replay)
{
	return &replay->manifest;
}

static int compare_modules(const void *a, const void *b)
{
	const struct replay_module *first = *(struct replay_module *const *)a;
	const struct replay_module *second = *(struct replay_module *const *)b;
	const int order = strverscmp(first->first_thread, second->first_thread);

	return order ? order : first->first_mapping < second->first_mapping ? -1 : 1;
}

struct replay_module *const *replay_modules(struct replay *replay, size_t *count)
{
	*count = replay->modules.count;
	if (*count)
		qsort(replay->modules.items, *count, sizeof(struct replay_module *),
		      compare_modules);
	return replay->modules.items;
}

void replayed_give_up(struct replayed *image, const char *format, ...)
{
	struct replay *replay = image->replay;
	va_list args;

	va_start(args, format);
	AUTO_FREE char *message = xvasprintf(format, args);
	va_end(args);
	if (!replay->partial)
		diag_warn("%s is partial: %s", replay->path, message);
	replay->partial = image->ended = true;
}

bool replayed_open_stream(struct replayed *image, uint64_t id)
{
	struct replay *replay = image->replay;

	if (id >= TRACE_IMAGES_MAX || map_get(&replay->seen_images, id))
		diag_fail("%s is damaged: it leads to stream %lu more than once", replay->path, id);
	map_set(&replay->seen_images, id, true);

	struct stream_reader *stream = stream_open(replay->trace_fd, (uint32_t)id);

	if (!stream) {
		const char *reason = strerror(errno);
		AUTO_FREE char *name = stream_name((uint32_t)id);

		if (!id)
			diag_fail("cannot read %s/%s: %s", replay->path, name, reason);
		replayed_give_up(image, "cannot read %s: %s", name, reason);
		return false;
	}
	if (image->stream)
		stream_close(image->stream);
	image->stream = stream;
	image->id = (uint32_t)id;
	image->records = 0;
	return true;
}

struct replayed *replayed_create(struct replay *replay, uint64_t id, struct replayed *parent)
{
	struct replayed *image = xcalloc(1, sizeof *image);

	image->replay = replay;
	if (!replayed_open_stream(image, id)) {
		free(image);
		return NULL;
	}
	image->first_id = image->id;
	image->view.tracee = &image->tracee;
	image->chunk = xmalloc(STREAM_CHUNK_MAX);
	image->view.space = &image->process.space;
	image->users = 1;
	if (parent) {
		image->parent = parent;
		image->parent_stream = parent->id;
		image->parent_records = parent->records + 1;
		parent->users++;
	}
	return image;
}

void replayed_destroy(struct replayed *image)
{
	const struct replay_observer *observer = image->replay->observer;

	if (observer->end)
		observer->end(&image->view);
	tracee_kill(&image->tracee);
	close(image->process.socket);
	process_deinit(&image->process);
	threads_deinit(image);
	memory_deinit(image);
	stream_close(image->stream);
	free(image->chunk);
	while (image && !--image->users) {
		struct replayed *parent = image->parent;

		jit_logs_destroy(image->jit_logs);
		free(image);
		image = parent;
	}
}
