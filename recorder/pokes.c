/* Writes through /proc/PID/mem. A process that writes to another takes turns with it, and the other
 * logs the bytes when its turn comes. */
#include "recorder/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

bool poke_is_memory_file(struct thread *thread, int fd)
{
	AUTO_CLOSE int handle = tracee_open_proc(&thread->tracee, O_PATH, "fd/%d", fd);
	struct statfs system;

	return !fstatfs(handle, &system) && system.f_type == PROC_SUPER_MAGIC;
}

/* The thread whose memory the file is. It is 0 if the file is in a /proc that numbers threads
 * otherwise, or has outlived its thread. */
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

	const pid_t owner = name ? (pid_t)strtol(name + 1, NULL, 10) : 0;

	return owner && kill(owner, 0) && errno == ESRCH ? 0 : owner;
}

/* Logging what memory holds is always right, so in doubt every image does. */
static bool may_reach(pid_t owner, const struct image *image)
{
	vec_each(thread, &image->threads)
		if ((*thread)->tracee.tid == owner || (*thread)->process_id == owner)
			return true;
	return !owner;
}

void poke_prepare(struct thread *thread, int fd, struct address_range range)
{
	thread->poke.owner = owner_of(thread, fd);
	thread->poke.range = range;
	vec_each(image, &thread->image->recorder->images)
		if (*image != thread->image && may_reach(thread->poke.owner, *image) &&
		    !(shared_has_made_way(*image) && shared_has_made_way(thread->image)))
			shared_take_turns(thread->image, *image);
}

static bool has_shared_view(const struct image *image, struct address_range range)
{
	vec_each(view, &image->shared.views)
		if (!view->is_private && view->start < range.address + range.size &&
		    view->end > range.address)
			return true;
	return false;
}

/* Returns whether the bytes may have gone to another image's shared mapping. */
static bool tell_images(struct thread *thread)
{
	const struct address_range range = thread->poke.range;
	bool is_shared = false;

	vec_each(image, &thread->image->recorder->images) {
		if (!range.size || !may_reach(thread->poke.owner, *image))
			continue;
		vec_push(&(*image)->pokes, range);
		shared_announce(*image, range.address, range.address + range.size);
		is_shared |= *image != thread->image && has_shared_view(*image, range);
	}
	thread->poke.range.size = 0;
	return is_shared;
}

void poke_finish(struct thread *thread, uint64_t size)
{
	thread->poke.range.size = MIN(thread->poke.range.size, size);
	if (tell_images(thread))
		shared_log_news(thread); /* the writer may map that memory too */
	poke_log(thread);
}

void poke_abandon(struct thread *thread)
{
	if (thread->poke.range.size)
		tell_images(thread);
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
