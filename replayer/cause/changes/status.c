/* Compares what stat and its kin said of a file. */
#include "replayer/cause/changes/private.h"

#include <inttypes.h>
#include <stddef.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define FIELD(type, member)                                                                        \
	{                                                                                          \
		offsetof(struct type, member), sizeof((struct type *)0)->member                    \
	}

static const struct {
	const char *name;
	struct byte_range in_stat, in_statx;
} fields[STATUS_FIELDS] = {
	[STATUS_MODE] = { "mode", FIELD(stat, st_mode), FIELD(statx, stx_mode) },
	[STATUS_OWNER] = { "owner", FIELD(stat, st_uid), FIELD(statx, stx_uid) },
	[STATUS_SIZE] = { "size", FIELD(stat, st_size), FIELD(statx, stx_size) },
	[STATUS_MODIFIED] = { "time", FIELD(stat, st_mtim), FIELD(statx, stx_mtime) },
};

bool status_is_asked_by(const struct input_call *call)
{
	return call->number == SYS_stat || call->number == SYS_lstat || call->number == SYS_fstat ||
	       call->number == SYS_newfstatat || call->number == SYS_statx;
}

static struct byte_range range_of(const struct input_call *call, enum status_field field)
{
	return call->number == SYS_statx ? fields[field].in_statx : fields[field].in_stat;
}

/* A time is in nanoseconds. */
static void read_status(const struct inputs *inputs, const struct input_call *call,
			uint64_t values[STATUS_FIELDS])
{
	uint8_t bytes[sizeof(struct statx)] = { 0 };

	inputs_call_bytes(inputs, call->origin.moment, bytes, sizeof bytes);
	for (enum status_field field = 0; field < STATUS_FIELDS; field++) {
		const struct byte_range range = range_of(call, field);
		uint64_t words[2] = { 0 };

		memcpy(words, bytes + range.offset, range.size);
		values[field] = field == STATUS_MODIFIED
					? words[0] * NS_PER_SECOND + (uint32_t)words[1]
					: words[0];
	}
}

uint64_t status_field(const struct inputs *inputs, const struct input_call *call,
		      enum status_field field)
{
	uint64_t values[STATUS_FIELDS];

	read_status(inputs, call, values);
	return values[field];
}

static char *mode_text(uint64_t mode)
{
	const char *type = S_ISREG(mode)    ? "file"
			   : S_ISDIR(mode)  ? "folder"
			   : S_ISLNK(mode)  ? "link"
			   : S_ISFIFO(mode) ? "pipe"
			   : S_ISSOCK(mode) ? "socket"
					    : "device";

	return xasprintf("%s, %04o", type, (unsigned)(mode & ALLPERMS));
}

static char *field_text(enum status_field field, uint64_t value)
{
	if (field == STATUS_MODE)
		return mode_text(value);
	if (field == STATUS_MODIFIED)
		return readable_time((int64_t)(value / NS_PER_SECOND), value % NS_PER_SECOND);
	return xasprintf(field == STATUS_SIZE ? "%" PRIu64 " bytes" : "user %" PRIu64, value);
}

/* Only a plain file's size and time say much. Its size is no news if its lines are listed. */
static bool is_telling(const struct changes *changes, const char *path, enum status_field field,
		       uint64_t mode)
{
	if (field < STATUS_SIZE)
		return true;
	return S_ISREG(mode) && *path == '/' &&
	       (field != STATUS_SIZE || !files_differ_at(changes, SIDE_B, path));
}

/* A copy in another folder has another time as a matter of course, and so has a changed file. */
static enum change_weight weight_of(const struct changes *changes,
				    const struct input_call *const calls[SIDES],
				    enum status_field field, bool was_written)
{
	const char *path = calls[SIDE_B]->origin.path;

	if ((was_written && field >= STATUS_SIZE) || python_is_cache(path))
		return WEIGHT_NOISE;
	if (field == STATUS_MODIFIED && (files_differ_at(changes, SIDE_B, path) ||
					 strcmp(calls[SIDE_A]->origin.path, path) != 0))
		return WEIGHT_NOISE;
	return WEIGHT_USUAL;
}

void status_compare(struct changes *changes, const struct input_call *const calls[SIDES],
		    bool was_written, struct entry *entries[STATUS_FIELDS])
{
	const char *path = calls[SIDE_B]->origin.path;
	uint64_t values[SIDES][STATUS_FIELDS];

	if (!path || !strncmp(path, "/proc/", strlen("/proc/")))
		return;
	for (enum side side = 0; side < SIDES; side++)
		read_status(inputs_of(changes, side), calls[side], values[side]);
	for (enum status_field field = 0; field < STATUS_FIELDS; field++) {
		struct input_change change = { .kind = ORIGIN_SYSCALL,
					       .weight = weight_of(changes, calls, field,
								   was_written),
					       .is_in = { true, true } };

		if (values[SIDE_A][field] == values[SIDE_B][field] ||
		    !is_telling(changes, path, field, values[SIDE_B][STATUS_MODE]))
			continue;
		for (enum side side = 0; side < SIDES; side++) {
			change.origins[side] = calls[side]->origin;
			change.origins[side].offset = range_of(calls[side], field).offset;
			change.origins[side].size = range_of(calls[side], field).size;
			change.values[side] = field_text(field, values[side][field]);
		}
		change.name = xasprintf("the %s of %s", fields[field].name,
					start_short_path(changes, SIDE_B, path));
		entries[field] = entry_add(changes, change);
	}
}

struct contact status_contact(struct entry *const entries[STATUS_FIELDS],
			      const struct input_call *call, const struct origin *origin)
{
	for (enum status_field field = 0; field < STATUS_FIELDS; field++) {
		const struct byte_range range = range_of(call, field);

		if (entries[field] && origin->offset < range.offset + range.size &&
		    range.offset < origin->offset + origin->size)
			return (struct contact){ TOUCH_BYTES, entries[field] };
	}
	return (struct contact){ 0 };
}
