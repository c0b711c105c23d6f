/* A value as JSON, within a given room. */
#include "common/base/text.h"
#include "replayer/state/native/private.h"
#include "replayer/state/native/scalars.h"

#include <json-c/json.h>
#include <limits.h>

#define CUT "…"

enum {
	DEPTH_MAX = 12,
	VISITS_MAX = 2048, /* to members, since an empty base takes no room */
	TEXT_MAX = 256,
	MEMBER_ROOM = 24, /* kept back for each later member of a record */
	PUNCTUATION = 3,  /* about what JSON adds to a key or a value */
	CONTINUATION_MASK = 0xc0,
	CONTINUATION = 0x80,
};

struct renderer {
	struct frame_reader *frame;
	size_t spent;
	unsigned visits;
};

/* How far a value may go. */
struct reach {
	size_t limit; /* for `spent` */
	unsigned depth;
	bool has_followed; /* it is in a record that a pointer led to */
};

static struct json_object *render(struct renderer *renderer, struct datum datum,
				  struct reach reach);

static struct json_object *string_json(struct renderer *renderer, const char *text)
{
	renderer->spent += strlen(text) + PUNCTUATION;
	return text_to_json(text);
}

static struct json_object *scalar_json(struct renderer *renderer, struct scalar scalar,
				       bool is_float)
{
	if (!scalar.is_number)
		return string_json(renderer, scalar.text);
	renderer->spent += strlen(scalar.text) + 1;
	return is_float ? json_object_new_double_s(strtod(scalar.text, NULL), scalar.text)
			: json_object_new_int64(strtoll(scalar.text, NULL, 0));
}

static struct json_object *boolean_json(struct renderer *renderer, bool is_true)
{
	renderer->spent += sizeof "false";
	return json_object_new_boolean(is_true);
}

/* `bytes` ends with a zero, and may have others. */
static struct json_object *text_json(struct renderer *renderer, const char *bytes, size_t size,
				     bool is_cut)
{
	char text[TEXT_MAX * UTF8_MAX + sizeof CUT];
	char *end = text;

	for (const char *at = bytes; at < bytes + size;) {
		const size_t length = text_sequence_length(at);

		if (length)
			end = mempcpy(end, at, length);
		else
			end = text_put_utf8(end, *at ? REPLACEMENT_CHARACTER : 0);
		renderer->spent += (unsigned char)*at < ' ' ? strlen("\\u000") : 0;
		at += MAX(length, 1);
	}
	end = stpcpy(end, is_cut ? CUT : "");
	renderer->spent += (size_t)(end - text) + PUNCTUATION;
	return json_object_new_string_len(text, (int)(end - text));
}

/* As the runtime reads a string for `args`. NULL if not even its first byte can be read. */
static struct json_object *render_c_string(struct renderer *renderer, struct datum first)
{
	char bytes[VALUE_TEXT_MAX + 1] = { 0 };

	for (size_t size = 0;; size++) {
		if (size == VALUE_TEXT_MAX ||
		    !datum_read(renderer->frame, datum_inside(first, size, NULL), &bytes[size], 1))
			return size ? text_json(renderer, bytes, size, true) : NULL;
		if (!bytes[size])
			return text_json(renderer, bytes, size, false);
	}
}

static size_t room_of(const struct renderer *renderer, struct reach reach)
{
	return reach.limit > renderer->spent ? reach.limit - renderer->spent : 0;
}

static struct json_object *render_text(struct renderer *renderer, const struct sequence *text,
				       struct reach reach)
{
	const size_t most = MIN(MAX(room_of(renderer, reach), VALUE_TEXT_MAX), TEXT_MAX);
	char bytes[TEXT_MAX + 2] = { 0 };
	size_t size = MIN(text->count, most + 1);

