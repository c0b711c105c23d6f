/* Prints objects by their attributes: instances, dataclasses, named tuples and enum members. */
#include "replayer/state/python/printer.h"

#include "common/base/macros.h"

#include <string.h>

enum {
	STEPS_MAX = 2,
	TEXT_FILE_BUFFER = 16, /* after the header. Not every version has a member for it. */
};

/* C types of which one attribute says much, and the attributes that lead to it. */
static const struct label {
	const char *type, *steps[STEPS_MAX];
	unsigned field; /* unless it is 0, the steps begin at the object that is there */
} labels[] = {
	{ "_io.TextIOWrapper", { "raw", "name" }, TEXT_FILE_BUFFER },
	{ "_io.BufferedReader", { "raw", "name" }, 0 },
	{ "_io.BufferedWriter", { "raw", "name" }, 0 },
	{ "_io.BufferedRandom", { "raw", "name" }, 0 },
	{ "_io.FileIO", { "name" }, 0 },
	{ "functools.partial", { "func" }, 0 },
	{ "re.Pattern", { "pattern" }, 0 },
};

struct field {
	uint64_t name;
	bool is_member; /* so its name is a C string, and not an object */
	uint64_t object;
};

struct fields {
	struct field *items;
	size_t count, capacity;
	bool is_cut;
};

static void add_members(const struct python_reader *reader, uint64_t object, uint64_t base,
			struct fields *fields)
{
	python_member_list members = { 0 };

	python_add_members(reader, object, base, &members);
	vec_each(member, &members) {
		const uint64_t value = python_read_word(reader, member->slot);

		if (value)
			vec_push(fields, (struct field){ member->name, true, value });
	}
	vec_free(&members);
}

static bool is_named(const struct python_reader *reader, const struct field *field, uint64_t name)
{
	const struct python_name own = python_name_read(reader, field->name);

	return python_string_is(reader, name, own.text);
}

/* A class sorts its __slots__ by name. This puts them back in the order in which it lists them. */
static void order_slots(const struct python_reader *reader, uint64_t base, struct field *fields,
			size_t count)
{
	const uint64_t names = python_type_entry(reader, base, "__slots__");
	size_t placed = 0;

	for (uint64_t i = 0; i < PRINTER_ITEMS_MAX; i++) {
		const uint64_t name = python_sequence_item(reader, names, i);

		if (!name)
			break;
		for (size_t j = placed; j < count; j++)
			if (is_named(reader, &fields[j], name)) {
				const struct field found = fields[j];

				fields[j] = fields[placed];
				fields[placed++] = found;
				break;
			}
	}
}

/* Slots come first, from the most basic class on. */
static struct fields read_fields(const struct python_reader *reader, uint64_t object)
{
	const struct python_bases bases =
		python_type_bases(reader, python_object_type(reader, object));
	struct python_items items = python_instance_items(reader, object, PRINTER_ITEMS_MAX);
	struct fields fields = { .is_cut = items.is_cut };

	for (size_t i = bases.count; i-- && fields.count < PRINTER_ITEMS_MAX;) {
		const size_t before = fields.count;

		if (python_type_is_class(reader, bases.types[i]))
			add_members(reader, object, bases.types[i], &fields);
		if (fields.count > before + 1)
			order_slots(reader, bases.types[i], fields.items + before,
				    fields.count - before);
	}
	vec_each(item, &items)
		vec_push(&fields, (struct field){ item->key, false, item->object });
	vec_free(&items);
	return fields;
}

static void print_field(struct printer *printer, const struct field *field)
{
	if (field->is_member) {
		const struct python_name name = python_name_read(printer->reader, field->name);

		print_cut(printer, name.text);
	} else {
		print_str(printer, field->name);
	}
	print_text(printer, "=");
	print_repr(printer, field->object);
}

/* Frees the list. */
static void print_fields(struct printer *printer, struct fields *fields, const char *open,
			 const char *close)
{
	size_t done = 0;

	print_text(printer, open);
	for (; done < fields->count && print_next(printer, done); done++)
		print_field(printer, &fields->items[done]);
	if (done == fields->count && fields->is_cut)
		print_unread(printer, done);
	print_text(printer, close);
	vec_free(fields);
}

void print_attributes(struct printer *printer, uint64_t object)
{
	struct fields fields = read_fields(printer->reader, object);

	print_fields(printer, &fields, "", "");
}

