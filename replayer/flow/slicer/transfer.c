/* Takes the live bytes back across one instruction. */
#include "common/symbols/module.h"
#include "replayer/flow/slicer/private.h"
#include "replayer/state/python/values.h"

#include <string.h>

enum {
	EXPLAINING_BRANCHES = 2,
	EXPLAINING_BLOCKS = 1 << 14,
	WEAKNESS_MAX = 5,
	MASK_BITS = 55, /* that a word of the log has room for, less one */
	LOCALS_MAX = 16,
	FRAME_BYTES_MAX = 1 << 16,
};

/* The nodes of one link are made as they are needed, one for each tag that it carries. */
struct passage {
	struct slicer *slicer;
	const struct execution *execution;
	const struct data_link *link;
	uint64_t to_address, from_address;
	flow_tag from, to; /* the latest tag, and what it became */
	bool is_by_address;
};

static uint64_t address_of(const struct execution *execution, struct bytes bytes)
{
	return bytes.home >= HOME_MEMORY ? execution->addresses[bytes.home - HOME_MEMORY] + bytes.at
					 : 0;
}

static const struct access *access_of(const struct execution *execution, struct bytes bytes)
{
	return bytes.home >= HOME_MEMORY
		       ? &execution->insn->effects.accesses[bytes.home - HOME_MEMORY]
		       : NULL;
}

static bool is_on_stack(const struct access *access)
{
	return access && access->base == GPR_RSP;
}

static bool is_in_frame(const struct access *access)
{
	return is_on_stack(access) || (access->base == GPR_RBP && access->displacement < 0 &&
				       access->displacement > -FRAME_BYTES_MAX);
}

static bool needs_node(const struct passage *passage)
{
	const struct execution *execution = passage->execution;
	const struct access *to = access_of(execution, passage->link->to),
			    *from = access_of(execution, passage->link->from);

	if (passage->link->from.home == HOME_NONE || passage->is_by_address)
		return true;
	if (execution->insn->only_saves)
		return false;
	return !execution->block || execution->block->owner == OWNER_USER ||
	       (to && !is_on_stack(to)) || (from && !is_on_stack(from));
}

/* The log has no values, but a place that held an address mostly still does as the window ends. */
static bool loads_address(const struct passage *passage)
{
	const struct access *access = access_of(passage->execution, passage->link->from);
	struct peek *peek = &passage->slicer->peek;
	uint8_t byte;

	return access && access->size == WORD_BYTES && !is_in_frame(access) &&
	       peek_bytes(peek, peek_word(peek, passage->from_address), &byte, 1);
}

static flow_tag pass(struct passage *passage, flow_tag tag, unsigned at)
{
	const struct data_link *link = passage->link;
	const struct flow_block *block = passage->execution->block;
	const bool stores = link->to.home >= HOME_MEMORY, loads = link->from.home >= HOME_MEMORY;
	const bool sets_flags = link->to.home == HOME_REGISTERS &&
				register_unit(link->to.at) == register_unit(FILE_FLAGS_AT);
	struct flow_node node = { .moment = passage->slicer->now, .result_gpr = NO_REGISTER };

	if (tag == passage->from)
		return passage->to;
	passage->from = tag;
	node.flags = stores ? FLOW_STORES : loads ? FLOW_LOADS : 0;
	if (node.flags) {
		const uint64_t skipped =
			link->lane == 1 && passage->execution->insn->effects.accesses->size >
						   WORD_BYTES
				? at
				: 0;

		node.address = (stores ? passage->to_address : passage->from_address) + skipped;
		node.size = (uint8_t)MIN((stores ? link->to.size : link->from.size) - skipped,
					 skipped ? WORD_BYTES : UINT8_MAX);
	}
	if (link->to.home == HOME_REGISTERS && link->to.at < FILE_MASKS_AT) {
		node.result_gpr = (int8_t)(link->to.at / WORD_BYTES);
		if (!node.flags && link->to.at % WORD_BYTES == 0)
			node.size = (uint8_t)link->to.size;
	}
	if (passage->slicer->request->guide && loads_address(passage))
		node.flags |= FLOW_ADDRESS;
	if (needs_node(passage))
		tag = slicer_add_node(passage->slicer, tag, node);
	if (block && block->owner == OWNER_USER)
		tag &= ~(flow_tag)TAG_COMPUTED;
	else if (passage->is_by_address ||
		 (link->lane != 1 && !sets_flags && link->from.home != HOME_NONE))
		tag |= TAG_COMPUTED;
	return passage->to = tag;
}

