/* What came into a run from outside, and what its processes passed to each other: an index of a
 * trace's system calls and mappings, made from its records. */
#pragma once

#include "common/trace/files.h"
#include "replayer/moments/census.h"

struct inputs;

enum origin_kind {
	ORIGIN_ENV,
	ORIGIN_ARGUMENT,
	ORIGIN_DIRECTORY,
	ORIGIN_FILE,
	ORIGIN_SYSCALL,
	ORIGIN_CLOCK,
	ORIGIN_RANDOM,
	ORIGIN_SCHEDULE,
	ORIGIN_CODE,
	ORIGIN_UNINITIALISED,
};

/* Where some bytes came from. Its strings last as long as the `inputs`, and may be NULL. */
struct origin {
	enum origin_kind kind;
	const char *name;      /* of a variable, or of a system call or an instruction */
	const char *path;      /* of a file, the folder, a call's file, or a constant's module */
	uint64_t offset, size; /* within the file, the value, or the thing that a call wrote */
	uint32_t index;	       /* of an argument */
	int error;	       /* of a system call that failed, or 0 */
	struct moment moment;  /* of the call or instruction that brought it in, if any */

	/* A file's position was set before the trace begins, or processes raced to move it. */
	bool lacks_offset;
	uint32_t file, read; /* an input_file's number, and which read of it, from 1; or 0 */
};

/* Names of an ORIGIN_SYSCALL that is no system call. */
#define ORIGIN_NAME_SIGNAL "signal"
#define ORIGIN_NAME_SHARED "shared memory"
#define ORIGIN_NAME_DROPPED "dropped" /* the bytes are older than the trace's beginning */

/* Some bytes of a process, with where they came from; or else where they were before. */
struct source {
	uint64_t address, size;
	struct origin origin;

	/* Another recorded process or thread had them, at this address just before this moment. */
	bool is_passed_on;
	struct moment earlier_moment;
	uint64_t earlier_address;
};

typedef VEC(struct source) source_list;

/* Reads all of the trace's events. The two must outlive it. It may replay, on its own handle. */
struct inputs *inputs_open(struct replay *replay, const census *images);
void inputs_close(struct inputs *inputs);

const census *inputs_census(const struct inputs *inputs);

/* The next two add sources that cover all the bytes asked about, which were... */

/* ...written by the system call that was made at `call`, at these addresses. */
void inputs_explain_write(const struct inputs *inputs, struct moment call, uint64_t address,
			  uint64_t size, source_list *sources);

/* ...in the image's memory at `moment`, and not written since they were mapped or the program
 * started: arguments, the environment, a file, a module's data, or fresh zeros. */
void inputs_explain_untouched(const struct inputs *inputs, struct moment moment, uint64_t address,
			      uint64_t size, source_list *sources);

/* The origin of a system call's result. */
struct origin inputs_explain_result(const struct inputs *inputs, struct moment call);

/* The line, from 1, of a file's origin; 0 if the file is no text or its start was not read. */
uint64_t inputs_line_of(const struct inputs *inputs, const struct origin *origin);

/* That line's text as the run read it, which the caller frees; or NULL. */
char *inputs_line_text(const struct inputs *inputs, const struct origin *origin);

/* The whole value of a variable's or an argument's origin, or the folder; else NULL. */
const char *inputs_value_of(const struct inputs *inputs, const struct origin *origin);

/* For an image that is a fork: the moment of the call in its parent that made it. */
bool inputs_fork_moment(const struct inputs *inputs, uint32_t image, struct moment *moment);

/* Listing. All of it lasts as long as the `inputs`, and equal paths have equal addresses. */

struct input_variable {
	const char *name, *value;
};

enum {
	INPUT_RANDOM_BYTES = 16
};

/* What a program was started with. */
struct input_start {
	VEC(const char *) arguments;
	VEC(struct input_variable) variables;
	bool has_variables;    /* false if they were dropped with the trace's beginning */
	const char *directory; /* NULL if it is unknown */
	uint8_t random[INPUT_RANDOM_BYTES]; /* AT_RANDOM; zeros if it is unknown */
};

