/* The values that a function was called with, from its caller's description of the call.
 *
 * That describes this frame only if the call came straight here, and if no chain of tail calls can
 * have come back with other arguments. */
#include "common/symbols/module.h"
#include "replayer/state/native/private.h"

enum {
	OPCODE_CALL = 0xe8,
	CALL_SIZE = 5,
};

/* libdw does not know which registers a call keeps, so a kept one with no rule is unchanged. */
static bool caller_register(struct frame_reader *frame, Dwarf_Frame *rules, unsigned number,
			    uint64_t *value)
{
	struct expression saved = { 0 };
	Dwarf_Op room[3];

	if (dwarf_frame_register(rules, (int)number, room, &saved.ops, &saved.count) != 0)
		return false;
	if (!saved.count)
		return frame_read_register(frame, number, 0, value, sizeof *value);
	return datum_read(frame, (struct datum){ .location = evaluate_location(frame, &saved) },
			  value, sizeof *value);
}

static bool find_caller(struct frame_reader *frame, struct frame_reader *caller)
{
	Dwarf_Frame *rules = frame_rules_at(frame->catalog, frame->address)->frame;
	struct native_scope scope = { frame->scope.view, frame->scope.peek,
				      .fs_base = frame->scope.fs_base };
	struct frame_registers *registers = &scope.registers;

	if (!rules || !caller_register(frame, rules, DWARF_RETURN_ADDRESS, &scope.pc) ||
	    !frame_cfa(frame, &registers->values[DWARF_RSP]))
		return false;
	scope.pc--;
	for (unsigned i = 0; i < GPR_COUNT; i++)
		if (i == DWARF_RSP || (KEPT_REGISTERS >> i & 1 &&
				       caller_register(frame, rules, i, &registers->values[i])))
			registers->known |= 1U << i;
	*caller = frame_reader_of(frame->inquiry, &scope);
	if (caller->catalog)
		caller->routine = routine_at(caller->catalog, caller->address);
	return caller->routine != NULL;
}

static bool find_attribute(Dwarf_Die *die, unsigned name, unsigned older_name,
			   Dwarf_Attribute *attribute)
{
	return dwarf_attr(die, name, attribute) || dwarf_attr(die, older_name, attribute);
}

static bool evaluate_attribute(struct frame_reader *caller, Dwarf_Attribute *attribute,
			       struct operand *value)
{
	const struct expression expression = expression_at(attribute, caller->address);

	return evaluate_value(caller, &expression, NULL, value);
}

static bool calls_directly(struct frame_reader *caller, uint64_t entry)
{
	struct peek *peek = caller->scope.peek;
	const uint64_t after = caller->scope.pc + 1;
	const int32_t distance =
		(int32_t)peek_number(peek, after - sizeof distance, sizeof distance);

	return peek_number(peek, after - CALL_SIZE, 1) == OPCODE_CALL &&
	       after + (uint64_t)distance == entry;
}

/* Another module's function is called through a stub, and known by its name. */
static bool calls_by_name(struct frame_reader *frame, Dwarf_Die *site)
{
	Dwarf_Attribute attribute;
	Dwarf_Die callee;

	if (!find_attribute(site, DW_AT_call_origin, DW_AT_abstract_origin, &attribute) ||
	    !dwarf_formref_die(&attribute, &callee))
		return false;

	const char *name = die_string(&callee, DW_AT_linkage_name);

	if (!name)
		name = die_string(&callee, DW_AT_name);
	return name && module_export(frame->catalog->module, name) == frame->routine->code.start;
}

static bool calls_here(struct frame_reader *frame, struct frame_reader *caller, Dwarf_Die *site)
{
	const uint64_t entry = frame->routine->code.start + frame->bias;
	Dwarf_Attribute attribute;
	struct operand target;

	if (find_attribute(site, DW_AT_call_target, DW_AT_GNU_call_site_target, &attribute))
		return evaluate_attribute(caller, &attribute, &target) && target.bits == entry;
	return calls_directly(caller, entry) || calls_by_name(frame, site);
}

/* What an argument is known by: a parameter that the function has lost, or else a register. */
struct wanted {
	Dwarf_Die *parameter;
	uint64_t number;
};

static bool is_wanted(Dwarf_Die *argument, struct wanted wanted)
{
	Dwarf_Attribute attribute;
	Dwarf_Die parameter;

	if (wanted.parameter)
		return find_attribute(argument, DW_AT_call_parameter, DW_AT_abstract_origin,
				      &attribute) &&
		       dwarf_formref_die(&attribute, &parameter) &&
		       parameter.addr == wanted.parameter->addr;

	const struct expression location =
		expression_at(dwarf_attr(argument, DW_AT_location, &attribute), 0);

	return location.count == 1 &&
	       (location.ops->atom == DW_OP_regx
			? location.ops->number == wanted.number
			: location.ops->atom <= DW_OP_reg31 &&
				  location.ops->atom == DW_OP_reg0 + wanted.number);
}

static bool find_value(struct frame_reader *frame, struct wanted wanted, struct operand *value)
{
	struct frame_reader caller;
	Dwarf_Attribute attribute;

	if (!frame->routine || routine_may_tail_call(frame->routine) ||
	    !find_caller(frame, &caller))
		return false;

	Dwarf_Die *site = routine_call_site(caller.routine, caller.address + 1);

	if (!site || !calls_here(frame, &caller, site))
		return false;
	die_each_child(argument, site)
		if (is_wanted(&argument, wanted))
			return find_attribute(&argument, DW_AT_call_value,
					      DW_AT_GNU_call_site_value, &attribute) &&
			       evaluate_attribute(&caller, &attribute, value);
	return false;
}

bool entry_value_of_register(struct frame_reader *frame, uint64_t number, struct operand *value)
{
	return find_value(frame, (struct wanted){ .number = number }, value);
}

bool entry_value_of_parameter(struct frame_reader *frame, Dwarf_Die *parameter,
			      struct operand *value)
{
	return find_value(frame, (struct wanted){ .parameter = parameter }, value);
}
