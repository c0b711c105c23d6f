/* From an address to an expression: a search of the values that a frame can reach. */
#include "common/symbols/variables/globals.h"
#include "replayer/state/native/private.h"

#include <inttypes.h>

enum {
	DEPTH_MAX = 24,
	VISITS_MAX = 4096,    /* from one variable */
	ELEMENTS_MAX = 64,    /* of one array, whose pointers are tried */
	STRING_MAX = 1 << 12, /* of a C string whose characters are named */
};

struct search {
	struct frame_reader *frame;
	uint64_t address, size;
	unsigned visits;
};

/* A value, and how it was reached. */
struct way {
	struct datum datum;
	const char *name;
	enum {
		NAMES_VALUE,
		NAMES_POINTER,	 /* to the value */
		NAMES_REFERENCE, /* Rust's: `.` and `[]` go through it, but it is not the value */
	} names;
	bool may_follow; /* a pointer. References and containers do not count. */
	bool may_leave;	 /* the value's own bytes */
	unsigned depth;
};

static bool covers(const struct search *search, uint64_t start, uint64_t size)
{
	return search->address - start < size && search->size <= size - (search->address - start);
}

static bool holds(struct search *search, struct datum datum)
{
	struct native_piece pieces[PARTS_MAX + 1];
	const size_t count = datum_pieces(search->frame, datum, pieces);

	for (size_t i = 0; i < count; i++)
		if (pieces[i].home == NATIVE_IN_MEMORY &&
		    covers(search, pieces[i].address, pieces[i].size))
			return true;
	return false;
}

/* NOLINTBEGIN(misc-no-recursion): DEPTH_MAX bounds it */

static char *visit(struct search *search, struct way way);

static char *visit_as(struct search *search, struct way way, struct datum datum, char *name)
{
	AUTO_FREE char *owned = name;

	way.datum = datum;
	way.name = owned;
	way.names = NAMES_VALUE;
	return visit(search, way);
}

static char *visit_element(struct search *search, struct way way, const struct sequence *sequence,
			   uint64_t index)
{
	return visit_as(search, way, sequence_element(sequence, index),
			xasprintf("%s%s[%" PRIu64 "]", way.name,
				  way.names == NAMES_POINTER ? "[0]" : "", index));
}

static char *visit_sequence(struct search *search, struct way way)
{
	struct sequence sequence;
	char *found = NULL;

	if ((!way.may_leave && way.datum.type->kind != KIND_ARRAY) ||
	    !datum_sequence(search->frame, way.datum, &sequence) || !sequence.stride ||
	    sequence.is_bits)
		return NULL;

	const uint64_t index = (search->address - sequence.first.offset) / sequence.stride;

	if (!sequence.first.location && index < sequence.count)
		return visit_element(search, way, &sequence, index);
	if (!sequence.first.location &&
	    (!way.may_leave || !sequence.first.type || sequence.first.type->kind < KIND_POINTER))
		return NULL;
	for (uint64_t i = 0; !found && i < MIN(sequence.count, ELEMENTS_MAX); i++)
		found = visit_element(search, way, &sequence, i);
	return found;
}

/* Which of the bit fields in a byte is meant cannot be told. */
static bool shares_bytes(struct search *search, struct datum record, const struct member *field)
{
	vec_each(member, type_members(record.type))
		if (member != field && member->bit_size &&
		    holds(search, datum_member(search->frame, record, member)))
			return true;
	return false;
}

static char *visit_member(struct search *search, struct way way, const struct member *member)
{
	const struct datum datum = datum_member(search->frame, way.datum, member);
	const bool is_position =
		way.datum.type->is_rust && member->name && strncmp(member->name, "__", 2) == 0;

	if (member->is_base || !member->name || type_members(way.datum.type)->are_variants) {
		way.datum = datum;
		return visit(search, way);
	}
	if (member->bit_size && shares_bytes(search, way.datum, member))
		return NULL;
	return visit_as(search, way, datum,
			xasprintf("%s%s%s", way.name, way.names == NAMES_POINTER ? "->" : ".",
				  member->name + (is_position ? 2 : 0)));
}

/* Nor can it be told which member of a union is in use. */
static char *visit_record(struct search *search, struct way way)
{
	const struct members *members = type_members(way.datum.type);
	char *found = NULL;

	if (members->are_variants) {
		const struct member *variant = datum_variant(search->frame, way.datum);

		return variant ? visit_member(search, way, variant) : NULL;
	}
	for (size_t i = 0; !found && !way.datum.type->is_union && i < members->count; i++)
		found = visit_member(search, way, &members->items[i]);
	return found;
}

static char *name_character(struct search *search, struct way way, uint64_t first)
{
	const uint64_t index = search->address - first;
	char character = 1;

	if (search->size != 1 || index > STRING_MAX)
		return NULL;
	for (uint64_t i = 0; i < index && character; i++)
		frame_read_memory(search->frame, first + i, &character, 1);
	return character ? xasprintf("%s[%" PRIu64 "]", way.name, index) : NULL;
}