/* Whether the class's instances have state in C, which is not shown. */
static bool has_native_state(const struct python_reader *reader, uint64_t type)
{
	for (size_t i = 0; i < PYTHON_BASES_MAX && python_type_is_class(reader, type); i++)
		type = python_type_field(reader, type, TYPE_BASE);
	return python_type_field(reader, type, TYPE_BASIC_SIZE) > reader->layout->object_size;
}

/* False, with nothing printed, if the attribute is missing. */
static bool print_label(struct printer *printer, uint64_t object, const struct label *label)
{
	const char *const *steps = label->steps;
	size_t count = 0;

	if (label->field)
		object = python_field(printer->reader, object, label->field);
	for (; object && count < STEPS_MAX && steps[count]; count++)
		object = python_attribute(printer->reader, object, steps[count]);
	if (!object || !count)
		return false;
	print_format(printer, "%s=", steps[count - 1]);
	print_repr(printer, object);
	return true;
}

static void print_opaque(struct printer *printer, uint64_t object, uint64_t type)
{
	const struct python_name name = python_type_full_name(printer->reader, type);
	bool has_label = false;

	print_format(printer, "<%s ", name.text);
	for (size_t i = 0; i < COUNT_OF(labels); i++)
		if (strcmp(name.text, labels[i].type) == 0)
			has_label = print_label(printer, object, &labels[i]);
	print_text(printer, has_label ? ">" : "object>");
}

void print_instance(struct printer *printer, uint64_t object)
{
	const struct python_reader *reader = printer->reader;
	const uint64_t type = python_object_type(reader, object);
	const bool is_class = python_type_is_class(reader, type);
	struct fields fields = is_class ? read_fields(reader, object) : (struct fields){ 0 };

	if (fields.count || (is_class && !has_native_state(reader, type))) {
		print_type_name(printer, object);
		print_fields(printer, &fields, "(", ")");
	} else {
		print_opaque(printer, object, type);
		vec_free(&fields);
	}
}

void print_namespace(struct printer *printer, uint64_t object)
{
	struct fields fields = read_fields(printer->reader, object);

	if (python_type_is_class(printer->reader, python_object_type(printer->reader, object)))
		print_type_name(printer, object);
	else
		print_text(printer, "namespace");
	print_fields(printer, &fields, "(", ")");
}

/* A C type, such as os.stat_result, has a member for each item. */
bool print_named_tuple(struct printer *printer, uint64_t object)
{
	const struct python_reader *reader = printer->reader;
	const uint64_t type = python_object_type(reader, object);
	const uint64_t names = python_tuple_fields(reader, object);
	const uint64_t count = names ? python_object_size(reader, names) : 0;
	struct fields fields = { .is_cut = count > PRINTER_ITEMS_MAX };

	for (uint64_t i = 0; i < MIN(count, PRINTER_ITEMS_MAX); i++)
		vec_push(&fields, (struct field){ python_sequence_item(reader, names, i), false,
						  python_sequence_item(reader, object, i) });
	if (!python_type_is_class(reader, type))
		add_members(reader, object, type, &fields);
	if (!names && !fields.count)
		return false;

	const struct python_name name = python_type_full_name(reader, type);

	print_text(printer, name.text);
	print_fields(printer, &fields, "(", ")");
	return true;
}

/* A combination of flags may have no name. A member that is being made has no value yet. */
void print_enum(struct printer *printer, uint64_t object)
{
	const uint64_t name = python_attribute(printer->reader, object, "_name_");
	const uint64_t value = python_attribute(printer->reader, object, "_value_");

	print_text(printer, "<");
	print_type_name(printer, object);
	if (python_has_flag(printer->reader, name, PYTHON_TYPE_STR)) {
		print_text(printer, ".");
		print_plain(printer, name);
	}
	print_text(printer, value ? ": " : " object");
	if (value)
		print_repr(printer, value);
	print_text(printer, ">");
}

void print_class_name(struct printer *printer, uint64_t type, const char *implied)
{
	const struct python_reader *reader = printer->reader;

	if (!python_type_is_class(reader, type)) {
		const struct python_name name = python_type_full_name(reader, type);

		print_text(printer, name.text);
		return;
	}

	const uint64_t module = python_type_entry(reader, type, "__module__");
	const uint16_t name_at = python_value_layout_of(reader->layout)->class_qualified_name;

	if (python_has_flag(reader, module, PYTHON_TYPE_STR) &&
	    !python_string_is(reader, module, "builtins") &&
	    !python_string_is(reader, module, implied)) {
		print_plain(printer, module);
		print_text(printer, ".");
	}
	print_plain(printer, python_read_word(reader, type + name_at));
}
