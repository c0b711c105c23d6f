/* Finding translations without a stop, and noticing when code goes away. */
#include "common/runtime/index.h"
#include "common/runtime/runtime.h"

#include <sys/mman.h>

/* What the inline tables were filled under. Generations start at 1. */
static uint32_t tables_generation, tables_moves;

#pragma GCC visibility push(hidden)
void runtime_arrive_again(void); /* entry.S, which reads these two */
uint64_t arrival_pc, arrival_code;
#pragma GCC visibility pop

static void fill_table(uint64_t table_at, enum runtime_entry miss)
{
	void *slots = pointer_to(REGION_BASE + table_at);
	uint64_t count = LOOKUP_TABLE_SLOTS;

	__asm__ volatile("rep stosq"
			 : "+D"(slots), "+c"(count)
			 : "a"(REGION_BASE + (uint64_t)miss * ENTRY_STRIDE)
			 : "memory");
}

void lookup_refresh_tables(void)
{
	const struct cache_header *cache = pointer_to(CACHE_BASE);
	uint32_t moves = __atomic_load_n(&cache->moves, __ATOMIC_ACQUIRE);

	if (LIKELY(tables_generation == control.generation && tables_moves == moves))
		return;
	if (!tables_generation)
		own_syscall(__NR_madvise, REGION_BASE + RETURN_TABLE_AT,
			    sizeof(uint64_t[2][LOOKUP_TABLE_SLOTS]), MADV_POPULATE_WRITE);
	fill_table(RETURN_TABLE_AT, ENTRY_RETURN);
	fill_table(JUMP_TABLE_AT, ENTRY_JUMP);
	tables_generation = control.generation;
	tables_moves = moves;
}

/* The first window that ends above the address, or NULL. */
static const struct code_window *window_from(uint64_t address)
{
	uint32_t low = 0, high = control.window_count;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (control.windows[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low < control.window_count ? &control.windows[low] : NULL;
}

uint64_t lookup_code_size(uint64_t pc)
{
	const struct code_window *window = window_from(pc);

	return window && pc >= window->start ? window->end - window->start : 0;
}

static uint64_t search_index(uint64_t pc, enum runtime_entry arrival)
{
	const struct code_window *window = window_from(pc);

	if (!window || pc < window->start || !window->locator_at)
		return 0;

	const uint64_t *word = pointer_to(CACHE_BASE + window->locator_at);
	union unit_locator unit = { __atomic_load_n(word, __ATOMIC_ACQUIRE) };
	const struct index_slot *slots = pointer_to(CACHE_BASE + unit.index_page * PAGE_BYTES);
	uint64_t key = index_key(pc - window->key_base, arrival);
	const struct index_slot *slot = &slots[index_find(slots, unit.index_bits, key)];
	uint64_t code = __atomic_load_n(&slot->code, __ATOMIC_ACQUIRE);

	/* Meanwhile the slot may have been given to another key, or the unit may have moved. */
	if (!code || slot->key != key || __atomic_load_n(word, __ATOMIC_ACQUIRE) != unit.word)
		return 0;
	return CACHE_BASE + unit.code_page * PAGE_BYTES + code;
}

static uint64_t find(uint64_t pc, enum runtime_entry entry)
{
	uint64_t code;

	lookup_refresh_tables();
	code = entry <= ENTRY_RETURN ? search_index(pc, entry) : 0;
	if (!code) {
		code = host_translate(pc, entry);
		lookup_refresh_tables();
	}
	return code;
}

uint64_t lookup_arrival(struct runtime_thread *thread, enum runtime_entry entry)
{
	struct guest_regs *regs = &thread->regs;
	uint64_t code = find(regs->pc, entry);

	if (entry == ENTRY_JUMP || entry == ENTRY_RETURN) {
		uint64_t *table = pointer_to(
			REGION_BASE + (entry == ENTRY_JUMP ? JUMP_TABLE_AT : RETURN_TABLE_AT));

		table[regs->pc % LOOKUP_TABLE_SLOTS] = arrival_code = code;
		arrival_pc = regs->pc;
		return (uint64_t)runtime_arrive_again;
	}
	return code;
}

uint64_t lookup_continuation(struct runtime_thread *thread)
{
	if (LIKELY(thread->continuation && thread->generation == control.generation))
		return thread->continuation;
	return find(thread->regs.pc, ENTRY_DIRECT);
}

void lookup_note_change(uint64_t start, uint64_t size, enum code_fate change)
{
	const struct code_window *window = window_from(start);
	uint64_t end = ALIGN_UP(start + size, PAGE_BYTES);

	if (window && window->start < end && size)
		host_call(HOST_CODE_CHANGED, ALIGN_DOWN(start, PAGE_BYTES), end, change);
}

void lookup_note_memory_call(uint64_t number, const uint64_t *args, int64_t result)
{
	switch (number) {
	case __NR_mmap:
		lookup_note_change((uint64_t)result, args[1], CODE_UNMAPPED);
		break;
	case __NR_mremap:
		lookup_note_change(args[0], args[1], CODE_UNMAPPED);
		lookup_note_change((uint64_t)result, args[2], CODE_UNMAPPED);
		break;
	case __NR_munmap:
		lookup_note_change(args[0], args[1], CODE_UNMAPPED);
		break;
	case __NR_mprotect:
		lookup_note_change(args[0], args[1], CODE_PROTECTED);
		break;
	case __NR_madvise:
		if (args[2] == MADV_DONTNEED)
			lookup_note_change(args[0], args[1], CODE_PROTECTED);
		break;
	default:
		break;
	}
}