static char *visit_pointer(struct search *search, struct way way)
{
	struct type *type = way.datum.type;

	if (!way.may_leave || way.names == NAMES_POINTER ||
	    !(way.may_follow || type->is_reference) ||
	    !datum_follow(search->frame, way.datum, &way.datum) ||
	    (!way.datum.location && !way.datum.offset))
		return NULL;
	if (type->is_string && !way.datum.location)
		return name_character(search, way, way.datum.offset);
	if (type->is_rust && (type->is_reference || type->kind != KIND_POINTER))
		way.names = NAMES_REFERENCE;
	else if (!type->is_reference)
		way.names = NAMES_POINTER;
	way.may_follow &= type->is_reference;
	return visit(search, way);
}

static char *visit_inside(struct search *search, struct way way)
{
	struct type *type = way.datum.type;
	const enum library_form form = library_layout(type)->form;

	if (type_points(type))
		return visit_pointer(search, way);
	if (type_is_sequence(type))
		return visit_sequence(search, way);
	if (form == LIBRARY_NONE)
		return type->kind == KIND_RECORD ? visit_record(search, way) : NULL;
	return datum_unwrap(search->frame, &way.datum) ? visit(search, way) : NULL;
}

static char *visit(struct search *search, struct way way)
{
	const bool is_here = holds(search, way.datum);
	char *found = NULL;

	if (way.datum.type && (is_here || way.may_leave) && ++way.depth <= DEPTH_MAX &&
	    ++search->visits <= VISITS_MAX) {
		struct way inward = way;

		/* A short string is in its own bytes, but is reached through its pointer. */
		inward.may_leave = is_here ? library_layout(way.datum.type)->is_text : true;
		found = visit_inside(search, inward);
	}
	if (found || !is_here)
		return found;
	return xasprintf("%s%s", way.names == NAMES_VALUE ? "" : "*", way.name);
}

/* NOLINTEND(misc-no-recursion) */

/* A nearer variable may have the same name. Takes over `name`, and returns it or NULL. */
static char *confirmed(struct search *search, char *name)
{
	struct failure failure = { 0 };
	struct native_place place;
	bool is_right = false;

	if (!name)
		return NULL;
	native_find(&search->frame->scope, name, &place, &failure);
	vec_each(piece, &place.pieces)
		is_right |= piece->home == NATIVE_IN_MEMORY &&
			    covers(search, piece->address, piece->size);
	native_place_deinit(&place);
	failure_deinit(&failure);
	if (is_right)
		return name;
	free(name);
	return NULL;
}

static char *search_from(struct search *search, struct datum datum, const char *name,
			 bool may_leave)
{
	search->visits = 0;
	return confirmed(search, visit(search, (struct way){ datum, name, NAMES_VALUE, may_leave,
							     may_leave, 0 }));
}

static char *search_locals(struct search *search, const scope_list *scopes, bool may_leave)
{
	vec_each(scope, scopes)
		vec_each(variable, &(*scope)->variables) {
			char *found = search_from(
				search,
				datum_at(search->frame, variable->type, &variable->location),
				variable->name, may_leave);

			if (found)
				return found;
		}
	return NULL;
}

static char *search_globals(struct search *search)
{
	struct frame_reader *frame = search->frame;
	struct top_entry *global =
		frame->catalog ? globals_before(frame->catalog, search->address - frame->bias)
			       : NULL;

	if (!global)
		return NULL;

	const struct datum datum = datum_of_entry(frame, &global->die);

	if (!holds(search, datum))
		return NULL;

	AUTO_FREE char *full = global_full_name(global);
	AUTO_FREE char *rooted = xasprintf("::%s", full);
	const char *const names[] = { global->name, full, rooted };
	char *found = NULL;

	for (size_t i = 0; !found && i < COUNT_OF(names); i++)
		found = search_from(search, datum, names[i], false);
	return found;
}

char *native_name_of(const struct native_scope *scope, uint64_t address, uint64_t size)
{
	struct inquiry inquiry = { 0 };
	struct frame_reader frame = frame_reader_of(&inquiry, scope);
	struct search search = { &frame, address, MAX(size, 1), 0 };
	scope_list scopes = find_scopes(&frame);
	char *found = search_locals(&search, &scopes, false);

	if (!found)
		found = search_locals(&search, &scopes, true);
	if (!found)
		found = search_globals(&search);
	vec_free(&scopes);
	inquiry_deinit(&inquiry);
	return found;
}

char *native_global_name_of(const struct native_scope *scope, uint64_t address, uint64_t size)
{
	struct inquiry inquiry = { 0 };
	struct frame_reader frame = frame_reader_of(&inquiry, scope);
	char *found = search_globals(&(struct search){ &frame, address, MAX(size, 1), 0 });

	inquiry_deinit(&inquiry);
	return found;
}
