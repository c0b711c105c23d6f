/* Lists the calls on files in a run's records, and the forks and waits that order them. */
#include "replayer/cause/race/file_calls.h"
#include "common/base/hash.h"
#include "replayer/cause/symptom/records.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

static const struct call_row {
	const char *verb;
	bool changes;
	uint8_t flags_arg; /* of an open, from 1 */
} rows[] = {
	[SYS_open] = { "opens", .flags_arg = 2 },     [SYS_openat] = { "opens", .flags_arg = 3 },
	[SYS_stat] = { "looks for", false, 0 },	      [SYS_lstat] = { "looks for", false, 0 },
	[SYS_newfstatat] = { "looks for", false, 0 }, [SYS_statx] = { "looks for", false, 0 },
	[SYS_access] = { "looks for", false, 0 },     [SYS_faccessat] = { "looks for", false, 0 },
	[SYS_faccessat2] = { "looks for", false, 0 }, [SYS_read] = { "reads", false, 0 },
	[SYS_pread64] = { "reads", false, 0 },	      [SYS_write] = { "writes", true, 0 },
	[SYS_writev] = { "writes", true, 0 },	      [SYS_pwrite64] = { "writes", true, 0 },
	[SYS_ftruncate] = { "truncates", true, 0 },   [SYS_creat] = { "creates", true, 0 },
	[SYS_mkdir] = { "creates", true, 0 },	      [SYS_mkdirat] = { "creates", true, 0 },
	[SYS_unlink] = { "removes", true, 0 },	      [SYS_unlinkat] = { "removes", true, 0 },
	[SYS_rmdir] = { "removes", true, 0 },	      [SYS_rename] = { "renames", true, 0 },
	[SYS_renameat] = { "renames", true, 0 },      [SYS_renameat2] = { "renames", true, 0 },
};

struct listing_calls {
	struct file_calls *calls;
	const struct run *run;
	struct map read_paths;		/* those that have been read since they were opened */
	struct map images, serials;	/* of children: by serial plus 1, and by pid */
	uint32_t spawned;		/* the serial of the latest child, plus 1 */
	struct file_call pending_bytes; /* what the running call has read */
};

static struct life *life_of(const struct file_calls *calls, uint32_t number)
{
	const struct census_image *image = census_image(calls->images, number);

	return image ? &calls->lives[image - calls->images->items] : NULL;
}

static void note_birth(struct listing_calls *listing, const struct walk *walk, uint32_t serial,
		       uint32_t image)
{
	struct life *life = life_of(listing->calls, image);

	if (life)
		life->born = walk->running->point;
	map_set_pointer(&listing->images, (uint64_t)serial + 1, life);
}

static void note_file(struct listing_calls *listing, const struct walked_thread *thread,
		      const struct call_row *row, int64_t result)
{
	const char *path = inputs_explain_result(listing->run->inputs, thread->call_moment).path;
	const uint64_t flags = row->flags_arg ? thread->call.args[row->flags_arg - 1] : 0;
	const bool reads = thread->call.number == SYS_read || thread->call.number == SYS_pread64;
	struct file_call call = reads ? listing->pending_bytes : (struct file_call){ 0 };

	if (!path || *path == '<' || !strncmp(path, "/dev/null", strlen("/dev/null")) ||
	    (reads && map_get(&listing->read_paths, (uintptr_t)path)))
		return;
	if (reads || row->flags_arg)
		map_set(&listing->read_paths, (uintptr_t)path, reads);
	call.moment = thread->call_moment;
	call.path = path;
	call.verb = flags & O_TRUNC ? "empties" : flags & O_CREAT ? "creates" : row->verb;
	call.error = result < 0 ? (int)-result : 0;
	call.changes = result >= 0 && (row->changes || flags & (O_TRUNC | O_CREAT));
	call.is_read = reads;
	call.outcome += (uint64_t)call.error;
	vec_push(&listing->calls->calls, call);
}

static void note_result(struct listing_calls *listing, const struct walked_thread *thread,
			int64_t result)
{
	const uint64_t number = thread->call.number;

	if (listing->spawned && result > 0 &&
	    (number == SYS_clone || number == SYS_clone3 || number == SYS_fork ||
	     number == SYS_vfork))
		map_set(&listing->serials, (uint64_t)result, listing->spawned);

	struct life *child = number == SYS_wait4
				     ? map_get_pointer(&listing->images,
						       map_get(&listing->serials, (uint64_t)result))
				     : NULL;

	if (child)
		child->reaped = thread->call_moment;
	if (number < COUNT_OF(rows) && rows[number].verb && !thread->is_waiting)
		note_file(listing, thread, &rows[number], result);
	listing->pending_bytes = (struct file_call){ 0 };
}

static void note_bytes(struct file_call *call, const struct record_write *write)
{
	const size_t size = write->head.size - sizeof *write;

	if (!call->outcome)
		memcpy(call->text, write->bytes, MIN(size, sizeof call->text - 1));
	call->outcome = hash_64(write->bytes, size, call->outcome);
}

static void on_record(void *context, const struct walk *walk, const struct record *record)
{
	struct listing_calls *listing = context;
	const struct record_spawn *spawn = (const void *)record;
	const struct record_value *value = (const void *)record;

	if (record->kind == RECORD_SPAWN) {
		listing->spawned = spawn->serial + 1;
		if (record->detail == SPAWN_FORK)
			note_birth(listing, walk, spawn->serial, spawn->image);
	} else if (record->kind == RECORD_EXEC) {
		note_birth(listing, walk, walk->running->serial, (uint32_t)value->value);
	} else if (record->kind == RECORD_WRITE && record->detail & WRITE_DATA) {
		note_bytes(&listing->pending_bytes, (const void *)record);
	} else if (record->kind == RECORD_RESULT) {
		note_result(listing, walk->running, (int64_t)value->value);
	}
}

void file_calls_init(struct file_calls *calls, const struct run *run)
{
	*calls = (struct file_calls){ &run->images, .lives = xcalloc(run->images.count + 1,
								     sizeof *calls->lives) };
	vec_each(image, &run->images) {
		struct listing_calls listing = { calls, .run = run };
		struct life *next = image->becomes ? life_of(calls, image->becomes) : NULL;
		struct walk walk;

		walk_image(&walk, run, image, on_record, &listing);
		/* An image lasts until the one that it becomes has ended. */
		if (next)
			next->reaped = moment_end(image->number);
		walk_deinit(&walk);
		map_deinit(&listing.read_paths);
		map_deinit(&listing.images);
		map_deinit(&listing.serials);
	}
}

void file_calls_deinit(struct file_calls *calls)
{
	vec_free(&calls->calls);
	free(calls->lives);
}

/* A parent has a lower number than its child, so the higher of the two rises until they meet. */
bool file_calls_precede(const struct file_calls *calls, struct moment first, struct moment second)
{
	while (first.image != second.image) {
		const bool is_first = first.image > second.image;
		struct moment *rising = is_first ? &first : &second;
		const struct life *life = life_of(calls, rising->image);
		const struct moment above = !life      ? (struct moment){ 0 }
					    : is_first ? life->reaped
						       : life->born;

		if (!above.ticks || above.image >= rising->image)
			return false;
		*rising = above;
	}
	return moment_compare(first, second) <= 0;
}
