/* Writes through /proc/PID/mem. A process that writes to another takes turns with it, and the other
 * logs the bytes when its turn comes. */
#include "recorder/recorder.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

bool poke_is_memory_file(struct thread *thread, int fd)
{
	AUTO_CLOSE int handle = tracee_open_proc(&thread->tracee, O_PATH, "fd/%d", fd);
	struct statfs system;

	return !fstatfs(handle, &system) && system.f_type == PROC_SUPER_MAGIC;
}

/* The thread whose memory the file is; 0 if it is in a /proc that numbers threads otherwise. */
static pid_t owner_of(struct thread *thread, int fd)
{
	AUTO_CLOSE int handle = tracee_open_proc(&thread->tracee, O_PATH, "fd/%d", fd);
	AUTO_FREE char *path = tracee_read_link(&thread->tracee, "fd/%d", fd);
	char *name = path ? strrchr(path, '/') : NULL;
	struct stat file, ours;

	if (!name || fstat(handle, &file) || stat("/proc/self", &ours) ||
	    file.st_dev != ours.st_dev)
		return 0;
	*name = '\0';
	name = strrchr(path, '/');
	return name ? (pid_t)strtol(name + 1, NULL, 10) : 0;
}

/* Logging what memory holds is always right, so in doubt every image does. */
static bool may_reach(pid_t owner, const struct image *image)
{
	vec_each(thread, &image->threads)
		if ((*thread)->tracee.tid == owner || (*thread)->process_id == owner)
			return true;
	return !owner;
}

void poke_prepare(struct thread *thread, int fd)
{
	const pid_t owner = owner_of(thread, fd);

	vec_each(image, &thread->image->recorder->images)
		if (*image != thread->image && may_reach(owner, *image))
			shared_take_turns(thread->image, *image);
}

void poke_note(struct thread *thread, int fd, struct address_range written)
{
	const pid_t owner = owner_of(thread, fd);

	vec_each(image, &thread->image->recorder->images)
		if (may_reach(owner, *image))
			vec_push(&(*image)->pokes, written);
	poke_log(thread);
}

void poke_log(struct thread *thread)
{
	struct image *image = thread->image;

	vec_each(poke, &image->pokes) {
		space_change(&image->process.space, GUEST(ALIGN_DOWN(poke->address, PAGE_BYTES)),
			     GUEST(ALIGN_UP(poke->address + poke->size, PAGE_BYTES)),
			     CODE_PROTECTED);
		image_append_memory(thread, RECORD_POKE, poke->address, poke->size);
	}
	image->pokes.count = 0;
}
