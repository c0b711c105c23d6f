/* From an expression to the place of its value. */
#include "common/symbols/spots.h"
#include "common/symbols/variables/globals.h"
#include "replayer/state/native/path.h"
#include "replayer/state/native/private.h"
#include "replayer/state/native/scalars.h"

#include <inttypes.h>
#include <json-c/json.h>
#include <limits.h>

enum {
	HOPS_MAX = 16, /* through references and wrappers, for one step */
	NESTING_MAX = 32,
	VISITS_MAX = 1 << 16,
	NAMES_TEXT_MAX = 200, /* in a message */
	XMM_COUNT = 16,
	HALF_WORD_SIZE = 4,
};

/* By enum gpr. */
static const char *const register_names[GPR_COUNT][2] = {
	{ "rax", "eax" },  { "rcx", "ecx" },  { "rdx", "edx" },	 { "rbx", "ebx" },
	{ "rsp", "esp" },  { "rbp", "ebp" },  { "rsi", "esi" },	 { "rdi", "edi" },
	{ "r8", "r8d" },   { "r9", "r9d" },   { "r10", "r10d" }, { "r11", "r11d" },
	{ "r12", "r12d" }, { "r13", "r13d" }, { "r14", "r14d" }, { "r15", "r15d" },
};

struct finder {
	struct frame_reader *frame;
	scope_list scopes;
	struct failure *failure;
	const char *subject; /* the part of the expression that has been found so far */
	int subject_length;
};

#define SUBJECT(finder) (finder)->subject_length, (finder)->subject

scope_list find_scopes(struct frame_reader *frame)
{
	const struct inlined *inlined =
		frame->catalog ? module_inlined_at(frame->catalog->module, frame->address) : NULL;
	scope_list scopes = { 0 };

	for (;; inlined = inlined->parent) {
		Dwarf_Die die = inlined ? inlined->die : (Dwarf_Die){ 0 };
		const struct scope *scope = frame_variables(frame, inlined ? &die : NULL);

		if (scope)
			vec_push(&scopes, scope);
		if (!inlined)
			return scopes;
	}
}

/* Takes over `names`, which may be NULL. */
static char *list_name(char *names, const char *name)
{
	AUTO_FREE char *before = names;

	if (!before)
		return xstrdup(name);
	if (strlen(before) < NAMES_TEXT_MAX)
		return xasprintf("%s, %s", before, name);
	return xasprintf("%s%s", before, strstr(before, "…") ? "" : ", …");
}

struct field_search {
	struct frame_reader *frame;
	const char *name;
	unsigned visits;
	char *others; /* the names that were passed */
};

static bool is_called(const struct type *record, const struct member *member, const char *name)
{
	const char *own = member->is_base ? member->type->name : member->name;

	/* The fields of a tuple are __0, __1 and so on. */
	return own && (strcmp(own, name) == 0 || (record->is_rust && strncmp(own, "__", 2) == 0 &&
						  strcmp(own + 2, name) == 0));
}

/* A record's own fields come before those of its bases.
 * NOLINTNEXTLINE(misc-no-recursion): NESTING_MAX bounds it */
static bool search_fields(struct field_search *search, struct datum *datum, unsigned depth)
{
	const struct datum record = *datum;

	if (record.type->kind != KIND_RECORD || depth > NESTING_MAX)
		return false;

	const struct members *members = type_members(record.type);
	const struct member *variant =
		members->are_variants ? datum_variant(search->frame, record) : NULL;

	vec_each(member, members) {
		if (members->are_variants && member != variant)
			continue;
		if (is_called(record.type, member, search->name)) {
			*datum = datum_member(search->frame, record, member);
			return true;
		}
		if (member->name)
			search->others = list_name(search->others, member->name);
	}
	vec_each(member, members) {
		if ((member != variant && !member->is_base && member->name) ||
		    ++search->visits > VISITS_MAX)
			continue;
		*datum = datum_member(search->frame, record, member);
		if (search_fields(search, datum, depth + 1))
			return true;
	}
	*datum = record;
	return false;
}

