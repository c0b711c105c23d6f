/* The index of inputs, as the files of this folder share it.
 *
 * gather.c and gather_memory.c read each image's records. simulate.c then goes through the events
 * of all images in an order that could have happened, and descriptors.c turns them into takes from
 * channels and puts into them. The other files answer questions, and work out what they need when
 * first asked. */
#pragma once

#include "common/base/layers.h"
#include "common/syscalls/messages.h"
#include "common/trace/records.h"
#include "replayer/flow/inputs/inputs.h"

#define NONE UINT32_MAX /* for an index */

/* Where some bytes lie: in a chunk of a stream, or in a stored file. */
struct place {
	enum {
		PLACE_NONE,
		PLACE_CHUNK, /* of records */
		PLACE_PAGES, /* a chunk of a checkpoint's */
		PLACE_FILE
	} kind;
	uint32_t number; /* of the stream, or among the `hashes` */
	uint64_t chunk, offset;
};

/* Memory that a call wrote. */
struct piece {
	uint64_t address;
	uint32_t size;
	bool is_data;
	struct place place;
};

struct system_call {
	struct moment moment;
	int64_t result; /* 0 if it never finished */
	const char *path;
	struct channel *channel; /* that it read, or NULL */
	uint32_t first_take;	 /* there is one for each piece that is data */
	uint32_t first_piece, piece_count;
	uint32_t number;
	uint32_t serial, args[2], path_size; /* these are as in an input_call */
	uint64_t path_address;
};

/* A write that came after another point than its call's, or that has no call. */
struct late_write {
	struct moment moment;
	uint32_t call;
	const char *name; /* this and the rest are for one with no call */
	uint64_t address, size;
};

enum mapping_kind {
	MAPPING_FRESH,
	MAPPING_GONE,
	MAPPING_MOVED,
	MAPPING_GROWN, /* by mremap: it continues the mapping that ended at `from` */
	MAPPING_FILE,
	MAPPING_AFTER_FILE, /* the zeros that follow a file's data: .bss, if it is a module */
	MAPPING_SHARED,
	MAPPING_DROPPED,
};

/* A change to a range of the address space. */
struct mapping_change {
	struct moment moment;
	enum mapping_kind kind;
	uint64_t address, size;
	uint64_t from; /* the offset in the file, or the address before a move */
	const char *path;
	struct place place;
	struct channel *channel;
	uint32_t take;
	bool is_code;
};

struct mapping_history {
	VEC(struct mapping_change) changes;
	struct layers layers;
};

/* When something happened. Each image counts its own records. */
struct stamp {
	struct image_inputs *image;
	uint64_t begun, ended;
};

enum event_kind {
	EVENT_OF_CALL,
	EVENT_OF_UNFINISHED_CALL,
	EVENT_OF_DESCRIPTOR, /* args[0] was open at the start */
	EVENT_OF_MAPPING,    /* args: the index of the change, and its descriptor or NONE */
	EVENT_OF_SPAWN,	     /* args: enum spawn_kind, the serial, whether it shares descriptors */
	EVENT_OF_EXEC,
	EVENT_OF_WAIT, /* the child has ended */
};

/* What the simulation needs of a record or a call. */
struct input_event {
	enum event_kind kind;
	uint32_t thread, call;
	struct stamp stamp;
	uint64_t args[SYSCALL_ARGS];
	uint64_t first_word; /* that the call wrote */
	const char *path;    /* as it was given */
	struct image_inputs *child;
};

/* An argument or a variable on the first stack. */
struct stack_string {
	uint64_t address, size; /* with its zero */
	const char *text;
	uint64_t earlier_address; /* in the process that called exec, or 0 */
};

struct first_stack {
	struct input_start start;
	VEC(struct stack_string) strings; /* by address: the arguments, and then the variables */
	uint64_t bottom, top;		  /* of all that the kernel put there */
	uint64_t strings_end, count_address, random_address;
	bool was_traced_back;
};

struct image_inputs {
	const struct census_image *census;
	VEC(struct system_call) calls;
	VEC(struct piece) pieces;
	VEC(struct late_write) late_writes;
	struct mapping_history mappings, emptyings;
	struct first_stack stack;

	struct image_inputs *parent; /* NULL if the trace does not have the fork or the exec */
	unsigned depth;
	bool starts_late; /* at a periodic checkpoint */
	uint32_t first_thread, first_points;
	struct moment birth;   /* of that call */
	uint64_t born, reaped; /* by the parent's count; UINT64_MAX if it did not wait */
	uint64_t exec_args[3]; /* the addresses of the path, the arguments and the variables */

	VEC(struct input_event) events; /* until they have been simulated */
};

/* A position that reads or writes move on. */
struct cursor_state {
	uint64_t offset;
	bool is_known;
	bool is_raced; /* two of those had no order, so its offset is a guess */
	VEC(struct stamp)
	turns; /* those that came before all others, which alone have sure offsets */
};

/* A take or a put. */
struct transfer {
	struct stamp stamp;
	uint32_t call;
	uint64_t offset, size;
	const struct cursor_state *cursor; /* that gave the offset, or NULL */
	size_t turn;			   /* at that */
	bool lacks_offset;
};

/* Bytes that were read or mapped. */
struct take {
	struct transfer transfer;
	struct place place;
	struct moment moment;
	const char *path;
	uint32_t puts_before, truncations;
	uint64_t *lines; /* see lines.c */
	bool has_no_lines;
};

/* Bytes that were written; with no call, ones that were lost, as by truncation. */
struct put {
	struct transfer transfer;
	uint64_t address, vector_count; /* the call's second and third arguments */
	bool is_copy; /* the kernel moved the bytes, of this take if that is known */
	struct channel *copied_from;
	uint32_t copied_take;
	bool is_placed; /* its offset was found from its bytes */
	struct sent *sent;
};

