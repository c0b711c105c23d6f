/* A value's bytes wherever they lie, and the steps from a value to what it holds. */
#include "replayer/state/native/private.h"
#include "replayer/state/native/scalars.h"

#include <limits.h>

enum {
	DIMENSIONS_MAX = 32,
	SHARED_TEXT_LENGTH_BEFORE = 24,
	/* libc++'s string: the lowest bit says that it is long. */
	SHORT_TEXT_MAX = 22,
	LONG_TEXT_LENGTH_AT = 8,
	LONG_TEXT_AT = 16,
};

static const struct location nowhere;

static struct datum in_memory(struct type *type, uint64_t address)
{
	return (struct datum){ type, .offset = address };
}

struct datum datum_at(struct frame_reader *frame, struct type *type,
		      const struct expression *location)
{
	const struct location *found = evaluate_location(frame, location);
	const struct part *first = found->parts;

	if (first->kind == PART_MEMORY && first->bit_size == UINT64_MAX)
		return in_memory(type, first->number);
	return (struct datum){ type, .location = found };
}

struct datum datum_of_entry(struct frame_reader *frame, Dwarf_Die *variable)
{
	const struct expression location = die_location_at(variable, frame->address);

	return datum_at(frame, type_of(frame->catalog, variable), &location);
}

struct datum datum_inside(struct datum outer, uint64_t offset, struct type *type)
{
	return (struct datum){ type, outer.location, .offset = outer.offset + offset };
}

/* The part that has a bit, and how far into it that is; or NULL. */
static const struct part *part_at(const struct location *location, uint64_t *bit)
{
	for (size_t i = 0; i < location->count; i++) {
		if (*bit < location->parts[i].bit_size)
			return &location->parts[i];
		*bit -= location->parts[i].bit_size;
	}
	return NULL;
}

static bool read_part(struct frame_reader *frame, const struct part *part, uint64_t offset,
		      uint8_t *to, size_t size)
{
	if (part->kind == PART_MEMORY)
		return frame_read_memory(frame, part->number + offset, to, size);
	if (part->kind == PART_REGISTER)
		return frame_read_register(frame, part->number, offset, to, size);
	if ((part->kind != PART_COMPUTED && part->kind != PART_CONSTANT) || offset > part->number ||
	    size > part->number - offset)
		return false;
	memcpy(to,
	       (part->kind == PART_CONSTANT ? part->bytes : (const uint8_t *)&part->computed) +
		       offset,
	       size);
	return true;
}

/* `to` starts as zeros. Whole bytes are copied where they line up, and else one bit at a time. */
static bool read_bits(struct frame_reader *frame, const struct location *location, uint64_t first,
		      uint8_t *to, uint64_t count)
{
	for (uint64_t done = 0; done < count;) {
		uint64_t bit = first + done;
		const struct part *part = part_at(location, &bit);

		if (!part)
			return false;

		const uint64_t bytes = MIN(count - done, part->bit_size - bit) / CHAR_BIT;
		const uint64_t from = part->bit_offset + bit;
		const bool lines_up = bytes && from % CHAR_BIT == 0 && done % CHAR_BIT == 0;
		uint8_t byte;

		if (!read_part(frame, part, from / CHAR_BIT,
			       lines_up ? to + done / CHAR_BIT : &byte, lines_up ? bytes : 1))
			return false;
		if (!lines_up)
			to[done / CHAR_BIT] |=
				(uint8_t)((byte >> from % CHAR_BIT & 1) << done % CHAR_BIT);
		done += lines_up ? bytes * CHAR_BIT : 1;
	}
	return true;
}

bool datum_read(struct frame_reader *frame, struct datum datum, void *to, size_t size)
{
	if (!datum.location)
		return frame_read_memory(frame, datum.offset, to, size);
	memset(to, 0, size);
	return read_bits(frame, datum.location, datum.offset * CHAR_BIT, to, size * CHAR_BIT);
}

static bool read_field(struct frame_reader *frame, struct datum datum, uint128 *bits)
{
	uint8_t above = 0;
	const size_t size =
		ALIGN_UP((size_t)datum.bit_offset + datum.bit_size, CHAR_BIT) / CHAR_BIT;

	if (datum.location)
		return read_bits(frame, datum.location, datum.offset * CHAR_BIT + datum.bit_offset,
				 (uint8_t *)bits, datum.bit_size);
	if (!frame_read_memory(frame, datum.offset, bits, MIN(size, sizeof *bits)) ||
	    (size > sizeof *bits &&
	     !frame_read_memory(frame, datum.offset + sizeof *bits, &above, 1)))
		return false;
	*bits >>= datum.bit_offset;
	if (above)
		*bits |= (uint128)above << (sizeof *bits * CHAR_BIT - datum.bit_offset);
	return true;
}