	if (!text->ends_at_zero && size && !datum_read(renderer->frame, text->first, bytes, size))
		return NULL;
	for (size_t i = 0; text->ends_at_zero && i < size; i++) {
		if (!datum_read(renderer->frame, sequence_element(text, i), &bytes[i], 1))
			return NULL;
		if (!bytes[i])
			size = i;
	}
	if (size <= most)
		return text_json(renderer, bytes, size, false);
	for (size = most;
	     most - size < UTF8_MAX - 1 && (bytes[size] & CONTINUATION_MASK) == CONTINUATION;)
		size--;
	bytes[size] = '\0';
	return text_json(renderer, bytes, size, true);
}

static struct json_object *render_float(struct renderer *renderer, struct datum datum,
					uint64_t size)
{
	const enum float_format format = float_format_of(datum.type->name, size);
	uint128 bytes;

	if (!format || !datum_read(renderer->frame, datum, &bytes, float_format_size(format)))
		return NULL;
	return scalar_json(renderer, scalar_float(&bytes, format), true);
}

static struct json_object *render_complex(struct renderer *renderer, struct datum datum)
{
	const uint64_t half = datum.type->size / 2;
	struct json_object *parts = json_object_new_object();

	json_object_object_add(parts, "re", render_float(renderer, datum, half));
	json_object_object_add(parts, "im",
			       render_float(renderer, datum_inside(datum, half, datum.type), half));
	renderer->spent += sizeof "{\"re\":\"im\":}";
	return parts;
}

/* "READ|WRITE", if each enumerator is one bit or none, and those make up the number; else NULL. */
static char *name_flags(const struct members *enumerators, uint128 number)
{
	char *names = NULL;
	uint128 seen = 0;

	vec_each(each, enumerators) {
		if (!each->name || each->constant & (each->constant - 1) || each->constant & seen)
			return NULL;
		seen |= each->constant;
	}
	if (number & ~seen)
		return NULL;
	vec_each(each, enumerators)
		if (each->constant & number) {
			AUTO_FREE char *before = names;

			names = xasprintf("%s%s%s", before ? before : "", before ? "|" : "",
					  each->name);
		}
	return names;
}

/* NULL if no enumerator has the number. */
static struct json_object *name_enum(struct renderer *renderer, struct type *type, uint128 number)
{
	const struct members *enumerators = type_members(type);

	vec_each(each, enumerators)
		if (each->name && each->has_constant &&
		    !scalar_extend(each->constant ^ number, (unsigned)type->size * CHAR_BIT, false))
			return string_json(renderer, each->name);

	/* 0, 1 and 2 are more likely a count than flags. */
	const bool counts = enumerators->count == 3 && !enumerators->items->constant;
	AUTO_FREE char *flags = counts || type->is_rust ? NULL : name_flags(enumerators, number);

	return flags ? string_json(renderer, flags) : NULL;
}

static struct json_object *render_integer(struct renderer *renderer, struct datum datum,
					  bool in_detail)
{
	struct type *type = datum.type;
	struct json_object *name = NULL;
	char character[UTF8_MAX + 1] = { 0 };
	uint128 number;

	if (!datum_number(renderer->frame, datum, &number))
		return NULL;
	if (!type)
		return scalar_json(renderer, scalar_integer(number, 1, true), false);
	if (type->kind == KIND_BOOLEAN)
		return boolean_json(renderer, (uint8_t)number);
	if (in_detail && type->kind == KIND_CHARACTER)
		return text_json(renderer, character,
				 (size_t)(text_put_utf8(character, (uint32_t)number) - character),
				 false);
	if (in_detail && type->kind == KIND_ENUM)
		name = name_enum(renderer, type, number);
	return name ? name
		    : scalar_json(renderer, scalar_integer(number, type->size, type->is_signed),
				  false);
}

static struct json_object *render_address(struct renderer *renderer, uint64_t address)
{
	AUTO_FREE char *name = scalar_code_name(renderer->frame->scope.view->space, address);

