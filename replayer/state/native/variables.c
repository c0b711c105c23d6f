/* A frame's arguments and locals, by name. */
#include "common/symbols/module.h"
#include "common/symbols/signature.h"
#include "replayer/state/native/private.h"

#include <json-c/json.h>

enum {
	ARGUMENTS_ROOM = 1800, /* for the detail of them all */
	ARGUMENTS_MAX = 32,
};

static struct datum datum_of(struct frame_reader *frame, const struct variable *variable)
{
	return datum_at(frame, variable->type, &variable->location);
}

struct json_object *native_locals(const struct native_scope *scope, Dwarf_Die *inlined)
{
	struct inquiry inquiry = { 0 };
	struct frame_reader frame = frame_reader_of(&inquiry, scope);
	const struct scope *seen = frame_variables(&frame, inlined);

	if (!seen)
		return NULL;

	struct json_object *locals = json_object_new_object();

	vec_each(variable, &seen->variables)
		if (!variable->is_hidden)
			json_object_object_add(
				locals, variable->name,
				render_detail(&frame, datum_of(&frame, variable), VALUE_ROOM));
	inquiry_deinit(&inquiry);
	return locals;
}

static size_t count_parameters(const struct scope *scope)
{
	size_t count = 0;

	while (count < scope->variables.count && scope->variables.items[count].is_parameter)
		count++;
	return count;
}

struct json_object *native_arguments(const struct native_scope *scope, Dwarf_Die *inlined,
				     enum native_form form)
{
	struct inquiry inquiry = { 0 };
	struct frame_reader frame = frame_reader_of(&inquiry, scope);
	const struct scope *seen = frame_variables(&frame, inlined);

	if (!seen)
		return NULL;

	const size_t count = MIN(count_parameters(seen), ARGUMENTS_MAX);
	struct json_object *arguments = json_object_new_object();

	for (size_t i = 0; i < count; i++) {
		const struct variable *parameter = &seen->variables.items[i];
		const struct datum datum = datum_of(&frame, parameter);

		json_object_object_add(
			arguments, parameter->name,
			form == NATIVE_SHALLOW
				? render_shallow(&frame, datum)
				: render_detail(&frame, datum,
						MIN(ARGUMENTS_ROOM / count, VALUE_ROOM)));
	}
	inquiry_deinit(&inquiry);
	return arguments;
}

uint64_t native_body_start(struct module *module, uint64_t start)
{
	return scope_body_start(module_catalog(module), start);
}

bool native_wants_detail(struct module *module, uint64_t start)
{
	const struct signature *signature = module_signature(module, start);
	const struct scope *scope =
		signature ? scope_at(module_catalog(module), start, NULL) : NULL;

	if (!scope)
		return false;
	if (count_parameters(scope) != signature->count)
		return true;
	for (size_t i = 0; i < signature->count; i++)
		if (signature->parameters[i].type == TYPE_UNREAD ||
		    render_has_detail(scope->variables.items[i].type))
			return true;
	return false;
}
