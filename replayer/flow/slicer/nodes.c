/* Adds nodes and ends to a slice, and makes bytes live for them. */
#include "replayer/flow/slicer/private.h"

enum {
	NODES_MAX = 4 << 20,
	ENDS_MAX = 1 << 20,
};

void slicer_await(struct slicer *slicer, struct awaited_decision decision)
{
	size_t at = slicer->decisions.count;

	vec_push(&slicer->decisions, decision);
	for (; at && moment_compare(slicer->decisions.items[at - 1].moment, decision.moment) > 0;
	     at--)
		slicer->decisions.items[at] = slicer->decisions.items[at - 1];
	slicer->decisions.items[at] = decision;
}

static void consult_guide(struct slicer *slicer, uint32_t node)
{
	const struct slice_guide *guide = slicer->request->guide;

	slicer->advice.count = 0;
	guide->meet(guide->context, slicer->slice, node,
		    slicer->slice->nodes.items[node].moment.image == slicer->now.image
			    ? slicer->space
			    : NULL,
		    &slicer->advice);
	if (slicer->slice->nodes.items[node].weakness == WEAKNESS_OF_CONSTANT &&
	    slicer->slice->nodes.items[node].flags & FLOW_POINTER)
		seeds_note_constant(slicer, node);
	vec_each(decision, &slicer->advice) {
		const struct seed seed = { decision->moment, SEED_DECISION,
					   .weakness = decision->weakness };

		if (slicer->slice->nodes.items[node].weakness + seed.weakness > guide->weakness_max)
			continue;
		if (seed.moment.image == slicer->now.image &&
		    moment_compare(seed.moment, slicer->now) < 0)
			slicer_await(slicer, (struct awaited_decision){ seed.moment, tag_of(node),
									seed.weakness });
		else
			vec_push(&slicer->pending, (struct pending){ seed, tag_of(node), NULL });
	}
}

flow_tag slicer_add_node(struct slicer *slicer, flow_tag tag, struct flow_node node)
{
	struct slice *slice = slicer->slice;
	const uint32_t index = (uint32_t)slice->nodes.count;
	const struct flow_node *parent = &slice->nodes.items[tag_node(tag)];

	if (index >= NODES_MAX)
		return tag;
	node.parent = tag_node(tag);
	node.flags |= node.flags & FLOW_LOCATES ? 0 : parent->flags & FLOW_POINTER;
	node.weakness = (uint8_t)MIN(node.weakness + parent->weakness, UINT8_MAX);
	/* An object's content was written before its pointer was handed around. */
	vec_each(object, &slicer->objects) {
		if (node.parent == object->payload)
			node.parent = object->latest;
		else if (node.flags & FLOW_POINTER &&
			 slicer->roots.items[node.parent] == object->seed)
			object->latest = index;
	}

	const uint32_t root = slicer->roots.items[node.parent];

	vec_push(&slice->nodes, node);
	vec_push(&slicer->roots, root);
	if (slicer->request->guide)
		consult_guide(slicer, index);
	return tag_of(index) | tag % (1 << TAG_BITS);
}

static unsigned rank_of(const struct slicer *slicer, flow_tag tag)
{
	const struct flow_node *node = &slicer->slice->nodes.items[tag_node(tag)];

	return 2U * node->weakness + !!(node->flags & FLOW_POINTER);
}

flow_tag slicer_better(const struct slicer *slicer, flow_tag known, flow_tag other)
{
	if (!known || !other || known == other)
		return known ? known : other;
	return rank_of(slicer, other) < rank_of(slicer, known) ? other : known;
}

static bool continues(const struct flow_end *end, const struct origin *origin)
{
	const struct origin *known = &end->origin;

	return origin->size && known->kind == origin->kind && known->name == origin->name &&
	       known->path == origin->path && known->index == origin->index &&
	       known->offset + known->size == origin->offset &&
	       !moment_compare(known->moment, origin->moment);
}

/* Returns whether the latest end now stands for these bytes too. */
static bool join_last_end(struct slicer *slicer, flow_tag tag, const struct origin *origin)
{
	struct flow_end *last = vec_last(&slicer->slice->ends);

	if (origin->kind == ORIGIN_CODE)
		return last->origin.kind == ORIGIN_CODE && last->node == tag_node(tag);
	if (!continues(last, origin) || rank_of(slicer, tag_of(last->node)) != rank_of(slicer, tag))
		return false;
	last->origin.size += origin->size;
	return true;
}

void slicer_add_end(struct slicer *slicer, flow_tag tag, struct origin origin)
{
	struct slice *slice = slicer->slice;

	if (slice->ends.count && join_last_end(slicer, tag, &origin))
		return;
	if (slice->ends.count < (origin.kind == ORIGIN_CODE ? ENDS_MAX / 2 : ENDS_MAX))
		vec_push(&slice->ends, (struct flow_end){ tag_node(tag), origin });
}

bool slicer_is_too_weak(const struct slicer *slicer, flow_tag tag)
{
	const struct slice_guide *guide = slicer->request->guide;

	return tag && guide &&
	       slicer->slice->nodes.items[tag_node(tag)].weakness > guide->weakness_max;
}

void slicer_want_memory(struct slicer *slicer, uint64_t address, uint64_t size, flow_tag tag)
{
	if (slicer_is_too_weak(slicer, tag))
		return;
	for (uint64_t at = address; at != address + size; at++)
		live_set(&slicer->live, at,
			 slicer_better(slicer, live_get(&slicer->live, at), tag));
}

void slicer_want_registers(struct slicer *slicer, unsigned at, unsigned size, flow_tag tag)
{
	struct live_thread *thread = slicer->thread;

	for (unsigned i = at; i < MIN(at + size, FILE_SIZE); i++) {
		thread->registers[i] = slicer_better(slicer, thread->registers[i], tag);
		thread->units |= register_unit(i);
	}
}

void slicer_want_address(struct slicer *slicer, const struct access *access, flow_tag tag)
{
	if (access->base != NO_REGISTER && access->base != GPR_RSP)
		slicer_want_registers(slicer, (unsigned)access->base * WORD_BYTES, WORD_BYTES, tag);
	if (access->index != NO_REGISTER)
		slicer_want_registers(slicer, (unsigned)access->index * WORD_BYTES, WORD_BYTES,
				      tag);
}

void slicer_give_up(struct slicer *slicer, struct moment moment)
{
	const flow_tag tag = live_any(&slicer->live);

	if (!tag || slicer->slice->has_given_up)
		return;
	slicer->slice->has_given_up = true;
	slicer->slice->gave_up_at = moment;
	slicer->slice->gave_up_node = tag_node(tag);
}
