/* Makes a seed's bytes live, and follows a Python object back to where it was made. */
#include "common/symbols/module.h"
#include "replayer/flow/slicer/private.h"
#include "replayer/state/python/values.h"

enum {
	SEED_BYTES_MAX = 1 << 20,
	SEED_BLOCKS = 1 << 24, /* within which a seed's branch must be met */
};

/* A character that is shared from the heap may have been made for this very use. */
static bool may_have_own_payload(struct slicer *slicer, uint64_t object, uint64_t payload)
{
	const struct python_process *python = &slicer->python;

	return !constants_share_value(slicer, payload) ||
	       (!python_object_is_a(python, object, "int") &&
		!module_bytes(python->module, object - python->bias, 1));
}

void seeds_note_shared(struct slicer *slicer, uint64_t object)
{
	uint64_t address, size;

	if (python_object_payload(&slicer->python, object, &address, &size) && size)
		live_set(&slicer->live, address, 0);
}

static void plant_object(struct slicer *slicer, uint64_t object, flow_tag tag)
{
	const struct python_process *python = &slicer->python;

	const uint32_t seed = tag_node(tag);
	struct followed_object followed = { .seed = seed, .payload = UINT32_MAX, .latest = seed };
	uint64_t address, size;

	if (object && python_object_payload(python, object, &address, &size) && size &&
	    may_have_own_payload(slicer, object, address)) {
		const flow_tag payload =
			slicer_add_node(slicer, tag, slicer->slice->nodes.items[seed]);

		followed.payload = tag_node(payload);
		followed.payload_at = address;
		followed.payload_size = MIN(size, SEED_BYTES_MAX);
		slicer_want_memory(slicer, address, followed.payload_size, payload);
	}
	if (object) {
		followed.type_at = object + python->reader.layout->object_size - WORD_BYTES;
		slicer->slice->nodes.items[seed].flags |= FLOW_POINTER;
		vec_push(&slicer->objects, followed);
	}
}

static void plant_pointer(struct slicer *slicer, const struct seed *seed, flow_tag tag,
			  struct replay *replay)
{
	if (slicer->python.interpreter)
		plant_object(slicer,
			     seed->address ? python_slot_object(&slicer->python, seed->address)
					   : replay_regs(replay).gpr[seed->number],
			     tag);
	if (seed->address)
		slicer_want_memory(slicer, seed->address, WORD_BYTES, tag);
	else
		slicer_want_registers(slicer, seed->number * WORD_BYTES, WORD_BYTES, tag);
}

static bool is_pointer_of(const struct slicer *slicer, flow_tag tag,
			  const struct followed_object *object)
{
	return tag && slicer->slice->nodes.items[tag_node(tag)].flags & FLOW_POINTER &&
	       slicer->roots.items[tag_node(tag)] == object->seed;
}

/* Beyond this lies the allocator. */
static void end_pointer(struct slicer *slicer, const struct followed_object *object)
{
	struct live_thread *thread = slicer->thread;
	live_runs runs = { 0 };

	for (unsigned at = 0; at < FILE_SIZE; at++)
		if (is_pointer_of(slicer, thread->registers[at], object))
			thread->registers[at] = 0;
	live_list(&slicer->live, 0, UINT64_MAX, &runs);
	vec_each(run, &runs)
		for (uint64_t i = 0; i < run->size && is_pointer_of(slicer, run->tag, object); i++)
			live_set(&slicer->live, run->address + i, 0);
	vec_free(&runs);
	if (!object->payload_size)
		slicer_add_end(slicer,
			       slicer_add_node(slicer, tag_of(object->latest),
					       (struct flow_node){ slicer->now,
								   .result_gpr = NO_REGISTER }),
			       (struct origin){ .kind = ORIGIN_CODE, .moment = slicer->now });
}

void seeds_note_constant(struct slicer *slicer, uint32_t node)
{
	vec_each(object, &slicer->objects)
		for (uint64_t i = 0;
		     object->seed == slicer->roots.items[node] && i < object->payload_size; i++)
			live_set(&slicer->live, object->payload_at + i, 0);
}

