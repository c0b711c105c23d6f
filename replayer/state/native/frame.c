/* A frame's registers and memory, and the addresses that its variables count from. */
#include "common/symbols/module.h"
#include "common/symbols/variables/linking.h"
#include "common/x86/xsave.h"
#include "replayer/state/native/private.h"

#include <sys/ucontext.h>

enum {
	XMM_SIZE = 16,
	XMM_COUNT = 16,
	X87_SIZE = 10,
	X87_COUNT = 8,
	YMM_HIGH_AT = XSAVE_HEADER_END,
	/* The second word at the thread pointer points to the thread's vector of blocks. */
	TLS_VECTOR_AT = 8,
	GLIBC_TLS_ENTRY_SIZE = 16,
};

struct native_scope native_scope_innermost(struct replay_view *view, struct peek *peek,
					   const struct guest_regs *regs, uint64_t fs_base)
{
	return (struct native_scope){ view,
				      peek,
				      regs->pc,
				      frame_registers_of(regs),
				      .fs_base = fs_base,
				      .is_innermost = true };
}

struct native_scope native_scope_of_frame(struct replay_view *view, struct peek *peek,
					  const struct native_stack *stack, size_t index,
					  const char *thread, uint64_t fs_base)
{
	const struct native_frame *frame = &stack->frames.items[index];
	struct native_scope scope = { view,
				      peek,
				      frame->pc,
				      frame->registers,
				      frame->slot,
				      fs_base,
				      .is_innermost =
					      !index && frame->registers.known == ALL_REGISTERS,
				      .thread = thread };

	scope.registers.values[DWARF_RSP] = frame->sp;
	scope.registers.known |= 1U << DWARF_RSP;
	if (index && frame[-1].is_signal && frame->registers.known == ALL_REGISTERS)
		scope.saved_vectors =
			peek_word(peek, frame[-1].sp + offsetof(ucontext_t, uc_mcontext.fpregs));
	return scope;
}

void inquiry_deinit(struct inquiry *inquiry)
{
	vec_each(memory, &inquiry->owned)
		free(*memory);
	vec_free(&inquiry->owned);
	free(inquiry->vectors);
}

struct frame_reader frame_reader_of(struct inquiry *inquiry, const struct native_scope *scope)
{
	const struct code_area *area = space_area_at(scope->view->space, GUEST(scope->pc));
	struct frame_reader frame = { .inquiry = inquiry, .scope = *scope };

	if (!area || !area->origin || !area->origin->module)
		return frame;
	frame.catalog = module_catalog(area->origin->module);
	frame.bias = area->bias;
	frame.address = scope->pc - area->bias;
	return frame;
}

const struct scope *frame_variables(struct frame_reader *frame, Dwarf_Die *inlined)
{
	const struct scope *scope =
		frame->catalog ? scope_at(frame->catalog, frame->address, inlined) : NULL;

	if (scope)
		frame->routine = scope->routine;
	if (scope && scope->pending)
		frame->pending = scope->pending;
	return scope;
}

/* Only one frame of an inquiry can have any. */
static const uint8_t *vectors_of(struct frame_reader *frame)
{
	const struct native_scope *scope = &frame->scope;
	struct inquiry *inquiry = frame->inquiry;

	if (!scope->is_innermost && !scope->saved_vectors)
		return NULL;
	if (!inquiry->vectors) {
		inquiry->vectors = xcalloc(1, XSTATE_MAX);
		inquiry->has_vectors =
			scope->is_innermost
				? replay_view_xstate(scope->view, scope->thread, inquiry->vectors) >
					  0
				: peek_bytes(scope->peek, scope->saved_vectors, inquiry->vectors,
					     YMM_HIGH_AT + XMM_COUNT * XMM_SIZE);
	}
	return inquiry->has_vectors ? inquiry->vectors : NULL;
}

/* XSAVE need not store a component that is all zeros. */
static void copy_component(uint8_t *to, const uint8_t *state, enum xsave_component component,
			   size_t offset)
{
	if (state[XSAVE_HEADER_AT] >> component & 1)
		memcpy(to, state + offset, XMM_SIZE);
}

/* Returns how many bytes the register has, or 0 if they are not known. */
static size_t whole_register(struct frame_reader *frame, uint64_t number, uint8_t *to)
{
	const struct frame_registers *general = &frame->scope.registers;
	const bool is_xmm = number - DWARF_XMM0 < XMM_COUNT;

	if (number < GPR_COUNT) {
		memcpy(to, &general->values[number], WORD_SIZE);
		return general->known >> number & 1 ? WORD_SIZE : 0;
	}

	const uint8_t *state = is_xmm || number - DWARF_ST0 < X87_COUNT ? vectors_of(frame) : NULL;

	if (!state)
		return 0;
	if (!is_xmm) {
		copy_component(to, state, XSAVE_X87,
			       XSAVE_X87_REGISTERS_AT + (number - DWARF_ST0) * XMM_SIZE);
		return X87_SIZE;
	}
	memcpy(to, state + XSAVE_XMM_AT + (number - DWARF_XMM0) * XMM_SIZE, XMM_SIZE);
	copy_component(to + XMM_SIZE, state, XSAVE_AVX,
		       YMM_HIGH_AT + (number - DWARF_XMM0) * XMM_SIZE);
	return 2 * XMM_SIZE;
}

