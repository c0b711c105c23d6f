/* The slicer's state, and what its parts offer each other.
 *
 * A *window* is a piece of one image's run that is replayed with a log of its blocks and addresses.
 * The log is walked backwards with the set of *live* bytes: those whose last writer is wanted. */
#pragma once

#include "common/x86/effects.h"
#include "replayer/flow/forward.h"
#include "replayer/flow/slice.h"
#include "replayer/state/python_process.h"

/* What a live byte leads to: a node's index plus 1, shifted, and the bits below. 0 if it is not
 * live.
 */
typedef uint32_t flow_tag;

enum {
	TAG_COMPUTED = 1,	/* a library has computed with it since, and not only moved it */
	TAG_ONLY_IF_COPIED = 2, /* it is given up where it turns out to have been computed */
	TAG_BITS = 2,
	LINE_BYTES = 64,
	FILTER_LINES = 1 << 14,
	WORD_BYTES = 8,
};

static inline uint32_t tag_node(flow_tag tag)
{
	return (tag >> TAG_BITS) - 1;
}

static inline flow_tag tag_of(uint32_t node)
{
	return (node + 1) << TAG_BITS;
}

/* An entry of the log is a word of FLAVOUR_FLOW, a mark's index with this bit, or a block. */
#define ENTRY_IS_MARK (UINT64_C(1) << 62)
#define ENTRY_IS_WORD (UINT64_C(1) << 63)

static inline bool class_is_call(unsigned class)
{
	return class == CLASS_CALL || class == CLASS_CALL_INDIRECT;
}

static inline bool class_is_indirect(unsigned class)
{
	return class == CLASS_JUMP_INDIRECT || class == CLASS_CALL_INDIRECT ||
	       class == CLASS_RETURN || class == CLASS_INTERRUPT_RETURN;
}

/* blocks.c: the instructions of the blocks that a log names. */

struct flow_insn {
	uint64_t pc;
	uint64_t written; /* the register_unit of each register that it writes */
	uint8_t length;
	uint8_t class; /* enum insn_class */
	uint8_t word;  /* the first of its words among the block's */
	uint8_t word_count;
	uint8_t input; /* of an input instruction, its enum origin_kind */
	bool stores;
	bool only_saves; /* a push or a pop, which is no step of anybody's source */
	struct effects effects;
};

/* Enough to tell quickly that a block writes no live memory. */
struct flow_store {
	uint64_t address; /* if it is static; else 0 */
	uint16_t size;	  /* 0 if that varies */
	uint8_t word;
};

enum code_owner {
	OWNER_USER,
	OWNER_LIBRARY,
	OWNER_INTERPRETER,
};

struct flow_block {
	uint64_t start, last_pc, written;
	uint32_t id;
	uint8_t last_class, owner;
	bool is_of_c_library;
	uint8_t count, store_count;
	struct module *module; /* or NULL */
	uint64_t bias;
	const char *path; /* of its module, or NULL */
	struct flow_store *stores;
	struct flow_insn *insns;
};

struct flow_blocks {
	uint32_t cache_serial;
	VEC(struct flow_block **) pages; /* by site */
	VEC(struct flow_block *) all;
};

/* One bit for each register, given one of its bytes. */
static inline uint64_t register_unit(unsigned at)
{
	return UINT64_C(1) << (at < FILE_VECTORS_AT ? at / WORD_BYTES
						    : 32 + (at - FILE_VECTORS_AT) / VECTOR_BYTES);
}

/* NULL if the site is no block's. */
const struct flow_block *blocks_get(struct flow_blocks *blocks, const struct code_space *space,
				    uint32_t site);
void blocks_deinit(struct flow_blocks *blocks);

/* Whether a tick is counted as control goes from the block to `next_pc`. */
static inline bool block_ticks(const struct flow_block *block, uint64_t next_pc)
{
	return block->last_class >= CLASS_JUMP &&
	       (class_is_indirect(block->last_class) || next_pc <= block->last_pc);
}

/* Where the call or return that ends the block has its address, given the block's words; or 0. */
static inline uint64_t block_slot(const struct flow_block *block, const uint64_t *words,
				  size_t word_count)
{
	const struct flow_insn *last =
		class_is_call(block->last_class) || block->last_class == CLASS_RETURN
			? &block->insns[block->count - 1]
			: NULL;

	return last && last->word_count && (size_t)last->word + last->word_count == word_count
		       ? words[word_count - 1] & ~ENTRY_IS_WORD
		       : 0;
}

/* False if the bytes are no instruction. */
bool flow_insn_decode(struct flow_insn *insn, uint64_t pc, const uint8_t *bytes, size_t size);

/* window.c */

enum mark_kind {
	MARK_POINT,
	MARK_WRITE,   /* by the call that was made at `moment` */
	MARK_MAPPING, /* likewise */
	MARK_SHARED,  /* by another process */
	MARK_MOVE,    /* of memory that was at `value` */
	MARK_STALE,   /* the memory has again what it had at `moment` */
	MARK_RESULT,
	MARK_INPUT,  /* to the registers in `value`, from the enum origin_kind `detail` */
	MARK_SWITCH, /* from the thread `value` to the thread `address` */
	MARK_SPAWN,  /* of the thread `value` */
	MARK_HANDLER,
	MARK_HANDLER_RETURN,
};

