/* Memory that something other than the process's own instructions can change: another process, or
 * a write to the file under it.
 *
 * Processes that have such memory in common run one at a time. Each keeps a hash of every page as
 * its replay will hold it, and when its turn comes, the pages that differ are logged. */
#pragma once

#include "common/base/alloc.h"
#include "common/base/map.h"
#include "common/tracee/maps.h"

struct image;
struct recorder;
struct thread;

enum shared_kind {
	SHARED_ANONYMOUS,
	SHARED_SEGMENT, /* System V; its id stands in for the inode */
	SHARED_FILE,
	SHARED_PRIVATE_VIEW, /* a private mapping, already logged, of a file that may change */
	SHARED_COPY, /* a private mapping of a file that is not watched, logged as anonymous memory
		      */
};

struct shared_object {
	uint64_t id;
	enum shared_kind kind;
	uint64_t device, inode;
	int fd;	       /* of a file that could be opened; else -1 */
	uint64_t size; /* if there is no `fd` to ask */
	uint32_t views;
	bool is_shared;	  /* it has had a mapping that was not private */
	bool was_written; /* by a recorded system call */

	/* For outsiders.c. */
	char *path; /* NULL unless inotify reports on it */
	int notifier;
	uint32_t events; /* that no recorded process has owned up to */
	bool is_being_written;
};

struct shared_view {
	struct shared_object *object;
	uint64_t start, end, offset;
	bool is_private;
	bool follows;  /* replay maps the object, and not a stored file or a copy; so `hashes` is
			  kept */
	bool is_copy;  /* replay may hold it as anonymous memory, with no file behind the pages */
	uint64_t size; /* of the object, as last logged */
	struct map hashes; /* by offset in the object; none for a page of zeros */
};

struct shared_views {
	VEC(struct shared_view) views;
	bool shares;	/* it has been asked to take turns with others */
	bool unsettled; /* and its hashes are not up to date yet */
};

struct shared_objects {
	VEC(struct shared_object *) objects;
	uint64_t last_id;
	struct image *last_runner; /* whose writes its own hashes lack; or NULL */
	int inotify;		   /* 0 until it is needed */
};

/* Logs a new mapping and its content. `fd` is borrowed, and may be -1. */
void shared_map(struct thread *thread, const struct mapping *mapping, enum shared_kind kind,
		int fd);
void shared_unmap(struct image *image, uint64_t start, uint64_t end);

/* Follows an mremap. Returns false if it was not of shared memory. */
bool shared_move(struct thread *thread, uint64_t from, uint64_t old_size, uint64_t to,
		 uint64_t size);

/* NULL if there is none. */
const struct shared_view *shared_view_at(const struct image *image, uint64_t address);

/* One of the views that shmdt of this address takes away, or NULL. */
const struct shared_view *shared_segment_piece(const struct image *image, uint64_t address);
/* Replay will hold this private mapping of a file as anonymous memory. */
void shared_note_copy(struct thread *thread, const struct mapping *mapping);
/* After MADV_DONTNEED: logs what the files behind private pages show again. */
void shared_dropped_pages(struct thread *thread, uint64_t start, uint64_t end);
/* Of all its views. */
uint64_t shared_size(const struct image *image);

/* For a checkpoint: logs a mapping and all the content of its object. Returns false if it has no
 * view that follows one. */
bool shared_log_again(struct thread *thread, const struct mapping *mapping);

/* Has the two run one at a time from now on. */
void shared_take_turns(struct image *image, struct image *other);
/* Whether it will run none of the program's code without the global turn. */
bool shared_has_made_way(const struct image *image);
/* Logs the pages that are not as the image's replay will hold them. */
void shared_log_changes(struct thread *thread);
/* Notes what the last image to run has written, which has stopped. */
void shared_end_turn(struct recorder *recorder);
void shared_fork(struct thread *parent, struct thread *child);
void shared_forget_image(struct image *image);

/* Each of these deals with the request of the like name. */
bool shared_settled(struct thread *thread);
void shared_turn(struct thread *thread);
void shared_opened_file(struct thread *thread, uint64_t device, uint64_t inode, bool cut_short);
void shared_will_write_file(struct thread *thread, uint64_t device, uint64_t inode);
void shared_wrote_file(struct thread *thread, uint64_t offset, uint64_t size);

/* shared_pages.c: one view's content. The reader is any thread of its image. */

/* Logs a mapping of the part of the view that `mapping` covers, with none of its content. */
void view_log_mapping(const struct shared_view *view, struct image *image,
		      const struct mapping *mapping, bool fresh);
/* Has replay map the object itself where it had a private mapping of a stored file. */
void view_follow(struct shared_view *view, struct thread *thread, bool fresh);
/* Notes the pages as they are, which the image's own instructions have made them. */
void view_accept(struct shared_view *view, struct thread *reader);

/* Logs the size and those pages in a range of the object that differ, or `all` of them. */
void view_log_changes(struct shared_view *view, struct thread *thread, uint64_t offset,
		      uint64_t size, bool all);

/* Of PAGE_BYTES bytes; 0 only if they are all zeros, and never 2. */
uint64_t page_hash(const uint8_t *page);

/* outsiders.c: warnings of processes that are not recorded. */

/* Warns if one can write to the mapping at an address. */
void outsiders_check(struct thread *thread, uint64_t address);
/* Starts and stops listening for what is done to a file. */
void outsiders_listen(struct recorder *recorder, struct shared_object *object, const char *path);
void outsiders_stop(struct recorder *recorder, struct shared_object *object);
/* Takes these inotify events, so far, to be a recorded process's or our own. */
void outsiders_excuse(struct recorder *recorder, struct shared_object *object, uint32_t events);
/* Warns of the files that have changed otherwise. */
void outsiders_look(struct recorder *recorder);