bool datum_number(struct frame_reader *frame, struct datum datum, uint128 *number)
{
	const uint64_t size = datum.type ? datum.type->size : 1;

	*number = 0;
	if (!size || size > sizeof *number ||
	    !(datum.bit_size ? read_field(frame, datum, number)
			     : datum_read(frame, datum, number, size)))
		return false;
	*number =
		scalar_extend(*number, datum.bit_size ? datum.bit_size : (unsigned)size * CHAR_BIT,
			      !datum.type || datum.type->is_signed);
	return true;
}

static bool read_word(struct frame_reader *frame, struct datum datum, uint64_t offset,
		      uint64_t *word)
{
	return datum_read(frame, datum_inside(datum, offset, NULL), word, sizeof *word);
}

bool datum_exists(struct frame_reader *frame, struct datum datum)
{
	uint8_t byte;

	/* In Rust, what has no size may be at any address. */
	if (!datum.location)
		return (datum.type->is_rust && !datum.type->size) ||
		       frame_read_memory(frame, datum.offset, &byte, 1);
	for (size_t i = 0; i < datum.location->count; i++)
		if (datum.location->parts[i].kind != PART_DROPPED)
			return true;
	return false;
}

/* A bound is an expression, or a variable that the compiler has made for it. */
static bool array_length(struct frame_reader *frame, struct type *array, uint64_t *length)
{
	Dwarf_Attribute attribute;
	struct operand bound = operand_word(0);
	Dwarf_Die variable;

	*length = array->length;
	if (array->length_is != LENGTH_VARIABLE)
		return array->length_is == LENGTH_FIXED;

	const bool is_count = dwarf_attr_integrate(&array->range, DW_AT_count, &attribute);

	if (!is_count && !dwarf_attr_integrate(&array->range, DW_AT_upper_bound, &attribute))
		return false;
	if (dwarf_formref_die(&attribute, &variable)) {
		if (!datum_number(frame, datum_of_entry(frame, &variable), &bound.bits))
			return false;
	} else {
		const struct expression expression = expression_at(&attribute, frame->address);

		if (!evaluate_value(frame, &expression, NULL, &bound))
			return false;
	}
	*length = (uint64_t)bound.bits + !is_count;
	return true;
}

static uint64_t size_of(struct frame_reader *frame, struct type *type)
{
	uint64_t count = 1;
	uint64_t length;

	for (int i = 0; i < DIMENSIONS_MAX && type->kind == KIND_ARRAY && !type->size; i++) {
		if (!array_length(frame, type, &length) ||
		    __builtin_mul_overflow(count, length, &count))
			return 0;
		type = type_target(type);
	}
	return __builtin_mul_overflow(count, type->size, &count) ? 0 : count;
}

uint64_t datum_size(struct frame_reader *frame, struct datum datum)
{
	if (datum.bit_size)
		return ALIGN_UP((uint64_t)datum.bit_offset + datum.bit_size, CHAR_BIT) / CHAR_BIT;
	return datum.type ? size_of(frame, datum.type) : 1;
}

static struct native_piece piece_of(const struct part *part, uint64_t bit, uint64_t bits)
{
	const uint64_t from = part ? part->bit_offset + bit : 0;
	struct native_piece piece = { NATIVE_NOWHERE, 0, from / CHAR_BIT,
				      ALIGN_UP(from % CHAR_BIT + bits, CHAR_BIT) / CHAR_BIT };

	if (part && part->kind == PART_MEMORY) {
		piece.home = NATIVE_IN_MEMORY;
		piece.address += part->number;
	} else if (part && part->kind == PART_REGISTER && part->number < GPR_COUNT) {
		piece.home = NATIVE_IN_REGISTER;
		piece.number = frame_register_gpr((unsigned)part->number);
	} else if (part && part->kind == PART_REGISTER && part->number >= DWARF_XMM0 &&
		   part->number < DWARF_ST0) {
		piece.home = NATIVE_IN_VECTOR;
		piece.number = (unsigned)part->number - DWARF_XMM0;
	} else {
		piece.address = 0;
	}
	return piece;
}

