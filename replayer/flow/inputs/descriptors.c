/* Follows the calls that open, copy and close descriptors, and those that change names. */
#include "replayer/flow/inputs/descriptors.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/close_range.h>
#include <linux/fs.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum {
	SOCKET_TYPE_MASK = 0xf
};

/* One call, and the thread that made it. */
struct step {
	struct file_system *system;
	struct thread_files *files;
	const struct input_event *event;
	struct system_call *call;
	const uint64_t *args;
};

static struct descriptor_table *table_copy(struct inputs *inputs,
					   const struct descriptor_table *from)
{
	struct descriptor_table *table = inputs_allocate(inputs, sizeof *table);

	if (from)
		map_copy(&table->descriptions, &from->descriptions);
	return table;
}

struct thread_files *thread_files_create(struct inputs *inputs, const struct thread_files *from,
					 bool shares_descriptors, bool shares_directory)
{
	struct thread_files *files = inputs_allocate(inputs, sizeof *files);

	files->table = from && shares_descriptors ? from->table
						  : table_copy(inputs, from ? from->table : NULL);
	files->table->users++;
	files->directory = from && shares_directory ? from->directory
						    : inputs_allocate(inputs, sizeof(char *));
	if (from)
		*files->directory = *from->directory;
	return files;
}

void thread_files_release(struct thread_files *files)
{
	if (files && !--files->table->users)
		map_deinit(&files->table->descriptions);
}

struct description *description_of(const struct thread_files *files, uint64_t fd)
{
	return map_get_pointer(&files->table->descriptions, (uint32_t)fd);
}