	if (name)
		return string_json(renderer, name);
	return scalar_json(renderer, address ? scalar_hex(address) : scalar_integer(0, 1, false),
			   false);
}

/* It does not look at the type of the target, which may take a search of every unit. */
static struct json_object *render_bare_pointer(struct renderer *renderer, struct datum pointer)
{
	struct json_object *text = NULL;
	struct datum target;
	uint64_t address;

	if (pointer.type->is_string && datum_follow(renderer->frame, pointer, &target))
		text = render_c_string(renderer, target);
	if (text || !datum_read(renderer->frame, pointer, &address, sizeof address))
		return text;
	return render_address(renderer, address);
}

static bool is_plain_record(struct type *type)
{
	return type->kind == KIND_RECORD && library_layout(type)->form == LIBRARY_NONE;
}

static bool is_described(struct type *type)
{
	return type->kind != KIND_OPAQUE && !(type->is_incomplete && is_plain_record(type));
}

/* A bare pointer to a number may as well point to many, or to none. */
static bool is_followed(struct type *pointer, struct type *target)
{
	return is_described(target) && (pointer->kind != KIND_POINTER || pointer->is_reference ||
					target->kind == KIND_RECORD);
}

/* NOLINTBEGIN(misc-no-recursion): DEPTH_MAX bounds it */

static struct json_object *render_pointer(struct renderer *renderer, struct datum pointer,
					  struct reach reach)
{
	const bool is_bare = pointer.type->kind == KIND_POINTER && !pointer.type->is_reference;
	struct datum target;

	if (is_bare && (reach.has_followed || pointer.type->is_string))
		return render_bare_pointer(renderer, pointer);
	if (!datum_follow(renderer->frame, pointer, &target))
		return NULL;

	const bool is_step = is_bare || is_plain_record(target.type);

	if (is_followed(pointer.type, target.type) && !(is_step && reach.has_followed) &&
	    (target.location || target.offset) && datum_exists(renderer->frame, target)) {
		reach.has_followed |= is_step;
		return render(renderer, target, reach);
	}
	return target.location ? NULL : render_address(renderer, target.offset);
}

static struct json_object *render_sequence(struct renderer *renderer, struct datum datum,
					   struct reach reach)
{
	struct sequence sequence;

	if (!datum_sequence(renderer->frame, datum, &sequence))
		return NULL;
	/* An array at the end of a structure may go on for any length. */
	if (!sequence.has_count)
		return datum.location ? NULL : render_address(renderer, datum.offset);
	if (sequence.is_text)
		return render_text(renderer, &sequence, reach);

	struct json_object *array =
		json_object_new_array_ext((int)MIN(sequence.count + 1, MEMBER_ROOM));

	renderer->spent += PUNCTUATION;
	for (uint64_t i = 0; i < sequence.count; i++) {
		const struct datum element = sequence_element(&sequence, i);
		uint128 bit;

		if (!room_of(renderer, reach) || renderer->visits > VISITS_MAX) {
			json_object_array_add(array, string_json(renderer, CUT));
			break;
		}
		if (sequence.is_bits && datum_number(renderer->frame, element, &bit))
			json_object_array_add(array, boolean_json(renderer, bit != 0));
		else
			json_object_array_add(array, render(renderer, element, reach));
	}
	return array;
}

/* One large member must not crowd out those after it. */
static struct reach share_of(const struct renderer *renderer, struct reach reach, size_t later)
{
	const size_t room = room_of(renderer, reach);

	reach.limit -= MIN(later * MEMBER_ROOM, room - room / (later + 1));
	return reach;
}

static void add_member(struct renderer *renderer, struct json_object *object, const char *key,
		       struct datum datum, struct reach reach)
{
	renderer->spent += strlen(key) + PUNCTUATION;
	json_object_object_add(object, key, render(renderer, datum, reach));
}

