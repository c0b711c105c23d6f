/* The state of reading one image's records, which gather.c and gather_memory.c share. */
#pragma once

#include "replayer/flow/inputs/private.h"

enum {
	HEAD_BYTES = 24 /* enough for a siginfo's code and pid */
};

struct gathered_thread {
	bool is_in_call;
	bool is_own_process;
	const char *writer;	  /* what writes to it while it is in no call */
	struct input_event event; /* of its call */
	uint8_t head[HEAD_BYTES]; /* the first that the call wrote */
	uint32_t spawned;	  /* the serial of the call's child, plus 1 */
};

struct gathering {
	struct inputs *inputs;
	struct image_inputs *image;
	struct moment point; /* the latest */
	uint32_t points;     /* at its tick */
	uint64_t records;
	uint32_t next_stream, serial;
	struct place place; /* of the record */
	struct map threads, serial_of_pid, image_of_serial, shared_sizes;
	struct gathered_thread *thread;

	bool is_starting;  /* the records are those of its first checkpoint */
	bool starts_late;  /* that is a periodic one */
	struct span stack; /* the top of it, while starting */
	char *stack_bytes;
	size_t stack_unused;
	uint32_t data_mapping; /* the latest that is a file's and writable */
};

static inline struct input_event event_now(const struct gathering *gathering, enum event_kind kind)
{
	return (struct input_event){ .kind = kind,
				     .thread = gathering->serial,
				     .call = NONE,
				     .stamp = { gathering->image, gathering->records,
						gathering->records } };
}

static inline struct system_call *open_call(const struct gathering *gathering)
{
	const struct gathered_thread *thread = gathering->thread;

	return thread->is_in_call ? &gathering->image->calls.items[thread->event.call] : NULL;
}

static inline struct place place_of(const struct gathering *gathering, const void *record,
				    const void *bytes)
{
	struct place place = gathering->place;

	place.offset += (uint64_t)((const char *)bytes - (const char *)record);
	return place;
}

/* gather_memory.c */

/* For a record that maps, unmaps or fills memory. */
void gather_memory_record(struct gathering *gathering, const struct record *record);

/* Keeps those of some bytes that belong to the first stack. */
void gather_stack_bytes(struct gathering *gathering, uint64_t address, const void *bytes,
			uint64_t size);

/* The first checkpoint is over, so its stack can be parsed. The pointer is 0 if it is unknown. */
void gather_finish_start(struct gathering *gathering, uint64_t stack_pointer);
