/* Looks for processes outside the recording that can write to memory which the program maps. */
#include "recorder/recorder.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool can_write(const struct tracee *process, const struct mapping *wanted)
{
	struct mapping mapping;
	struct maps maps;
	bool found = false;

	maps_init(&maps, process);
	while (!found && maps_next(&maps, &mapping))
		found = mapping.shared && mapping.protection & PROT_WRITE &&
			mapping.inode == wanted->inode && mapping.device == wanted->device &&
			!strcmp(mapping.path, wanted->path);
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

/* Listings are compared with listings, since they may name another device than stat does. */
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
