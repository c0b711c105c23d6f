/* Finds Go's list of goroutines, and unwinds each by the frame sizes of Go's own table. A stripped
 * program has no symbols for data, so the runtime's variables are known by their content. */
#include "common/symbols/elf_file.h"
#include "replayer/state/suspended/suspended.h"

#include <inttypes.h>

enum {
	WORD = sizeof(uint64_t),

	/* In the runtime's `g`. */
	G_STACK_LOW = 0,
	G_STACK_HIGH = 8,
	G_SAVED_SP = 56,
	G_SAVED_PC = 64,
	G_SELF = 72,
	/* These count from its status, whose place depends on the version. */
	G_ID = 8,
	G_WAIT_REASON = 32,

	STATUS_SCAN = 0x1000,
	REASON_LENGTH_MAX = 64,
	REASONS_MAX = 64,
};

enum status {
	STATUS_RUNNABLE = 1,
	STATUS_RUNNING = 2,
	STATUS_SYSCALL = 3,
	STATUS_WAITING = 4,
	STATUS_PREEMPTED = 9,
	STATUS_LEAKED = 10,
};

/* The second is for Go 1.23 and 1.24. */
static const uint64_t status_offsets[] = { 144, 152 };

/* What follows the empty string in the runtime's waitReasonStrings. */
static const char first_reason[] = "GC assist marking";

/* The functions whose return address is where a signal came, and follows no call. */
static const char *const injected[] = { "runtime.asyncPreempt", "runtime.sigpanic" };

struct go_runtime {
	struct peek *peek;
	struct module *module;
	uint64_t bias;
	uint64_t all, count; /* the array of pointers to every `g` */
	uint64_t status_at;
	uint64_t reasons; /* or 0 */
	size_t frames_left;
};

static uint64_t status_of(const struct go_runtime *go, uint64_t g)
{
	return peek_number(go->peek, g + go->status_at, sizeof(uint32_t)) & ~(uint64_t)STATUS_SCAN;
}

static bool is_alive(uint64_t status)
{
	return (status >= STATUS_RUNNABLE && status <= STATUS_WAITING) ||
	       status == STATUS_PREEMPTED || status == STATUS_LEAKED;
}

static bool is_goroutine(const struct go_runtime *go, uint64_t g)
{
	return g && peek_word(go->peek, g + G_SELF) == g;
}

/* Goroutine 1 comes first, or nearly so. */
static bool find_status(struct go_runtime *go, uint64_t all, uint64_t count)
{
	for (size_t i = 0; i < COUNT_OF(status_offsets); i++) {
		go->status_at = status_offsets[i];
		for (uint64_t index = 0; index < MIN(count, 2); index++) {
			const uint64_t g = peek_word(go->peek, all + index * WORD);

			if (is_goroutine(go, g) &&
			    peek_word(go->peek, g + go->status_at + G_ID) == 1)
				return true;
		}
	}
	return false;
}

/* The runtime's allgs is a slice: a pointer, a length and a capacity. */
static void try_list(struct go_runtime *go, uint64_t address)
{
	uint64_t slice[3];

	peek_bytes(go->peek, address, slice, sizeof slice);
	if (slice[1] && slice[1] <= slice[2] && slice[2] <= UINT32_MAX && slice[0] > UINT32_MAX &&
	    is_goroutine(go, peek_word(go->peek, slice[0] + (slice[1] - 1) * WORD)) &&
	    find_status(go, slice[0], slice[1])) {
		go->all = slice[0];
		go->count = slice[1];
	}
}

/* False unless there is a short string of plain text at that address. */
static bool read_reason(const struct go_runtime *go, uint64_t string,
			char text[REASON_LENGTH_MAX + 1])
{
	const uint64_t length = peek_word(go->peek, string + WORD);

	if (!length || length > REASON_LENGTH_MAX ||
	    !peek_bytes(go->peek, peek_word(go->peek, string), text, length))
		return false;
	text[length] = '\0';
	for (size_t i = 0; i < length; i++)
		if (text[i] < ' ' || text[i] > '~')
			return false;
	return true;
}

static void try_reasons(struct go_runtime *go, uint64_t address)
{
	char text[REASON_LENGTH_MAX + 1];

	if (peek_word(go->peek, address + WORD) == strlen(first_reason) &&
	    !peek_word(go->peek, address - WORD) && read_reason(go, address, text) &&
	    strcmp(text, first_reason) == 0)
		go->reasons = address - 2UL * WORD;
}

/* Tries each word of a section until `*found` is set. */
static void search_section(struct go_runtime *go, const char *name,
			   void (*attempt)(struct go_runtime *, uint64_t), const uint64_t *found)
{
	struct section section;

	if (!elf_file_find_section(module_file(go->module), name, &section))
		return;
	for (uint64_t at = 0; !*found && at < MIN(section.header.sh_size, MIB(64)); at += WORD)
		attempt(go, ALIGN_UP(section.header.sh_addr, WORD) + go->bias + at);
}