/* What a library hands back as a constant, such as NULL, it has chosen by its latest branches. */
static void explain_constant(const struct passage *passage, flow_tag tag)
{
	struct slicer *slicer = passage->slicer;
	const struct slice_guide *guide = slicer->request->guide;
	const struct flow_block *block = passage->execution->block;

	if (slicer->request->explains_constants && block &&
	    (guide ? block->is_of_c_library : block->owner == OWNER_LIBRARY) &&
	    !(tag & TAG_COMPUTED) && passage->link->to.home == HOME_REGISTERS &&
	    passage->link->to.at < FILE_MASKS_AT &&
	    slicer->slice->nodes.items[tag_node(tag)].weakness <
		    (guide ? guide->weakness_max : WEAKNESS_MAX) &&
	    !slicer->python.interpreter)
		vec_push(&slicer->thread->branches,
			 (struct wanted_branch){ .tag = tag,
						 .blocks_left = EXPLAINING_BLOCKS,
						 .count = EXPLAINING_BRANCHES,
						 .explains = true });
}

/* The zeros that widen a value are no origin of it. A library's own starting values and the places
 * of its tables are weak ones. */
static void end_at_constant(struct passage *passage, flow_tag tag)
{
	const struct flow_block *block = passage->execution->block;
	struct slicer *slicer = passage->slicer;
	const size_t nodes = slicer->slice->nodes.count;

	if (passage->link != passage->execution->insn->effects.links)
		return;
	tag = pass(passage, tag, 0);
	if (tag & TAG_COMPUTED && nodes < slicer->slice->nodes.count)
		vec_last(&slicer->slice->nodes)->weakness += WEAKNESS_MAX;
	slicer_add_end(slicer, tag,
		       (struct origin){ .kind = ORIGIN_CODE,
					.path = block ? block->path : NULL,
					.moment = slicer->now });
	explain_constant(passage, tag);
}

static void note_local(const struct passage *passage, uint64_t address)
{
	const struct execution *execution = passage->execution;
	const struct access *access = access_of(execution, passage->link->from);
	struct slicer *slicer = passage->slicer;

	if (execution->block && execution->block->owner == OWNER_USER &&
	    !execution->insn->only_saves && slicer->locals.count < LOCALS_MAX &&
	    is_in_frame(access) &&
	    (!slicer->locals.count || address - *vec_last(&slicer->locals) >= WORD_BYTES))
		vec_push(&slicer->locals, address);
}

/* The C library reads another module's constants only to copy or scan what it was given. Where it
 * has got to in that depends on buffers and lengths, so only a pointer that it was given counts. */
static bool is_literal(const struct passage *passage)
{
	const struct constant_range *range = constants_at(passage->slicer, passage->from_address);
	const struct flow_block *block = passage->execution->block;

	return range && !range->is_of_c_library && block && block->is_of_c_library;
}

static void want_by_address(struct passage *passage, flow_tag tag, bool is_table)
{
	struct slicer *slicer = passage->slicer;
	const struct access *access = access_of(passage->execution, passage->link->from);
	const struct flow_block *block = passage->execution->block;
	const bool is_users = block && block->owner == OWNER_USER;

	if (tag == passage->from)
		return;
	passage->is_by_address = true;
	tag = pass(passage, tag, 0);
	slicer_want_address(slicer, access,
			    is_literal(passage) ? tag | TAG_ONLY_IF_COPIED
			    : is_users		? tag & ~(flow_tag)TAG_ONLY_IF_COPIED
						: tag);
	if (is_table &&
	    (access->is_static || access->size > WORD_BYTES || is_users || is_literal(passage)))
		slicer_add_end(slicer, tag,
			       (struct origin){ .kind = ORIGIN_CODE,
						.path = block ? block->path : NULL,
						.moment = slicer->now });
}

/* The user's own data may be the very thing that is asked about, and be written with what it had.
 */
