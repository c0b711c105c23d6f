/* A debugger's breakpoints and watchpoints, as spots and watched ranges. No code is patched. */
#pragma once

#include "replayer/replay/replay.h"

/* As the protocol numbers them. */
enum trap_type {
	TRAP_BREAK,
	TRAP_HARDWARE_BREAK,
	TRAP_WRITE,
	TRAP_READ,
	TRAP_ACCESS,
	TRAP_TYPES
};

struct trap {
	enum trap_type type;
	uint64_t address, size;
};

/* All zeros is none. */
struct traps {
	VEC(struct trap) inserted;

	/* New spots cost translations, and a debugger takes its breakpoints out at each stop. So a
	 * set keeps those that were removed, until they have been passed often. */
	struct spot_set *spots;
	VEC(struct spot_set *) retired;
	unsigned idle_looks;
};

/* No replay may be left that has its spots. */
void traps_deinit(struct traps *traps);

/* Returns false if its range is impossible, or there are too many. */
bool traps_insert(struct traps *traps, struct trap trap);
void traps_remove(struct traps *traps, struct trap trap);

bool traps_have_watches(const struct traps *traps);

/* The breakpoint at an address, or NULL. */
const struct trap *traps_break_at(const struct traps *traps, uint64_t pc);

/* Makes spots of the breakpoints, by what an image now has at their addresses. */
void traps_resolve(struct traps *traps, const struct replay_view *view);

/* Asks an image for looks at the traps, as they were last resolved. */
void traps_apply(struct traps *traps, struct replay_view *view, bool stops);

/* Frees the translations of earlier spots, which no image may have by now. */
void traps_forget_retired(struct traps *traps, struct replay *replay);

/* Whether the look is at a trap. `hit` gets its type, and an address in it that was touched. */
bool traps_match(struct traps *traps, struct replay_view *view, const struct look *look,
		 struct trap *hit);