size_t datum_pieces(struct frame_reader *frame, struct datum datum,
		    struct native_piece pieces[PARTS_MAX + 1])
{
	const uint64_t size = datum_size(frame, datum);
	const uint64_t total = datum.bit_size ? datum.bit_size : size * CHAR_BIT;
	size_t count = 0;

	if (!datum.location) {
		*pieces = (struct native_piece){ NATIVE_IN_MEMORY, 0, datum.offset, size };
		return size != 0;
	}
	for (uint64_t done = 0; done < total && count <= PARTS_MAX;) {
		uint64_t bit = datum.offset * CHAR_BIT + datum.bit_offset + done;
		const struct part *part = part_at(datum.location, &bit);
		const uint64_t bits = part ? MIN(total - done, part->bit_size - bit) : total - done;

		pieces[count++] = piece_of(part, bit, bits);
		done += bits;
	}
	return count;
}

struct datum datum_member(struct frame_reader *frame, struct datum record,
			  const struct member *member)
{
	struct datum datum = datum_inside(record, member->bit_offset / CHAR_BIT, member->type);
	struct operand address;

	if (member->bit_size > sizeof(uint128) * CHAR_BIT)
		return (struct datum){ member->type, .location = &nowhere };
	if (member->bit_size) {
		datum.bit_offset = member->bit_offset % CHAR_BIT;
		datum.bit_size = (uint8_t)member->bit_size;
	}
	if (!member->path.count)
		return datum;
	if (record.location || !evaluate_value(frame, &member->path, &record.offset, &address))
		return (struct datum){ member->type, .location = &nowhere };
	return in_memory(member->type, (uint64_t)address.bits);
}

const struct member *datum_variant(struct frame_reader *frame, struct datum record)
{
	const struct members *variants = type_members(record.type);
	const struct member *otherwise = NULL;
	uint128 tag;

	if (!variants->tag.type)
		return variants->count == 1 ? variants->items : NULL;
	if (!datum_number(frame, datum_member(frame, record, &variants->tag), &tag))
		return NULL;

	const unsigned width = (unsigned)variants->tag.type->size * CHAR_BIT;

	vec_each(variant, variants) {
		if (!variant->has_constant)
			otherwise = variant;
		else if (!scalar_extend(variant->constant ^ tag, width, false))
			return variant;
	}
	return otherwise;
}

bool type_points(struct type *type)
{
	return type->kind == KIND_POINTER || library_layout(type)->form == LIBRARY_OWNER;
}

/* Follows the word at an offset, which the compiler may have replaced by the name of its target. */
static bool follow_word(struct frame_reader *frame, struct datum holder, uint64_t offset,
			struct type *type, struct datum *target)
{
	uint64_t bit = (holder.offset + offset) * CHAR_BIT;
	const struct part *part = holder.location ? part_at(holder.location, &bit) : NULL;

	if (part && part->kind == PART_POINTER && !bit) {
		Dwarf_Die variable = part->target;

		*target = datum_inside(datum_of_entry(frame, &variable), part->number, type);
		return true;
	}
	*target = in_memory(type, 0);
	return read_word(frame, holder, offset, &target->offset);
}

bool datum_follow(struct frame_reader *frame, struct datum pointer, struct datum *target)
{
	const struct library_layout *layout = library_layout(pointer.type);

	if (pointer.type->kind == KIND_POINTER)
		return follow_word(frame, pointer, 0, type_target(pointer.type), target);
	if (!follow_word(frame, pointer, layout->first, layout->element, target))
		return false;
	if (target->location || target->offset)
		target->offset += layout->skipped;
	return true;
}

bool datum_unwrap(struct frame_reader *frame, struct datum *datum)
{
	const struct library_layout *layout = library_layout(datum->type);
	uint8_t is_full = true;

	if (layout->form != LIBRARY_WRAPPER && layout->form != LIBRARY_OPTIONAL)
		return true;
	if (layout->form == LIBRARY_OPTIONAL &&
	    (!datum_read(frame, datum_inside(*datum, layout->second, NULL), &is_full, 1) ||
	     is_full > 1))
		datum->location = &nowhere;
	else if (!is_full)
		return false;
	*datum = datum_inside(*datum, layout->first, layout->first_type);
	return true;
}

