/* Looks for processes outside the recording that can write to memory which the program maps. */
#include "recorder/shared/private.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	LOOKED_INTO =
		IN_ACCESS, /* among a file's events: the one who opened it has been looked for */
};

/* Listings may name another device than stat does, so the path stands in for it. */
static bool can_write(const struct tracee *process, const struct mapping *wanted)
{
	struct mapping mapping;
	struct maps maps;
	bool found = false;

	maps_init(&maps, process);
	while (!found && maps_next(&maps, &mapping))
		found = mapping.shared && mapping.protection & PROT_WRITE &&
			mapping.inode == wanted->inode && !strcmp(mapping.path, wanted->path);
	maps_deinit(&maps);
	return found;
}

static void check_processes(struct recorder *recorder, const struct mapping *mapping)
{
	DIR *folder = opendir("/proc");

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		struct tracee other = { .tid = (pid_t)strtol(entry->d_name, NULL, 10) };

		if (!other.tid || other.tid == getpid() || thread_find(recorder, other.tid) ||
		    !can_write(&other, mapping))
			continue;

		AUTO_CLOSE int fd = tracee_open_proc(&other, O_RDONLY, "comm");
		AUTO_FREE char *name = tracee_read_text(fd, NULL);

		recorder_warn(
			recorder,
			"the program shares %s with %.*s (pid %d), which is not recorded; replay "
			"fails if that process writes to it",
			mapping->path, (int)strcspn(name, "\n"), name, other.tid);
		break;
	}
	if (folder)
		closedir(folder);
}

void outsiders_check(struct thread *thread, uint64_t address)
{
	struct mapping mapping;
	struct maps maps;

	maps_init(&maps, &thread->tracee);
	while (maps_next(&maps, &mapping))
		if (address >= mapping.start && address < mapping.end &&
		    strncmp(mapping.path, "/memfd:", strlen("/memfd:")) != 0)
			check_processes(thread->image->recorder, &mapping);
	maps_deinit(&maps);
}

void outsiders_listen(struct recorder *recorder, struct shared_object *object, const char *path)
{
	struct shared_objects *shared = &recorder->shared;
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", object->fd);
	struct stat file;

	if (!fstat(object->fd, &file) && !file.st_nlink)
		return;
	if (shared->inotify <= 0)
		shared->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	object->notifier = shared->inotify < 0
				   ? -1
				   : inotify_add_watch(shared->inotify, link,
						       IN_MODIFY | IN_OPEN | IN_CLOSE_WRITE);
	if (object->notifier >= 0)
		object->path = xstrdup(path);
	else
		recorder_warn(recorder,
			      "cannot watch %s, which the program maps (%s); replay fails if a "
			      "process that is not recorded changes it",
			      path, strerror(errno));
}

static void read_events(struct shared_objects *shared)
{
	struct inotify_event event; /* those of files have no name */

	while (shared->inotify > 0 && read(shared->inotify, &event, sizeof event) == sizeof event)
		vec_each(object, &shared->objects)
			if ((*object)->path && (*object)->notifier == event.wd)
				(*object)->events |= event.mask;
}

void outsiders_excuse(struct recorder *recorder, struct shared_object *object, uint32_t events)
{
	read_events(&recorder->shared);
	object->events &= ~events;
}

/* A store through a mapping makes no event, so a stranger who opens the file is suspect. */
static void judge(struct recorder *recorder, struct shared_object *object)
{
	const uint32_t visit = IN_OPEN | IN_CLOSE_WRITE;

	if (object->is_being_written)
		return;
	if (object->events & IN_MODIFY || (object->events & visit) == visit)
		recorder_warn(
			recorder,
			"a process that is not recorded %s %s while the program had it mapped; "
			"replay fails if the program read a change",
			object->events & IN_MODIFY ? "changed" : "opened for writing",
			object->path);
	else if (object->events & IN_OPEN && !(object->events & LOOKED_INTO))
		check_processes(recorder,
				&(struct mapping){ .inode = object->inode, .path = object->path });
	object->events = (object->events & visit) == IN_OPEN ? IN_OPEN | LOOKED_INTO : 0;
}

void outsiders_look(struct recorder *recorder)
{
	read_events(&recorder->shared);
	vec_each(object, &recorder->shared.objects)
		judge(recorder, *object);
}

void outsiders_stop(struct recorder *recorder, struct shared_object *object)
{
	if (!object->path)
		return;
	read_events(&recorder->shared);
	judge(recorder, object);
	inotify_rm_watch(recorder->shared.inotify, object->notifier);
	free(object->path);
}
