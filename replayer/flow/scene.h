/* A moment as a place in the source: the line of the user's own code that it belongs to. */
#pragma once

#include "replayer/flow/run.h"
#include "replayer/state/native/variables.h"
#include "replayer/state/stacks.h"

/* From the least to the most telling. */
enum site_grade {
	SITE_FOREIGN, /* no frame is the user's, so it is the innermost */
	SITE_BARE,    /* in the program or a library of the user's, but with no source */
	SITE_LINE,
};

/* It owns all its strings but `text`, which lasts as long as the run's `texts`. */
struct flow_site {
	enum site_grade grade;
	char *thread;
	char *function;	  /* "function+0x1a" if it has no `src` */
	char *src;	  /* "file:line", or NULL */
	const char *text; /* of that line, or NULL */
	bool is_python;
	bool is_direct; /* the instruction, or for Python the bytecode, is the line's own */
};

struct flow_site site_copy(const struct flow_site *site);
void site_deinit(struct flow_site *site);

/* Whether both are the same line of one thread; with no source, the same function. */
bool site_equals(const struct flow_site *a, const struct flow_site *b);

/* The running thread of a stopped replay. It must not outlast the stop. */
struct scene {
	struct replay_view *view;
	struct stack_reader *reader;
	struct guest_regs regs;
	uint64_t fs_base;
	struct thread_stack stack;

	struct flow_site site;
	size_t native; /* the index of the site's native frame, or of that under its Python frame */
	const struct python_stack_frame *python; /* the site's frame, or NULL */
};

void scene_init(struct scene *scene, const struct flow_run *run, struct replay *replay);
void scene_deinit(struct scene *scene);

/* The variables of one of its native frames. */
struct native_scope scene_scope(const struct scene *scene, size_t index);

/* The name of a native frame's function; "" if it lies in no file. */
const char *scene_function(const struct scene *scene, size_t index);

/* The outermost of the frames inside the site's whose function matches one of these globs, which
 * end with NULL. SIZE_MAX if there is none. */
size_t scene_find_callee(const struct scene *scene, const char *const *globs);

/* The innermost Python frame, whoever's it is; or NULL. */
const struct python_stack_frame *scene_python_top(const struct scene *scene);

/* Whether a code object of this file finds or loads modules. */
bool python_file_is_importlib(const char *file);

/* Whether an interpreter is starting, compiling or importing, as opposed to running a program. */
bool scene_is_loading(const struct scene *scene);

/* The frame of a call of malloc, free or the like, as scene_find_callee gives it. */
size_t scene_find_allocator(const struct scene *scene);

/* The variable that Python's os.environ is being asked for, which the caller frees; or NULL. */
char *scene_environ_key(const struct scene *scene);

/* The moment of the call whose return address lies at `slot`, and is still there at `now`. */
bool flow_find_call(const struct flow_run *run, struct moment now, uint64_t slot,
		    struct moment *call);

/* A call that has not returned. Its `slot` is 0 if there is none. */
struct open_callee {
	uint64_t slot, start; /* of its return address, and of its function */
};

/* As scene_find_callee. */
struct open_callee scene_open_callee(const struct scene *scene, const char *const *globs);

/* A replay at the callee's first instruction, which the caller closes; or NULL. */
struct replay *flow_visit_entry(const struct flow_run *run, struct moment now,
				struct open_callee callee);

/* The site of any moment. False if the timeline has failed. */
bool site_at(const struct flow_run *run, struct moment moment, struct flow_site *site);
