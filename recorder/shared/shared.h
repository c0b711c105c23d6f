/* Memory that something other than the process's own instructions can change: another process, or
 * a write to the file under it.
 *
 * Processes that have such memory in common run one at a time. Each keeps a hash of every page as
 * its replay will hold it. As its turn ends, the pages that it changed are announced in the
 * object's news, and when its turn comes, what the others announced is logged. */
#pragma once

#include "common/base/alloc.h"
#include "common/base/map.h"
#include "common/tracee/maps.h"

struct image;
struct recorder;
struct thread;

struct address_range {
	uint64_t address, size;
};

typedef VEC(struct address_range) range_list;

enum shared_kind {
	SHARED_ANONYMOUS,
	SHARED_SEGMENT, /* System V; its id stands in for the inode */
	SHARED_FILE,
	SHARED_PRIVATE_VIEW, /* a private mapping, already logged, of a file that may change */
	SHARED_COPY, /* a private mapping of a file that is not watched, logged as anonymous memory
		      */
};

struct news_item {
	uint64_t number;
	uint64_t offset, size; /* the size is 0 once a later item has replaced it */
	uint64_t hash;	       /* of a single page, if that is known */
};

struct shared_news {
	VEC(struct news_item) items;
	struct map latest; /* by offset: an index, plus one */
	uint64_t last_number;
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
	bool is_on_disk;
	uint64_t size_before_write;
	struct shared_news news;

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
	struct map hashes;  /* by offset in the object; none for a page of zeros */
	uint64_t last_news; /* the number of the last item that `hashes` takes in */
	bool is_doubtful;   /* the news may not tell of all that it lacks */
	range_list touched; /* the pages that were in its page table at the last look */
};

/* How often the kernel has done what may take pages out of page tables. */
struct unmapping_counts {
	uint64_t time; /* at which they were read */
	uint64_t of_any, of_files;
};

struct touches {
	int pagemap;	/* 0 until it is needed */
	bool are_whole; /* no touched page is known to have left the page tables */
	uint64_t last_look;
	struct unmapping_counts counts;
};

struct shared_views {
	VEC(struct shared_view) views;
	bool shares;	/* it has been asked to take turns with others */
	bool unsettled; /* and its hashes are not up to date yet */
	struct touches touches;
};

struct shared_objects {
	VEC(struct shared_object *) objects;
	uint64_t last_id;
	struct image *last_runner; /* whose writes its own hashes lack; or NULL */
	int inotify, vmstat;	   /* 0 until they are needed */
	struct unmapping_counts counts;
};

/* Logs a new mapping and its content. `fd` is borrowed, and may be -1. */
void shared_map(struct thread *thread, const struct mapping *mapping, enum shared_kind kind,
		int fd);
void shared_unmap(struct image *image, uint64_t start, uint64_t end);

/* Whether a recorded process has had a mapping through which it could write to the file. */
bool shared_has_writer(const struct recorder *recorder, uint64_t device, uint64_t inode);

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
/* Something that no turn accounts for may have written to the image's mappings in this range. */
void shared_announce(struct image *image, uint64_t start, uint64_t end);
/* Logs what has been announced, in the middle of the image's turn. */
void shared_log_news(struct thread *thread);
/* To be called at each tick of the timer. */
void shared_look_at_touches(struct recorder *recorder);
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
void shared_removes_pages(struct thread *thread, uint64_t start, uint64_t size, bool is_done);

/* Of PAGE_BYTES bytes; 0 only if they are all zeros, and never 2. */
uint64_t page_hash(const uint8_t *page);

/* Warns if a process that is not recorded can write to the mapping at an address. */
void outsiders_check(struct thread *thread, uint64_t address);
/* Warns of the files that such a process has changed. */
void outsiders_look(struct recorder *recorder);