/* What a record says. */
struct window_mark {
	enum mark_kind kind;
	unsigned detail;
	struct moment moment;
	struct moment after_previous; /* of a point: just after the one before it */
	uint64_t address, size, value;
};

struct window {
	VEC(uint64_t) log;
	VEC(struct window_mark) marks;
	struct moment start, end;
	struct moment after_point; /* the latest */
	uint64_t thread;	   /* the thread_key of the running one */
	struct moment call;	   /* its latest system call; all zeros if that is not known */
	struct flow_blocks *blocks;
	const struct flow_block *latest;
};

/* Runs the replay from where it is to `end`. Returns false on failure. */
bool window_log(struct window *window, struct replay *replay, struct moment end);
void window_deinit(struct window *window);

/* live.c */

/* A conditional branch, or an indirect one, whose operands are to become live when it is met. */
struct wanted_branch {
	flow_tag tag;
	uint64_t slot;	/* the call that has to be passed first, or 0 */
	uint32_t depth; /* in callees of the function whose branch it is */
	uint32_t blocks_left;
	uint8_t count;
	bool is_indirect;
	bool explains; /* a library's constant, so it ends where the user's code begins */
};

struct live_thread {
	flow_tag registers[FILE_SIZE];
	uint64_t units; /* has the register_unit of each live byte, and perhaps more */
	VEC(struct wanted_branch) branches;
	struct live_thread *interrupted; /* what a signal's frame holds, or NULL */
};

struct live_line {
	uint64_t mask;
	flow_tag tags[LINE_BYTES];
};

struct live_set {
	struct map lines;	       /* by address / LINE_BYTES */
	struct map threads;	       /* by thread_key */
	uint32_t filter[FILTER_LINES]; /* how many lines there are with these low bits */
};

static inline bool live_may_touch(const struct live_set *live, uint64_t address, uint64_t size)
{
	return !size || size > LINE_BYTES || live->filter[address / LINE_BYTES % FILTER_LINES] ||
	       live->filter[(address + size - 1) / LINE_BYTES % FILTER_LINES];
}

flow_tag live_get(const struct live_set *live, uint64_t address);
void live_set(struct live_set *live, uint64_t address, flow_tag tag);

struct live_run {
	uint64_t address, size;
	flow_tag tag;
};

typedef VEC(struct live_run) live_runs;

/* Adds the live bytes of a range, by address, with neighbours of one tag joined. */
void live_list(const struct live_set *live, uint64_t address, uint64_t size, live_runs *runs);

/* The same, and they are no longer live. */
void live_take(struct live_set *live, uint64_t address, uint64_t size, live_runs *runs);

struct live_thread *live_thread(struct live_set *live, uint64_t key);

/* Takes NULL too. */
void live_thread_destroy(struct live_thread *thread);

/* Whether any register is live, or any branch wanted. */
bool live_has_registers(struct live_set *live);

/* The `units` of one thread, if it alone has live registers and no branch is wanted; else 0. */
uint64_t live_units_of_only(const struct live_set *live, uint64_t key);

/* The tag of some live byte or wanted branch, or 0. */
flow_tag live_any(const struct live_set *live);

void live_clear(struct live_set *live);

/* The slicer itself. */

/* Something to make live once its image has been followed back to its moment. */
struct pending {
	struct seed seed;
	flow_tag tag;
	struct live_thread *registers; /* of a fork, in place of the seed; or NULL */
};

/* A branch whose operands become live when the walk comes to its moment. */
struct awaited_decision {
	struct moment moment;
	flow_tag tag;
	uint8_t weakness;
};

/* A Python object whose pointer is being followed. */
struct followed_object {
	uint64_t type_at;	/* writing this makes the object */
	uint32_t seed, payload; /* nodes; the second stands for the latest that had the pointer */
	uint32_t latest;
	uint64_t payload_at, payload_size; /* both 0 if it has none */
};

struct constant_range {
	uint64_t start, end;
	bool is_of_c_library; /* or of a locale */
};

struct slicer {
	const struct slice_request *request;
	struct slice *slice;
	VEC(uint32_t) roots; /* of each node */
	VEC(struct pending) pending;
	VEC(struct awaited_decision) decisions; /* of this image, the latest last */
	decision_list advice;			/* of the guide, on one node */
	VEC(struct followed_object) objects;
	VEC(uint64_t) locals; /* live addresses that the user's code has read from its frame */
	struct live_set live;
	struct flow_blocks blocks;
	struct window window;
	uint64_t spent;	       /* of the budget */
	uint64_t active_ticks; /* of the earliest instruction that has had to do with it */

	/* While a window is walked. */
	struct moment now;
	uint64_t highest_slot; /* of a call so far; 0 if there was none */
	uint64_t thread_key;
	struct live_thread *thread;

