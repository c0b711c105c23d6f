/* libunwind-ptrace, with the two changes that a replay needs.
 *
 * The registers are the program's, which are not those of the thread that runs its translation.
 *
 * _UPT_find_proc_info opens the file that /proc/PID/maps names, which in a replay is the trace's
 * copy. But it needs an .eh_frame_hdr, which static programs lack, and a segment that starts at the
 * mapping's offset, which lld does not make. For such a module, libunwind is shown the entry of
 * .eh_frame in the way that a JIT registers its code: see libunwind-dynamic(3).
 *
 * libunwind asks for a whole word to read each byte of a table, and _UPT_access_mem makes a system
 * call each time. So memory is read by the page instead. */
#include "replayer/state/unwinder.h"

#include "common/base/diag.h"
#include "common/base/map.h"
#include "replayer/state/unwind_header.h"

#include <libunwind-ptrace.h>
#include <string.h>

_Static_assert(UNWINDER_SP == (int)UNW_X86_64_RSP && UNWINDER_PC == (int)UNW_X86_64_RIP,
	       "libunwind numbers registers as DWARF does");

enum {
	REGISTRY_AT = 8, /* where libunwind is shown the registry; no program has memory there */
};

/* A unw_dyn_info_list_t and its one unw_dyn_info_t, as libunwind reads them from another process.
 * That leaves out `load_offset`, so the header's type will not do. */
struct registry {
	uint64_t generation, first;
	struct {
		uint64_t next, previous, start_ip, end_ip, gp, format;
		unw_dyn_remote_table_info_t table;
	} item;
	int32_t code_offset, entry_offset; /* the table's one row, from its `segbase` */
};

struct unwinder {
	const struct code_space *space;
	struct peek *peek;
	unw_addr_space_t plain;	  /* has _UPT_accessors, for _UPT_find_proc_info */
	unw_addr_space_t changed; /* has the accessors below, for the cursor */
	struct map finders;	  /* from _UPT_create, by area: each remembers one file */
	struct map refused;	  /* the areas that _UPT_find_proc_info cannot serve */
	uint64_t registers[UNWINDER_REGISTERS];

	/* Where the cursor's frame has its rules: one of these, or neither. */
	void *finder;
	struct registry registry;
};

static int read_word(struct unwinder *unwinder, uint64_t address, unw_word_t *value)
{
	return peek_bytes(unwinder->peek, address, value, sizeof *value) ? 0 : -UNW_EINVAL;
}

/* Set only during _UPT_find_proc_info, which gives its accessors no context but the finder. */
static _Thread_local struct unwinder *searching;

static int access_table(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writes,
			void *finder)
{
	(void)space, (void)finder;
	return writes ? -UNW_EINVAL : read_word(searching, address, value);
}

static int search(struct unwinder *unwinder, void *finder, uint64_t pc, unw_proc_info_t *info,
		  bool needs_rules)
{
	searching = unwinder;

	const int error = _UPT_find_proc_info(unwinder->plain, pc, info, needs_rules, finder);

	searching = NULL;
	return error;
}

static int find_proc_info(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info,
			  int needs_rules, void *context)
{
	struct unwinder *unwinder = context;

	(void)space;
	return unwinder->finder ? search(unwinder, unwinder->finder, pc, info, needs_rules)
				: -UNW_ENOINFO;
}

/* Only registered rules come here. They are from libunwind's pool, so _UPT_put_unwind_info, which
 * calls free, must not have them. */
static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
	(void)space, (void)info, (void)context;
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *list, void *context)
{
	(void)space, (void)context;
	*list = REGISTRY_AT;
	return 0;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int writes,
		      void *context)
{
	struct unwinder *unwinder = context;
	const uint64_t offset = address - REGISTRY_AT;

	(void)space;
	if (writes)
		return -UNW_EINVAL;
	if (offset > sizeof unwinder->registry - sizeof *value)
		return read_word(unwinder, address, value);
	memcpy(value, (const char *)&unwinder->registry + offset, sizeof *value);
	return 0;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int writes,
		      void *context)
{
	const struct unwinder *unwinder = context;

	(void)space;
	if (writes || number < 0 || number >= UNWINDER_REGISTERS)
		return -UNW_EBADREG;
	*value = unwinder->registers[number];
	return 0;
}

static void *allocated(void *pointer)
{
	if (!pointer)
		diag_fail("out of memory");
	return pointer;
}

struct unwinder *unwinder_open(struct peek *peek, const struct code_space *space)
{
	unw_accessors_t accessors = { .find_proc_info = find_proc_info,
				      .put_unwind_info = put_unwind_info,
				      .get_dyn_info_list_addr = get_dyn_info_list_addr,
				      .access_mem = access_mem,
				      .access_reg = access_reg };
	unw_accessors_t plain = _UPT_accessors;
	struct unwinder *unwinder = xmalloc(sizeof *unwinder);