/* A file, or one direction of a pipe or a socket. */
struct channel {
	struct input_file file; /* its number is 0 until it is read */
	bool is_stream;
	bool has_starved;  /* see simulate.c */
	bool is_outside;   /* what is written to it is not what is read from it */
	bool is_doubtful;  /* it may have changed in ways that the puts do not show */
	bool is_unordered; /* some put has no order with another, or with a take from a file */
	struct cursor_state head, tail; /* of a stream; a file's tail is its end */
	uint32_t truncations;
	size_t takes_at_last_put;
	VEC(struct take) takes;
	VEC(struct put) puts;
	struct layers take_layers, put_layers;
	struct map verdicts; /* see writers.c */
	struct map findings;
	struct given *given; /* see given.c */
};

struct inputs {
	struct replay *replay;
	const census *census;
	struct image_inputs *images; /* as in the census */
	VEC(struct channel *) channels;
	VEC(struct cursor_state *) positions; /* of files that were opened */
	VEC(struct channel *) read_channels;  /* as the files */
	VEC(struct input_file) files;
	VEC(struct origin) failures;
	VEC(struct file_hash) hashes;
	bool has_unseen_writes; /* to descriptors that are unknown, or in what the trace lacks */

	struct map texts, seen_streams;
	VEC(void *) owned;
	struct contents *contents;
	struct visitor *visitor;
};

/* inputs.c */

/* The one copy of a text, so that its address can be a key. */
const char *inputs_intern(struct inputs *inputs, const char *text);

/* Zeros that last as long as the index. */
void *inputs_allocate(struct inputs *inputs, size_t size);

struct image_inputs *inputs_image(const struct inputs *inputs, uint32_t number);

/* How many of some sorted items, which each begin with a moment, are before this one. */
size_t count_before(const void *items, size_t count, size_t item_size, struct moment moment);
#define COUNT_BEFORE(vec, moment)                                                                  \
	count_before((vec)->items, (vec)->count, sizeof *(vec)->items, moment)

/* Adds a source, or makes the last one longer if this continues it. */
void sources_add(source_list *sources, struct source source);

/* gather.c */

void gather_image(struct inputs *inputs, struct image_inputs *image);

/* first_stack.c */

/* `bytes` end at `top`. With no stack pointer, they are from a later checkpoint. */
void first_stack_parse(struct inputs *inputs, struct image_inputs *image, const char *bytes,
		       size_t size, uint64_t top, uint64_t stack_pointer);

/* If the kernel put the source's first byte there, fills it in. It may shorten it either way. */
bool first_stack_explain(const struct inputs *inputs, struct image_inputs *image,
			 struct source *source);

/* simulate.c */

void simulate(struct inputs *inputs);

/* Whether one thing was surely over before another began, by forks, execs and waits. */
bool stamp_precedes(struct stamp first, struct stamp second);

/* mappings.c */

void history_add(struct mapping_history *history, struct mapping_change change);

/* contents.c */

struct contents *contents_open(int trace_fd);
void contents_close(struct contents *contents);

/* The bytes from a place on, which hold until the next call; or NULL. Lowers `*size` to fit. */
const uint8_t *contents_at(const struct inputs *inputs, struct place place, uint64_t *size);

/* How many of `size` bytes from a place on there are, without reading them. */
uint64_t contents_size(const struct inputs *inputs, struct place place, uint64_t size);

/* As contents_at, for a take's bytes from an offset within it. */
const uint8_t *take_bytes(const struct inputs *inputs, const struct take *take, uint64_t skip,
			  uint64_t *size);

bool transfer_has_offset(const struct transfer *transfer);

/* The take that has the byte at an offset, or NULL. If `near` is given it is of the same version
 * of the file, and no later if that can be. Lowers `*size` to what it has. */
struct take *channel_take_at(struct channel *channel, uint64_t offset, const struct take *near,
			     uint64_t *size);

size_t channel_bytes(const struct inputs *inputs, struct channel *channel, const struct take *near,
		     uint64_t offset, void *to, size_t size);

struct origin take_origin(const struct channel *channel, const struct take *take, uint64_t skip,
			  uint64_t size);

/* given.c */

void given_free(struct given *given);

/* visits.c */

/* What a put's call was given. */
struct sent {
	VEC(struct span) spans;
	uint8_t *bytes; /* NULL if they are too many to keep */
};

struct visitor *visitor_open(struct replay *replay);
void visitor_close(struct visitor *visitor);

/* The process just before a call, until the next visit. NULL if replay fails, or if visits have
 * cost too much already. */
struct tracee *visit(struct visitor *visitor, struct moment moment);

/* A string of that process, which the caller frees; or NULL. */
char *visit_path(struct visitor *visitor, struct moment moment, uint64_t address);

/* It is kept in the put. NULL if there can be no visit. */
const struct sent *visit_put(struct visitor *visitor, struct put *put);

/* Visits these in the cheapest order. Returns whether it has the bytes of all. */
bool visit_puts(struct visitor *visitor, struct put *puts, size_t count);

static inline struct system_call *call_of(const struct transfer *transfer)
{
	return &transfer->stamp.image->calls.items[transfer->call];
}

/* placing.c */

/* Finds the offsets of the puts that lack them from the bytes that were read, where it can. */
void place_puts(const struct inputs *inputs, struct channel *channel);

/* writers.c */

/* Adds sources for `size` bytes of a take, from `skip` on, which are now at `address`. */
void explain_take(const struct inputs *inputs, struct channel *channel, const struct take *take,
		  uint64_t skip, struct span memory, source_list *sources);