static void set_descriptor(struct thread_files *files, uint64_t fd, const struct description *to)
{
	map_set_pointer(&files->table->descriptions, (uint32_t)fd, to);
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static struct channel *new_channel(struct inputs *inputs, bool is_stream)
{
	struct channel *channel = xcalloc(1, sizeof *channel);

	channel->is_stream = channel->head.is_known = channel->tail.is_known = is_stream;
	vec_push(&inputs->channels, channel);
	return channel;
}

struct channel *channel_at_path(struct file_system *system, const char *path)
{
	struct channel *channel = map_get_pointer(&system->channels, (uintptr_t)path);

	if (channel)
		return channel;
	channel = new_channel(system->inputs, false);
	channel->is_outside = starts_with(path, "/proc/") || starts_with(path, "/sys/") ||
			      (starts_with(path, "/dev/") && !starts_with(path, "/dev/shm/"));
	map_set_pointer(&system->channels, (uintptr_t)path, channel);
	return channel;
}

static struct description *describe(struct inputs *inputs, const char *path, struct channel *in,
				    struct channel *out)
{
	struct description *description = inputs_allocate(inputs, sizeof *description);

	*description = (struct description){
		.path = inputs_intern(inputs, path), .in = in, .out = out, .position.is_known = true
	};
	vec_push(&inputs->positions, &description->position);
	return description;
}

static struct description *describe_outside(struct inputs *inputs, const char *name)
{
	struct channel *channel = new_channel(inputs, false);

	channel->is_outside = true;
	return describe(inputs, name, channel, channel);
}

/* One whose opening the trace does not have. `path` is as /proc gave it. */
static struct description *describe_inherited(struct file_system *system, const char *path,
					      bool is_from_start)
{
	struct description *description = map_get_pointer(&system->first_opened, (uintptr_t)path);

	if (description)
		return description;
	if (path[0] == '/') {
		struct channel *file = channel_at_path(system, path);

		description = describe(system->inputs, path, file, file);
		description->position.is_known = false;
		return description;
	}
	if (starts_with(path, "pipe:") && !is_from_start) {
		struct channel *pipe = new_channel(system->inputs, true);

		pipe->head.is_known = pipe->tail.is_known = false;
		description = describe(system->inputs, "<pipe>", pipe, pipe);
	} else {
		description =
			describe_outside(system->inputs, starts_with(path, "socket:") ? "<socket>"
							 : starts_with(path, "pipe:") ? "<pipe>"
										      : path);
		description->position.is_known = is_from_start;
	}
	map_set_pointer(&system->first_opened, (uintptr_t)path, description);
	return description;
}

/* The trace lists what exec left open, so close-on-exec needs no following. */
void descriptors_inherit(struct file_system *system, struct thread_files *files,
			 const struct thread_files *before, const struct input_event *event)
{
	const struct image_inputs *image = event->stamp.image;
	const struct description *known = before ? description_of(before, event->args[0]) : NULL;

	if (!known)
		known = describe_inherited(system, event->path,
					   !image->census->number && !image->starts_late);
	set_descriptor(files, event->args[0], known);
}

/* Only a leading ".." is resolved: after a name, which may be a link, it could lead anywhere. */
const char *inputs_resolve(struct inputs *inputs, const char *folder, const char *path)
{
	const bool is_absolute = path[0] == '/' || (folder && folder[0] == '/');
	const char *base = path[0] != '/' && folder && strcmp(folder, "/") != 0 ? folder : "";
	AUTO_FREE char *joined = xmalloc(strlen(base) + strlen(path) + sizeof "/.");
	char *end = stpcpy(joined, base);
	bool is_leading = is_absolute;

	for (const char *name = path, *next; *name; name = next + !!*next) {
		next = strchrnul(name, '/');

		const size_t length = (size_t)(next - name);

		if (!length || (length == 1 && name[0] == '.'))
			continue;
		is_leading &= length == 2 && starts_with(name, "..");
		if (is_leading) {
			end = memrchr(joined, '/', (size_t)(end - joined)) ?: joined;
			continue;
		}
		if (is_absolute || end > joined)
			*end++ = '/';
		end = mempcpy(end, name, length);
	}
	if (end == joined)
		*end++ = is_absolute ? '/' : '.';
	*end = '\0';
	return inputs_intern(inputs, joined);
}

static const char *resolve(const struct step *step, uint64_t folder_fd, const char *path)
{
	const struct description *folder = description_of(step->files, folder_fd);
	const char *base = (int)folder_fd == AT_FDCWD ? *step->files->directory
			   : folder		      ? folder->path
						      : "<unknown>";

	if (base && strlen(base) >= PATH_MAX)
		base = "<unknown>";
	return inputs_resolve(step->system->inputs, base, path);
}

static const char *path_of_call(const struct step *step, const struct syscall_row *row)
{
	const uint64_t fd = row->fd_arg ? step->args[row->fd_arg - 1] : (uint64_t)AT_FDCWD;
	const struct description *description = description_of(step->files, fd);

	if (step->event->path)
		return resolve(step, fd, step->event->path);
	return description ? description->path : NULL;
}

/* The description that a path such as /dev/fd/63 stands for, or NULL. */
static struct description *named_descriptor(const struct step *step, const char *path)
{
	static const char *const folders[] = { "/dev/fd/", "/proc/self/fd/" };
	static const char *const standard[] = { "/dev/stdin", "/dev/stdout", "/dev/stderr" };

	for (size_t i = 0; i < COUNT_OF(standard); i++)
		if (!strcmp(path, standard[i]))
			return description_of(step->files, i);
	for (size_t i = 0; i < COUNT_OF(folders); i++) {
		char *end;

		if (!starts_with(path, folders[i]))
			continue;

		const uint64_t fd = strtoul(path + strlen(folders[i]), &end, 10);

		return *end ? NULL : description_of(step->files, fd);
	}
	return NULL;
}

static struct description *open_path(const struct step *step, uint64_t flags)
{
	struct inputs *inputs = step->system->inputs;
	const char *path = step->call->path ?: inputs_intern(inputs, "<unknown>");
	struct description *named = named_descriptor(step, path);
	const bool is_nameless = (flags & O_TMPFILE) == O_TMPFILE;

	if (named && (named->in->is_stream || named->in->is_outside))
		return named;

	struct channel *channel = named		? named->in
				  : is_nameless ? new_channel(inputs, false)
						: channel_at_path(step->system, path);
	struct description *description = describe(inputs,
						   is_nameless ? "<tmpfile>"
						   : named     ? named->path
							       : path,
						   channel, channel);

	description->appends = flags & O_APPEND;
	if (is_nameless || flags & O_TRUNC || (flags & O_CREAT && flags & O_EXCL))
		transfers_truncate(channel, step->event->stamp, 0);
	return description;
}

/* Its flags are in memory, which the trace does not hold. */
static struct description *open_by_structure(const struct step *step)
{
	struct description *description = open_path(step, 0);

	description->out->is_doubtful = true;
	return description;
}

static struct description *opened_by(const struct step *step, const struct syscall_row *row)
{
	struct inputs *inputs = step->system->inputs;
	AUTO_FREE char *name = xasprintf("<%s>", row->name);

	switch (step->call->number) {
	case SYS_open:
		return open_path(step, step->args[1]);
	case SYS_openat:
		return open_path(step, step->args[2]);
	case SYS_creat:
		return open_path(step, O_TRUNC);
	case SYS_openat2:
		return open_by_structure(step);
	case SYS_dup:
	case SYS_dup2:
	case SYS_dup3:
		return description_of(step->files, step->args[0]);
	case SYS_accept:
	case SYS_accept4:
		return describe_outside(inputs, "<socket>");
	case SYS_pidfd_getfd:
	case SYS_open_by_handle_at:
		return NULL;
	case SYS_memfd_create: {
		struct channel *file = new_channel(inputs, false);

		file->tail.is_known = true;
		return describe(inputs, name, file, file);
	}
	default:
		return describe_outside(inputs, name);
	}
}

static void open_pair(const struct step *step, bool is_socket)
{
	struct inputs *inputs = step->system->inputs;
	struct channel *forth = new_channel(inputs, true);
	struct channel *back = is_socket ? new_channel(inputs, true) : forth;
	const char *name = is_socket ? "<socket>" : "<pipe>";

	/* What does not fit of a packet is thrown away. */
	forth->is_doubtful = back->is_doubtful =
		is_socket ? (step->args[1] & SOCKET_TYPE_MASK) != SOCK_STREAM
			  : step->call->number == SYS_pipe2 && step->args[1] & O_DIRECT;
	forth->file.is_internal = back->file.is_internal = true;
	set_descriptor(step->files, step->event->first_word, describe(inputs, name, forth, back));
	set_descriptor(step->files, step->event->first_word >> 32,
		       describe(inputs, name, back, forth));
}

static void make_node(const struct step *step, uint64_t mode)
{
	if (!S_ISFIFO(mode) || !step->call->path)
		return;

	struct channel *fifo = new_channel(step->system->inputs, true);

	fifo->is_doubtful = true;
	map_set_pointer(&step->system->channels, (uintptr_t)step->call->path, fifo);
}

static void unshare_table(const struct step *step)
{
	struct descriptor_table *copy = table_copy(step->system->inputs, step->files->table);

	thread_files_release(step->files);
	copy->users = 1;
	step->files->table = copy;
}

static void close_range_of(const struct step *step)
{
	if (step->args[2] & CLOSE_RANGE_UNSHARE)
		unshare_table(step);
	if (step->args[2] & CLOSE_RANGE_CLOEXEC)
		return;

	struct map *open = &step->files->table->descriptions, kept = { 0 };

	for (const struct map_slot *slot = open->slots; slot && slot < open->slots + open->capacity;
	     slot++)
		if (slot->value &&
		    (slot->key < (uint32_t)step->args[0] || slot->key > (uint32_t)step->args[1]))
			map_set(&kept, slot->key, slot->value);
	map_deinit(open);
	*open = kept;
}

static void control(const struct step *step)
{
	struct description *description = description_of(step->files, step->args[0]);
	const int command = (int)step->args[1];

	if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
		set_descriptor(step->files, (uint64_t)step->call->result, description);
	else if (command == F_SETFL && description)
		description->appends = step->args[2] & O_APPEND;
}

/* The trace has only a call's first path, so the second is read from the process. */
static void add_name(const struct step *step, uint64_t folder_fd, uint64_t address, bool keeps_old,
		     bool exchanges)
{
	struct file_system *system = step->system;
	AUTO_FREE char *given = visit_path(system->inputs->visitor, step->call->moment, address);
	const char *old = step->call->path, *new = given ? resolve(step, folder_fd, given) : NULL;

	system->inputs->has_unseen_writes |= !new || !old;
	if (!old)
		return;

	const struct description *named = named_descriptor(step, old);
	const struct channel *moved = named ? named->in : channel_at_path(system, old);

	if (!keeps_old)
		map_set_pointer(&system->channels, (uintptr_t)old,
				exchanges && new ? channel_at_path(system, new) : NULL);
	if (new)
		map_set_pointer(&system->channels, (uintptr_t) new, moved);
}

static void follow_names(const struct step *step)
{
	const uint64_t *args = step->args, here = (uint64_t)AT_FDCWD;
	const uint32_t number = step->call->number;
	const char *path = step->call->path;

	if (number == SYS_chdir || number == SYS_fchdir)
		*step->files->directory = path;
	else if (number == SYS_getcwd && step->event->path)
		*step->files->directory = step->call->path = step->event->path;
	else if (number == SYS_rename || number == SYS_link)
		add_name(step, here, args[1], number == SYS_link, false);
	else if (number == SYS_renameat || number == SYS_renameat2 || number == SYS_linkat)
		add_name(step, args[2], args[3], number == SYS_linkat,
			 number == SYS_renameat2 && args[4] & RENAME_EXCHANGE);
	else if (number == SYS_unlink || number == SYS_unlinkat)
		map_set(&step->system->channels, (uintptr_t)path, 0);
	else if (number == SYS_mknod || number == SYS_mknodat)
		make_node(step, args[number == SYS_mknod ? 1 : 2]);
	else if (number == SYS_truncate && path)
		transfers_truncate(channel_at_path(step->system, path), step->event->stamp,
				   args[1]);
}

void descriptors_follow_call(struct file_system *system, struct thread_files *files,
			     const struct input_event *event)
{
	struct system_call *call = call_of_event(event);
	const struct step step = { system, files, event, call, event->args };
	const struct syscall_row *row = syscall_row(call->number);

	call->path = path_of_call(&step, row);
	if (call->number == SYS_close && call->result != RESTART_ALWAYS)
		set_descriptor(files, event->args[0], NULL); /* even if it fails */
	if (call->result < 0 || event->kind != EVENT_OF_CALL)
		return;
	if (row->flags & SYSCALL_OPENS)
		set_descriptor(files, (uint64_t)call->result, opened_by(&step, row));
	else if (call->number == SYS_pipe || call->number == SYS_pipe2 ||
		 call->number == SYS_socketpair)
		open_pair(&step, call->number == SYS_socketpair);
	else if (call->number == SYS_fcntl)
		control(&step);
	else if (call->number == SYS_close_range)
		close_range_of(&step);
	else if (call->number == SYS_unshare && event->args[0] & CLONE_FILES)
		unshare_table(&step);
	else
		follow_names(&step);
}
