/* Captures the registers that hold a call's arguments or result, and the text they point to. */
#include "common/runtime/replay/replay.h"

#include <sys/mman.h>

enum {
	LOWEST_POINTER = 0x10000,
	READABLE_PAGES = 256,
	POINTER_TEXT_MIN = 3, /* anything shorter is never taken for text */
};

static const enum gpr argument_registers[VALUE_WORDS] = { GPR_RDI, GPR_RSI, GPR_RDX,
							  GPR_RCX, GPR_R8,  GPR_R9 };

static uint64_t readable_pages[READABLE_PAGES];

void values_forget_pages(void)
{
	memset(readable_pages, 0, sizeof readable_pages);
}

/* Asking to fault a page in is the one harmless probe that a confined process has. */
bool values_may_read(uint64_t address)
{
	uint64_t page = ALIGN_DOWN(address, PAGE_BYTES);
	uint64_t *known = &readable_pages[page / PAGE_BYTES % READABLE_PAGES];

	if (address < LOWEST_POINTER || address >> 47 || region_overlaps(address, 1))
		return false;
	if (*known != page && own_syscall(__NR_madvise, page, PAGE_BYTES, MADV_POPULATE_READ))
		return false;
	*known = page;
	return true;
}

static uint8_t copy_text(uint64_t address, char *to)
{
	uint8_t length = 0;

	while (length < VALUE_TEXT_MAX &&
	       ((length && (address + length) % PAGE_BYTES) || values_may_read(address + length))) {
		to[length] = *(const char *)pointer_to(address + length);
		if (!to[length++])
			break;
	}
	return length;
}

/* An address has zeros at its end, so its other bytes can pass for a short text. */
static bool holds_pointer(uint64_t address, uint8_t text_size)
{
	uint64_t word;

	if (text_size <= POINTER_TEXT_MIN || text_size >= sizeof word ||
	    !values_may_read(address + sizeof word - 1))
		return false;
	memcpy(&word, pointer_to(address), sizeof word);
	return values_may_read(word);
}

#define READ_XMM(number, to) __asm__ volatile("movq %%xmm" #number ", %0" : "=m"((to)[number]))

static void read_floats(uint64_t floats[VALUE_FLOATS])
{
	READ_XMM(0, floats);
	READ_XMM(1, floats);
	READ_XMM(2, floats);
	READ_XMM(3, floats);
	READ_XMM(4, floats);
	READ_XMM(5, floats);
	READ_XMM(6, floats);
	READ_XMM(7, floats);
}

void values_capture(const struct guest_regs *regs, enum runtime_event kind)
{
	struct event_values *event = events_add(kind, sizeof *event);
	unsigned count = kind == EVENT_RESULT ? 1 : VALUE_WORDS;

	event->pc = regs->pc;
	event->leads_to_pointer = 0;
	read_floats(event->floats);
	for (unsigned i = 0; i < VALUE_WORDS; i++) {
		enum gpr reg = kind == EVENT_ARGUMENTS ? argument_registers[i]
			       : i		       ? GPR_RDX
						       : GPR_RAX;

		event->words[i] = regs->gpr[reg];
		event->text_sizes[i] = i < count ? copy_text(event->words[i], event->texts[i]) : 0;
		if (holds_pointer(event->words[i], event->text_sizes[i]))
			event->leads_to_pointer |= (uint16_t)(1U << i);
	}
}