static bool follow(struct finder *finder, struct datum *datum)
{
	if (!datum_follow(finder->frame, *datum, datum))
		return failure_set(finder->failure, "the value of '%.*s' is not known here",
				   SUBJECT(finder));
	if (!datum->location && !datum->offset)
		return failure_set(finder->failure, "'%.*s' is a null pointer", SUBJECT(finder));
	return true;
}

static bool unwrap(struct finder *finder, struct datum *datum)
{
	return datum_unwrap(finder->frame, datum) ||
	       failure_set(finder->failure, "'%.*s' is empty", SUBJECT(finder));
}

static bool is_wrapper(struct type *type)
{
	const enum library_form form = library_layout(type)->form;

	return form == LIBRARY_WRAPPER || form == LIBRARY_OPTIONAL;
}

/* Either of `.` and `->` goes through pointers, as in a debugger. */
static bool take_field(struct finder *finder, struct datum *datum, const char *name)
{
	struct field_search search = { finder->frame, name, .others = NULL };

	for (int i = 0; i < HOPS_MAX && (type_points(datum->type) || is_wrapper(datum->type)); i++)
		if (!(is_wrapper(datum->type) ? unwrap(finder, datum) : follow(finder, datum)))
			return false;

	const bool is_found = search_fields(&search, datum, 0);
	AUTO_FREE char *others = search.others;

	if (is_found)
		return true;
	if (datum->type->is_incomplete)
		return failure_set(finder->failure,
				   "DWARF does not describe %s, the type of '%.*s'",
				   datum->type->name, SUBJECT(finder));
	return failure_set(finder->failure, "'%.*s' has no field '%s'%s%s", SUBJECT(finder), name,
			   others ? "; it has " : "", others ? others : "");
}

/* In C++ a reference is its target. In Rust it is a pointer, though `[]` goes through it. */
static bool pass_references(struct finder *finder, struct datum *datum, bool in_rust_too)
{
	for (int i = 0; i < HOPS_MAX && datum->type && type_points(datum->type); i++) {
		const struct type *type = datum->type;

		if (type->is_rust
			    ? !in_rust_too || (type->kind == KIND_POINTER && !type->is_reference)
			    : !type->is_reference)
			break;
		if (!follow(finder, datum))
			return false;
	}
	return true;
}

static bool take_element(struct finder *finder, struct datum *datum, int64_t index)
{
	struct sequence sequence;

	if (!pass_references(finder, datum, true) || !unwrap(finder, datum))
		return false;
	if (type_points(datum->type)) {
		if (!follow(finder, datum))
			return false;

		const uint64_t size = datum_size(finder->frame, *datum);

		datum->offset += (uint64_t)index * size;
		return size ||
		       failure_set(finder->failure, "what '%.*s' points to has no known size",
				   SUBJECT(finder));
	}
	if (!type_is_sequence(datum->type))
		return failure_set(finder->failure, "'%.*s' has no elements", SUBJECT(finder));
	if (!datum_sequence(finder->frame, *datum, &sequence))
		return failure_set(finder->failure, "the value of '%.*s' is not known here",
				   SUBJECT(finder));

	/* An array of one or none at the end of a structure stands for one of any length. */
	const bool is_open = !sequence.has_count || (datum->type->kind == KIND_ARRAY &&
						     !datum->type->is_rust && sequence.count <= 1);

	if (!is_open && (uint64_t)index >= sequence.count)
		return failure_set(finder->failure,
				   "'%.*s' has no element %" PRId64 ": its length is %" PRIu64,
				   SUBJECT(finder), index, sequence.count);
	*datum = sequence_element(&sequence, (uint64_t)index);
	return true;
}