static bool is_in(struct go_runtime *go, uint64_t pc, const char *prefix)
{
	const uint64_t start = module_code_at(go->module, pc - go->bias).start;

	return strncmp(module_name_at(go->module, start), prefix, strlen(prefix)) == 0;
}

static bool is_injected(struct go_runtime *go, uint64_t pc)
{
	for (size_t i = 0; i < COUNT_OF(injected); i++)
		if (is_in(go, pc, injected[i]) && !is_in(go, pc, "runtime.asyncPreempt2"))
			return true;
	return false;
}

/* Every goroutine's first function returns to runtime.goexit. */
static struct native_stack unwind(struct go_runtime *go, uint64_t g)
{
	const uint64_t high = peek_word(go->peek, g + G_STACK_HIGH);
	uint64_t sp = peek_word(go->peek, g + G_SAVED_SP), pc = peek_word(go->peek, g + G_SAVED_PC);
	bool is_caller = module_code_at(go->module, pc - go->bias).start != pc - go->bias;
	struct native_stack stack = { .trust = STACK_SHORT };

	while (sp && sp < high && go->frames_left) {
		const int32_t size = module_go_frame_size(go->module, pc - go->bias);
		struct native_frame frame = { .pc = pc - is_caller, .sp = sp };

		if (size < 0)
			break;
		frame.slot = sp + (uint64_t)size;
		frame.after = peek_word(go->peek, frame.slot);
		frame.registers.values[UNWINDER_SP] = sp;
		frame.registers.known = 1 << UNWINDER_SP;
		vec_push(&stack.frames, frame);
		go->frames_left--;
		if (is_in(go, frame.after, "runtime.goexit") &&
		    !module_go_frame_size(go->module, frame.after - go->bias)) {
			stack.trust = STACK_SURE;
			break;
		}
		is_caller = !is_injected(go, frame.pc);
		sp = frame.slot + WORD;
		pc = frame.after;
	}
	return stack;
}

static bool is_idle(struct go_runtime *go, const struct native_stack *stack)
{
	if (stack->trust != STACK_SURE)
		return false;
	vec_each(frame, &stack->frames)
		if (!is_in(go, frame->pc, "runtime.") && !is_in(go, frame->pc, "unique.runtime_"))
			return false;
	return true;
}

static char *wait_reason(const struct go_runtime *go, uint64_t g)
{
	const uint64_t status = status_of(go, g);
	const uint64_t reason = peek_number(go->peek, g + go->status_at + G_WAIT_REASON, 1);
	char text[REASON_LENGTH_MAX + 1];

	if (status == STATUS_RUNNABLE || status == STATUS_PREEMPTED)
		return xstrdup("its turn");
	if (status == STATUS_SYSCALL)
		return xstrdup("a system call");
	if (status == STATUS_RUNNING || !go->reasons || reason >= REASONS_MAX ||
	    !read_reason(go, go->reasons + reason * 2 * WORD, text))
		return NULL;
	return xstrdup(text);
}

/* One that is running may have left its thread on the scheduler's stack, and is then not shown by
 * that thread. */
static bool is_on_thread(const struct go_runtime *go, uint64_t g, const struct in_use *in_use)
{
	const uint64_t status = status_of(go, g);

	if (status != STATUS_RUNNING && status != STATUS_SYSCALL)
		return false;

	const uint64_t low = peek_word(go->peek, g + G_STACK_LOW);
	const uint64_t high = peek_word(go->peek, g + G_STACK_HIGH);

	vec_each(sp, &in_use->stack_pointers)
		if (*sp >= low && *sp < high)
			return true;
	return !peek_word(go->peek, g + G_SAVED_SP);
}

static void add_goroutines(struct go_runtime *go, const struct in_use *in_use,
			   suspended_stacks *found)
{
	search_section(go, ".bss", try_list, &go->all);
	search_section(go, ".data", try_reasons, &go->reasons);
	for (uint64_t i = 0; i < MIN(go->count, SUSPENDED_MAX); i++) {
		const uint64_t g = peek_word(go->peek, go->all + i * WORD);

		if (!is_goroutine(go, g) || !is_alive(status_of(go, g)) ||
		    is_on_thread(go, g, in_use))
			continue;

		struct suspended_stack stack = {
			.id = xasprintf("%" PRIu64, peek_word(go->peek, g + go->status_at + G_ID)),
			.waits_for = wait_reason(go, g),
			.stack.native = unwind(go, g),
		};

		stack.is_idle = is_idle(go, &stack.stack.native);
		vec_push(found, stack);
	}
}

void suspended_goroutines(struct stack_reader *reader, const struct in_use *in_use,
			  suspended_stacks *found)
{
	const struct module *last = NULL;

	vec_each(area, &reader->space->areas) {
		if (!area->origin || area->origin->module == last ||
		    !module_is_go(area->origin->module))
			continue;
		last = area->origin->module;
		add_goroutines(&(struct go_runtime){ &reader->peek, area->origin->module,
						     area->bias,
						     .frames_left = SUSPENDED_FRAMES_MAX },
			       in_use, found);
	}
}