static bool is_library_table(const struct passage *passage)
{
	const struct flow_block *block = passage->execution->block;
	const struct access *access = access_of(passage->execution, passage->link->from);

	return block && block->owner != OWNER_USER && !block->is_of_c_library &&
	       access->size <= WORD_BYTES / 2 && !access->is_static && !is_on_stack(access) &&
	       constants_are_initial(passage->slicer, passage->from_address);
}

/* A static array of bytes may translate one character into another. Either register may hold that,
 * so both are weaker links. A counter or a pointer soon shows itself by having been computed, but
 * so is the index of a digit. */
static void want_index_too(const struct passage *passage, flow_tag tag)
{
	const struct access *access = access_of(passage->execution, passage->link->from);
	struct slicer *slicer = passage->slicer;
	const struct flow_node node = { slicer->now, .weakness = 1, .result_gpr = NO_REGISTER };

	if (access->size != 1 || access->index == NO_REGISTER)
		return;

	const bool is_digit = constants_are_digits(slicer, passage->from_address);

	if (!is_digit && !constants_may_be_built(slicer, passage->from_address))
		return;
	tag = slicer_add_node(slicer, tag, node) | (is_digit ? 0 : TAG_ONLY_IF_COPIED);
	slicer_want_registers(slicer, (unsigned)access->index * WORD_BYTES, 1, tag);
	if (access->base != NO_REGISTER && access->base != GPR_RSP)
		slicer_want_registers(slicer, (unsigned)access->base * WORD_BYTES, 1, tag);
}

/* Which of Python's shared objects is taken from its table depends on the index alone. */
static bool want_shared_index(struct passage *passage, flow_tag tag)
{
	const struct access *access = access_of(passage->execution, passage->link->from);
	struct slicer *slicer = passage->slicer;

	if (access->size != WORD_BYTES || access->index == NO_REGISTER ||
	    access->scale != WORD_BYTES || !slicer->python.interpreter ||
	    !python_slot_is_shared(&slicer->python, passage->from_address))
		return false;
	passage->is_by_address = true;
	seeds_note_shared(slicer, peek_word(&slicer->peek, passage->from_address));
	slicer_want_registers(slicer, (unsigned)access->index * WORD_BYTES, WORD_BYTES,
			      pass(passage, tag, 0));
	return true;
}

/* Under Python, where an object was put tells of the order of a set. The evaluator itself only
 * puts them in frames, and the C library only copies. */
static const struct access *telling_access(const struct passage *passage, flow_tag tag)
{
	const struct slicer *slicer = passage->slicer;
	const struct python_process *python = &slicer->python;
	const struct execution *execution = passage->execution;
	const struct access *access =
		access_of(execution, python->interpreter ? passage->link->to : passage->link->from);

	if (!access || access->is_static || access->is_thread_local ||
	    (is_in_frame(access) && access->index == NO_REGISTER) || !execution->block ||
	    execution->block->is_of_c_library)
		return NULL;
	if (python->interpreter &&
	    (!(slicer->slice->nodes.items[tag_node(tag)].flags & FLOW_POINTER) ||
	     python_is_evaluating(python->interpreter, execution->insn->pc - python->bias)))
		return NULL;
	return access;
}

/* The tag is that of the instruction's own node. */
static void want_place_too(const struct passage *passage, flow_tag tag)
{
	struct slicer *slicer = passage->slicer;
	const struct slice_guide *guide = slicer->request->guide;
	const struct access *access =
		slicer->slice->nodes.items[tag_node(tag)].weakness < guide->address_weakness_max
			? telling_access(passage, tag)
			: NULL;
	const struct flow_node node = { slicer->now, .flags = FLOW_LOCATES,
					.weakness = guide->address_weakness,
					.result_gpr = NO_REGISTER };

	if (access)
		slicer_want_address(slicer, access,
				    slicer_add_node(slicer, tag_of(tag_node(tag)), node));
}