static bool take_target(struct finder *finder, struct datum *datum)
{
	if (!pass_references(finder, datum, false))
		return false;
	if (library_layout(datum->type)->form == LIBRARY_OPTIONAL)
		return unwrap(finder, datum);
	if (!type_points(datum->type) && !type_is_sequence(datum->type) && !is_wrapper(datum->type))
		return failure_set(finder->failure, "'%.*s' is not a pointer", SUBJECT(finder));
	if (!type_points(datum->type))
		return take_element(finder, datum, 0);
	return follow(finder, datum) &&
	       (datum->type->kind != KIND_OPAQUE ||
		failure_set(finder->failure, "what '%.*s' points to has no known type",
			    SUBJECT(finder)));
}

static const struct variable *variable_named(const struct scope *scope, const char *name)
{
	vec_each(variable, &scope->variables)
		if (!variable->is_hidden && strcmp(variable->name, name) == 0)
			return variable;
	return NULL;
}

static bool find_local(struct frame_reader *frame, const struct scope *scope, const char *name,
		       struct datum *datum)
{
	const struct variable *variable = variable_named(scope, name);
	const struct variable *self = variable_named(scope, "this");
	struct field_search search = { frame, name, .others = NULL };

	if (variable) {
		*datum = datum_at(frame, variable->type, &variable->location);
		return true;
	}

	const bool is_member =
		self && self->type->kind == KIND_POINTER &&
		datum_follow(frame, datum_at(frame, self->type, &self->location), datum) &&
		search_fields(&search, datum, 0);

	free(search.others);
	return is_member;
}

static bool report_unknown(struct finder *finder, const char *name)
{
	AUTO_FREE char *locals = NULL;

	if (!finder->scopes.count)
		return failure_set(finder->failure,
				   "there is no variable '%s' here: the function has no DWARF",
				   name);
	vec_each(scope, &finder->scopes)
		vec_each(variable, &(*scope)->variables)
			if (!variable->is_hidden)
				locals = list_name(locals, variable->name);
	return failure_set(finder->failure, "there is no variable '%s' here%s%s", name,
			   locals ? "; the locals are " : "", locals ? locals : "");
}

static bool find_variable(struct finder *finder, const char *name, struct datum *datum)
{
	struct frame_reader *frame = finder->frame;
	bool is_ambiguous = false;

	vec_each(scope, &finder->scopes)
		if (find_local(frame, *scope, name, datum))
			return true;

	struct top_entry *global =
		frame->catalog
			? globals_named(frame->catalog, name,
					frame->routine ? frame->routine->unit : NULL, &is_ambiguous)
			: NULL;

	if (is_ambiguous)
		return failure_set(finder->failure,
				   "several variables are called '%s', in other files or scopes",
				   name);
	if (!global)
		return report_unknown(finder, name);
	*datum = datum_of_entry(frame, &global->die);
	return true;
}

static bool find_index(struct finder *finder, const struct path_step *step, int64_t *index)
{
	struct datum datum = { 0 };
	uint128 number;

	*index = step->index;
	if (!step->name)
		return true;
	if (!find_variable(finder, step->name, &datum) || !pass_references(finder, &datum, true))
		return false;
	if (!datum.type || (datum.type->kind != KIND_INTEGER && datum.type->kind != KIND_ENUM))
		return failure_set(finder->failure, "'%s' is not an integer", step->name);
	if (!datum_number(finder->frame, datum, &number))
		return failure_set(finder->failure, "the value of '%s' is not known here",
				   step->name);
	*index = (int64_t)number;
	return true;
}

/* The character of a string may have no type. */
static bool has_type(struct finder *finder, const struct datum *datum)
{
	if (!datum->type)
		failure_set(finder->failure, "'%.*s' is a character", SUBJECT(finder));
	return datum->type != NULL;
}

static bool walk_path(struct finder *finder, const struct path *path, const char *text,
		      struct datum *datum)
{
	int64_t index;

	finder->subject = text + path->root_start;
	if (!find_variable(finder, path->name, datum))
		return false;
	vec_each(step, &path->steps) {
		finder->subject_length = (int)(step->start - path->root_start);
		if (!has_type(finder, datum) ||
		    !(step->kind == PATH_FIELD ? take_field(finder, datum, step->name)
					       : find_index(finder, step, &index) &&
							 take_element(finder, datum, index)))
			return false;
	}
	for (size_t i = 0;; i++) {
		finder->subject_length = (int)strlen(finder->subject);
		if (i == path->stars)
			return pass_references(finder, datum, false);
		if (!has_type(finder, datum) || !take_target(finder, datum))
			return false;
		finder->subject = memrchr(text, '*', (size_t)(finder->subject - text));
	}
}

