/* Follows values back through the instructions that made them, to where they came from.
 *
 * The result is a forest. Each node is an instruction that gave a value to its parent, which ran
 * later. A root is a seed, and an *end* is a place where some bytes have no earlier instruction. */
#pragma once

#include "replayer/flow/inputs/inputs.h"
#include "replayer/replay/travel/timeline.h"

enum seed_kind {
	SEED_MEMORY,   /* `size` bytes at `address` */
	SEED_REGISTER, /* `size` bytes of the enum gpr `number`, from its byte `address` */
	SEED_VECTOR,   /* likewise of xmm `number` */
	SEED_OBJECT,  /* the slot at `address`, or with none the gpr `number`, and the Python object
			 that it points to: the pointer  back to where the object was made, and its
			 digits or characters */
	SEED_ADDRESS, /* the registers that make the address of the instruction's memory operand */
	SEED_OPERANDS, /* what the instruction at the moment reads */
	SEED_DIVISOR,  /* the same, without the dividend of a division */
	SEED_TARGET,   /* where the last return or indirect branch got its target */
	SEED_BRANCH,   /* what the last conditional branch tested; with `address`, the last that a
			  function made before the call whose return address lies there */
	SEED_DECISION, /* what the branch at the moment tests, or where it gets its target; many
			  cost no more than one */
};

static inline bool seed_is_of_instruction(enum seed_kind kind)
{
	return kind == SEED_ADDRESS || kind == SEED_OPERANDS || kind == SEED_DIVISOR;
}

/* A value, as it is just before a moment, in that moment's thread. */
struct seed {
	struct moment moment;
	enum seed_kind kind;
	unsigned number;
	uint64_t address, size;
	uint8_t weakness; /* as in a node */
};

enum flow_flag {
	FLOW_LOADS = 1 << 0,   /* the value came from the memory at `address`... */
	FLOW_STORES = 1 << 1,  /* ...or went there */
	FLOW_POINTER = 1 << 2, /* it is the pointer to a seed's Python object */
	FLOW_DECIDES = 1 << 3, /* it is a conditional branch */
	FLOW_CALL = 1 << 4,    /* it is a system call that passed the bytes on or took them in */
	FLOW_SEED = 1 << 5,    /* it is a root, and its instruction has not run */
	FLOW_LOCATES = 1 << 6, /* what leads to it is not the value, but where that was kept */
	FLOW_ADDRESS = 1 << 7, /* with a guide: it loads what looks like an address from the heap or
				  a global */
};

/* Instructions that only compute in registers have nodes only in the user's own modules. */
struct flow_node {
	struct moment moment; /* just before the instruction */
	uint64_t address;
	uint32_t parent; /* an index in `nodes`; a root has its own */
	uint8_t size;	 /* of the memory, at most 255; with none, of a result in the low bytes of a
			    gpr */
	uint8_t flags;	 /* enum flow_flag */
	uint8_t weakness;  /* mostly, how many branches lie between it and its seed */
	int8_t result_gpr; /* the register that it wrote, or -1 */
};

struct flow_end {
	uint32_t node; /* the earliest instruction that had the bytes */
	struct origin origin;
};

struct slice {
	VEC(struct flow_node) nodes; /* the seeds come first, in their order */
	VEC(struct flow_end) ends; /* the latest first; neighbouring bytes of an input are joined */
	bool has_given_up;
	struct moment gave_up_at;
	uint32_t gave_up_node; /* one of those that were still being followed */
	uint64_t spent;	       /* of the budget */
};

#define WEAKNESS_OF_CONSTANT UINT8_MAX

/* An earlier branch that a node depends on. */
struct decision {
	struct moment moment;
	uint8_t weakness; /* beyond the node's own */
};

typedef VEC(struct decision) decision_list;

/* Lets a slice follow control and addresses too, as one who knows more of the run sees fit. */
struct slice_guide {
	void *context;

	/* Told of each node but the roots, in order. It may weaken the node, and add decisions.
	 * With WEAKNESS_OF_CONSTANT, neither the node nor its Python object is followed any
	 * further. The space is that of the image that is being walked, or NULL if the node is
	 * another's. */
	void (*meet)(void *context, struct slice *slice, uint32_t node,
		     const struct code_space *space, decision_list *decisions);

	/* Asked between windows, when there may be new ends. The slice stops if it returns false.
	 */
	bool (*goes_on)(void *context, const struct slice *slice);

	uint8_t weakness_max; /* beyond which nothing is followed; the guide may lower it */

	/* What it costs to follow where a value was kept, and the weakness up to which that is
	 * done. With 0, it never is. */
	uint8_t address_weakness, address_weakness_max;
};

struct slice_request {
	struct timeline *timeline;
	const struct inputs *inputs;
	const struct seed *seeds;
	size_t seed_count;

	/* How many instructions it may look at one by one, or 0 for the default. Stretches in which
	 * nothing writes to what is followed are passed at nearly full speed, and do not count. */
	uint64_t budget;

	/* When a library gives a constant, follow the branches that made it choose that. */
	bool explains_constants;

	const struct slice_guide *guide; /* or NULL */
};

/* Returns false if the timeline has failed. The slice is to be freed either way. */
bool slice_follow(const struct slice_request *request, struct slice *slice);
void slice_deinit(struct slice *slice);