/* A member that a derived class hides keeps its place under the name of its base. */
static void make_way(struct json_object *object, const char *name, const char *base)
{
	struct json_object *hidden;

	if (!json_object_object_get_ex(object, name, &hidden))
		return;

	AUTO_FREE char *key = xasprintf("%s::%s", base, name);

	json_object_object_add(object, key, json_object_get(hidden));
	json_object_object_del(object, name);
}

struct field {
	const char *name;
	const char *owner; /* the name of the class that declares it */
};

struct fields {
	struct json_object *object;
	VEC(struct field) added;
	bool is_cut;
};

static void add_field(struct renderer *renderer, struct fields *fields, struct field field,
		      struct datum datum, struct reach reach)
{
	for (size_t i = fields->added.count; i--;)
		if (strcmp(fields->added.items[i].name, field.name) == 0) {
			make_way(fields->object, field.name, fields->added.items[i].owner);
			break;
		}
	vec_push(&fields->added, field);
	add_member(renderer, fields->object, field.name, datum, reach);
}

/* The members of bases, and of structures with no name, count as the record's own. */
static void add_fields(struct renderer *renderer, struct fields *fields, struct datum record,
		       struct reach reach)
{
	const struct members *members = type_members(record.type);

	reach.depth++;
	vec_each(member, members) {
		const bool is_merged = (member->is_base || !member->name) &&
				       is_plain_record(member->type) &&
				       !member->type->is_incomplete;
		const char *name = member->is_base ? member->type->name : member->name;

		if (!room_of(renderer, reach) || ++renderer->visits > VISITS_MAX ||
		    reach.depth > 2 * DEPTH_MAX) {
			fields->is_cut = true;
			return;
		}

		const struct datum datum = datum_member(renderer->frame, record, member);
		const struct reach share =
			share_of(renderer, reach, (size_t)(vec_last(members) - member));

		if (is_merged)
			add_fields(renderer, fields, datum, share);
		else if (name)
			add_field(renderer, fields, (struct field){ name, record.type->name },
				  datum, share);
	}
}

static bool is_tuple(struct type *type)
{
	const struct members *members = type_members(type);

	return type->is_rust && (*type->name == '(' || (members->count && members->items->name &&
							strcmp(members->items->name, "__0") == 0));
}

/* A named tuple of one, such as `Meters(5)` or what `Some` holds, is that one value. */
static struct json_object *render_tuple(struct renderer *renderer, struct datum tuple,
					struct reach reach)
{
	const struct members *members = type_members(tuple.type);

	if (members->count == 1 && *tuple.type->name != '(')
		return render(renderer, datum_member(renderer->frame, tuple, members->items),
			      reach);

	struct json_object *array = json_object_new_array();

	renderer->spent += PUNCTUATION;
	vec_each(member, members) {
		if (!room_of(renderer, reach) || renderer->visits > VISITS_MAX) {
			json_object_array_add(array, string_json(renderer, CUT));
			break;
		}
		json_object_array_add(
			array,
			render(renderer, datum_member(renderer->frame, tuple, member),
			       share_of(renderer, reach, (size_t)(vec_last(members) - member))));
	}
	return array;
}

static struct json_object *render_variant(struct renderer *renderer, struct datum record,
					  struct reach reach)
{
	const struct member *variant = datum_variant(renderer->frame, record);

	if (!variant || !variant->name)
		return NULL;
	if (variant->type->kind == KIND_RECORD && !type_members(variant->type)->count)
		return string_json(renderer, variant->name);

	struct json_object *object = json_object_new_object();

	add_member(renderer, object, variant->name, datum_member(renderer->frame, record, variant),
		   reach);
	return object;
}

static struct json_object *render_record(struct renderer *renderer, struct datum record,
					 struct reach reach)
{
	if (record.type->is_incomplete)
		return NULL;
	if (type_members(record.type)->are_variants)
		return render_variant(renderer, record, reach);
	if (is_tuple(record.type))
		return render_tuple(renderer, record, reach);