bool type_is_sequence(struct type *type)
{
	const enum library_form form = library_layout(type)->form;

	return type->kind == KIND_ARRAY || form == LIBRARY_COUNTED || form == LIBRARY_BOUNDED ||
	       form == LIBRARY_SHORT_TEXT || form == LIBRARY_SHARED_TEXT;
}

static bool open_array(struct frame_reader *frame, struct datum array, struct sequence *sequence)
{
	struct type *element = type_target(array.type);

	*sequence = (struct sequence){ datum_inside(array, 0, element), size_of(frame, element),
				       .is_text = element->is_char, .ends_at_zero = true };
	sequence->has_count = array_length(frame, array.type, &sequence->count);
	return sequence->has_count || array.type->length_is == LENGTH_UNKNOWN;
}

static bool open_short_text(struct frame_reader *frame, struct datum string,
			    struct sequence *sequence)
{
	uint8_t first;

	if (!datum_read(frame, string, &first, 1))
		return false;
	if (first & 1)
		return follow_word(frame, string, LONG_TEXT_AT, NULL, &sequence->first) &&
		       read_word(frame, string, LONG_TEXT_LENGTH_AT, &sequence->count);
	sequence->first = datum_inside(string, 1, NULL);
	sequence->count = first >> 1;
	return sequence->count <= SHORT_TEXT_MAX;
}

static bool count_to_end(struct frame_reader *frame, struct datum vector,
			 const struct library_layout *layout, struct sequence *sequence)
{
	uint32_t more_bits = 0;
	struct datum end;

	if (!follow_word(frame, vector, layout->second, NULL, &end) || sequence->first.location ||
	    end.location || end.offset < sequence->first.offset || !sequence->stride ||
	    (end.offset - sequence->first.offset) % sequence->stride)
		return false;
	sequence->count = (end.offset - sequence->first.offset) / sequence->stride;
	if (!layout->is_bits)
		return true;
	if (!datum_read(frame, datum_inside(vector, layout->second + WORD_SIZE, NULL), &more_bits,
			sizeof more_bits))
		return false;
	sequence->count = (end.offset - sequence->first.offset) * CHAR_BIT + more_bits;
	return true;
}

/* A container that has not been made yet, or has been destroyed, seldom passes this. */
static bool is_plausible(struct frame_reader *frame, const struct sequence *sequence)
{
	uint64_t size;
	uint8_t last;

	if (__builtin_mul_overflow(sequence->count, sequence->stride, &size) ||
	    size > USER_SPACE_END)
		return false;
	if (sequence->is_bits)
		size = ALIGN_UP(sequence->count, CHAR_BIT) / CHAR_BIT;
	return !size || sequence->first.location ||
	       (frame_read_memory(frame, sequence->first.offset, &last, 1) &&
		frame_read_memory(frame, sequence->first.offset + size - 1, &last, 1));
}

bool datum_sequence(struct frame_reader *frame, struct datum datum, struct sequence *sequence)
{
	const struct library_layout *layout = library_layout(datum.type);
	struct type *element = layout->element;
	bool is_known;

	if (datum.type->kind == KIND_ARRAY)
		return open_array(frame, datum, sequence);
	if (layout->is_text && element && element->kind != KIND_INTEGER)
		element = NULL;
	*sequence = (struct sequence){ .stride = element ? element->size : 1,
				       .has_count = true,
				       .is_bits = layout->is_bits,
				       .is_text = layout->is_text };
	if (layout->form == LIBRARY_SHORT_TEXT)
		is_known = open_short_text(frame, datum, sequence);
	else if (!follow_word(frame, datum, layout->first, element, &sequence->first))
		is_known = false;
	else if (layout->form == LIBRARY_BOUNDED)
		is_known = count_to_end(frame, datum, layout, sequence);
	else if (layout->form == LIBRARY_COUNTED)
		is_known = read_word(frame, datum, layout->second, &sequence->count);
	else
		is_known = read_word(frame, sequence->first, -(uint64_t)SHARED_TEXT_LENGTH_BEFORE,
				     &sequence->count);
	return is_known && is_plausible(frame, sequence);
}

struct datum sequence_element(const struct sequence *sequence, uint64_t index)
{
	struct datum element = sequence->first;

	if (!sequence->is_bits)
		return datum_inside(element, index * sequence->stride, element.type);
	element.offset += index / CHAR_BIT;
	element.bit_offset = index % CHAR_BIT;
	element.bit_size = 1;
	return element;
}