bool frame_read_register(struct frame_reader *frame, uint64_t number, uint64_t offset, void *to,
			 size_t size)
{
	uint8_t whole[2 * XMM_SIZE] = { 0 };
	const size_t known = whole_register(frame, number, whole);

	/* The x87 holds a narrower number in another form. */
	if (offset > known || size > known - offset || (known == X87_SIZE && size != X87_SIZE))
		return false;
	memcpy(to, whole + offset, size);
	return true;
}

static bool slot_address(struct frame_reader *frame, struct slot slot, uint64_t *address)
{
	const bool is_known =
		slot.base == DWARF_NO_REGISTER
			? frame_cfa(frame, address)
			: frame_read_register(frame, slot.base, 0, address, WORD_SIZE);

	if (is_known)
		*address += (uint64_t)slot.offset;
	return is_known;
}

bool frame_read_memory(struct frame_reader *frame, uint64_t address, void *to, size_t size)
{
	const struct frame_use *pending = frame->pending;
	uint64_t stored;

	if (!peek_bytes(frame->scope.peek, address, to, size))
		return false;
	if (!pending)
		return true;

	/* Finding the slot may read memory too. */
	frame->pending = NULL;

	bool is_known = slot_address(frame, pending->slot, &stored);

	frame->pending = pending;
	for (size_t i = 0; is_known && i < pending->size; i++)
		if (stored + i - address < size)
			is_known = frame_read_register(frame, pending->source, i,
						       (uint8_t *)to + (stored + i - address), 1);
	return is_known;
}

bool frame_cfa(struct frame_reader *frame, uint64_t *cfa)
{
	const struct frame_rules *rules = frame_rules_at(frame->catalog, frame->address);
	struct operand value;

	if (evaluate_value(frame, &rules->cfa, NULL, &value)) {
		*cfa = (uint64_t)value.bits;
		return true;
	}
	/* With no tables, the slot would be a guess. */
	*cfa = frame->scope.slot + WORD_SIZE;
	return rules->frame && frame->scope.slot;
}

bool frame_base(struct frame_reader *frame, uint64_t *base)
{
	Dwarf_Attribute attribute;
	struct operand value;

	if (!frame->routine)
		return false;
	if (frame->routine->has_base)
		return slot_address(frame, frame->routine->base, base);

	const struct expression expression = expression_at(
		dwarf_attr(&frame->routine->die, DW_AT_frame_base, &attribute), frame->address);

	if (expression.count == 1 && expression.ops->atom >= DW_OP_reg0 &&
	    expression.ops->atom <= DW_OP_reg31)
		return frame_read_register(frame, expression.ops->atom - DW_OP_reg0, 0, base,
					   WORD_SIZE);
	if (!evaluate_value(frame, &expression, NULL, &value))
		return false;
	*base = (uint64_t)value.bits;
	return true;
}

static const struct code_area *find_area(const struct frame_reader *frame,
					 bool (*is_wanted)(const struct module *module))
{
	vec_each(area, &frame->scope.view->space->areas)
		if (area->origin && area->origin->module && is_wanted(area->origin->module))
			return area;
	return NULL;
}

bool frame_static_address(struct frame_reader *frame, uint64_t address, uint64_t *actual)
{
	const struct exported *exported = linking_exported(frame->catalog, address);
	uint64_t elsewhere = 0;

	if (exported && exported->slot) {
		elsewhere = peek_word(frame->scope.peek, exported->slot + frame->bias);
	} else if (exported) {
		const struct code_area *program = find_area(frame, module_is_program);
		const uint64_t copy =
			program ? module_export(program->origin->module, exported->name) : 0;

		elsewhere = copy ? copy + program->bias : 0;
	}
	*actual = elsewhere ? elsewhere : address + frame->bias;
	/* A linker gives these addresses to what it has discarded. */
	return address && address != UINT64_MAX;
}

static bool is_musl(const struct module *module)
{
	return module_is_loader(module) && module_is_c_library(module);
}

/* glibc has the vector's length before it, and marks with -1 a block that the thread has not used
 * yet. musl has the length first. */
static uint64_t block_of_id(struct frame_reader *frame, uint64_t id)
{
	struct peek *peek = frame->scope.peek;
	const bool has_musl = find_area(frame, is_musl) != NULL;
	const uint64_t entry_size = has_musl ? WORD_SIZE : GLIBC_TLS_ENTRY_SIZE;
	const uint64_t vector = peek_word(peek, frame->scope.fs_base + TLS_VECTOR_AT);
	const uint64_t block = peek_word(peek, vector + id * entry_size);

	if (!id || id > peek_word(peek, has_musl ? vector : vector - entry_size))
		return 0;
	return block == UINT64_MAX ? 0 : block;
}

bool frame_tls_address(struct frame_reader *frame, uint64_t offset, uint64_t *actual)
{
	const struct tls_anchor *anchor = linking_tls_anchor(frame->catalog);
	const uint64_t told =
		anchor->slot ? peek_word(frame->scope.peek, anchor->slot + frame->bias) : 0;

	if (!frame->scope.fs_base || (anchor->kind != TLS_FIXED && !told))
		return false;

	const uint64_t block = anchor->kind == TLS_BY_ID
				       ? block_of_id(frame, told)
				       : frame->scope.fs_base + told + anchor->offset;

	*actual = block + offset;
	return block != 0;
}
