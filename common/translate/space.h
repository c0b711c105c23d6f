/* The code of one address space: which ranges hold code, and which unit translates each. */
#pragma once

#include "common/translate/translate.h"

struct mapping;

enum code_state {
	STATE_FILE,	/* as in its file: translated by the unit that all processes share */
	STATE_OWN,	/* translated by the process's own unit */
	STATE_DOUBTFUL, /* from a file, but since changed; the kernel knows if it is executable */
};

struct code_area {
	uint64_t start, end;
	enum code_state state;
	bool checked;
	const struct code_origin *origin; /* or NULL */
	uint64_t offset;		  /* of `start` in the origin's file */
	uint64_t bias;
	struct unit *unit; /* for STATE_FILE, once some of it has run */
};

struct code_space {
	struct code_cache *cache;
	enum flavour flavour;
	const struct code_spots *spots; /* or NULL */
	struct control *control;	/* whose windows mirror `areas` */
	VEC(struct code_area) areas;	/* sorted */
	struct failure *failure;
	struct unit *own;
	uint32_t own_capacity;
	bool own_has_holes; /* it has arrivals for code that is gone */
	bool links_units;   /* FAST_PATH_LINKS */

	/* NULL, or told of a mapping before its code runs as no file's. It may call space_map_file.
	 */
	void (*on_unknown_code)(void *context, const struct mapping *mapping);
	void *context;
};

/* Takes a hold on the cache. A space fails if it gets more areas than `control` has windows. */
void space_init(struct code_space *space, struct code_cache *cache, struct control *control,
		struct failure *failure);

/* The space of a forked child. It has its parent's files, flavour and spots, but not its parent's
 * own translations. */
void space_init_copy(struct code_space *space, const struct code_space *parent,
		     struct control *control, struct failure *failure);
void space_deinit(struct code_space *space);

/* Forgets every translation, and makes them in another cache from now on. */
void space_change_cache(struct code_space *space, struct code_cache *cache);

/* From its next lookup on, the process runs in this flavour and with these spots, which may be NULL
 * and must last while they are in use. Earlier translations of files stay in the cache. */
void space_tailor(struct code_space *space, enum flavour flavour, const struct code_spots *spots);

/* Notes a new executable mapping of a file. The origin must outlive the cache. */
void space_map_file(struct code_space *space, const struct code_origin *origin, guest_addr start,
		    uint64_t size, uint64_t offset, bool writable);

/* From now on, code that has one origin has another, of the same file. */
void space_change_origin(struct code_space *space, const struct code_origin *from,
			 const struct code_origin *to);

/* Drops the translations of a range. */
void space_change(struct code_space *space, guest_addr start, guest_addr end,
		  enum code_fate change);

/* The area that holds an address, or NULL. It holds until the space next changes. */
const struct code_area *space_area_at(const struct code_space *space, guest_addr address);

enum space_result {
	SPACE_TRANSLATED,
	SPACE_NOT_EXECUTABLE, /* running the instruction would fault */
	SPACE_HIDDEN,	      /* it is code that the program was not meant to find */
	SPACE_CACHE_FULL,
};

/* `arrival` is one of the entries up to ENTRY_STALE. `tracee` is a stopped thread of the space. */
enum space_result space_translate(struct code_space *space, struct tracee *tracee, guest_addr pc,
				  enum runtime_entry arrival, cache_addr *code);

/* As translate_step. Returns false if the instruction would fault, or the cache is full. */
bool space_translate_step(struct code_space *space, struct tracee *tracee, guest_addr pc,
			  guest_addr limit, cache_addr *code);

/* Turns the registers at a fault in translated code into the program's. False if it is none. */
bool space_recover(const struct code_space *space, struct guest_regs *regs);
