/* The kernel's descriptors, paths and working folders, as far as a trace shows them. */
#pragma once

#include "replayer/flow/inputs/private.h"

/* What all processes share. */
struct file_system {
	struct inputs *inputs;
	struct map channels;	 /* by interned path */
	struct map first_opened; /* descriptions that were open at the start, by interned path */
};

/* What a descriptor leads to. */
struct description {
	const char *path;
	struct channel *in, *out;
	struct cursor_state position; /* in a file */
	bool appends;
};

struct descriptor_table {
	struct map descriptions;
	unsigned users;
};

/* A thread's view. Threads may share either part. */
struct thread_files {
	struct descriptor_table *table;
	const char **directory; /* it points to NULL if that is unknown */
};

/* descriptors.c */

/* `from` may be NULL, for one with nothing open. */
struct thread_files *thread_files_create(struct inputs *inputs, const struct thread_files *from,
					 bool shares_descriptors, bool shares_directory);
void thread_files_release(struct thread_files *files);

struct description *description_of(const struct thread_files *files, uint64_t fd);

/* A descriptor that was open as an image began. `before` is the view of exec's caller, or NULL. */
void descriptors_inherit(struct file_system *system, struct thread_files *files,
			 const struct thread_files *before, const struct input_event *event);

void descriptors_follow_call(struct file_system *system, struct thread_files *files,
			     const struct input_event *event);

struct channel *channel_at_path(struct file_system *system, const char *path);

/* transfers.c */

/* The stream of which a call read more than has been written so far, or NULL. */
struct channel *transfers_starved(const struct thread_files *files,
				  const struct input_event *event);

/* For any call. Returns the channel that it wrote to, or NULL. */
struct channel *transfers_follow_call(struct inputs *inputs, const struct thread_files *files,
				      const struct input_event *event);

void transfers_follow_mapping(struct file_system *system, const struct thread_files *files,
			      const struct input_event *event);

void transfers_truncate(struct channel *channel, struct stamp stamp, uint64_t size);

static inline struct system_call *call_of_event(const struct input_event *event)
{
	return &event->stamp.image->calls.items[event->call];
}