void seeds_note_store(struct slicer *slicer, uint64_t address, uint64_t size)
{
	vec_each(object, &slicer->objects)
		if (object->type_at && object->type_at - address < size) {
			object->type_at = 0;
			end_pointer(slicer, object);
		}
}

static void forget_register(struct live_thread *thread, enum gpr gpr, flow_tag tag)
{
	for (unsigned at = gpr * WORD_BYTES; at < (gpr + 1) * WORD_BYTES; at++)
		if (thread->registers[at] == tag)
			thread->registers[at] = 0;
}

/* Of two operands, the one that cannot be read is meant, if there is such a one. */
static void plant_instruction(struct slicer *slicer, enum seed_kind kind, flow_tag tag,
			      struct replay *replay)
{
	const struct guest_regs regs = replay_regs(replay);
	struct flow_insn insn;
	struct execution execution = { .insn = &insn };
	uint8_t bytes[INSN_MAX_LENGTH];
	size_t meant = 0;

	peek_bytes(&slicer->peek, regs.pc, bytes, sizeof bytes);
	if (!flow_insn_decode(&insn, regs.pc, bytes, sizeof bytes))
		return;
	for (size_t i = insn.effects.access_count; i--;) {
		execution.addresses[i] = access_address(&insn.effects.accesses[i], &regs,
							replay_view_fs_base(replay_view(replay)));
		meant = peek_bytes(&slicer->peek, execution.addresses[i], bytes, 1) ? meant : i;
	}
	/* A branch to an address that no mapping can have faults before it is taken. */
	if (kind != SEED_ADDRESS ||
	    (insn.class >= CLASS_JUMP &&
	     peek_bytes(&slicer->peek, execution.addresses[meant], bytes, 1)) ||
	    !insn.effects.access_count)
		transfer_want_inputs(slicer, &execution, tag);
	else
		slicer_want_address(slicer, &insn.effects.accesses[meant], tag);
	if (kind == SEED_DIVISOR) {
		forget_register(slicer->thread, GPR_RAX, tag);
		forget_register(slicer->thread, GPR_RDX, tag);
	}
}

static void plant_in_thread(struct slicer *slicer, const struct pending *pending,
			    struct replay *replay)
{
	const struct seed *seed = &pending->seed;
	const unsigned at = (unsigned)MIN(seed->address, VECTOR_BYTES),
		       size = (unsigned)MIN(seed->size, VECTOR_BYTES);

	if (pending->registers)
		outside_take_registers(slicer, pending->registers);
	else if (seed->kind == SEED_REGISTER)
		slicer_want_registers(slicer, seed->number * WORD_BYTES + at, size, pending->tag);
	else if (seed->kind == SEED_VECTOR)
		slicer_want_registers(slicer, FILE_VECTORS_AT + seed->number * VECTOR_BYTES + at,
				      size, pending->tag);
	else if (seed->kind == SEED_OBJECT)
		plant_pointer(slicer, seed, pending->tag, replay);
	else if (seed_is_of_instruction(seed->kind))
		plant_instruction(slicer, seed->kind, pending->tag, replay);
	else
		vec_push(&slicer->thread->branches,
			 (struct wanted_branch){ .tag = pending->tag,
						 .slot = seed->kind == SEED_BRANCH ? seed->address
										   : 0,
						 .blocks_left = SEED_BLOCKS,
						 .count = 1,
						 .is_indirect = seed->kind == SEED_TARGET });
}

void seeds_plant(struct slicer *slicer, const struct pending *pending)
{
	const struct seed *seed = &pending->seed;

	if (!pending->registers && seed->kind == SEED_MEMORY) {
		slicer_want_memory(slicer, seed->address, MIN(seed->size, SEED_BYTES_MAX),
				   pending->tag);
		return;
	}

	struct replay *replay = timeline_visit(slicer->request->timeline, seed->moment);

	if (!replay) {
		live_thread_destroy(pending->registers);
		return;
	}
	slicer->now = replay_now(replay);
	slicer->thread_key = thread_key(replay_view_thread(replay_view(replay)));
	slicer->thread = live_thread(&slicer->live, slicer->thread_key);
	constants_read(slicer, replay_view(replay));
	plant_in_thread(slicer, pending, replay);
	constants_forget(slicer);
	replay_close(replay);
}