	plain.access_mem = access_table;
	*unwinder = (struct unwinder){
		.space = space,
		.peek = peek,
		.plain = allocated(unw_create_addr_space(&plain, 0)),
		.changed = allocated(unw_create_addr_space(&accessors, 0)),
	};
	/* Reading a frame's rules is slow, and recursion and threads repeat them. */
	unw_set_caching_policy(unwinder->changed, UNW_CACHE_GLOBAL);
	return unwinder;
}

void unwinder_close(struct unwinder *unwinder)
{
	for (size_t i = 0; i < unwinder->finders.capacity; i++)
		if (unwinder->finders.slots[i].value)
			_UPT_destroy((void *)(uintptr_t)unwinder->finders.slots[i].value);
	map_deinit(&unwinder->finders);
	map_deinit(&unwinder->refused);
	unw_destroy_addr_space(unwinder->changed);
	unw_destroy_addr_space(unwinder->plain);
	free(unwinder);
}

/* The address has rules. Returns NULL if _UPT_find_proc_info does not find them. */
static void *open_finder(struct unwinder *unwinder, const struct code_area *area, uint64_t address)
{
	if (!unwind_header_is_usual(area->origin->file, area->offset))
		return NULL;

	void *finder = allocated(_UPT_create(unwinder->peek->tracee->tid));
	unw_proc_info_t info = { 0 };

	if (!search(unwinder, finder, address, &info, false))
		return finder;
	_UPT_destroy(finder);
	return NULL;
}

static void *finder_for(struct unwinder *unwinder, const struct code_area *area, uint64_t address)
{
	void *finder = map_get_pointer(&unwinder->finders, area->start);

	if (finder || map_get(&unwinder->refused, area->start))
		return finder;
	finder = open_finder(unwinder, area, address);
	map_set_pointer(&unwinder->finders, area->start, finder);
	map_set(&unwinder->refused, area->start, !finder);
	return finder;
}

static struct registry registry_of(uint64_t address, uint64_t entry)
{
	return (struct registry){
		.first = REGISTRY_AT + offsetof(struct registry, item),
		.item = { .start_ip = address,
			  .end_ip = UINT64_MAX, /* the entry says where it ends */
			  .format = UNW_INFO_FORMAT_REMOTE_TABLE,
			  .table = { .segbase = entry,
				     .table_len = 1,
				     .table_data = REGISTRY_AT +
						   offsetof(struct registry, code_offset) } },
		.code_offset = (int32_t)(address - entry),
	};
}

/* Returns false if the address has none. */
static bool locate_rules(struct unwinder *unwinder, uint64_t address)
{
	const struct code_area *area = space_area_at(unwinder->space, GUEST(address));
	const uint64_t entry = area && area->origin ? module_unwind_entry(area->origin->module,
									  address - area->bias)
						    : 0;

	unwinder->finder = entry ? finder_for(unwinder, area, address) : NULL;
	unwinder->registry = entry && !unwinder->finder ? registry_of(address, entry + area->bias)
							: (struct registry){ 0 };
	return entry;
}

/* libunwind caches rules by pc alone, though it looks up a caller's at the byte before. With a new
 * cursor for each frame, a pc always means the same. */
enum unwind_step unwinder_step(struct unwinder *unwinder, uint64_t registers[UNWINDER_REGISTERS])
{
	const bool has_rules = locate_rules(unwinder, registers[UNWINDER_PC]);
	unw_cursor_t cursor;

	memcpy(unwinder->registers, registers, sizeof unwinder->registers);
	if (unw_init_remote(&cursor, unwinder->changed, unwinder))
		return STEP_FAILED;

	const int result = unw_step(&cursor);
	unw_save_loc_t slot;

	if (result < 0 || unw_get_save_loc(&cursor, UNW_REG_IP, &slot))
		return STEP_FAILED;

	/* A return address of 0 ends libunwind's walk too, but an overwritten stack may hold that.
	 */
	if (!result)
		return has_rules && slot.type == UNW_SLT_NONE ? STEP_OUTERMOST : STEP_FAILED;
	for (int i = 0; i < UNWINDER_REGISTERS; i++)
		if (unw_get_reg(&cursor, i, &registers[i]))
			registers[i] = 0;
	if (has_rules)
		return STEP_BY_TABLES;

	/* libunwind follows the frame pointer, but moves the stack pointer by only two words. */
	registers[UNWINDER_SP] = slot.u.addr + sizeof(uint64_t);
	return slot.type == UNW_SLT_MEMORY ? STEP_BY_FRAME_POINTER : STEP_FAILED;
}
