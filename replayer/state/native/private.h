/* What the files of this folder offer each other. A function that returns false, or a location that
 * has no parts, means that the value cannot be known. */
#pragma once

#include "common/symbols/variables/library_types.h"
#include "common/symbols/variables/scopes.h"
#include "replayer/state/native/variables.h"

enum {
	WORD_SIZE = sizeof(uint64_t),
	PARTS_MAX = 32, /* of a location; the rest counts as dropped */
};

/* frame.c: a frame's registers and memory. */

/* What the frames of one question share. All zeros is a new one. */
struct inquiry {
	VEC(void *) owned;
	unsigned steps, depth; /* of the expressions for one location */
	uint8_t *vectors;      /* as XSAVE stores them, once they have been fetched */
	bool has_vectors;
};

void inquiry_deinit(struct inquiry *inquiry);

struct frame_reader {
	struct inquiry *inquiry;
	struct native_scope scope;
	struct catalog *catalog; /* NULL if the code is from no file */
	uint64_t bias, address;	 /* the pc is their sum */
	struct routine *routine; /* or NULL */
	const struct frame_use
		*pending; /* memory reads as if this had been done: see struct scope */
};

struct frame_reader frame_reader_of(struct inquiry *inquiry, const struct native_scope *scope);

/* The variables of the frame's function, or of a call inlined in it; or NULL. */
const struct scope *frame_variables(struct frame_reader *frame, Dwarf_Die *inlined);

/* `number` is DWARF's. */
bool frame_read_register(struct frame_reader *frame, uint64_t number, uint64_t offset, void *to,
			 size_t size);
bool frame_read_memory(struct frame_reader *frame, uint64_t address, void *to, size_t size);

bool frame_cfa(struct frame_reader *frame, uint64_t *cfa);

/* What DW_OP_fbreg counts from. */
bool frame_base(struct frame_reader *frame, uint64_t *base);

/* Where the process has what the module has at an address, or at an offset of its thread-local
 * block. */
bool frame_static_address(struct frame_reader *frame, uint64_t address, uint64_t *actual);
bool frame_tls_address(struct frame_reader *frame, uint64_t offset, uint64_t *actual);

/* operands.c: the arithmetic of DWARF's expressions. */

struct operand {
	uint128 bits; /* with zeros above `size` */
	uint8_t size;
	enum operand_kind {
		OPERAND_GENERIC, /* a word, whose sign depends on the operation */
		OPERAND_SIGNED,
		OPERAND_UNSIGNED,
		OPERAND_FLOAT,
	} kind;
};

static inline struct operand operand_word(uint64_t word)
{
	return (struct operand){ word, WORD_SIZE, OPERAND_GENERIC };
}

/* The same bits as a base type. */
bool operand_as(struct operand *operand, const struct type *type);

/* The same number as a base type; or with NULL, as a word. */
bool operand_convert(struct operand *operand, const struct type *type);

/* These replace their first operand with the result, and also fail for any other operation. */
bool operand_unary(unsigned atom, struct operand *operand);
bool operand_binary(unsigned atom, struct operand *left, struct operand right);

/* evaluate.c */

/* Some of a value's bits. */
struct part {
	enum {
		PART_DROPPED,
		PART_MEMORY,   /* at the address `number` */
		PART_REGISTER, /* DWARF's `number` */
		PART_COMPUTED, /* `computed`, which has `number` bytes */
		PART_CONSTANT, /* as many `bytes` */
		PART_POINTER,  /* to `number` bytes into `target`, which has no address */
	} kind;
	uint64_t number;
	uint64_t bit_size;   /* UINT64_MAX if it is the whole value */
	uint64_t bit_offset; /* in its source */
	union {
		uint128 computed;
		const uint8_t *bytes;
		Dwarf_Die target;
	};
};

struct location {
	size_t count;
	struct part parts[];
};

/* Evaluates a variable's location. The inquiry owns the result, which is never NULL. */
const struct location *evaluate_location(struct frame_reader *frame,
					 const struct expression *expression);

/* Evaluates an expression for the top of its stack. `first`, unless it is NULL, is pushed first. */
bool evaluate_value(struct frame_reader *frame, const struct expression *expression,
		    const uint64_t *first, struct operand *value);

/* entry_values.c: what the caller says that it passed, in a register or for a parameter. */

bool entry_value_of_register(struct frame_reader *frame, uint64_t number, struct operand *value);
bool entry_value_of_parameter(struct frame_reader *frame, Dwarf_Die *parameter,
			      struct operand *value);

/* datum.c: values and their parts. */

struct datum {
	struct type *type;
	const struct location *location; /* NULL if it is in memory, and `offset` is its address */
	uint64_t offset;
	uint8_t bit_offset, bit_size; /* of a bit field, or else 0 */
};

struct datum datum_at(struct frame_reader *frame, struct type *type,
		      const struct expression *location);

/* The value of any entry that is a variable. */
struct datum datum_of_entry(struct frame_reader *frame, Dwarf_Die *variable);

/* A value of a type that lies some bytes into another. */
struct datum datum_inside(struct datum outer, uint64_t offset, struct type *type);

bool datum_read(struct frame_reader *frame, struct datum datum, void *to, size_t size);

/* A number of up to 16 bytes, extended by its sign if its type has one. */
bool datum_number(struct frame_reader *frame, struct datum datum, uint128 *number);

/* False if none of it is anywhere, or if its memory cannot be read. */
bool datum_exists(struct frame_reader *frame, struct datum datum);

/* 0 if it is not known. */
uint64_t datum_size(struct frame_reader *frame, struct datum datum);

/* Returns how many there are. */
size_t datum_pieces(struct frame_reader *frame, struct datum datum,
		    struct native_piece pieces[PARTS_MAX + 1]);

struct datum datum_member(struct frame_reader *frame, struct datum record,
			  const struct member *member);

/* The variant that an enum with data holds, or NULL. */
const struct member *datum_variant(struct frame_reader *frame, struct datum record);

/* Whether it is a pointer, a reference or a smart pointer. */
bool type_points(struct type *type);

/* What such a datum points to. After a null pointer, that is in memory at 0. */
bool datum_follow(struct frame_reader *frame, struct datum pointer, struct datum *target);

/* Opens a wrapper or an optional, and leaves anything else as it is. False for an empty optional.
 */
bool datum_unwrap(struct frame_reader *frame, struct datum *datum);

struct sequence {
	struct datum first; /* its type is NULL in a text that has no type for its characters */
	uint64_t stride;
	uint64_t count;
	bool has_count, is_bits;
	bool is_text;
	bool ends_at_zero; /* it is an array of characters */
};

/* Whether it is an array, a string, a vector or a slice. */
bool type_is_sequence(struct type *type);

bool datum_sequence(struct frame_reader *frame, struct datum datum, struct sequence *sequence);
struct datum sequence_element(const struct sequence *sequence, uint64_t index);

/* render.c */

enum {
	VALUE_ROOM = 600 /* about how many bytes of JSON one variable may take */
};

struct json_object *render_shallow(struct frame_reader *frame, struct datum datum);
struct json_object *render_detail(struct frame_reader *frame, struct datum datum, size_t room);

/* Bytes of no type: a number if it is small, and else as an address. */
struct json_object *render_untyped(struct frame_reader *frame, uint128 bits, size_t size);

/* Whether the first two can differ for a value of the type. */
bool render_has_detail(struct type *type);

/* find.c */

/* Lists the functions whose variables are seen at the pc, innermost first: the inlined ones, and
 * then the frame's own. The caller frees the list. */
typedef VEC(const struct scope *) scope_list;
scope_list find_scopes(struct frame_reader *frame);