static bool place_variable(struct finder *finder, const struct path *path, const char *text,
			   struct native_place *place)
{
	struct native_piece pieces[PARTS_MAX + 1];
	struct datum datum = { 0 };

	finder->scopes = find_scopes(finder->frame);
	if (!walk_path(finder, path, text, &datum))
		return false;

	const size_t count = datum_pieces(finder->frame, datum, pieces);

	for (size_t i = 0; i < count; i++)
		vec_push(&place->pieces, pieces[i]);
	place->value = render_detail(finder->frame, datum, VALUE_ROOM);
	return true;
}

/* Sets `*number` to DWARF's. */
static bool find_register(const char *name, struct native_piece *piece, unsigned *number)
{
	for (*number = 0; *number < GPR_COUNT; ++*number) {
		const enum gpr gpr = frame_register_gpr(*number);
		const bool is_whole = strcmp(name, register_names[gpr][0]) == 0;

		*piece = (struct native_piece){ NATIVE_IN_REGISTER, gpr, 0,
						is_whole ? WORD_SIZE : HALF_WORD_SIZE };
		if (is_whole || strcmp(name, register_names[gpr][1]) == 0)
			return true;
	}
	for (unsigned i = 0; i < XMM_COUNT; i++) {
		AUTO_FREE char *own = xasprintf("xmm%u", i);

		*piece = (struct native_piece){ NATIVE_IN_VECTOR, i, 0, sizeof(uint128) };
		*number = DWARF_XMM0 + i;
		if (strcmp(name, own) == 0)
			return true;
	}
	return false;
}

/* A register, or a word of memory, has no type to say whether it is a number or an address. */
static bool place_untyped(struct finder *finder, const struct path *path,
			  struct native_place *place)
{
	struct frame_reader *frame = finder->frame;
	struct native_piece piece = { 0 };
	uint128 bits = path->address;
	bool is_known = true;
	unsigned number;

	if (path->root == PATH_REGISTER) {
		if (!find_register(path->name, &piece, &number))
			return failure_set(finder->failure,
					   "there is no register $%s; try $rax, $r8d or $xmm0",
					   path->name);
		is_known = frame_read_register(frame, number, 0, &bits, piece.size);
	}
	for (size_t i = 0; i < path->stars; i++) {
		if (!is_known && !i)
			return failure_set(finder->failure, "the value of $%s is not known here",
					   path->name);
		piece = (struct native_piece){ NATIVE_IN_MEMORY, 0, (uint64_t)bits, WORD_SIZE };
		bits = 0;
		if (!frame_read_memory(frame, piece.address, &bits, WORD_SIZE))
			return failure_set(finder->failure, "there is no memory at 0x%" PRIx64,
					   piece.address);
	}
	vec_push(&place->pieces, piece);
	place->value = is_known ? render_untyped(frame, bits, piece.size) : NULL;
	return true;
}

bool native_find(const struct native_scope *scope, const char *expression,
		 struct native_place *place, struct failure *failure)
{
	struct inquiry inquiry = { 0 };
	struct frame_reader frame = frame_reader_of(&inquiry, scope);
	struct finder finder = { .frame = &frame, .failure = failure };
	struct path path;

	*place = (struct native_place){ 0 };

	const bool is_found =
		path_parse(&path, expression, failure) &&
		(path.root == PATH_VARIABLE ? place_variable(&finder, &path, expression, place)
					    : place_untyped(&finder, &path, place));

	path_deinit(&path);
	vec_free(&finder.scopes);
	inquiry_deinit(&inquiry);
	return is_found;
}

void native_place_deinit(struct native_place *place)
{
	vec_free(&place->pieces);
	json_object_put(place->value);
	place->value = NULL;
}