/* `at` and `size` are within the link's source. */
static void want_source(struct passage *passage, flow_tag tag, unsigned at, unsigned size)
{
	struct slicer *slicer = passage->slicer;
	const struct bytes from = passage->link->from;

	if (from.home == HOME_REGISTERS) {
		slicer_want_registers(slicer, from.at + at, size, pass(passage, tag, at));
	} else if (constants_at(slicer, passage->from_address) || is_library_table(passage)) {
		want_by_address(passage, tag, true);
	} else if (from.size <= WORD_BYTES / 2 &&
		   constants_share_value(slicer, passage->from_address)) {
		want_by_address(passage, tag, false);
		/* One on the heap may have been made for this use: see seeds_note_shared. */
		if (!module_bytes(slicer->python.module,
				  passage->from_address - slicer->python.bias, 1))
			slicer_want_memory(slicer, passage->from_address, 1, passage->to);
	} else if (!want_shared_index(passage, tag)) {
		slicer_want_memory(slicer, passage->from_address + at, size,
				   pass(passage, tag, at));
		note_local(passage, passage->from_address + at);
		want_index_too(passage, tag);
	}
}

static void follow_link(struct slicer *slicer, const struct execution *execution,
			const struct data_link *link, const flow_tag *tags)
{
	struct passage passage = { slicer, execution, link, address_of(execution, link->to),
				   .from_address = address_of(execution, link->from) };
	const struct slice_guide *guide = slicer->request->guide;
	const bool is_lanewise = link->lane && link->from.home != HOME_NONE;
	const unsigned lane = is_lanewise ? link->lane : link->to.size;

	for (unsigned at = 0; at < link->to.size; at += lane) {
		flow_tag tag = 0;

		for (unsigned i = at; i < MIN(at + lane, link->to.size); i++)
			tag = slicer_better(slicer, tag, tags[i]);
		if ((tag & TAG_ONLY_IF_COPIED &&
		     (link->lane != 1 || link->from.home == HOME_NONE)) ||
		    slicer_is_too_weak(slicer, tag))
			continue;
		if (tag && link->from.home == HOME_NONE)
			end_at_constant(&passage, tag);
		else if (tag)
			want_source(&passage, tag, is_lanewise ? at : 0,
				    is_lanewise ? lane : link->from.size);
	}
	if (guide && passage.to && !passage.is_by_address)
		want_place_too(&passage, passage.to);
}

static bool is_written(const struct execution *execution, const struct data_link *link, unsigned at)
{
	const struct effects *effects = &execution->insn->effects;
	const unsigned offset = link->to.home == HOME_REGISTERS ? (link->to.at + at) % VECTOR_BYTES
								: link->to.at + at;

	if (effects->extra == EXTRA_MASK && link->from.home != HOME_NONE &&
	    (link->to.home != HOME_REGISTERS || link->to.at >= FILE_VECTORS_AT))
		return execution->extra >> MIN(offset / effects->element, MASK_BITS) & 1;
	return effects->extra != EXTRA_CONDITION || execution->extra;
}

/* Returns whether any is live. */
static bool read_destination(struct slicer *slicer, const struct execution *execution,
			     const struct data_link *link, flow_tag *tags)
{
	const uint64_t address = address_of(execution, link->to);
	flow_tag any = 0;

	if (link->to.home == HOME_NONE || link->to.size > VECTOR_BYTES ||
	    (link->to.home == HOME_REGISTERS
		     ? !(slicer->thread->units & register_unit(link->to.at))
		     : !live_may_touch(&slicer->live, address, link->to.size)))
		return false;
	for (unsigned i = 0; i < link->to.size; i++) {
		tags[i] = link->to.home == HOME_REGISTERS
				  ? slicer->thread->registers[link->to.at + i]
				  : live_get(&slicer->live, address + i);
		if (tags[i] && execution->insn->effects.extra != EXTRA_NONE &&
		    !is_written(execution, link, i))
			tags[i] = 0;
		any |= tags[i];
	}
	return any;
}

static void forget_unit_if_dead(struct live_thread *thread, unsigned at)
{
	const unsigned size = at < FILE_VECTORS_AT ? WORD_BYTES : VECTOR_BYTES,
		       first = ALIGN_DOWN(at, size);
	flow_tag any = 0;

	for (unsigned i = first; i < first + size; i++)
		any |= thread->registers[i];
	if (!any)
		thread->units &= ~register_unit(at);
}

