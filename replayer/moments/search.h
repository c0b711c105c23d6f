/* What the files of this folder offer each other. */
#pragma once

#include "common/symbols/arrivals.h"
#include "common/x86/classify.h"
#include "replayer/build/builder.h"
#include "replayer/moments/where.h"

struct search {
	struct replay *replay;
	const census *images;
	const char *thread;		  /* or NULL for any */
	const struct census_image *image; /* that thread's, or NULL */
	struct destination *found;
	struct failure *failure;
};

/* Which of the times that something happened. */
struct ordinal {
	uint64_t number; /* from 1 */
	bool is_from_end;
};

/* hits.c: counts how often something happens, and finds one of those times. */

/* What one run of a hunter has to work with. */
struct sighting {
	struct replay_view *view;
	const struct look *look;
	const struct builder *builder;
	const struct function_table *functions;
	struct hunted_image *image;
};

struct hits {
	unsigned count;
	bool is_doubtful; /* the count depends on what came before the replay began */
};

/* One form of WHERE that is counted. */
struct hunter {
	void *context;
	const struct code_spots *spots;
	unsigned looks;
	bool internals; /* the C functions of an interpreter are followed */
	int32_t line;	/* as in struct sight */

	/* The marks that a code object needs. */
	unsigned (*marks)(void *context, const struct function *function);

	struct hits (*take)(void *context, const struct sighting *sighting);

	/* NULL, or told after a run that has not found it. */
	void (*review)(void *context, const struct builder *builder,
		       const struct function_table *functions);
};

/* Sets the search's moment and returns true; or gives in `*total` how many hits the run has. */
bool hits_find(const struct search *search, const struct hunter *hunter, struct ordinal ordinal,
	       uint64_t *total);

/* Whether the function has been called since this was last asked of it, in any image. */
bool sighting_is_new_call(const struct sighting *sighting, function_id function);

/* Passes the look's spot in the running call. The steps hold until the next. `*is_doubtful` is set
 * if that call began unseen and has passed no spot since. */
const step_list *sighting_pass(const struct sighting *sighting, bool is_new_call,
			       bool *is_doubtful);

/* One file for each form. Each fills the destination, or else sets the failure; but find_failure
 * just returns false if nothing failed. */

bool find_call(const struct search *search, const char *name, struct ordinal ordinal);
bool find_line(const struct search *search, const char *file, uint32_t line,
	       struct ordinal ordinal);
bool find_output(const struct search *search, const char *text);
bool find_failure(const struct search *search);

/* For find_failure: false if no exception of Python's made this image fail. */
bool find_exception(const struct search *search, const struct census_image *image);

/* The instruction at a module's address. False if there is none. */
bool search_decode(struct module *module, uint64_t address, struct guest_insn *insn);

/* "3 times in thread 1.2", for a message. The caller frees it. */
char *search_times_text(const struct search *search, uint64_t count);
