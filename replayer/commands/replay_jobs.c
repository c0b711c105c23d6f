/* Replays each stretch between two checkpoints on its own, in worker processes. */
#include "replayer/commands/replay_jobs.h"

#include "common/base/diag.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* In a worker's file, before the bytes. */
struct piece {
	uint64_t sequence;
	uint32_t stream, size;
};

static void keep_output(void *file, struct replay_view *image, const struct replay_output *output)
{
	const struct piece piece = { output->sequence, (uint32_t)output->stream,
				     (uint32_t)output->size };

	(void)image;
	if (fwrite(&piece, sizeof piece, 1, file) != 1 ||
	    fwrite(output->bytes, 1, output->size, file) != output->size)
		diag_fail("cannot write a temporary file: %s", diag_write_reason(errno).text);
}

static _Noreturn void work(const char *path, bool verifies, uint32_t *next, FILE *output)
{
	struct replay *replay = replay_open(path, FAILURE_IS_FATAL);
	const struct manifest *manifest = replay_manifest(replay);
	const struct replay_observer observer = { .context = output,
						  .unordered_output = keep_output };
	enum replay_status status = REPLAY_WHOLE;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (uint32_t at;
	     (at = __atomic_fetch_add(next, 1, __ATOMIC_RELAXED)) < manifest->checkpoints.count;) {
		replay_set_window(
			replay, (struct replay_window){ .has_from = true,
							.from = manifest->checkpoints.items[at].id,
							.one_stretch = true,
							.verifies = verifies });
		status |= replay_run(replay, &observer);
	}
	replay_close(replay);
	if (fflush(output))
		diag_fail("cannot write a temporary file: %s", diag_write_reason(errno).text);
	_exit((int)status);
}

static void order_output(struct output_order *order, FILE *file)
{
	AUTO_FREE uint8_t *bytes = xmalloc(RECORD_PAYLOAD_MAX);
	struct piece piece;

	rewind(file);
	while (fread(&piece, sizeof piece, 1, file) == 1 && piece.size <= RECORD_PAYLOAD_MAX &&
	       fread(bytes, 1, piece.size, file) == piece.size)
		output_order_add(order, piece.sequence, (int)piece.stream, bytes, piece.size);
	fclose(file);
}

/* A worker that fails has said why, and the others die with us. */
static enum replay_status wait_for_workers(void)
{
	enum replay_status status = REPLAY_WHOLE;

	for (int ending; wait(&ending) > 0;) {
		if (!WIFEXITED(ending))
			diag_fail("a replaying process was killed by signal %d", WTERMSIG(ending));
		if (WEXITSTATUS(ending) > REPLAY_PARTIAL)
			exit(REPLAY_FAILED);
		status |= (enum replay_status)WEXITSTATUS(ending);
	}
	return status;
}

enum replay_status jobs_replay(const char *path, unsigned jobs, bool verifies, output_fn *emit)
{
	struct replay *replay = replay_open(path, FAILURE_IS_FATAL);
	size_t count = MAX(MIN(jobs, replay_manifest(replay)->checkpoints.count), 1);
	AUTO_FREE FILE **outputs = xcalloc(count, sizeof(FILE *));
	struct shared_memory next;
	struct output_order order;

	replay_mention_start(replay);
	replay_close(replay);
	shared_memory_init(&next, sizeof(uint32_t), FAILURE_IS_FATAL);
	for (size_t i = 0; i < count; i++) {
		pid_t pid = (outputs[i] = tmpfile()) ? fork() : -1;

		if (pid < 0)
			diag_fail("cannot start a job: %s", strerror(errno));
		if (!pid)
			work(path, verifies, (uint32_t *)next.view, outputs[i]);
	}

	enum replay_status status = wait_for_workers();

	output_order_init(&order, emit, NULL, FAILURE_IS_FATAL);
	for (size_t i = 0; i < count; i++)
		order_output(&order, outputs[i]);
	output_order_finish(&order);
	shared_memory_deinit(&next);
	return status;
}