static void clear_destination(struct slicer *slicer, const struct execution *execution,
			      const struct data_link *link, const flow_tag *tags)
{
	for (unsigned i = 0; i < link->to.size; i++) {
		if (tags[i] && link->to.home == HOME_REGISTERS)
			slicer->thread->registers[link->to.at + i] = 0;
		else if (tags[i])
			live_set(&slicer->live, address_of(execution, link->to) + i, 0);
	}
	if (link->to.home == HOME_REGISTERS)
		forget_unit_if_dead(slicer->thread, link->to.at);
}

static void transfer_links(struct slicer *slicer, const struct execution *execution)
{
	const struct effects *effects = &execution->insn->effects;
	flow_tag tags[LINKS_MAX][VECTOR_BYTES];
	uint32_t live = 0;

	memset(tags, 0, effects->link_count * sizeof *tags);
	for (unsigned i = 0; i < effects->link_count; i++)
		live |= (uint32_t)read_destination(slicer, execution, &effects->links[i], tags[i])
			<< i;
	if (!live)
		return;
	for (unsigned i = 0; i < effects->link_count; i++)
		if (live >> i & 1)
			clear_destination(slicer, execution, &effects->links[i], tags[i]);
	for (unsigned i = 0; i < effects->link_count; i++)
		if (live >> i & 1)
			follow_link(slicer, execution, &effects->links[i], tags[i]);
	slicer->active_ticks = slicer->now.ticks;
}

/* Only the rounds that wrote live bytes are taken, the last first. */
static void transfer_repeated(struct slicer *slicer, const struct execution *execution)
{
	const struct effects *effects = &execution->insn->effects;
	const struct data_link *link = effects->links;
	live_runs runs = { 0 };

	if (!effects->link_count || link->to.home < HOME_MEMORY)
		return;

	const uint64_t start = address_of(execution, link->to), size = link->to.size;

	live_list(&slicer->live, start, execution->extra * size, &runs);
	for (size_t i = runs.count; i--;) {
		const uint64_t first = (runs.items[i].address - start) / size;

		for (uint64_t round =
			     (runs.items[i].address + runs.items[i].size - 1 - start) / size + 1;
		     round-- > first;) {
			struct execution one = *execution;

			for (size_t access = 0; access < effects->access_count; access++)
				one.addresses[access] += round * size;
			transfer_links(slicer, &one);
		}
	}
	vec_free(&runs);
}

/* Undoes a growth of the x87 stack. */
static void shift_x87(struct live_thread *thread, int growth)
{
	flow_tag *stack = &thread->registers[FILE_X87_AT], before[X87_REGISTERS] = { 0 };

	for (int i = 0; i < X87_REGISTERS; i++)
		if (i + growth >= 0 && i + growth < X87_REGISTERS)
			before[i] = stack[i + growth];
	memcpy(stack, before, sizeof before);
}

void transfer_back(struct slicer *slicer, const struct execution *execution)
{
	const struct effects *effects = &execution->insn->effects;

	if (effects->x87_growth < 0)
		shift_x87(slicer->thread, effects->x87_growth);
	if (effects->extra == EXTRA_COUNT)
		transfer_repeated(slicer, execution);
	else
		transfer_links(slicer, execution);
	if (effects->x87_growth > 0)
		shift_x87(slicer->thread, effects->x87_growth);
	for (size_t i = 0; slicer->objects.count && i < effects->access_count; i++)
		if (effects->accesses[i].writes && effects->extra != EXTRA_COUNT)
			seeds_note_store(slicer, execution->addresses[i],
					 effects->accesses[i].size);
}

void transfer_want_inputs(struct slicer *slicer, const struct execution *execution, flow_tag tag)
{
	const struct effects *effects = &execution->insn->effects;

	for (const struct data_link *link = effects->links;
	     link < effects->links + effects->link_count; link++) {
		struct passage passage = { slicer,
					   execution,
					   link,
					   address_of(execution, link->to),
					   address_of(execution, link->from),
					   0,
					   tag,
					   false };

		if (link->from.home == HOME_REGISTERS)
			slicer_want_registers(slicer, link->from.at, link->from.size, tag);
		else if (link->from.home != HOME_NONE)
			want_source(&passage, tag, 0, link->from.size);
	}
}