	struct fields fields = { .object = json_object_new_object() };

	renderer->spent += PUNCTUATION;
	reach.depth--;
	add_fields(renderer, &fields, record, reach);
	if (fields.is_cut)
		json_object_object_add(fields.object, CUT, string_json(renderer, CUT));
	vec_free(&fields.added);
	return fields.object;
}

static struct json_object *render_compound(struct renderer *renderer, struct datum datum,
					   struct reach reach)
{
	struct type *outer = datum.type;

	if (++reach.depth > DEPTH_MAX)
		return string_json(renderer, CUT);
	if (type_points(outer))
		return render_pointer(renderer, datum, reach);
	if (!datum_exists(renderer->frame, datum))
		return NULL;
	if (!datum_unwrap(renderer->frame, &datum))
		return string_json(renderer, "nullopt");
	/* What a smart pointer to an array holds is not followed, since its length is unknown. */
	if (datum.type->kind == KIND_POINTER && library_layout(outer)->form == LIBRARY_WRAPPER)
		return render_bare_pointer(renderer, datum);
	if (datum.type != outer)
		return render(renderer, datum, reach);
	return type_is_sequence(outer) ? render_sequence(renderer, datum, reach)
				       : render_record(renderer, datum, reach);
}

static struct json_object *render(struct renderer *renderer, struct datum datum, struct reach reach)
{
	const enum type_kind kind = datum.type ? datum.type->kind : KIND_INTEGER;
	struct json_object *value = NULL;

	renderer->visits++;
	if (kind >= KIND_POINTER)
		value = render_compound(renderer, datum, reach);
	else if (kind == KIND_FLOAT)
		value = render_float(renderer, datum, datum.type->size);
	else if (kind == KIND_COMPLEX && datum_exists(renderer->frame, datum))
		value = render_complex(renderer, datum);
	else if (kind != KIND_OPAQUE && kind != KIND_COMPLEX)
		value = render_integer(renderer, datum, true);
	if (!value)
		renderer->spent += sizeof "null";
	return value;
}

/* NOLINTEND(misc-no-recursion) */

struct json_object *render_detail(struct frame_reader *frame, struct datum datum, size_t room)
{
	return render(&(struct renderer){ .frame = frame }, datum, (struct reach){ .limit = room });
}

static bool is_shallow(const struct type *type)
{
	return type->kind != KIND_OPAQUE && type->kind != KIND_COMPLEX &&
	       type->kind <= KIND_POINTER && type->size <= WORD_SIZE &&
	       (type->kind != KIND_FLOAT || type->size >= sizeof(float));
}

struct json_object *render_shallow(struct frame_reader *frame, struct datum datum)
{
	struct renderer renderer = { .frame = frame };

	if (!is_shallow(datum.type))
		return NULL;
	if (datum.type->kind == KIND_POINTER)
		return render_bare_pointer(&renderer, datum);
	return datum.type->kind == KIND_FLOAT ? render_float(&renderer, datum, datum.type->size)
					      : render_integer(&renderer, datum, false);
}

struct json_object *render_untyped(struct frame_reader *frame, uint128 bits, size_t size)
{
	const int128 number = (int128)scalar_extend(bits, (unsigned)size * CHAR_BIT, true);
	struct renderer renderer = { .frame = frame };

	if (size > WORD_SIZE)
		return scalar_json(&renderer, scalar_hex(bits), false);
	if (number > UINT32_MAX)
		return render_address(&renderer, (uint64_t)bits);
	return scalar_json(&renderer, scalar_integer((uint128)number, size, true), false);
}

bool render_has_detail(struct type *type)
{
	if (type->kind == KIND_POINTER)
		return !type->is_string && is_followed(type, type_target(type));
	return !is_shallow(type) || type->kind == KIND_ENUM || type->kind == KIND_CHARACTER;
}