/* For a fork it is its parent's. NULL if there is no such image. */
const struct input_start *inputs_start_of(const struct inputs *inputs, uint32_t image);

/* Something that was read or mapped: a file, a folder, standard input, a pipe or a socket. */
struct input_file {
	uint32_t number;
	const char *path;    /* by which it was first read; "<stdin>", "<pipe>" and the like */
	uint64_t bytes;	     /* that were read or mapped, counting repeats */
	struct moment first; /* of the first read */
	bool was_written;    /* by a recorded process */
	bool is_folder;
	bool is_module;	  /* it was mapped as code */
	bool is_internal; /* a pipe or a socket pair that a recorded process made */
	bool has_ended;	  /* a read came to its end */

	/* If the trace stores all of it, as it does for one that was mapped: a hash of that, which
	 * is not 0, and its path with no links, which an ORIGIN_CODE has. */
	uint64_t stored_hash;
	const char *stored_path;
};

/* In the order of their first reads, as far as the trace tells it. */
const struct input_file *inputs_files(const struct inputs *inputs, size_t *count);

/* A file's *given* bytes are those that no recorded process had written, as the first read of each
 * had them. */

struct byte_range {
	uint64_t offset, size;
};

/* The given bytes that lie in a row from `offset`, or from the first one after it. The size is 0 if
 * there are none. */
struct byte_range inputs_given_range(const struct inputs *inputs, const struct input_file *file,
				     uint64_t offset);

/* Copies given bytes. Returns how many it found in a row. */
size_t inputs_given_bytes(const struct inputs *inputs, const struct input_file *file,
			  uint64_t offset, void *to, size_t size);

/* The origin of given bytes, or of the place where they would be. */
struct origin inputs_given_origin(const struct inputs *inputs, const struct input_file *file,
				  uint64_t offset, uint64_t size);

/* Whether a file's origin begins with a byte that no recorded process had written. */
bool inputs_is_given(const struct inputs *inputs, const struct origin *origin);

/* A path as the index spells it, if it is asked about from that folder, which may be NULL. */
const char *inputs_resolve(struct inputs *inputs, const char *folder, const char *path);

/* A system call. */
struct input_call {
	struct origin origin; /* of what it wrote, or of its failure */
	uint32_t number;
	uint32_t serial;  /* of its thread */
	uint32_t args[2]; /* the low halves of the first two */
	int64_t result;	  /* 0 if it never finished */

	/* Of the path that it was given, with its zero. The size is 0 if that is absent or empty.
	 */
	uint64_t path_address;
	uint32_t path_size;
};

/* An image's calls, by their order from 0 or by their moments. False if there is no such call. */
bool inputs_call(const struct inputs *inputs, uint32_t image, size_t index,
		 struct input_call *call);
bool inputs_call_at(const struct inputs *inputs, struct moment moment, struct input_call *call);

/* Copies the start of the first thing that a call wrote. Returns how many bytes it has copied. */
size_t inputs_call_bytes(const struct inputs *inputs, struct moment call, void *to, size_t size);

/* A file that an image mapped as code. */
struct input_module {
	const char *path;
	struct file_hash hash;
	uint32_t number; /* equal for equal contents */
};

/* Lists an image's, in order and maybe more than once. `*position` starts as 0. False at the end.
 */
bool inputs_next_module(const struct inputs *inputs, uint32_t image, size_t *position,
			struct input_module *module);

/* The whole file; or NULL, if the trace's copy is damaged. */
const uint8_t *inputs_module_bytes(const struct inputs *inputs, const struct input_module *module,
				   uint64_t *size);

/* The calls that failed, each as an ORIGIN_SYSCALL: the first with each name, path and error. */
const struct origin *inputs_failures(const struct inputs *inputs, size_t *count);
