/* The variables of a native frame in a stopped replay, as DWARF describes them.
 *
 * Values are json-c objects, which the caller puts, in the forms that docs/values.md gives. A value
 * that the compiler dropped, or that cannot be read, is null. What DWARF says of a pc is kept with
 * its module, so only the first call there is slow. */
#pragma once

#include "common/base/failure.h"
#include "replayer/replay/replay.h"
#include "replayer/state/native_stack.h"

#include <elfutils/libdw.h>

struct json_object;

/* One frame. It owns nothing, and must not outlast the stop. */
struct native_scope {
	struct replay_view *view; /* has the code space */
	struct peek *peek;
	uint64_t pc; /* within the instruction that it is at: for a caller, the call */
	struct frame_registers registers;
	uint64_t slot;	  /* where its return address lies, if unwinding has told; else 0 */
	uint64_t fs_base; /* 0 if it is not known */

	/* Vector registers are fetched only if a variable is in one. */
	bool is_innermost;	/* so they are the thread's own */
	const char *thread;	/* its name, or NULL for the one that is running */
	uint64_t saved_vectors; /* or else where a signal's frame has them; or 0 */
};

/* The innermost frame of the running thread. It reads nothing, and the stack is never unwound. */
struct native_scope native_scope_innermost(struct replay_view *view, struct peek *peek,
					   const struct guest_regs *regs, uint64_t fs_base);

/* A frame of any thread's stack. `thread` is as in the structure. */
struct native_scope native_scope_of_frame(struct replay_view *view, struct peek *peek,
					  const struct native_stack *stack, size_t index,
					  const char *thread, uint64_t fs_base);

/* In the next two, `inlined` is a DW_TAG_inlined_subroutine of the frame's function, or NULL for
 * that function itself. Both return NULL if DWARF does not describe its variables. */

/* An object of the parameters, and of the locals that are in scope and have been declared, in
 * detail. A value's form does not depend on the others, so two results can be compared by key. */
struct json_object *native_locals(const struct native_scope *scope, Dwarf_Die *inlined);

enum native_form {
	NATIVE_SHALLOW, /* as in `args`: numbers, addresses and C strings; a structure is null */
	NATIVE_DETAIL,
};

/* An object of the parameters alone, with the keys of `args`. */
struct json_object *native_arguments(const struct native_scope *scope, Dwarf_Die *inlined,
				     enum native_form form);

/* The module's address at which the arguments of the function that begins at `start` can first be
 * read. Each call reaches it once; but where it is `start`, a loop may jump back there too. */
uint64_t native_body_start(struct module *module, uint64_t start);

/* False if the function's signature tells all: each parameter is a number or a string in a
 * register, so that `detail` equals `args`. Also false with no DWARF. */
bool native_wants_detail(struct module *module, uint64_t start);

/* Some of the bytes of a value. */
struct native_piece {
	enum native_home {
		NATIVE_IN_MEMORY,
		NATIVE_IN_REGISTER, /* as this frame sees it: a callee may have saved it since */
		NATIVE_IN_VECTOR,
		NATIVE_NOWHERE, /* a constant, computed from other values, or dropped */
	} home;
	unsigned number;  /* an enum gpr, or the N of xmmN */
	uint64_t address; /* in a register, the offset of the first byte */
	uint64_t size;	  /* for a bit field, of the bytes that it touches */
};

struct native_place {
	VEC(struct native_piece) pieces; /* from the value's first byte to its last */
	struct json_object *value;	 /* in detail */
};

/* Finds a variable with any `.field`, `->field`, `[index]` and leading `*`; or `$rax`; or `*0x…`,
 * which is 8 bytes. A name is sought in the functions that are inlined at the pc, innermost first,
 * then in the frame's own, then among the statics of its file and the globals of its module. */
bool native_find(const struct native_scope *scope, const char *expression,
		 struct native_place *place, struct failure *failure);
void native_place_deinit(struct native_place *place);

/* The reverse: an expression for the smallest thing that holds this memory, among the locals, what
 * they point to, and the globals. The caller frees it. NULL if there is none. */
char *native_name_of(const struct native_scope *scope, uint64_t address, uint64_t size);

/* The same among the globals alone, whose names mean the same in every call. */
char *native_global_name_of(const struct native_scope *scope, uint64_t address, uint64_t size);