	/* The process at the end of the window. */
	const struct code_space *space;
	struct peek peek;
	struct python_process python; /* its `interpreter` is NULL if there is none */
	VEC(struct constant_range) constants;
	struct map shared_values; /* by address: 1 if it is no such value, else 2 */
	struct map static_pages;  /* likewise */
	struct map initial_data;  /* likewise */
};

/* nodes.c */

/* A node that feeds the one of `tag`, whose weakness and FLOW_POINTER it takes over. Returns its
 * tag; or the same tag, once there are too many. */
flow_tag slicer_add_node(struct slicer *slicer, flow_tag tag, struct flow_node node);

/* The moment must be in the image that is being walked, and not have been passed. */
void slicer_await(struct slicer *slicer, struct awaited_decision decision);

/* Of two that want one byte, the one to keep. Either may be 0. */
flow_tag slicer_better(const struct slicer *slicer, flow_tag known, flow_tag other);

/* Whether the guide has no interest in what leads to it. */
bool slicer_is_too_weak(const struct slicer *slicer, flow_tag tag);

void slicer_add_end(struct slicer *slicer, flow_tag tag, struct origin origin);
void slicer_want_memory(struct slicer *slicer, uint64_t address, uint64_t size, flow_tag tag);
void slicer_want_registers(struct slicer *slicer, unsigned at, unsigned size, flow_tag tag);

/* The registers that make an operand's address. */
void slicer_want_address(struct slicer *slicer, const struct access *access, flow_tag tag);

/* Notes that what is live cannot be followed beyond the moment, if anything is. */
void slicer_give_up(struct slicer *slicer, struct moment moment);

/* constants.c: memory from which a load depends on its address, and not on an earlier store. */

void constants_read(struct slicer *slicer, struct replay_view *view);
void constants_forget(struct slicer *slicer);

/* The read-only range that has the address, or NULL. */
const struct constant_range *constants_at(const struct slicer *slicer, uint64_t address);

/* Whether the memory around the address is a module's data, and still as its file has it. Not every
 * table is declared constant. */
bool constants_are_initial(struct slicer *slicer, uint64_t address);

/* Whether it is in a module's data or .bss, where a program may build a table as it runs. */
bool constants_may_be_built(struct slicer *slicer, uint64_t address);

/* Whether it is in a table of all the digits, such as a locale of C++ has. */
bool constants_are_digits(struct slicer *slicer, uint64_t address);

/* The digit of one of Python's small integers, or the character of a string that has only one. */
bool constants_share_value(struct slicer *slicer, uint64_t address);

/* Before a block made such a string, its memory was something else. */
void constants_note_stores(struct slicer *slicer, const struct flow_block *block,
			   const uint64_t *words, size_t word_count);

/* transfer.c */

/* One execution of an instruction. */
struct execution {
	const struct flow_block *block; /* NULL at a seed */
	const struct flow_insn *insn;
	uint64_t addresses[ACCESSES_MAX], extra;
};

/* Replaces the live bytes that it wrote by those that it made them from. */
void transfer_back(struct slicer *slicer, const struct execution *execution);

/* Makes all that it read live. */
void transfer_want_inputs(struct slicer *slicer, const struct execution *execution, flow_tag tag);

/* walk.c */

/* Goes through the window from its end, and leaves `highest_slot`. It stops early, and returns true
 * with `now` there, at the first call whose return address lies no lower than `wanted_slot`. */
bool walk_window(struct slicer *slicer, uint64_t wanted_slot);

/* outside.c: where bytes come from when no instruction wrote them. */

void outside_take_mark(struct slicer *slicer, const struct window_mark *mark);

/* Makes the live registers of a child, or NULL, those of the running thread, and frees it. */
void outside_take_registers(struct slicer *slicer, struct live_thread *other);

/* Ends all that is live in a range, which nothing has written before the moment. */
void outside_take_untouched(struct slicer *slicer, struct moment moment, uint64_t address,
			    uint64_t size);

/* The image's first moment has been reached. Leaves nothing live. */
void outside_take_rest(struct slicer *slicer, struct moment first);

/* seeds.c */

void seeds_plant(struct slicer *slicer, const struct pending *pending);

/* The object was taken from a table, so its content was written for somebody else. */
void seeds_note_shared(struct slicer *slicer, uint64_t object);

/* The pointer that a node has is a constant of the program, and so is what it points to. */
void seeds_note_constant(struct slicer *slicer, uint32_t node);

/* A store has gone to this memory. */
void seeds_note_store(struct slicer *slicer, uint64_t address, uint64_t size);

/* skip.c */

enum skip {
	SKIP_MADE,
	SKIP_TO_EARLIEST, /* nothing after that matters */
	SKIP_REFUSED,
};

/* Moves the position back to the latest moment before which a window can matter, if that comes
 * after `earliest`. */
enum skip skip_back(struct slicer *slicer, struct moment earliest, struct moment *position);
