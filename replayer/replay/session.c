/* Opens and closes a replay, and makes and ends its images. */
#include "replayer/replay/session.h"

#include "common/base/diag.h"
#include "replayer/replay/jit_logs.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

struct replay *replay_open(const char *path, struct failure *failure)
{
	struct replay_source *source = source_open(path, failure);
	struct rlimit files;

	if (!source)
		return NULL;
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	signal(SIGCHLD, SIG_DFL);
	return xmemdup(&(struct replay){ .source = source, .failure = failure },
		       sizeof(struct replay));
}

void replay_reset(struct replay *replay)
{
	if (replay->driven)
		replayed_destroy(replay->driven);
	replay->driven = NULL;
	replay->waiting.count = replay->route.count = 0;
	map_deinit(&replay->seen_streams);
}

void replay_close(struct replay *replay)
{
	replay_reset(replay);
	vec_free(&replay->waiting);
	vec_free(&replay->paused);
	vec_free(&replay->running);
	vec_free(&replay->route);
	source_release(replay->source);
	free(replay);
}

const struct manifest *replay_manifest(const struct replay *replay)
{
	return &replay->source->manifest;
}

int replay_trace_fd(const struct replay *replay)
{
	return replay->source->fd;
}

void replayed_give_up(struct replayed *image, const char *format, ...)
{
	struct replay *replay = image->replay;
	va_list args;

	va_start(args, format);
	AUTO_FREE char *message = xvasprintf(format, args);
	va_end(args);
	if (!replay->partial && !(replay->is_driven && replay->source->has_met_gap))
		diag_warn("%s is partial: %s", replay->source->path, message);
	replay->source->has_met_gap |= !replay->is_trial;
	replay->partial = image->ended = true;
}

bool replay_has_met_gap(const struct replay *replay)
{
	return replay->source->has_met_gap;
}

bool replayed_open_stream(struct replayed *image, uint64_t id)
{
	image->ahead.state = AHEAD_NONE;
	struct replay *replay = image->replay;
	const char *path = image->source->path;

	if (id >= TRACE_STREAMS_MAX || map_get(&replay->seen_streams, id))
		return failure_set(replay->failure,
				   "%s is damaged: it leads to stream %lu more than once", path,
				   id);
	map_set(&replay->seen_streams, id, true);

	struct stream_reader *stream = stream_open(image->source->fd, (uint32_t)id);

	if (!stream) {
		const char *reason = strerror(errno);
		AUTO_FREE char *name = stream_name((uint32_t)id);

		if (!id)
			return failure_set(replay->failure, "cannot read %s/%s: %s", path, name,
					   reason);
		replayed_give_up(image, "cannot read %s: %s", name, reason);
		return false;
	}
	stream_close(image->stream);
	image->stream = stream;
	image->stream_id = (uint32_t)id;
	image->records = 0;
	return true;
}

struct replayed *replayed_create(struct replay *replay, uint64_t id, struct replayed *parent)
{
	struct replayed *image = xcalloc(1, sizeof *image);

	image->replay = replay;
	image->source = replay->source;
	if (!replayed_open_stream(image, id)) {
		free(image);
		return NULL;
	}
	image->id = image->first_stream_id = image->stream_id;
	image->process.socket = -1;
	image->view.tracee = &image->tracee;
	image->chunk = xmalloc(STREAM_CHUNK_MAX);
	image->view.space = &image->process.space;
	image->users = 1;
	if (parent) {
		image->parent = parent;
		image->parent_stream = parent->stream_id;
		image->parent_records = parent->records + 1;
		parent->users++;
	}
	return image;
}

void replayed_begin(struct replayed *image, const struct record_spawn *spawn)
{
	const struct replay_observer *observer = image->replay->observer;

	image->begun = true;
	if (observer->begin)
		observer->begin(observer->context, &image->view,
				spawn ? &image->parent->view : NULL, spawn);
}

void replayed_destroy(struct replayed *image)
{
	const struct replay_observer *observer = image->replay->observer;

	if (image->begun && observer->end)
		observer->end(&image->view);
	if (image->tracee.tid) {
		tracee_kill(&image->tracee);
		image->replay->group_size--;
	}
	if (image->process.socket >= 0)
		close(image->process.socket);
	process_deinit(&image->process);
	threads_deinit(image);
	shared_files_deinit(image);
	moved_code_deinit(image);
	stream_close(image->stream);
	free(image->chunk);
	free(image->ahead.bytes);
	while (image && !--image->users) {
		struct replayed *parent = image->parent;

		jit_logs_destroy(image->jit_logs);
		free(image);
		image = parent;
	}
}
