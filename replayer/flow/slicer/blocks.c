/* The instructions of the blocks that a log names, decoded once. */
#include "common/process/python_hooks.h"
#include "common/symbols/module.h"
#include "replayer/flow/slicer/private.h"
#include "replayer/state/source_text.h"

#include <stdlib.h>

enum {
	PAGE_SITES = 1 << 10,
	OPCODE_PUSH = 0x50, /* and the next 15: each register's push, and then its pop */
	OPCODE_LEAVE = 0xc9,
	OPCODE_RDTSC = 0x31,
	MODRM_RDTSCP = 0xf9,
};

static enum origin_kind origin_kind_of(const struct guest_insn *insn)
{
	if (insn->class != CLASS_INPUT)
		return ORIGIN_CODE;
	if (insn->input.kind >= INPUT_RANDOM_16 && insn->input.kind <= INPUT_RANDOM_64)
		return ORIGIN_RANDOM;
	return insn->layout.opcode == OPCODE_RDTSC || insn->layout.modrm == MODRM_RDTSCP
		       ? ORIGIN_CLOCK
		       : ORIGIN_SYSCALL;
}

bool flow_insn_decode(struct flow_insn *insn, uint64_t pc, const uint8_t *bytes, size_t size)
{
	struct guest_insn guest = { .pc = pc, .bytes = bytes };

	if (insn_decode(bytes, size, &guest.layout) != DECODE_OK)
		return false;
	insn_classify(&guest);
	*insn = (struct flow_insn){ .pc = pc,
				    .length = guest.layout.length,
				    .class = (uint8_t)guest.class,
				    .input = (uint8_t)origin_kind_of(&guest) };
	insn->only_saves = guest.layout.map == MAP_ONE_BYTE &&
			   guest.layout.encoding == ENCODING_LEGACY &&
			   ((guest.layout.opcode & 0xf0) == OPCODE_PUSH ||
			    guest.layout.opcode == OPCODE_LEAVE);
	effects_decode(&guest, &insn->effects);
	for (size_t i = 0; i < insn->effects.link_count; i++) {
		const struct bytes to = insn->effects.links[i].to;

		insn->written |= to.home == HOME_REGISTERS ? register_unit(to.at) : 0;
		insn->stores |= to.home >= HOME_MEMORY;
	}
	insn->written |= insn->effects.x87_growth ? register_unit(FILE_X87_AT) : 0;
	return true;
}

static void decode_block(struct flow_block *block, const uint8_t *bytes, size_t size)
{
	VEC(struct flow_insn) insns = { 0 };
	VEC(struct flow_store) stores = { 0 };
	struct flow_insn insn;
	uint8_t word = 0;

	for (size_t at = 0;
	     at < size && flow_insn_decode(&insn, block->start + at, bytes + at, size - at);
	     at += insn.length) {
		insn.word = word;
		for (size_t i = 0; i < insn.effects.access_count; i++) {
			const struct access *access = &insn.effects.accesses[i];

			if (access->writes)
				vec_push(&stores,
					 (struct flow_store){
						 access->is_static ? (uint64_t)access->displacement
								   : 0,
						 insn.effects.extra == EXTRA_COUNT ? 0
										   : access->size,
						 word });
			word += !access->is_static;
		}
		word = (uint8_t)(word + (insn.effects.extra != EXTRA_NONE));
		insn.word_count = (uint8_t)(word - insn.word);
		block->written |= insn.written;
		block->last_pc = insn.pc;
		block->last_class = insn.class;
		vec_push(&insns, insn);
	}
	block->insns = insns.count ? xrealloc(insns.items, insns.count * sizeof insn) : NULL;
	block->count = (uint8_t)insns.count;
	block->stores = stores.items;
	block->store_count = (uint8_t)stores.count;
}

static struct flow_block *make_block(const struct code_space *space, uint32_t id)
{
	const struct placement *placement = cache_placement_of_site(space->cache, id);

	if (!placement || id - placement->first_site >= placement->unit->sites.count)
		return NULL;

	const struct unit *unit = placement->unit;
	const struct site *site = &unit->sites.items[id - placement->first_site];

	if (site->kind != SITE_BLOCK)
		return NULL;

	struct flow_block *block = xcalloc(1, sizeof *block);
	const struct code_area *area =
		space_area_at(space, GUEST(site->target + unit->mapping.base));
	const struct code_origin *origin = unit->mapping.origin ? unit->mapping.origin
					   : area		? area->origin
								: NULL;

	block->start = site->target + unit->mapping.base;
	block->module = origin ? origin->module : NULL;
	block->bias = area ? area->bias : 0;
	block->path = origin ? origin->facts->path : NULL;
	block->is_of_c_library = origin && module_is_c_library(origin->module);
	block->owner = origin && origin->facts->python		       ? OWNER_INTERPRETER
		       : origin && source_is_own(NULL, origin->module) ? OWNER_USER
								       : OWNER_LIBRARY;
	decode_block(block,
		     unit->mapping.origin ? unit->mapping.origin->file->bytes +
						    unit->mapping.offset + site->target
					  : unit->originals.items + site->original,
		     site->after - site->target);
	return block;
}

static void forget_sites(struct flow_blocks *blocks)
{
	vec_each(page, &blocks->pages)
		free(*page);
	blocks->pages.count = 0;
}

const struct flow_block *blocks_get(struct flow_blocks *blocks, const struct code_space *space,
				    uint32_t site)
{
	if (UNLIKELY(blocks->cache_serial != space->cache->serial)) {
		forget_sites(blocks);
		blocks->cache_serial = space->cache->serial;
	}
	while (UNLIKELY(blocks->pages.count <= site / PAGE_SITES))
		vec_push(&blocks->pages, NULL);

	struct flow_block ***page = &blocks->pages.items[site / PAGE_SITES];

	if (UNLIKELY(!*page))
		*page = xcalloc(PAGE_SITES, sizeof(struct flow_block *));

	struct flow_block **block = &(*page)[site % PAGE_SITES];

	if (UNLIKELY(!*block) && (*block = make_block(space, site))) {
		(*block)->id = (uint32_t)blocks->all.count;
		vec_push(&blocks->all, *block);
	}
	return *block;
}

void blocks_deinit(struct flow_blocks *blocks)
{
	forget_sites(blocks);
	vec_each(block, &blocks->all) {
		free((*block)->stores);
		free((*block)->insns);
		free(*block);
	}
	vec_free(&blocks->pages);
	vec_free(&blocks->all);
}
